package io.pgtrail.ddl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Code;
import io.pgtrail.support.Database;
import io.pgtrail.support.DdlTestBase;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@GroupsRunAs(Runner.THREADS)
class DdlSafetyIT extends DdlTestBase {
  private final String role = Server.uniqueName("role");

  @Test
  void anOverloadInOurSchemaIsNeverCalled() {
    begin("");
    for (String overload :
        List.of(
            "ddl_write(text, int, text)",
            "ddl_is_publishable(oid, text)",
            "ddl_descriptions(text[], oid[], oid[])")) {
      source.run(
          "CREATE FUNCTION pgtrail.%s RETURNS bool LANGUAGE plpgsql AS 'BEGIN RAISE division_by_zero; END'"
              .formatted(overload));
    }
    source.run(
        "CREATE TABLE t (id int); INSERT INTO t VALUES (1); ALTER TABLE t ADD PRIMARY KEY (id)");
    pipeline.sync();
    assertThat(target.query("TABLE t")).isEqualTo("1");
  }

  @Test
  void anUnprivilegedRoleWorksAsBeforeAndCannotForgeARecord() {
    source.run(
        "CREATE ROLE %1$s; GRANT CREATE ON SCHEMA public TO %1$s; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO %1$s"
            .formatted(role));
    begin("");
    String as = "SET ROLE " + role + "; ";
    source.run(
        as
            + "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); ALTER TABLE t ADD luck float8 DEFAULT random()");
    for (String forgery :
        List.of(
            "INSERT INTO pgtrail.ddl_log (kind, relation, entry) VALUES ('ddl', 0, '{}')",
            "DELETE FROM pgtrail.ddl_identities",
            "DELETE FROM pgtrail.ddl_captures",
            "SELECT pgtrail.ddl_write('ddl', 0, '{}')",
            "SELECT pgtrail.ddl_send('rows', 't'::regclass, '(9,9)')",
            "SELECT pgtrail.ddl_log_command('DROP TABLE', 0, '[]', '{}')",
            "SELECT pgtrail.ddl_log_failure('DROP TABLE', '[]', '{}', 'forged')",
            "SELECT pgtrail.ddl_unsubscribe('x')",
            "CREATE FUNCTION pgtrail.ddl_write(text, int, text) RETURNS void LANGUAGE sql AS ''")) {
      assertThatThrownBy(() -> source.run(as + forgery))
          .as(forgery)
          .hasMessageMatching("(?s).*(permission denied|event trigger).*");
    }
    source.run(
        as
            + "SELECT set_config('pgtrail.drops', jsonb_build_array(jsonb_build_object('id', jsonb_build_object('catalog', 'pg_class', 'oid', 'seed'::regclass::oid::int8), 'column', 0))::text, true), set_config('pgtrail.inside', 'on', true); ALTER TABLE t ADD n int");
    assertSameStructureAndRows();
    assertThat(pipeline.shell("VIEW DDL r1")).contains("APPLIED", "by " + role, "ADD COLUMN");
  }

