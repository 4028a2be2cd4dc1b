package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import io.pgtrail.target.event.Events;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

@GroupsRunAs(Runner.THREADS)
class CutoverIT extends PipelineTestBase {
  @Test
  void failsWhileTheSourceIsWrittenAndListsWhatWasNeverReplicated() throws SQLException {
    pipeline.both("CREATE TABLE t (id serial PRIMARY KEY, v text)");
    source.run(
        "CREATE INDEX by_v ON t (v); ALTER TABLE t ALTER v SET DEFAULT 'x'; CREATE UNLOGGED TABLE scratch (n int); SELECT lo_create(0)");
    pipeline.setUp();
    assertThat(pipeline.refused("CUTOVER r1")).contains("is not running");
    pipeline.sync();
    try (Writer writer =
        new Writer(source, Duration.ofMillis(200), () -> "INSERT INTO t DEFAULT VALUES")) {
      assertThat(pipeline.refused("CUTOVER r1"))
          .contains("still being written: public.t", "NOT safe");
    }
    try (Connection open = source.connect()) {
      Sql.execute(open, "BEGIN; DELETE FROM t");
      assertThat(pipeline.refused("CUTOVER r1")).contains("has written and not committed");
    }
    source.run("SELECT setval('t_id_seq', 1, false)");
    assertThat(pipeline.shell("CUTOVER r1"))
        .contains(
            "index public.by_v is missing",
            "v of table public.t has no default",
            "public.scratch",
            "large objects",
            "safe to switch");
    assertThat(target.query("SELECT nextval('t_id_seq')")).isEqualTo("1");
  }

