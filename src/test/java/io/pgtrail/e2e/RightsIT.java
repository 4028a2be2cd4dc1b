package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.Database;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Server;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Roles that are no superusers. Each test runs the very statements that the messages give. */
class RightsIT extends PipelineTestBase {
  private static final Pattern ADVICE =
      Pattern.compile("Have an administrator run, in database \\w+ on \\S+: (.*?;)( \\(|\n)");

  private final String role = Server.uniqueName("worker");

  @BeforeEach
  void createRoles() {
    pipeline.both(
        "CREATE ROLE "
            + role
            + " LOGIN PASSWORD '"
            + Pipeline.PASSWORD
            + "'; CREATE ROLE "
            + role
            + "_app");
    pipeline.logins(source.address(role), target.address(role));
  }

  private static void followAdvice(String output, String expected, Database database) {
    Matcher advice = ADVICE.matcher(output.substring(output.indexOf(Code.RIGHT_MISSING.id())));
    assertThat(output).contains(Code.RIGHT_MISSING.id()).containsPattern(ADVICE);
    assertThat(advice.find() ? advice.group(1) : "").contains(expected);
    database.run(advice.group(1));
  }

  @Test
  @Tag(Scale.LONG)
  void everyMissingRightIsAnsweredWithItsGrant() {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE child (t int REFERENCES t)");
    source.run(
        "ALTER TABLE t OWNER TO %1$s_app; ALTER TABLE child OWNER TO %1$s_app; ALTER TABLE marker.beat OWNER TO %1$s_app; ALTER SCHEMA marker OWNER TO %1$s_app"
            .formatted(role));
    target.run("ALTER TABLE child ADD mine serial");

    followAdvice(
        pipeline.refused("REGISTER EXTRACT e1"), "ALTER ROLE " + role + " REPLICATION;", source);
    followAdvice(pipeline.refused("REGISTER EXTRACT e1"), "GRANT CREATE ON DATABASE", source);
    followAdvice(
        pipeline.refused("DBLOGIN USERIDALIAS src\nADD TRANDATA public.*"),
        "GRANT " + role + "_app TO " + role,
        source);
    followAdvice(
        pipeline.refused("DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE"),
        "CREATE ON SCHEMA pgtrail",
        target);
    pipeline.setUp();

    source.run(
        "INSERT INTO t VALUES (1)",
        "INSERT INTO child VALUES (1)",
        "INSERT INTO marker.beat VALUES (0)",
        "TRUNCATE child RESTART IDENTITY",
        "INSERT INTO child VALUES (1)");
    followAdvice(pipeline.replicatAbend(), "session_replication_role", target);
    followAdvice(
        pipeline.replicatAbend(),
        "GRANT SELECT, INSERT, UPDATE, DELETE ON public.t TO " + role,
        target);
    followAdvice(pipeline.replicatAbend(), "GRANT USAGE ON SEQUENCE public.child_mine_seq", target);
    followAdvice(pipeline.replicatAbend(), "GRANT USAGE ON SCHEMA marker", target);
    followAdvice(pipeline.replicatAbend(), "GRANT TRUNCATE ON public.child", target);
    pipeline.sync();
    assertThat(target.query("SELECT t FROM child")).isEqualTo("1");

    target.run("ALTER TABLE t ENABLE ROW LEVEL SECURITY");
    source.run("INSERT INTO t VALUES (2)");
    followAdvice(home.awaitExit("r1").failure(), "BYPASSRLS", target);
    pipeline.sync();
    assertThat(pipeline.shell("STOP ER *\nDELETE EXTRACT e1\nDELETE REPLICAT r1"))
        .contains("Deleted REPLICAT R1");
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|0");
  }

  @Test
  void replicateListsWhatTheTargetLacksBeforeItTouchesTheSource() {
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE child (t int PRIMARY KEY REFERENCES t)");
    target.run("REVOKE CREATE ON SCHEMA public FROM PUBLIC");

    String said = replicate().failure();

    assertThat(said)
        .contains(
            "CREATE ON SCHEMA pgtrail",
            "CREATE ON SCHEMA public",
            "ON marker.beat TO " + role,
            "nothing was changed")
        .as("a foreign key that the load would create is held back instead")
        .doesNotContain("session_replication_role");
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|0");
  }

  @Test
  void replicateAsksNoRightToCreatePartitionsThatGoToAnExistingTable() {
    source.run(
        "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF t DEFAULT");
    target.run(
        "REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE TABLE t (id int PRIMARY KEY); GRANT ALL ON t TO %1$s; CREATE SCHEMA pgtrail AUTHORIZATION %1$s"
            .formatted(role));

    assertThat(replicate("--tables=public.*", "--dry-run").orFail()).contains("public.part");
  }

  private Ran replicate(String... options) {
    home.setEnvironment("PGPASSWORD", Pipeline.PASSWORD);
    ProcessBuilder command =
        home.command(
            "replicate",
            "--source",
            "postgresql://" + source.address("postgres"),
            "--target",
            "postgresql://" + target.address(role));
    command.command().addAll(List.of(options));
    return Ran.of(command, "");
  }

