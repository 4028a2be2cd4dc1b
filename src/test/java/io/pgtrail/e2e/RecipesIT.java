package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Database;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Recipes;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the recipes of docs/mapping.md as they are printed. */
@GroupsRunAs(Runner.THREADS)
class RecipesIT extends PipelineTestBase {
  private static void link(
      Installation home, String name, String extract, String replicat, String from, String to) {
    home.write("conf/" + name + "_e.prm", extract);
    home.write("conf/" + name + "_r.prm", replicat);
    home.shell(
        """
        DBLOGIN USERIDALIAS %2$s
        ADD TRANDATA public.* ALLCOLS
        REGISTER EXTRACT %1$s_e
        ADD EXTRACT %1$s_e, TRANLOG
        ADD EXTTRAIL dirdat/%1$s, EXTRACT %1$s_e
        DBLOGIN USERIDALIAS %3$s
        ADD CHECKPOINTTABLE
        ADD REPLICAT %1$s_r, EXTTRAIL dirdat/%1$s
        """
            .formatted(name, from, to));
  }

  private static void alias(Installation home, String alias, Database database) {
    home.shell(
        "ALTER CREDENTIALSTORE REPLACE USER " + database.address("postgres") + " ALIAS " + alias);
  }

  private static void start(Installation home, String name) {
    home.start("extract", name + "_e");
    home.start("replicat", name + "_r");
  }

  private void await(Database database, String query, String expected) {
    Installation.await().untilAsserted(() -> assertThat(database.query(query)).isEqualTo(expected));
  }

  @Test
  void aWarehouseFromThreeSourcesThatCanBeCopiedOn() throws IOException {
    alias(home, "warehouse", target);
    List<Database> sources = new ArrayList<>();
    try {
      for (String name : List.of("shop", "crm", "billing")) {
        Database database = source.server().createDatabase(Server.uniqueName(name));
        sources.add(database);
        database.run(
            "CREATE TABLE customers (id int PRIMARY KEY, region text, email text, phone text); INSERT INTO customers VALUES (1, 'EU', '%1$s-mail', '%1$s-phone'), (2, 'Overseas', NULL, NULL)"
                .formatted(name));
        alias(home, name, database);
        String extract = Recipes.of("mapping", "shop_e");
        link(
            home,
            name,
            (name.equals("shop") ? extract : extract.replaceAll("TABLE public.customers.*", ""))
                .replace("shop", name),
            Recipes.of("mapping", "shop_r").replace("shop", name),
            name,
            "warehouse");
        home.shell("LOAD REPLICAT " + name + "_r, CREATETABLES");
        start(home, name);
      }
      for (String origin : List.of("any", "none")) {
        home.write(
            "conf/" + origin + ".prm",
            "USERIDALIAS warehouse\nTRANLOGOPTIONS STREAMINGOPTIONS (origin="
                + origin
                + ";)\nTABLE *.customers;");
        home.shell(
            "REGISTER EXTRACT %1$s\nADD EXTRACT %1$s, TRANLOG\nADD EXTTRAIL dirdat/%1$s, EXTRACT %1$s"
                .formatted(origin));
        home.start("extract", origin);
      }
      sources
          .get(0)
          .run(
              "INSERT INTO customers VALUES (3, 'EU', 'shop-mail', 'shop-phone'), (4, 'Overseas', NULL, NULL); UPDATE customers SET region = 'Overseas' WHERE id = 1");
      sources.subList(1, 3).forEach(database -> database.run("INSERT INTO customers VALUES (3)"));
      await(
          target,
          "SELECT (SELECT string_agg(c::text, '') FROM shop.customers c), (SELECT count(*) FROM crm.customers), (SELECT count(*) FROM billing.customers)",
          "(3,EU)|3|3");
      assertThat(home.read("dirdat/shop000000000"))
          .contains("EU")
          .doesNotContain("shop-mail", "shop-phone", "Overseas");

      target.run("INSERT INTO crm.customers VALUES (99, 'local')");
      home.awaitWhileRunning(
          "the local write",
          () ->
              home.read("dirdat/any000000000").contains("local")
                  && home.read("dirdat/none000000000").contains("local"));
      home.stop("any");
      home.stop("none");
      assertThat(Ran.of(home.command("logdump", "--count", "dirdat/any"), "").orFail())
          .contains("shop.customers", "crm.customers", "billing.customers");
      assertThat(Ran.of(home.command("logdump", "--count", "dirdat/none"), "").orFail())
          .containsPattern("crm.customers\n +INSERT +1\n")
          .doesNotContain("shop.", "billing.");
    } finally {
      home.close();
      sources.forEach(Database::drop);
    }
  }

