package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.migrate.undo.Undo;
import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Recipes;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.io.StringWriter;
import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** STOPBEFORE and pgtrail undo, with the manual's parameter file. */
@GroupsRunAs(Runner.THREADS)
class UndoIT extends PipelineTestBase {
  private static final String SHOP =
      """
      CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text UNIQUE, boss int REFERENCES customers, loud text GENERATED ALWAYS AS (upper(name)) STORED);
      CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers ON DELETE CASCADE, note text, doc json);
      CREATE TABLE log (n int, note text)
      """;
  private static final String ROWS =
      """
      INSERT INTO customers (name, boss) SELECT 'c' || g, nullif(g - 1, 0) FROM generate_series(1, 20) g;
      INSERT INTO orders (customer, note, doc) SELECT g % 20 + 1, E'it''s\\t\\\\ $$ é' || g, '{"a":  1}' FROM generate_series(1, 1200) g;
      UPDATE orders SET note = (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 400) g) WHERE id = 7;
      INSERT INTO log SELECT g % 3, NULL FROM generate_series(1, 9) g
      """;

  private void stream(String extract) {
    assumeTrue(Server.hasClientPrograms(), "psql is not installed");
    pipeline.both(SHOP);
    pipeline.extractParameters(extract + "\nTABLE public.*;");
    home.write(
        "conf/r1.prm",
        Recipes.of("recovery", "r1") + "STOPBEFORE UPDATES 100\nMAP marker.*, TARGET marker.*;");
    pipeline.setUp();
    source.run(ROWS);
    pipeline.sync();
  }

  private String brakeAt(String mistake) {
    pipeline.sync();
    source.run(mistake);
    return home.awaitExit("r1").failure();
  }

  /** The heap is so small that the larger transactions are read in parts. */
  private String undo() throws IOException {
    StringWriter sql = new StringWriter();
    Group group = new Groups(home.home()).require(GroupKind.REPLICAT, new GroupName("r1"));
    Undo.print(
        home.home(),
        Replicat.of(home.home(), group, group.replicatParameters(home.home()), (code, text) -> {}),
        sql,
        100_000);
    return sql.toString();
  }

  private Ran runOnSource(String sql) {
    return Ran.of(
        new ProcessBuilder(
            Server.programs().resolve("psql").toString(),
            "-X",
            "-q",
            "-v",
            "ON_ERROR_STOP=1",
            "postgresql://" + source.address("postgres")),
        sql);
  }

  @Test
  void eachKindOfMistakeIsStoppedAndItsUndoBringsBackTheSameRows() throws IOException {
    stream("DDL INCLUDE MAPPED");
    Map<String, String> before = source.fingerprints();
    Map<String, String> mistakes = new LinkedHashMap<>();
    mistakes.put("DELETES 1000", "DELETE FROM customers");
    mistakes.put(
        "TRUNCATE",
        "UPDATE log SET n = 5 WHERE n = 1; TRUNCATE orders, log; INSERT INTO orders (customer) VALUES (1)");
    mistakes.put("DROP", "DROP TABLE orders");
    mistakes.put(
        "UPDATES 100",
        "UPDATE orders SET customer = 1 WHERE id <= 50; UPDATE orders SET id = -id WHERE id BETWEEN 41 AND 90; DELETE FROM log WHERE n = 0; INSERT INTO log VALUES (1, NULL)");
    for (Map.Entry<String, String> mistake : mistakes.entrySet()) {
      assertThat(brakeAt(mistake.getValue()))
          .contains(Code.BRAKED.id(), "STOPBEFORE " + mistake.getKey(), "APPLYTRANSACTION");
      assertThat(target.fingerprints()).isEqualTo(before);
      runOnSource(undo()).orFail();
      assertThat(source.fingerprints())
          .as("after the undo of %s", mistake.getValue())
          .isEqualTo(before);
      pipeline.releaseBrake();
      pipeline.assertSameAfterSync();
    }
  }

  @Test
  void theSqlChangesNothingIfARowHasChangedOrGotChildrenSince() throws IOException {
    stream("");
    brakeAt(
        "UPDATE orders SET note = 'x' WHERE id <= 100; INSERT INTO customers (name) VALUES ('new')");
    String sql = Ran.of(home.command("undo", "r1"), "").orFail();
    source.run("UPDATE orders SET note = 'y' WHERE id = 3");
    assertThat(runOnSource(sql).output()).contains("A row of public.orders has changed since");
    source.run(
        "UPDATE orders SET note = 'x' WHERE id = 3; INSERT INTO orders (customer) VALUES (21)");
    assertThat(runOnSource(sql).output()).contains("Later rows of orders refer to");
    assertThat(source.query("SELECT count(*) FILTER (WHERE note = 'x'), count(*) FROM orders"))
        .isEqualTo("100|1201");

    source.run("DELETE FROM orders");
    pipeline.capture();
    home.attempt(Recipes.with("recovery", "APPLYTRANSACTION"));
    Installation.await()
        .untilAsserted(
            () ->
                assertThat(home.read("dirrpt/R1.rpt"))
                    .as("only one transaction is let through")
                    .contains("STOPBEFORE DELETES 1000: the next"));
    assertThat(target.query("SELECT count(*) FILTER (WHERE note = 'x'), count(*) FROM orders"))
        .isEqualTo("100|1201");
  }

  @Test
  void aMaskedTableIsRefused() {
    stream("TABLE public.orders, COLSEXCEPT (doc);");
    brakeAt("DELETE FROM orders");
    assertThatThrownBy(this::undo).hasMessageContaining("public.orders is masked");
  }
}