  @Test
  @GroupsRunAs(Runner.THREADS)
  void aCutoverLacksNoRightForTheLinkBackOnceItHasFenced() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE child (t int PRIMARY KEY REFERENCES t)",
        "ALTER ROLE %1$s REPLICATION; GRANT pg_signal_backend TO %1$s; ALTER TABLE t OWNER TO %1$s; ALTER TABLE child OWNER TO %1$s; ALTER TABLE marker.beat OWNER TO %1$s; ALTER SCHEMA marker OWNER TO %1$s"
            .formatted(role));
    source.run("ALTER DATABASE " + source.name() + " OWNER TO " + role + "; CREATE SCHEMA pgtrail");
    target.run(
        "CREATE SCHEMA pgtrail AUTHORIZATION "
            + role
            + "; ALTER ROLE "
            + role
            + " SET session_replication_role = replica");
    pipeline.setUp();
    pipeline.sync();

    String said = pipeline.refused("CUTOVER r1, FENCE, REVERSE");

    assertThat(said)
        .contains(
            "CREATE ON SCHEMA pgtrail",
            "session_replication_role",
            "GRANT CREATE ON DATABASE " + target.name())
        .doesNotContain(Code.FENCED.id());
    assertThat(source.query("SHOW default_transaction_read_only")).isEqualTo("off");
  }

  @Test
  @GroupsRunAs(Runner.THREADS)
  void withTheDbasPublicationAndPlainTablesTheReplicationRightIsEnough() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE); ALTER TABLE t REPLICA IDENTITY FULL");
    source.run("ALTER ROLE " + role + " REPLICATION; CREATE PUBLICATION everything FOR ALL TABLES");
    target.run(
        "CREATE SCHEMA pgtrail AUTHORIZATION "
            + role
            + "; GRANT pg_read_all_data, pg_write_all_data TO "
            + role);
    pipeline.extractParameters(
        "TRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"everything\";)\nTABLE public.*;");
    pipeline.setUp();
    source.run("INSERT INTO t SELECT generate_series(1, 30)", "UPDATE t SET id = id + 1");
    pipeline.assertSameAfterSync();
    assertThat(home.stderr("r1")).contains(Code.NOT_REPLICA_ROLE.id());
  }

  @Test
  void theRightsInTheManualAreEnoughForEveryFeature() {

    source.run(
        """
      ALTER ROLE %1$s REPLICATION; GRANT CREATE ON DATABASE %2$s TO %1$s; GRANT %1$s_app TO %1$s;
      ALTER SCHEMA marker OWNER TO %1$s_app; ALTER TABLE marker.beat OWNER TO %1$s_app; GRANT CREATE ON SCHEMA public TO %1$s_app;
      ALTER DATABASE %2$s SET logical_decoding_work_mem = '64kB';
      SET ROLE %1$s_app;
      CREATE TABLE t (id serial PRIMARY KEY, v text); CREATE TABLE child (t int REFERENCES t);
      INSERT INTO t (v) SELECT 'loaded' FROM generate_series(1, 100)
      """
            .formatted(role, source.name()));
    target.run(
        """
      GRANT CREATE, TEMPORARY ON DATABASE %2$s TO %1$s; GRANT CREATE ON SCHEMA public TO %1$s;
      GRANT USAGE ON SCHEMA marker TO %1$s; GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON marker.beat TO %1$s;
      GRANT EXECUTE ON FUNCTION pg_replication_origin_create, pg_replication_origin_oid, pg_replication_origin_drop,
        pg_replication_origin_session_setup, pg_replication_origin_xact_setup TO %1$s
      """
            .formatted(role, target.name()),
        target.server().version() >= 15
            ? "GRANT SET ON PARAMETER session_replication_role TO " + role
            : "ALTER ROLE " + role + " SET session_replication_role = replica");
    pipeline.extractParameters(
        "TRANLOGOPTIONS STREAMINGOPTIONS (streaming=on;)\nDDL INCLUDE MAPPED\nTABLE public.*;");
    pipeline.replicatParameters(
        "APPLY_PARALLELISM 2\nDDL INCLUDE MAPPED\nMAP public.*, TARGET public.*;");
    pipeline.shell("DBLOGIN USERIDALIAS src\nADD TRANDATA public.*");
    pipeline.refused("REGISTER EXTRACT e1");
    source.run(home.read("dirrpt/E1.ddl.sql"));
    pipeline.setUp();
    pipeline.capture();
    pipeline.shell("LOAD r1, CREATETABLES\nCHECK e1\nCHECK r1");

    source.run(
        "ALTER TABLE t ADD n int DEFAULT 3",
        "INSERT INTO child SELECT id FROM t",
        "TRUNCATE child",
        "BEGIN; SAVEPOINT s; INSERT INTO t (v) SELECT 'streamed' FROM generate_series(1, 3000); COMMIT");
    pipeline.assertSameAfterSync();
    target.run("DELETE FROM t WHERE id = 7");
    assertThat(pipeline.refused("VERIFY r1")).contains("missing");
    pipeline.shell("VERIFY r1, REPAIR\nSEND e1, SHOWTRANS\nINFO e1\nCUTOVER r1");
    pipeline.assertSame();
    assertThat(target.query("SELECT nextval('t_id_seq')")).isEqualTo("3101");
    assertThat(home.stderr("r1")).doesNotContain(Code.UNTAGGED.id(), Code.NOT_REPLICA_ROLE.id());
    pipeline.shell("STOP ER *\nDELETE ER *");
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|0");
  }
}