  @Test
  void aMaskedCopy() throws IOException {
    source.run(
        "CREATE TABLE people (email text PRIMARY KEY, card text); INSERT INTO people VALUES ('canary@example.org', '4111222233334444')");
    link(
        home,
        "masked",
        "SETENV (MASK_KEY = 'k')\n" + Recipes.of("mapping", "masked_e"),
        "USERIDALIAS tgt\nMAP public.*, TARGET public.*;",
        "src",
        "tgt");
    home.shell("LOAD masked_r, CREATETABLES");
    start(home, "masked");
    source.run("UPDATE people SET card = '4111222233335555'");
    await(target, "SELECT length(email), card FROM people", "64|************5555");
    home.shell("VERIFY masked_r");
    assertThat(home.filesHolding("canary")).isEmpty();
    assertThat(home.filesHolding("41112222")).isEmpty();
  }

  @Test
  void anAuditHistory() {
    source.run(
        "CREATE TABLE accounts (id int PRIMARY KEY, balance numeric); INSERT INTO accounts VALUES (1, 10)");
    link(
        home,
        "audit",
        "USERIDALIAS src\nTABLE public.*;",
        Recipes.of("mapping", "audit_r"),
        "src",
        "tgt");
    home.shell("LOAD audit_r, CREATETABLES");
    start(home, "audit");
    source.run("UPDATE accounts SET balance = 7.50", "DELETE FROM accounts");
    await(
        target,
        "SELECT operation, old_balance, balance FROM audit.accounts ORDER BY changed",
        "INSERT||10\nUPDATE|10|7.50\nDELETE|7.50|7.50");
  }

  @ParameterizedTest
  @ValueSource(strings = {"EXCLUDETAG +", "FILTERTABLE pgtrail.checkpoint", "EXCLUDEUSER postgres"})
  void twoNodesUnderConflictingWritesConvergeAndDoNotEcho(String guard) {
    pipeline.both(
        "CREATE TABLE stock (id int PRIMARY KEY, quantity int, note text, changed timestamptz); INSERT INTO stock SELECT g, 1000, '', 'epoch' FROM generate_series(1, 20) g");
    try (Installation other = new Installation()) {
      other.runGroupsAs(Runner.THREADS);
      home.shell(
          "DBLOGIN USERIDALIAS src\nADD CHECKPOINTTABLE\nDBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE");
      for (Installation side : List.of(home, other)) {
        alias(side, "here", side == home ? source : target);
        alias(side, "there", side == home ? target : source);
        link(
            side,
            "both",
            Recipes.of("mapping", "both_e").replace("EXCLUDETAG +", guard),
            Recipes.of("mapping", "both_r"),
            "here",
            "there");
      }
      Stream.of(home, other).forEach(side -> start(side, "both"));
      AtomicLong added = new AtomicLong();
      try (Writer one = writer(source, 1, added);
          Writer two = writer(target, 2, added)) {
        home.awaitWhileRunning(
            "conflicts",
            () ->
                home.attempt("STATS both_r, TOTAL").output().contains("collisions")
                    && other.attempt("STATS both_r, TOTAL").output().contains("collisions"));
        one.awaitMore(200);
        two.awaitMore(200);
      }
      source.run("INSERT INTO stock VALUES (-1, 0, 'last', now())");
      target.run("INSERT INTO stock VALUES (-2, 0, 'last', now())");
      Stream.of(source, target)
          .forEach(side -> await(side, "SELECT count(*) FROM stock WHERE id < 0", "2"));
      pipeline.assertSame();
      assertThat(source.query("SELECT sum(quantity) FROM stock"))
          .as("an echo would add twice")
          .isEqualTo(Long.toString(20_000 + added.get()));
    }
  }

  private static Writer writer(Database side, long seed, AtomicLong added) {
    Random random = new Random(seed);
    return new Writer(
        side,
        Duration.ofMillis(1),
        () -> {
          int delta = random.nextInt(21) - 10;
          int key = 1 + random.nextInt(20);
          added.addAndGet(delta);
          return "UPDATE stock SET quantity = quantity + %d, note = '%d', changed = greatest(clock_timestamp(), changed + '1 us') WHERE id = %d"
              .formatted(delta, random.nextInt(), key);
        });
  }
}
