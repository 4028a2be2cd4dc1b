package io.pgtrail.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import java.io.IOException;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/**
 * Situations in which other replicators have lost or damaged rows, and that no test of a feature
 * meets.
 */
@GroupsRunAs(Runner.THREADS)
class KnownTrapsIT extends PipelineTestBase {
  private static final String T = "CREATE TABLE t (id int PRIMARY KEY, v text)";

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void rowsThatShareAnLsnOrOvertakeEachOtherSurviveARestartBetweenTheirCommits()
      throws SQLException, IOException {
    pipeline.both(
        T,
        "CREATE TABLE only_identity (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY)",
        "CREATE UNIQUE INDEX ON t (lower(v))");
    pipeline.setUp();
    pipeline.sync();
    try (Connection early = source.connect();
        Connection copying = source.connect()) {
      Sql.execute(early, "BEGIN; INSERT INTO t VALUES (1, 'a'), (2, 'b')");
      copying
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyIn(
              "COPY t (id) FROM STDIN",
              new StringReader(
                  IntStream.range(10, 5000).mapToObj(id -> id + "\n").collect(joining())));
      pipeline.awaitMarker();
      home.kill("e1");
      Sql.execute(early, "COMMIT");
    }
    pipeline.assertSameAfterSync();
    source.run(
        """
        UPDATE t SET v = 'tmp' WHERE id = 1; UPDATE t SET v = 'a' WHERE id = 2; UPDATE t SET v = 'b' WHERE id = 1;
        UPDATE t SET v = id WHERE id >= 10; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (3, 'A');
        INSERT INTO only_identity SELECT FROM generate_series(1, 50); UPDATE only_identity SET id = DEFAULT WHERE id = 1
        """);
    pipeline.assertSameAfterSync();
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  @Tag(Scale.LONG)
  void manyWideRowsCrossASmallHeap() {
    pipeline.both(T);
    home.setEnvironment("PGTRAIL_JAVA_OPTS", "-Xmx64m");
    pipeline.setUp();
    source.run(
        "INSERT INTO t SELECT g, repeat('x', 5 << 20) FROM generate_series(1, 20) g",
        "UPDATE t SET v = v || 'y'");
    pipeline.assertSameAfterSync();
  }

  @Test
  void ddlMeansOnTheTargetWhatItMeantOnTheSource() {
    pipeline.both(T);
    pipeline.extractParameters("DDL INCLUDE MAPPED\nTABLE public.t, COLS (id, v);\nTABLE a.*;");
    pipeline.replicatParameters(
        "DDL INCLUDE MAPPED\nMAP public.t, TARGET public.t;\nMAP a.*, TARGET a.*;");
    pipeline.setUp();
    source.run(
        "CREATE SCHEMA a",
        "SET search_path = a, public",
        "CREATE TABLE n (id int PRIMARY KEY); INSERT INTO n VALUES (1)",
        "CREATE TEMP TABLE t (x int); DROP TABLE t",
        "ALTER TABLE t ADD secret text DEFAULT 'CANARY'; INSERT INTO t VALUES (1, 'kept', 'CANARY')");
    pipeline.sync();
    assertThat(target.query("SELECT * FROM a.n, t")).isEqualTo("1|1|kept");
    assertThat(Scratch.unchecked(() -> home.filesHolding("CANARY"))).isEmpty();

    source.run("DROP SCHEMA a CASCADE");
    pipeline.sync();
    assertThat(target.query("SELECT to_regclass('a.n'), count(*) FROM t")).isEqualTo("|1");
  }

  @Test
  void aTruncateNeverReachesATableThatOnlyTheTargetHas() {
    pipeline.both(T, "INSERT INTO t VALUES (1)");
    target.run("CREATE TABLE mine (t int REFERENCES t); INSERT INTO mine VALUES (1)");
    target.run(
        "CREATE TRIGGER quiet BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger(); ALTER TABLE t ENABLE ALWAYS TRIGGER quiet");
    pipeline.setUp();
    assertThat(pipeline.shell("CHECK r1"))
        .contains(
            "No MAP feeds public.mine, which refers to public.t",
            "Trigger quiet on public.t fires");
    source.run("TRUNCATE t");
    assertThat(pipeline.replicatAbend()).contains("TRUNCATE of public.t", "foreign key");
    assertThat(target.query("SELECT (SELECT count(*) FROM t), count(*) FROM mine"))
        .isEqualTo("1|1");
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void twoReplicatsOfOneNameDoubleNothingAndWhatNoMapTakesIsCounted() throws IOException {
    pipeline.both("CREATE TABLE log (n int)");
    source.run(T);
    pipeline.replicatParameters("MAP public.log, TARGET public.log;");
    pipeline.setUp();
    source.run("INSERT INTO t SELECT generate_series(1, 7)");
    pipeline.sync();
    assertThat(pipeline.shell("STATS r1"))
        .containsPattern("Changes that no MAP takes:\n +public.t +7\n");
    try (Installation twin = new Installation();
        Writer writer =
            new Writer(source, Duration.ofMillis(2), () -> "INSERT INTO log VALUES (1)")) {
      twin.shell("ALTER CREDENTIALSTORE ADD USER " + target.address("postgres") + " ALIAS tgt");
      Groups twins = new Groups(twin.home());
      Group own = new Groups(home.home()).all().get(1);
      Group group =
          own.withRole(new Role.Replicat(home.path("dirdat/aa").toString(), own.checkpointTable()));
      twin.write("conf/r1.prm", home.read("conf/r1.prm") + "DBOPTIONS SETTAG 01\n");
      twins.save(group);
      twin.start("replicat", "r1");
      Installation.await()
          .until(
              () -> (home.stderr("r1") + twin.stderr("r1")).contains(Code.CHECKPOINT_MOVED.id()));
      twin.kill("r1");
      twins.delete(group.name());
      home.kill("r1");
    }
    pipeline.sync();
    assertThat(target.query("SELECT count(*) FROM log"))
        .isEqualTo(source.query("SELECT count(*) FROM log"));
  }

  @Test
  void aTableThatJoinsUnderAnOpenTransactionIsNeverTakenForEmpty() throws SQLException {
    try (Server server = Server.atLeast(18, "");
        Pipeline own = new Pipeline(server, server);
        Connection open = own.source.connect()) {
      own.both(
          "CREATE SCHEMA later; CREATE TABLE later.t (id int PRIMARY KEY, virtual int GENERATED ALWAYS AS (id * 2), stored int GENERATED ALWAYS AS (id * 3) STORED)");
      own.replicatParameters("MAP later.*, TARGET later.*;");
      own.setUp();
      own.sync();
      own.home.stop("e1");
      Sql.execute(open, "BEGIN; INSERT INTO later.t VALUES (1)");
      own.extractParameters("TABLE later.*;");
      own.startExtract();
      own.home.awaitWhileRunning(
          "the Extract to wait for the writer",
          () ->
              own.source.query("SELECT count(*) > 0 FROM pg_locks WHERE NOT granted").equals("t")
                  || own.shell("INFO e1").contains("later.t"));
      Sql.execute(open, "INSERT INTO later.t VALUES (2); COMMIT");
      own.home.awaitMessage("r1", "LOAD REPLICAT R1, TABLE later.t");
      own.shell("LOAD r1, TABLE later.t");
      own.source.run("UPDATE later.t SET id = 3 WHERE id = 2; INSERT INTO later.t VALUES (4)");
      own.assertSameAfterSync();
    }
  }

  @Test
  void aPublicationThatIsReplacedUnderTheStreamStopsIt() {
    pipeline.both(T);
    source.run("CREATE PUBLICATION theirs FOR ALL TABLES");
    pipeline.extractParameters(
        "TRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"theirs\";)\nTABLE public.*;");
    pipeline.setUp();
    pipeline.sync();
    source.run(
        "DROP PUBLICATION theirs",
        "INSERT INTO t VALUES (1)",
        "CREATE PUBLICATION theirs FOR ALL TABLES",
        "INSERT INTO t VALUES (2)");
    assertThat(home.awaitExit("e1").failure()).contains(Code.PUBLICATION_MISSING.id());
    assertThat(pipeline.extractAbend()).contains(Code.PUBLICATION_MISSING.id());
    assertThat(target.query("SELECT count(*) FROM t")).isEqualTo("0");
  }

  @Test
  void aSlotThatTheServerHasInvalidatedIsNamed() {
    try (Server server = Server.forTests("max_slot_wal_keep_size = 1MB");
        Pipeline own = new Pipeline(server, Server.target())) {
      own.addExtract();
      for (int segment = 0; segment < 3; segment++) {
        own.source.run("SELECT pg_current_xact_id()", "SELECT pg_switch_wal()", "CHECKPOINT");
      }
      assertThat(own.extractAbend())
          .contains(Code.SLOT_LOST.id(), "wal_removed", "REGISTER EXTRACT E1, RESET");
    }
  }
}
