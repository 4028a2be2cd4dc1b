package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.support.Database;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Recipes;
import io.pgtrail.support.RemoteSite;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@GroupsRunAs(Runner.THREADS)
class LoadIT extends PipelineTestBase {
  private static final String STATES =
      "SELECT string_agg(target_table || ' ' || state, ', ' ORDER BY target_table) FROM pgtrail.checkpoint_tables WHERE target_schema = 'public'";

  /** Lets the table be read, and keeps it from being written until the connection is closed. */
  private Connection blockWrites(String table) throws SQLException {
    Connection blocker = target.connect();
    Sql.execute(blocker, "BEGIN; LOCK " + table + " IN SHARE MODE");
    return blocker;
  }

  private void awaitBlockedLoad() {
    home.awaitWhileRunning(
        "the load to wait",
        () ->
            target
                .query(
                    "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pgtrail load R1' AND wait_event_type = 'Lock'")
                .equals("t"));
  }

  @Test
  void aLoadThatIsKilledUnderWritesKeepsFinishedTablesAndLosesAndDoublesNothing()
      throws SQLException {
    pipeline.both(
        "CREATE TABLE big (id int PRIMARY KEY, n int, pad text); CREATE TABLE keyless (n int, pad text)");
    source.run(
        "INSERT INTO big SELECT g, 0, repeat('x', 100) FROM generate_series(1, 150000) g; INSERT INTO keyless SELECT g % 100, E'a\\tb' FROM generate_series(1, 5000) g");
    pipeline.setUp();
    pipeline.sync();
    Random random = new Random(1);
    try (Connection blocker = blockWrites("keyless")) {
      home.startAs("load", "load", "replicat", "r1,", "table", "public.*,", "parallel", "1");
      awaitBlockedLoad();
      assertThat(target.query(STATES)).isEqualTo("big CATCHING_UP, keyless LOADING");
      try (Writer writer =
          new Writer(
              source,
              Duration.ofMillis(2),
              () ->
                  "UPDATE big SET n = n + 1 WHERE id = %d; INSERT INTO keyless VALUES (%d, 'new'); DELETE FROM keyless WHERE ctid = (SELECT min(ctid) FROM keyless)"
                      .formatted(1 + random.nextInt(150_000), random.nextInt(100)))) {
        writer.awaitMore(50);
        pipeline.awaitMarker();
        assertThat(pipeline.refused("VERIFY r1")).contains(Code.TASK_RUNNING.id());
        home.kill("load");
        blocker.close();
        target.run(
            "INSERT INTO keyless VALUES (-1, 'as a slice that was committed would leave it')");
        home.awaitWhileRunning(
            "the Replicat to take over what is finished",
            () -> pipeline.shell("INFO r1").contains("public.keyless needs a load"));
        assertThat(target.query(STATES)).isEqualTo("big LIVE, keyless NEEDS_LOAD");
        assertThat(home.path("dirdat")).isDirectoryNotContaining("glob:**.load");
        assertThat(pipeline.shell("LOAD REPLICAT r1, TABLE public.*"))
            .contains("Loaded 1 table", "public.keyless");
        writer.awaitMore(50);
      }
    }
    pipeline.assertSameAfterSync();
    assertThat(target.query(STATES)).isEqualTo("big LIVE, keyless LIVE");
    assertThat(pipeline.refused("LOAD REPLICAT r1, TABLE public.*"))
        .contains(Code.TARGET_NOT_EMPTY.id(), "REPLACE");
    assertThat(home.path("dirdat")).isDirectoryNotContaining("glob:**.load");
  }

  @Test
  void aTableThatIsRewrittenDuringTheLoadIsLoadedAgain() throws SQLException {
    pipeline.both(
        "CREATE TABLE first (id int PRIMARY KEY); CREATE TABLE second (id bigint PRIMARY KEY)");
    source.run(
        "ALTER TABLE second ALTER id TYPE int; INSERT INTO first SELECT generate_series(1, 5000); INSERT INTO second VALUES (1), (2)");
    pipeline.setUp();
    try (Connection blocker = blockWrites("first")) {
      home.startAs("load", "load", "r1", "parallel", "1");
      awaitBlockedLoad();
      source.run("ALTER TABLE second ALTER id TYPE bigint");
    }
    assertThat(home.awaitExit("load").orFail())
        .contains("public.second was rewritten", "loaded again");
    pipeline.assertSameAfterSync();
  }

