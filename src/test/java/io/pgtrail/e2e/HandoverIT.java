package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.DdlTestBase;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Where loads, DDL and error rules meet. The generated histories cover the orders in which they
 * can.
 */
@GroupsRunAs(Runner.THREADS)
class HandoverIT extends DdlTestBase {
  private String state(String table) {
    return target.query(
        "SELECT state FROM pgtrail.checkpoint_tables WHERE target_table = '" + table + "'");
  }

  @Test
  void anErrorRuleDropsNoRowThatDdlSendsAndAnArchiveOutlivesARewrite() {
    pipeline.both(
        "CREATE TABLE archive (id int PRIMARY KEY); INSERT INTO archive SELECT generate_series(1, 100)");
    begin(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 100); CREATE TABLE other (id int PRIMARY KEY, n int); INSERT INTO other VALUES (1, 0)",
        "IGNOREDELETES\nTABLE public.archive;\nGETDELETES",
        "REPERROR (DEFAULT, TRANSDISCARD)");
    pipeline.sync();
    pipeline.shell("VERIFY r1");
    target.run("DELETE FROM other");
    source.run(
        "ALTER TABLE t ADD u uuid DEFAULT gen_random_uuid(); UPDATE other SET n = 1",
        "DELETE FROM archive WHERE id > 10; ALTER TABLE archive ADD u uuid DEFAULT gen_random_uuid()");
    pipeline.sync();
    assertThat(target.fingerprints().get("t")).isEqualTo(source.fingerprints().get("t"));
    assertThat(target.query("SELECT count(*), count(u) FROM archive")).isEqualTo("100|10");
    assertThat(List.of(state("t"), state("other"))).containsExactly("LIVE", "UNPROVEN");
    assertThat(pipeline.refused("CUTOVER r1"))
        .contains("public.other differs", "VERIFY REPLICAT R1, TABLE public.other, REPAIR");
  }

  @Test
  void ddlAfterTheSnapshotWaitsForTheLoadAndOtherDdlPasses() throws SQLException {
    begin("CREATE TABLE first (id int PRIMARY KEY); CREATE TABLE slow (id int PRIMARY KEY)");
    source.run("INSERT INTO first SELECT generate_series(1, 5000); INSERT INTO slow VALUES (1)");
    pipeline.sync();
    try (Connection blocker = target.connect()) {
      target.run(
          "ALTER TABLE slow ADD CONSTRAINT gate CHECK (pg_advisory_xact_lock_shared(7)::text = '') NOT VALID");
      Sql.execute(blocker, "SELECT pg_advisory_lock(7)");
      home.startAs("load", "load", "r1,", "table", "public.*,", "replace,", "parallel", "1");
      home.awaitWhileRunning("the first table", () -> state("first").equals("CATCHING_UP"));
      source.run("CREATE TABLE unrelated (id int PRIMARY KEY)");
      pipeline.awaitMarker();
      source.run(
          "INSERT INTO first VALUES (0)",
          "ALTER TABLE first ADD v int DEFAULT 1; CREATE VIEW w AS TABLE first");
      home.awaitWhileRunning(
          "INFO to say why",
          () ->
              pipeline
                  .shell("INFO r1")
                  .contains("The load of public.first, before which ALTER TABLE"));
    }
    home.awaitExit("load").orFail();
    target.run("ALTER TABLE slow DROP CONSTRAINT gate");
    assertSameStructureAndRows();
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void aTableDoesNotGoLiveIfTheTrailThatItHasToCatchUpWithIsGone() throws Exception {
    begin("CREATE TABLE first (id int PRIMARY KEY); CREATE TABLE slow (id int PRIMARY KEY)");
    source.run("INSERT INTO first SELECT generate_series(1, 5000); INSERT INTO slow VALUES (1)");
    pipeline.sync();
    try (Connection blocker = target.connect()) {
      target.run(
          "ALTER TABLE slow ADD CONSTRAINT gate CHECK (pg_advisory_xact_lock_shared(7)::text = '') NOT VALID");
      Sql.execute(blocker, "SELECT pg_advisory_lock(7)");
      home.startAs("load", "load", "r1,", "table", "public.*,", "replace,", "parallel", "1");
      home.awaitWhileRunning("the first table", () -> state("first").equals("CATCHING_UP"));
      source.run("INSERT INTO first VALUES (0)");
      pipeline.awaitMarker();
      pipeline.shell("SEND e1, ROLLOVER");
      pipeline.awaitMarker();
      Files.delete(home.path("dirdat/aa000000000"));
      home.kill("load");
    }
    home.awaitWhileRunning("the load to be settled", () -> !state("first").equals("CATCHING_UP"));
    assertThat(state("first")).isEqualTo("NEEDS_LOAD");
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void aSecondPipelineIsRefusedAndReplaceTakesOverFromOneThatDoesNotRun() {
    pipeline.both("CREATE TABLE log (n int)");
    pipeline.setUp();
    home.write("conf/r2.prm", "REPLICAT r2\nUSERIDALIAS tgt\nMAP public.*, TARGET public.*;");
    source.run("INSERT INTO log VALUES (1)");
    pipeline.sync();
    pipeline.shell("ADD REPLICAT r2, EXTTRAIL dirdat/aa");
    home.start("replicat", "r2");
    assertThat(home.awaitExit("r2").failure())
        .contains(Code.SECOND_FEEDER.id(), "through REPLICAT R1");
    assertThat(pipeline.refused("CHECK r2")).contains(Code.SECOND_FEEDER.id());
    assertThat(pipeline.refused("LOAD r2, REPLACE")).contains("STOP R1");

    home.stop("r1");
    pipeline.shell("LOAD REPLICAT R2, TABLE public.log, REPLACE");
    assertThat(target.query("TABLE log")).isEqualTo("1");
    assertThat(pipeline.replicatAbend())
        .contains("REPLICAT R2 has taken public.log over", "MAPEXCLUDE");
    assertThat(pipeline.refused("ALTER REPLICAT r1, TABLE public.log, LIVE")).contains("RETIRED");
    pipeline.replicatParameters("MAP public.*, TARGET public.*;\nMAPEXCLUDE public.log");
    pipeline.assertSameAfterSync();
  }

  @Test
  void aSecondPipelineIsNamedBeforeItsRowsCollideOnTheOrderedPath() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
    pipeline.setUp();
    home.write("conf/r2.prm", "USERIDALIAS tgt\nNOBATCHSQL\nMAP public.*, TARGET public.*;");
    source.run("INSERT INTO t VALUES (1)");
    pipeline.sync();
    pipeline.shell("ADD REPLICAT r2, EXTTRAIL dirdat/aa");
    home.start("replicat", "r2");
    assertThat(home.awaitExit("r2").failure()).contains(Code.SECOND_FEEDER.id());
  }

  @Test
  void aForeignKeyToATableThatAFailedLoadLeftWithoutItsIndexIsMadeByTheNextLoad() {
    source.run("CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1)");
    begin("CREATE TABLE child (id int PRIMARY KEY, parent int)");
    pipeline.sync();
    target.run(
        """
      CREATE FUNCTION marker.refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not now''; END';
      CREATE EVENT TRIGGER refuse ON ddl_command_start WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION marker.refuse();
      ALTER EVENT TRIGGER refuse ENABLE ALWAYS""");
    assertThat(pipeline.refused("LOAD r1, TABLE public.parent, CREATETABLES")).contains("not now");
    target.run("DROP EVENT TRIGGER refuse");
    source.run("ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent");
    pipeline.sync();
    pipeline.shell("LOAD r1, TABLE public.parent");
    assertSameStructureAndRows();
  }

  @Test
  void aTruncateSparesTheRowsOfASourceThatFirstCameInTheSameTransaction() {
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY); CREATE SCHEMA other; CREATE TABLE other.t (LIKE t INCLUDING ALL)");
    target.run("CREATE TABLE t (id int PRIMARY KEY)");
    pipeline.extractParameters("TABLE public.*;\nTABLE other.*;");
    pipeline.replicatParameters("MAP public.t, TARGET public.t;\nMAP other.*, TARGET public.*;");
    pipeline.shell("DBLOGIN USERIDALIAS src\nADD TRANDATA other.*");
    pipeline.setUp();
    source.run("INSERT INTO other.t VALUES (2); TRUNCATE public.t");
    pipeline.sync();
    assertThat(target.query("TABLE t")).isEqualTo("2");
    assertThat(home.stderr("r1")).contains(Code.TRUNCATE_PASSED_OVER.id());
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void aFailureAtCommitIsPinnedToItsTransaction() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
    target.run(
        """
      CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN IF NEW.id = 6 THEN RAISE 'refused'; END IF; RETURN NULL; END$$;
      CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON t DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION refuse();
      ALTER TABLE t ENABLE ALWAYS TRIGGER refuse""");
    pipeline.setUp();
    source.run(
        IntStream.rangeClosed(1, 9)
            .mapToObj(id -> "INSERT INTO t VALUES (" + id + ")")
            .toArray(String[]::new));
    assertThat(pipeline.replicatAbend()).contains("at its commit: refused", "SKIPTRANSACTION");
    assertThat(target.query("SELECT max(id) FROM t")).isEqualTo("5");
    pipeline.shell("START r1, SKIPTRANSACTION");
    pipeline.awaitMarker();
    assertThat(target.query("SELECT string_agg(id::text, '' ORDER BY id) FROM t"))
        .isEqualTo("12345789");
  }

  @Test
  void theTargetsOwnChangesNeverGoUnnoticed() {
    source.run("CREATE TABLE brief (id int PRIMARY KEY)");
    target.run("CREATE UNLOGGED TABLE brief (id int PRIMARY KEY)");
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, v numeric(10,4))");
    pipeline.setUp();
    assertThat(pipeline.shell("CHECK r1")).contains("public.brief is unlogged");
    source.run("INSERT INTO brief VALUES (1); INSERT INTO t VALUES (1, 1)");
    pipeline.sync();

    target.run("ALTER TABLE t ALTER v TYPE numeric(10,1)");
    source.run("INSERT INTO t VALUES (2, 1.2345)");
    assertThat(home.awaitExit("r1").failure()).contains(Code.TARGET_COLUMN_NARROWER.id());
    assertThat(target.query("SELECT count(*) FROM t")).isEqualTo("1");

    target.run("ALTER TABLE t ALTER v TYPE numeric(10,4); TRUNCATE brief");
    pipeline.sync();
    assertThat(pipeline.shell("INFO r1"))
        .contains("public.brief needs a load", "LOAD REPLICAT R1, TABLE public.brief, REPLACE");
    pipeline.shell("LOAD REPLICAT R1, TABLE public.brief, REPLACE");
    assertThat(target.query("TABLE brief")).isEqualTo("1");
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void changedRulesMakeATableUnprovenAndAnotherKeyIsRefused() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY, v text); CREATE TABLE u (id int PRIMARY KEY)");
    source.run("INSERT INTO t VALUES (1, 'a'), (2, 'b')");
    pipeline.setUp();
    pipeline.shell("LOAD r1");
    pipeline.replicatParameters(
        "MAP public.u, TARGET public.u;\nMAP public.t, TARGET public.t, COLMAP (USEDEFAULTS, v = @HASH (v, @GETENV ('OSVARIABLE', 'HOME')));");
    home.setEnvironment("HOME", "/the-streams-key");
    pipeline.extractParameters("TABLE public.*;\nTABLE public.u, WHERE (id > 5);");
    source.run("INSERT INTO u VALUES (6)");
    pipeline.sync();
    assertThat(home.stderr("r1"))
        .contains("mapping of public.t have changed", "mapping of public.u have changed");
    assertThat(List.of(state("t"), state("u"))).containsOnly("UNPROVEN");
    home.stop("r1");
    assertThat(pipeline.refused("VERIFY r1, REPAIR"))
        .contains("The variable HOME is not what it was")
        .doesNotContain("the-streams-key");
  }

  @Test
  void aRefusedLoadAndAStoppedReplicatShowAsWhatTheyAre() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    pipeline.setUp();
    assertThat(pipeline.shell("INFO ALL")).containsPattern("R1 +unknown");
    pipeline.refused("LOAD r1");
    pipeline.sync();
    assertThat(pipeline.shell("INFO r1"))
        .contains("Last LOAD", "has not loaded: marker.beat, public.t", "REPLACE");
    pipeline.shell("VERIFY r1");
    assertThat(pipeline.shell("INFO r1")).contains("2 live").doesNotContain("Warning");

    home.stop("r1");
    source.run("INSERT INTO t VALUES (2)", "CREATE TABLE keyless (n int)");
    home.awaitWhileRunning(
        "the lag to grow",
        () ->
            pipeline.shell("INFO r1").matches("(?s).*Checkpoint Lag +00:0[0-9]:(0[3-9]|[1-5]).*"));
    pipeline.sync();
    assertThat(pipeline.refused("VERIFY r1, REPAIR")).contains("public.keyless", "ADD TRANDATA");
  }

  @Test
  void verifyDoesNotHoldTheReplicatBehindAnOpenTransaction() throws SQLException {
    try (Server own = Server.forTests("");
        Pipeline blocked = new Pipeline(own, Server.target());
        Connection open = blocked.source.connect()) {
      blocked.setUp();
      blocked.sync();
      Sql.execute(open, "BEGIN; SELECT pg_current_xact_id()");
      blocked.home.startAs("verify", "verify", "r1");
      blocked.home.awaitWhileRunning(
          "VERIFY to wait", () -> blocked.home.stderr("verify").contains("open transactions"));
      blocked.awaitMarker();
      assertThat(blocked.target.query("SELECT hold_lsn FROM pgtrail.checkpoint")).isEmpty();
      Sql.execute(open, "COMMIT");
      blocked.home.awaitExit("verify").orFail();
    }
  }

  @Test
  void aLoadKeepsThePartitionsThatARenameOfTheirParentTakesOutOfItsOrder() throws SQLException {
    source.run(
        """
   CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
   CREATE TABLE p2 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1), (2)""");
    target.run(
        """
   CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
   CREATE TABLE p2 PARTITION OF p DEFAULT""");
    begin("");
    pipeline.sync();
    try (Connection open = source.connect()) {
      // The load's snapshot waits for this transaction, after the load has claimed its tables.
      Sql.execute(open, "BEGIN; SELECT pg_current_xact_id()");
      CompletableFuture<String> load =
          CompletableFuture.supplyAsync(
              () -> pipeline.shell("LOAD r1, TABLE public.p"), work -> new Thread(work).start());
      home.awaitWhileRunning(
          "the claim",
          () ->
              target
                  .query("SELECT count(*) FROM pgtrail.checkpoint_tables WHERE state = 'LOADING'")
                  .equals("2"));
      Sql.execute(open, "ALTER TABLE p RENAME TO q; ALTER TABLE p1 ADD CHECK (id > 0); COMMIT");
      assertThat(load).succeedsWithin(Duration.ofMinutes(3));
    }
    assertSameStructureAndRows();
  }
}