  @Test
  void withoutASuperuserThePrintedSqlIsAllThatOneHasToRun() {
    for (Database side : List.of(source, target)) {
      side.run(
          "CREATE ROLE %1$s LOGIN REPLICATION PASSWORD '%2$s'; ALTER DATABASE %3$s OWNER TO %1$s; ALTER SCHEMA marker OWNER TO %1$s; ALTER TABLE marker.beat OWNER TO %1$s"
              .formatted(role, Pipeline.PASSWORD, side.name()));
    }
    pipeline.logins(source.address(role), target.address(role));
    pipeline.extractParameters("DDL\nTABLE public.*;");
    pipeline.replicatParameters("DDL\nMAP public.*, TARGET public.*;");
    String file =
        pipeline
            .refused("REGISTER EXTRACT e1")
            .replaceFirst("(?s).*Have a superuser run (\\S+) .*", "$1");
    assertThat(pipeline.shell("DBLOGIN USERIDALIAS src\nINFO DDL")).contains("not installed");
    source.run(home.read(file));
    pipeline.addExtract();
    pipeline.addReplicat();
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); ALTER TABLE t ADD luck float8 DEFAULT random()");
    assertSameStructureAndRows();
    assertThat(target.query("SELECT tableowner FROM pg_tables WHERE tablename = 't'"))
        .isEqualTo(role);
    home.stop("e1");
    pipeline.shell("DELETE EXTRACT e1");
    assertThat(source.query("SELECT count(*) FROM pg_event_trigger")).isEqualTo("0");
  }

  @Test
  void whatOnlyTheTargetHasIsNeverDropped() {
    begin("CREATE TABLE t (id int PRIMARY KEY, v text); CREATE VIEW shared AS TABLE t");
    target.run("CREATE VIEW mine AS TABLE t");
    source.run("INSERT INTO seed VALUES (1); DROP TABLE t CASCADE");
    assertThat(pipeline.replicatAbend())
        .contains(Code.DDL_FAILED.id(), "Only the target has what depends on it");
    assertThat(
            target.query(
                "SELECT count(*) FROM pg_views, seed WHERE viewname = 'shared' UNION ALL SELECT count(*) FROM pg_views WHERE schemaname = 'public'"))
        .isEqualTo("0\n2");
    target.run("DROP VIEW mine");
    assertSameStructureAndRows();
  }

  @Test
  void aTableThatIsNotAsItWasStopsUnlessDdlErrorSaysOtherwise() {
    begin("CREATE TABLE t (id int PRIMARY KEY, v text)");
    target.run("ALTER TABLE t DROP v");
    source.run("ALTER TABLE t ADD w int", "INSERT INTO seed VALUES (1)");
    assertThat(pipeline.replicatAbend()).contains(Code.DDL_MISMATCH.id(), "column v is missing");
    pipeline.replicatParameters("DDL\nDDLERROR DEFAULT IGNORE\nMAP public.*, TARGET public.*;");
    pipeline.sync();
    assertThat(target.query("TABLE seed")).isEqualTo("1");
    assertThat(pipeline.shell("VIEW DDL r1")).contains("NOT REPLICATED", "DDLERROR says IGNORE");
  }

  @Test
  void whatIsNotReplicatedIsReportedAndStopsNothing() {
    source.run(
        "CREATE VIEW old AS SELECT 1 AS n; CREATE FUNCTION f() RETURNS int LANGUAGE sql RETURN 1");
    begin("");
    source.run(
        "CREATE OR REPLACE VIEW old AS SELECT 2 AS n; ALTER FUNCTION f RENAME TO g; CREATE VIEW on_old AS TABLE old; DROP FUNCTION g",
        "CREATE EXTENSION citext",
        "CREATE POLICY p ON seed USING (true); GRANT SELECT ON seed TO PUBLIC",
        "CREATE ROLE " + role + " PASSWORD 'hush-hush'",
        "CREATE TEMP TABLE brief (n int)",
        "CREATE UNLOGGED TABLE scratch (n int); CREATE INDEX ON scratch (n)",
        "INSERT INTO seed VALUES (1)");
    pipeline.assertSameAfterSync();
    assertThat(pipeline.shell("VIEW DDL ER *"))
        .contains("The target has no view public.old", "CREATE EXTENSION", "CREATE POLICY", "GRANT")
        .doesNotContain("brief", "hush-hush", "citext_eq");
    assertThat(home.read("dirrpt/E1.rpt") + home.read("dirrpt/R1.rpt"))
        .contains(Code.DDL_NOT_REPLICATED.id(), "CREATE POLICY");

    source.run("CREATE TABLE mail (address citext PRIMARY KEY); INSERT INTO mail VALUES ('a')");

    pipeline.assertSameAfterSync();
  }

  @Test
  void withoutAddTrandataAKeylessTableStaysWritableAndIsReported() {
    begin("CREATE TABLE keyed (id int PRIMARY KEY)", "", "");
    pipeline.sync();
    source.run(
        "CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1); UPDATE keyless SET n = 2",
        "ALTER TABLE keyed DROP CONSTRAINT keyed_pkey; INSERT INTO keyed VALUES (1); DELETE FROM keyed");
    home.awaitMessage("e1", "public.keyless");
    home.awaitMessage("e1", "public.keyed");
    source.run("ALTER TABLE keyless ADD PRIMARY KEY (n); INSERT INTO keyless VALUES (3)");
    assertSameStructureAndRows();
  }

  @Test
  void aCaptureThatIsDisabledIsSaidAndTheLastExtractRemovesIt() {
    begin("");
    pipeline.sync();
    home.write("conf/e2.prm", "USERIDALIAS src\nEXTTRAIL dirdat/bb\nDDL\nTABLE public.*;");
    pipeline.shell("REGISTER EXTRACT e2");
    assertThat(pipeline.shell("INFO DDL")).contains("installed and enabled", "it is published");
    source.run("ALTER EVENT TRIGGER pgtrail_ddl_end DISABLE");
    home.awaitMessage("e1", "DDL is not captured");
    assertThat(pipeline.shell("INFO DDL")).contains("DISABLED");
    home.stop("e1");
    pipeline.shell("DBLOGIN USERIDALIAS src\nUNREGISTER EXTRACT e2");
    pipeline.sync();
    source.run("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    assertSameStructureAndRows();
    assertThat(pipeline.shell("STATS r1")).containsPattern("(?i)DDL.* 1");
    home.stop("e1");
    pipeline.shell("DELETE EXTRACT e1");
    assertThat(
            source.query(
                "SELECT (SELECT count(*) FROM pg_event_trigger), to_regnamespace('pgtrail')"))
        .isEqualTo("0|");
  }

  @Test
  void aTriggerThatAlwaysFiresDoesNotActTwice() {
    begin("CREATE TABLE audit (n int)");
    source.run(
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.audit VALUES (1); RETURN NULL; END'",
        "CREATE TRIGGER noted AFTER INSERT ON seed FOR EACH ROW EXECUTE FUNCTION note(); ALTER TABLE seed ENABLE ALWAYS TRIGGER noted; INSERT INTO seed VALUES (1)");
    pipeline.assertSameAfterSync();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aTableWhoseRowsCameWithACommandThatIsLeftOutNeedsALoad(boolean byExtract) {
    String without = "DDL EXCLUDE OPTYPE ALTER";
    begin("", byExtract ? without : "", byExtract ? "" : without);
    source.run(
        "CREATE TABLE t (id int); INSERT INTO t VALUES (1); ALTER TABLE t ADD PRIMARY KEY (id)");
    pipeline.sync();
    home.awaitMessage("r1", "public.t needs a load");
  }

  @Test
  void includeExcludeAndNoCrossUser() {
    source.run("CREATE ROLE %1$s; GRANT CREATE ON SCHEMA public TO %1$s".formatted(role));
    begin(
        "",
        "DDL EXCLUDE OBJTYPE INDEX EXCLUDE OBJNAME public.v_*",
        "DDL EXCLUDE OPTYPE DROP\nDDLOPTIONS NOCROSSUSER, REPORT");
    source.run(
        "SET ROLE "
            + role
            + "; CREATE TABLE t (id int PRIMARY KEY); CREATE INDEX no ON t (id); CREATE VIEW v_no AS SELECT; CREATE VIEW kept AS SELECT; DROP VIEW kept; RESET ROLE",
        "ALTER TABLE t ADD CHECK (id > 0)");
    pipeline.sync();
    assertThat(
            target.query(
                "SELECT relname, relchecks FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relname !~ 'seed' ORDER BY 1"))
        .isEqualTo("kept|0\nt|0\nt_pkey|0");
    assertThat(home.read("dirrpt/R1.rpt")).contains("NOCROSSUSER", "CREATE TABLE");
  }

  @Test
  void aTwoWayLinkDoesNotEchoDdl() {
    String guard = "TRANLOGOPTIONS EXCLUDETAG +";
    begin("", guard, "");
    home.write(
        "conf/e2.prm", "USERIDALIAS tgt\nEXTTRAIL dirdat/bb\nDDL\n" + guard + "\nTABLE public.*;");
    home.write("conf/r2.prm", "USERIDALIAS src\nDDL\nMAP public.*, TARGET public.*;");
    pipeline.shell(
        "DBLOGIN USERIDALIAS tgt\nREGISTER EXTRACT e2\nADD EXTRACT e2, TRANLOG\nADD EXTTRAIL dirdat/bb, EXTRACT e2\nDBLOGIN USERIDALIAS src\nADD CHECKPOINTTABLE\nADD REPLICAT r2, EXTTRAIL dirdat/bb");
    home.start("extract", "e2");
    home.start("replicat", "r2");
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); ALTER TABLE t ADD luck float8 DEFAULT random()");
    pipeline.sync();
    target.run("ALTER TABLE t ADD back int; INSERT INTO t VALUES (2)");
    home.awaitWhileRunning(
        "the way back", () -> source.query("SELECT count(*) FROM t").equals("2"));
    assertSameStructureAndRows();
    assertThat(pipeline.shell("VIEW DDL r2"))
        .containsOnlyOnce("ALTER TABLE (")
        .doesNotContain("CREATE TABLE");
    assertThat(pipeline.shell("VIEW DDL r1")).doesNotContain("back");
  }
}