  @Test
  void aTableThatNeverGotItsRowsIsNotSafe() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
    source.run("INSERT INTO t VALUES (1)");
    pipeline.setUp();
    pipeline.sync();
    assertThat(pipeline.refused("CUTOVER r1"))
        .contains("public.t differs from its source", "1 missing");
  }

  @Test
  void theFenceStopsPooledSessionsAndTheLinkBackDoesNotEcho() throws SQLException {
    source.run("CREATE TABLE t (id serial PRIMARY KEY); CREATE TABLE keyless (n int)");
    pipeline.replicatParameters("MAP public.*, TARGET shop.*;");
    pipeline.setUp();
    pipeline.shell("LOAD r1, CREATETABLES");
    pipeline.sync();
    try (Connection pooled = source.connect()) {
      Sql.execute(pooled, "INSERT INTO t DEFAULT VALUES");
      assertThat(pipeline.shell("CUTOVER r1, FENCE, REVERSE"))
          .contains("RESET default_transaction_read_only", "R1_BACK_E, R1_BACK_R");
      assertThat(home.read("conf/r1_back_r.prm")).contains("MAP shop.*, TARGET public.*;");
      assertThatThrownBy(() -> Sql.execute(pooled, "INSERT INTO t DEFAULT VALUES"))
          .isInstanceOf(SQLException.class);
    }
    assertThatThrownBy(() -> source.run("INSERT INTO t DEFAULT VALUES"))
        .hasMessageContaining("read-only");
    target.run(
        "INSERT INTO shop.t DEFAULT VALUES; INSERT INTO shop.keyless VALUES (1); UPDATE shop.keyless SET n = 2");
    home.awaitWhileRunning(
        "the way home", () -> source.query("SELECT max(id), max(n) FROM t, keyless").equals("2|2"));
    String end = source.query("SELECT pg_current_wal_lsn()");
    home.awaitWhileRunning(
        "the forward link",
        () -> target.query("SELECT end_lsn >= '" + end + "' FROM pgtrail.checkpoint").equals("t"));
    assertThat(target.query("SELECT count(*) FROM shop.keyless")).isEqualTo("1");
    assertThat(pipeline.refused("VERIFY r1, REPAIR")).contains("a load would undo that");
  }

  @Test
  void theVerdictRefusesATargetThatIsLessProtectedAndItsStatementsCloseEveryDifference() {
    String role = Server.uniqueName("reader");
    pipeline.both(
        "CREATE ROLE " + role,
        """
    CREATE TYPE mood AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY, kind varchar(9), m mood); CREATE TABLE u (id int PRIMARY KEY);
    CREATE FUNCTION f() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT 1'; CREATE VIEW w AS SELECT id FROM t""");
    String spelled =
        "ALTER TABLE t ADD CONSTRAINT spelled CHECK (%1$s); CREATE INDEX spelled_too ON t (id) WHERE %1$s; CREATE VIEW spelled_thrice AS SELECT id FROM t WHERE %1$s";
    source.run(
        spelled.formatted("kind IN ('a', 'b')"),
        """
    ALTER TYPE mood ADD VALUE 'b'; ALTER TABLE t ENABLE ROW LEVEL SECURITY, ALTER kind SET DEFAULT 'a', ADD FOREIGN KEY (id) REFERENCES u;
    CREATE POLICY own ON t TO %1$s USING (id > 0); GRANT SELECT (id) ON t TO %1$s; REVOKE ALL ON FUNCTION f FROM PUBLIC; ALTER TABLE u OWNER TO %1$s;
    CREATE INDEX other ON t (kind); CREATE OR REPLACE VIEW w AS SELECT id FROM t WHERE id > 1; CREATE SEQUENCE s; COMMENT ON TABLE t IS 'kept';
    CREATE FUNCTION g() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'; CREATE TRIGGER g BEFORE INSERT ON u FOR EACH ROW EXECUTE FUNCTION g();
    ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO %1$s"""
            .formatted(role));
    source.run(
        "ALTER DATABASE %1$s SET search_path = \"$user\", public; ALTER DATABASE %1$s SET app.key = 'canary'; ALTER ROLE %2$s IN DATABASE %1$s SET work_mem = '9MB'; REVOKE TEMPORARY ON DATABASE %1$s FROM PUBLIC"
            .formatted(source.name(), role));
    target.run(
        spelled.formatted(
            source.query(
                "SELECT pg_get_expr(conbin, conrelid) FROM pg_constraint WHERE conname = 'spelled'")),
        "CREATE INDEX other ON t (m); CREATE POLICY open ON t USING (true)");
    pipeline.setUp();
    pipeline.sync();

    assertThat(pipeline.refused("CHECK CUTOVER r1, FENCE"))
        .contains(
            "less protected",
            "public.t has no row security",
            "policy open on public.t is only on the target",
            "SECURITY DEFINER",
            "search_path",
            "app.key")
        .doesNotContain("spelled", "canary");
    assertThat(pipeline.shell("CHECK CUTOVER r1 !"))
        .contains("less protected", "Nothing stands in the way");
    target.run(home.read("dirrpt/R1_cutover.sql"));
    assertThat(pipeline.shell("CHECK CUTOVER r1")).doesNotContain("WARNING");
    assertThat(target.query("SHOW search_path")).isEqualTo("\"$user\", public");
  }

  @Test
  void aSecondCutoverThatFailsLeavesTheClientsOnTheTarget() {
    pipeline.setUp();
    pipeline.sync();
    home.write("hook", "echo $2 $PGTRAIL_PORT >last; [ $2 != $1 ]");
    pipeline.shell("CUTOVER r1, FENCE, HOOK 'sh hook none'");
    for (String force : List.of("", " !")) {
      assertThat(pipeline.refused("CUTOVER r1, FENCE, HOOK 'sh hook pause'" + force))
          .contains("The clients stay on the target");
      assertThat(home.read("last")).isEqualTo("resume " + target.server().port() + "\n");
    }
  }

  @Test
  void aHookThatFailsOrHangsLeavesTheApplicationOnTheSource() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
    pipeline.setUp();
    pipeline.sync();
    assertThat(pipeline.refused("CHECK CUTOVER r1, HOOK 'conf/none.sh'")).contains("conf/none.sh");
    home.write(
        "hook",
        "echo $2 $PGTRAIL_PORT >>calls; [ $2 != switch ] || { [ $1 = hang ] && sleep 600; }");
    for (String failure : List.of("fail", "hang")) {
      assertThat(pipeline.refused("CUTOVER r1, FENCE, TIMEOUT 4, HOOK 'sh hook " + failure + "'"))
          .contains("The hook's switch", "the source takes writes again");
      source.run("INSERT INTO t SELECT count(*) FROM t");
    }
    assertThat(home.read("calls"))
        .isEqualTo(
            "pause %1$s\nswitch %2$s\nresume %1$s\n"
                .formatted(source.server().port(), target.server().port())
                .repeat(2));
    pipeline.assertSameAfterSync();
  }

  @Test
  @GroupsRunAs(Runner.PROCESSES)
  void theTrailsOtherReadersGoOnFromTheNewPrimaryWithNoGapAndNoRepeat() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY, n int, card text DEFAULT 'canary'); CREATE TABLE log (n int)");
    pipeline.setUp();
    home.write(
        "conf/f1.prm", "TARGETFILE dirout/t\nMAP public.t, TARGET public.t, COLSEXCEPT (card);");
    pipeline.shell("ADD REPLICAT f1, EXTTRAIL dirdat/aa");
    pipeline.startExtract();
    home.runGroupsAs(Runner.THREADS);
    home.start("replicat", "f1");
    pipeline.sync();
    String count =
        "INSERT INTO t SELECT g, 0 FROM generate_series(1, 5) g ON CONFLICT (id) DO UPDATE SET n = t.n + 1";
    source.run(count, count);
    assertThat(pipeline.shell("CHECK CUTOVER r1, FENCE, REVERSE"))
        .contains("F1 will go on from the target");
    assertThat(pipeline.shell("CUTOVER r1, FENCE, REVERSE"))
        .contains("EXTRACT E1_NEXT writes the trails");
    home.awaitExit("e1").orFail();
    target.run(count, "DELETE FROM t WHERE id = 2", "INSERT INTO t VALUES (99, 0)");
    home.awaitWhileRunning(
        "the way back", () -> source.query("SELECT max(id) FROM t").equals("99"));
    home.awaitWhileRunning(
        "the last event", () -> String.join("", eventsOfF1()).contains("\"id\":99"));
    assertThat(Events.replayCounters(eventsOfF1().stream()))
        .isEqualTo(target.query("SELECT id, n FROM t ORDER BY id"));
    assertThat(eventsOfF1()).noneMatch(event -> event.contains("canary"));
  }

  private List<String> eventsOfF1() {
    return Scratch.unchecked(() -> Home.list(home.path("dirout"))).stream()
        .filter(file -> file.toString().contains(".jsonl"))
        .flatMap(file -> home.read(file.toString()).lines())
        .toList();
  }

  @Test
  void readersThatCannotFollowAreNamedBeforehandAndByDeleteExtract() {
    source.run("CREATE TABLE t (id int PRIMARY KEY)");
    target.run("CREATE SCHEMA shop; CREATE TABLE shop.t (id int PRIMARY KEY)");
    pipeline.replicatParameters("MAP public.*, TARGET shop.*;");
    pipeline.setUp();
    pipeline.shell("ADD REPLICAT f1, EXTTRAIL dirdat/aa");
    pipeline.sync();
    assertThat(pipeline.shell("CHECK CUTOVER r1, FENCE, REVERSE"))
        .contains("F1 cannot go on from the target", "public.t");
    home.stop("e1");
    assertThat(pipeline.shell("DELETE EXTRACT e1")).contains("still read by F1, R1");
  }
}
