package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.model.Code;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Database;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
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
  void afterAMigrationWithoutASuperuserTheApplicationsOwnRoleCanWorkAtOnce() throws SQLException {
    assumeTrue(Server.hasClientPrograms(), "pg_dump is not installed");
    String owner = Server.uniqueName("owner");
    String app = Server.uniqueName("app");
    String mover = Server.uniqueName("mover");
    for (Database side : List.of(source, target)) {
      side.run(
          """
          CREATE ROLE %1$s; CREATE ROLE %2$s; CREATE ROLE %3$s LOGIN REPLICATION PASSWORD '%4$s' IN ROLE %1$s, pg_signal_backend;
          ALTER DATABASE %5$s OWNER TO %1$s; ALTER SCHEMA marker OWNER TO %1$s; ALTER TABLE marker.beat OWNER TO %1$s;
          ALTER ROLE %3$s SET session_replication_role = replica"""
              .formatted(owner, app, mover, Pipeline.PASSWORD, side.name()));
    }
    source.run(
        "SET ROLE "
            + owner
            + """
        ; CREATE EXTENSION citext;
        CREATE TABLE users (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email citext UNIQUE);
        CREATE TABLE audit (id serial PRIMARY KEY, who int REFERENCES users);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit (who) VALUES (NEW.id); RETURN NULL; END';
        CREATE TRIGGER noted AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION note();
        CREATE VIEW seen AS SELECT email, count(*) FROM users JOIN audit ON who = users.id GROUP BY 1;
        INSERT INTO users (email) VALUES ('a@example.org');
        GRANT SELECT, INSERT ON users, audit, seen TO %1$s; GRANT USAGE ON audit_id_seq TO %1$s"""
                .formatted(app));
    pipeline.logins(source.address(mover), target.address(mover));
    pipeline.setUp();
    pipeline.shell("LOAD r1, CREATETABLES ALL");
    source.run("INSERT INTO users (email) VALUES ('b@example.org')");
    pipeline.assertSameAfterSync();
    assertThat(pipeline.shell("VERIFY r1\nCUTOVER r1, FENCE"))
        .doesNotContain(Code.SCHEMAS_DIFFER.id());
    try (Connection session = target.connect()) {
      Sql.execute(
          session, "SET ROLE " + app + "; INSERT INTO users (email) VALUES ('c@example.org')");
      assertThat(
              Database.query(
                  session,
                  "SELECT count, (SELECT max(who) FROM audit) FROM seen WHERE email = 'C@EXAMPLE.ORG'"))
          .isEqualTo("1|3");
    }
    assertThat(target.query("SELECT tableowner FROM pg_tables WHERE tablename = 'users'"))
        .isEqualTo(owner);
  }
}