  @Test
  void aTableThatLosesAColumnWhileTheLoadLooksAtItIsLookedAtAgain() throws SQLException {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, c int)");
    source.run("INSERT INTO t VALUES (1, 1)");
    pipeline.setUp();
    CompletableFuture<String> load;
    try (Connection altering = source.connect()) {
      Sql.execute(altering, "BEGIN; ALTER TABLE t DROP c");
      load =
          CompletableFuture.supplyAsync(
              () -> pipeline.shell("LOAD r1"), work -> Daemons.start("load", work));
      Installation.await()
          .until(
              () ->
                  source
                      .query(
                          "SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass AND NOT granted")
                      .equals("1"));
      Sql.execute(altering, "COMMIT");
    }
    assertThat(load.join()).contains("public.t was rewritten, emptied or altered");
    assertThat(target.query("TABLE t")).isEqualTo("1|");
  }

  @Test
  void paddedColumnsArriveWithTheirBlanksAndOthersKeepTheirs() {
    pipeline.both(
        "CREATE TABLE t (a char(20), b text, c char(3), d bpchar, id int PRIMARY KEY, e char(40)); CREATE TABLE empty (a char(5) PRIMARY KEY)");
    source.run(
        """
      INSERT INTO t SELECT v, v, left(v, 3), v, n, v FROM unnest(ARRAY[
        'a', '', NULL, ' ', '  b  ', E'tab\\t', 'é漢😀 ', U&'no\\00A0', repeat('é', 20), 'x' || repeat(' ', 18) || 'y'
      ]) WITH ORDINALITY each(v, n);
      INSERT INTO t (id) VALUES (538976288) -- four blanks, as bytes
      """);
    pipeline.setUp();
    pipeline.capture();

    pipeline.shell("LOAD r1");

    String bytes = "SELECT string_agg(encode(record_send(t), 'hex'), ' ' ORDER BY id) FROM t";
    assertThat(target.query(bytes)).isEqualTo(source.query(bytes));
  }

  @Test
  void rowLevelSecurityIsAnErrorAndNeverFewerRows() {
    String role = Server.uniqueName("reader");
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
    source.run(
        "INSERT INTO t VALUES (1), (2); ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON t USING (id = 1)",
        "CREATE ROLE "
            + role
            + " LOGIN REPLICATION PASSWORD '"
            + Pipeline.PASSWORD
            + "'; GRANT SELECT ON t TO "
            + role);
    pipeline.setUp();
    pipeline.logins(source.address(role), target.address("postgres"));
    assertThat(pipeline.refused("LOAD r1, TABLE public.t"))
        .contains("ALTER ROLE " + role + " BYPASSRLS;");
    assertThat(pipeline.refused("VERIFY r1, TABLE public.t")).contains("BYPASSRLS");
    assertThat(target.query(STATES)).isEmpty();
  }

  @Test
  void anOpenTransactionIsNamedAndAnInterruptLeavesNoSlot() throws SQLException {
    try (Server own = Server.forTests("");
        Pipeline blocked = new Pipeline(own, Server.target());
        Connection open = blocked.source.connect()) {
      blocked.both("CREATE TABLE t (id int PRIMARY KEY)");
      blocked.setUp();
      Sql.execute(open, "BEGIN; INSERT INTO t VALUES (1)");
      String session = "session " + Database.query(open, "SELECT pg_backend_pid()");
      blocked.home.startAs("load", "load", "r1");
      blocked.home.awaitWhileRunning(
          "the blocker's name", () -> blocked.home.stderr("load").contains(session));
      blocked.home.interrupt("load");
      Installation.await().until(() -> blocked.sourceFootprint().startsWith("1|"));
      Sql.execute(open, "COMMIT");
      blocked.shell("LOAD r1");
      blocked.assertSameAfterSync();
    }
  }

  @Test
  void aTableThatJoinsWithRowsIsAddedWhileTheOthersFlow() {
    pipeline.setUp();
    pipeline.sync();
    source.run(
        "CREATE TABLE late (id serial PRIMARY KEY, v text); INSERT INTO late (v) SELECT 'x' FROM generate_series(1, 100)");
    home.awaitMessage("r1", "LOAD REPLICAT R1, TABLE public.late");
    try (Writer writer =
        new Writer(source, Duration.ofMillis(2), () -> "INSERT INTO late (v) VALUES ('y')")) {
      pipeline.shell("LOAD REPLICAT r1, TABLE public.late, CREATETABLES");
      writer.awaitMore(20);
    }
    pipeline.assertSameAfterSync();
    String position = "SELECT last_value FROM late_id_seq";
    home.awaitWhileRunning(
        "the sequence to cross", () -> target.query(position).equals(source.query(position)));
  }

  @Test
  void replaceKeepsTheRowsOfOtherSourcesAndRemovesItsOwnStaleOnes() {
    try (Pipeline other = new Pipeline()) {
      target.run("CREATE TABLE t (site text, id int, v text, mine text, PRIMARY KEY (site, id))");
      other.logins(other.source.address("postgres"), target.address("postgres"));
      for (Pipeline site : List.of(pipeline, other)) {
        site.source.run(
            "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a'), (2, 'b')");
        site.extractParameters(
            "TABLE public.t, TOKENS (site = '" + (site == other ? "us" : "eu") + "');");
        site.replicatParameters(
            "MAP public.t, TARGET public.t, COLMAP (USEDEFAULTS, site = @TOKEN ('site'));");
        site.setUp();
      }
      pipeline.shell("LOAD r1, TABLE public.t");
      assertThat(other.refused("LOAD r1, TABLE public.t")).contains("REPLACE");
      other.shell("LOAD r1, TABLE public.t, REPLACE");
      target.run("UPDATE t SET mine = 'kept'");
      source.run("DELETE FROM t WHERE id = 1; UPDATE t SET v = 'c'");
      assertThat(pipeline.shell("LOAD r1, TABLE public.t, REPLACE"))
          .contains("1 extra, 1 different");
      pipeline.sync();
      assertThat(target.query("TABLE t ORDER BY 1, 2"))
          .isEqualTo("eu|2|c|kept\nus|1|a|kept\nus|2|b|kept");
      pipeline.shell("VERIFY r1, TABLE public.t");
    }
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void aLoadInAnotherHomeTakesTheSelectionOfEveryGroupOnTheWay() throws IOException {
    try (RemoteSite site = new RemoteSite()) {
      source.run(
          "CREATE TABLE t (id int PRIMARY KEY, password text, card text); INSERT INTO t SELECT g, 'canary', E'12\\n34' FROM generate_series(1, 9) g");
      target.run("CREATE TABLE t (id int PRIMARY KEY, card text)");
      pipeline.extractParameters(
          "TABLE public.t, COLSEXCEPT (password ),\n COLMAP (USEDEFAULTS, card = @MASK (card, 3));");
      pipeline.addExtract();
      site.pairWith(home);
      site.addPump(home, "dirdat/rt", "", "TABLE marker.*;\nTABLE public.t, WHERE (id < 3);");
      site.addReplicat(target);
      site.home.shell(
          "START MGR\nALTER CREDENTIALSTORE ADD USER " + source.address("postgres") + " ALIAS far");
      pipeline.shell("START e1\nSTART p1");
      assertThat(site.home.attempt("LOAD r1").failure()).contains("Add SOURCE");
      site.home.shell("LOAD r1, SOURCE far\nSTART r1\nVERIFY r1, SOURCE far");
      assertThat(target.query("TABLE t ORDER BY 1")).isEqualTo("1|**\n34\n2|**\n34");
      pipeline.extractParameters(
          "TABLE public.t, COLSEXCEPT (password), COLMAP (USEDEFAULTS, card = @HASH (card, 'the-key'));");
      pipeline.shell("RESTART e1");
      assertThat(site.home.attempt("VERIFY r1, SOURCE far").failure())
          .contains("the key of @HASH stays");
      assertThat(site.home.filesHolding("the-key")).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @GroupsRunAs(Runner.PROCESSES)
  void filesCarryTheirLsnToTheReplicatOfTheChanges(boolean remote) {
    pipeline.both("CREATE TABLE keyless (n serial, pad text)");
    source.run("INSERT INTO keyless (pad) SELECT 'old' FROM generate_series(1, 20000)");
    pipeline.setUp();
    int port = Scratch.freePort();
    home.write("conf/mgr.prm", "PORT " + port);
    String extract = Recipes.of("loading", "files_e");
    home.write(
        "conf/files_e.prm",
        remote
            ? extract.replace(
                "EXTFILE dirdat/ld, PURGE",
                "RMTHOST 127.0.0.1, MGRPORT " + port + "\nRMTFILE dirdat/ld")
            : extract);
    home.write("conf/files_r.prm", Recipes.of("loading", "files_r"));
    pipeline.shell(
        (remote ? "START MGR\n" : "")
            + "REGISTER EXTRACT files_e\nADD EXTRACT files_e, SOURCEISTABLE\nADD REPLICAT files_r, SPECIALRUN");
    try (Writer writer =
        new Writer(
            source, Duration.ofMillis(2), () -> "INSERT INTO keyless (pad) VALUES ('new')")) {
      writer.awaitMore(20);
      home.start("extract", "files_e");
      assertThat(home.awaitExit("files_e").orFail()).contains("as they were at LSN");
      for (int run = 0; run < 2; run++) {
        home.start("replicat", "files_r");
        home.awaitExit("files_r").orFail();
      }
      pipeline.shell("DELETE files_*");
    }
    assertThat(pipeline.sourceFootprint()).startsWith("1|");
    pipeline.assertSameAfterSync();
  }

  @Test
  void aRowThatTheTargetRefusesFailsTheLoadAndStaysOutOfItsMessage() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, v text)");
    source.run("INSERT INTO t SELECT g, 'canary' FROM generate_series(1, 100) g");
    target.run("ALTER TABLE t ADD CONSTRAINT picky CHECK (id <> 77)");
    pipeline.setUp();
    assertThat(pipeline.refused("LOAD r1")).contains("public.t", "picky").doesNotContain("canary");
    assertThat(target.query(STATES)).isEqualTo("t NEEDS_LOAD");
    target.run("ALTER TABLE t DROP CONSTRAINT picky");
    pipeline.shell("LOAD r1");
    pipeline.assertSame();
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void aGroupThatRunsWithOlderParametersIsRefused() {
    pipeline.setUp();
    pipeline.sync();
    pipeline.extractParameters("TABLE public.*, COLSEXCEPT (secret);");
    assertThat(pipeline.refused("LOAD r1")).contains("RESTART EXTRACT E1");
  }

  @Test
  void aLoadThatIsKilledInsideATableKeepsTheRowsThatTheSourceHasNotChangedSince()
      throws SQLException {
    String table =
        "CREATE TABLE big (id uuid PRIMARY KEY, n int, filler text) WITH (fillfactor = 10)";
    pipeline.both(table);
    source.run(
        "INSERT INTO big SELECT gen_random_uuid(), g, repeat('x', 300) FROM generate_series(1, 9000) g");
    target.run(
        "ALTER TABLE big ADD CONSTRAINT gate CHECK (n <> 8999 OR pg_advisory_xact_lock_shared(7)::text = '')");
    pipeline.setUp();
    // A transaction of another test that is older than the rows would make them look new.
    String written = source.query("SELECT pg_current_xact_id()");
    Installation.await()
        .until(
            () ->
                source
                    .query("SELECT pg_snapshot_xmin(pg_current_snapshot()) > '" + written + "'")
                    .equals("t"));
    try (Connection blocker = target.connect()) {
      Sql.execute(blocker, "SELECT pg_advisory_lock(7)");
      home.startAs("load", "load", "r1,", "parallel", "1");
      home.awaitWhileRunning(
          "the last slice",
          () ->
              !target
                  .query(
                      "SELECT 1 FROM pg_locks WHERE NOT granted AND objid = 7 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")
                  .isEmpty());
      home.kill("load");
    }
    String copied = target.query("SELECT xmin FROM big WHERE n = 4");
    source.run(
        "UPDATE big SET filler = 'changed' WHERE n = 1; DELETE FROM big WHERE n = 2; UPDATE big SET id = gen_random_uuid() WHERE n = 3; INSERT INTO big VALUES (gen_random_uuid(), 0)",
        "VACUUM big");
    assertThat(pipeline.shell("LOAD r1, PARALLEL 1"))
        .containsPattern("public.big keeps [4-8]\\d{3} rows")
        .contains("9,000 rows");
    assertThat(target.query("SELECT xmin FROM big WHERE n = 4")).isEqualTo(copied);
    pipeline.assertSameAfterSync();
  }
}
