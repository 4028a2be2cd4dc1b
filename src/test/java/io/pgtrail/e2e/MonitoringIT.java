package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

@GroupsRunAs(Runner.THREADS)
class MonitoringIT extends PipelineTestBase {
  @Test
  void infoStatsAndSendKeepTheShapesThatMonitorsParse() throws SQLException {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, v int)");
    pipeline.replicatParameters(
        "REPORTCOUNT EVERY 5 RECORDS, RATE\nMAP public.*, TARGET public.*;");
    pipeline.setUp();
    source.run("INSERT INTO t SELECT generate_series(1, 7)", "UPDATE t SET v = 1 WHERE id = 1");
    pipeline.sync();
    pipeline.awaitMarker();
    assertThat(pipeline.shell("stats e1, total, table public.t, reset"))
        .contains(
            "Sending STATS request to EXTRACT E1 ...",
            "Output to dirdat/aa:",
            "Extracting from public.t to public.t:",
            "*** Total statistics since",
            "\n        Total inserts                                      7.00\n",
            "\n        Total operations                                   8.00\n",
            "End of Statistics.")
        .doesNotContain("Daily", "marker");
    assertThat(pipeline.shell("STATS e1, LATEST, TABLE public.t"))
        .contains("No database operations have been performed.");
    assertThat(pipeline.shell("STATS REPLICAT r1"))
        .contains("Replicating from public.t to public.t:", "Daily", "Hourly", "Latest")
        .doesNotContain("Output to");
    assertThat(
            pipeline
                .shell("INFO ALL")
                .lines()
                .filter(line -> line.matches(".*(MANAGER|EXTRACT|REPLICAT).*"))
                .map(line -> line.split(" +", -1).length))
        .containsExactly(2, 5, 5);
    assertThat(
            pipeline.shell(
                "INFO e1, DETAIL\nINFO REPLICAT *, SHOWCH\nSTATUS r1\nSEND e1, STATUS\nSEND e1 LOGEND\nSEND r1, REPORT\nVIEW REPORT r1\nVIEW GGSEVT"))
        .containsSubsequence(
            "WAL Retained",
            "Target Extract Trails:",
            "Parameter file",
            "Read Checkpoint #1",
            "REPLICAT R1: RUNNING",
            "Current write position:",
            "YES",
            "7 inserts, 1 updates",
            "OGG-00987");
    home.awaitMessage("r1", "records processed");
    try (Connection open = source.connect()) {
      Sql.execute(open, "SET application_name = slowpoke; BEGIN; INSERT INTO t VALUES (9)");
      assertThat(pipeline.shell("SEND EXTRACT e1, SHOWTRANS")).contains("slowpoke");
    }
    assertThat(
            Ran.of(home.command("--json"), "STATS r1, TOTAL, TABLE public.t\nLAG nobody")
                .output()
                .lines())
        .satisfiesExactly(
            stats -> assertThat(stats).contains("\"ok\":true", "\"inserts\":7"),
            lag -> assertThat(lag).contains("\"ok\":false", Code.GROUP_UNKNOWN.id()));
  }

  @Test
  void retainedWalIsWarnedOf() throws SQLException {
    pipeline.both("CREATE TABLE t (pad text)");
    pipeline.extractParameters("WARNRETAINEDWAL 1\nTABLE public.*;");
    pipeline.setUp();
    pipeline.capture();
    try (Connection open = source.connect()) {
      Sql.execute(
          open, "BEGIN; INSERT INTO t SELECT repeat('x', 1000) FROM generate_series(1, 3000)");
      home.awaitMessage("e1", Code.WAL_RETAINED.id());
      assertThat(pipeline.shell("INFO e1")).containsPattern("Warning +Slot \\w+ retains \\d+ MB");
    }
  }

  @Test
  void checkListsAllThatIsWrongWithItsRemedy() {
    pipeline.both("CREATE TABLE fine (id int PRIMARY KEY)");
    pipeline.setUp();
    String clean = pipeline.shell("CHECK ER *");
    assertThat(clean)
        .contains(
            "EXTRACT E1 passed the check",
            "REPLICAT R1 passed the check.",
            "cannot be made UNLOGGED");
    // Other tests share the server, and CHECK rightly names the slots that they leave unread.
    assertThat(clean.lines().filter(line -> line.startsWith("WARNING")))
        .allMatch(
            line ->
                line.contains(Code.SLOT_UNREAD.id())
                    && !line.contains(" of database " + source.name() + ","));
    source.run(
        "CREATE TABLE keyless (n int); CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY); SELECT lo_create(0); CREATE MATERIALIZED VIEW sums AS SELECT 1",
        "CREATE TABLE absent (id int PRIMARY KEY); CREATE TABLE wide (id int PRIMARY KEY, extra date); CREATE TABLE strict (id int PRIMARY KEY)");
    target.run(
        "CREATE TABLE wide (id int PRIMARY KEY); CREATE TABLE strict (id int, mine int NOT NULL)");
    assertThat(pipeline.refused("CHECK EXTRACT e1"))
        .contains(
            "ADD TRANDATA public.keyless",
            "ALTER TABLE public.scratch SET LOGGED;",
            "large objects",
            "REFRESH MATERIALIZED VIEW public.sums;");
    assertThat(pipeline.refused("CHECK REPLICAT r1"))
        .contains(
            "no table public.absent",
            "ALTER TABLE public.wide ADD COLUMN extra date;",
            "mine of public.strict is NOT NULL",
            "ALTER TABLE public.strict ADD PRIMARY KEY");
    assertThat(target.query("SELECT count(*) FROM pgtrail.checkpoint_tables"))
        .as("it changes nothing")
        .isEqualTo("0");

    source.run("CREATE PUBLICATION some_of_it FOR TABLE marker.beat WITH (publish = 'insert')");
    pipeline.extractParameters(
        "TRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"some_of_it\";)\nTABLE public.fine;");
    assertThat(pipeline.refused("CHECK e1"))
        .contains(
            "ALTER PUBLICATION some_of_it ADD TABLE public.fine;",
            "leaves out updates, deletes, truncates");
  }

  @Test
  @GroupsRunAs(Runner.THREADS)
  void checkWarnsOfIdleExclusionsAndOfALimitThatTakesTheSlotAway() {
    try (Server limited = Server.forTests("max_slot_wal_keep_size = 3GB");
        Pipeline link = new Pipeline(limited, Server.target())) {
      link.both("CREATE TABLE cards (id int PRIMARY KEY); CREATE TABLE audit (id int PRIMARY KEY)");
      link.extractParameters(
          "TABLE public.*;\nTABLEEXCLUDE public.crads\nTABLEEXCLUDE public.audit");
      link.replicatParameters("MAP public.*, TARGET public.*;\nMAPEXCLUDE pubic.*");
      link.setUp();
      assertThat(link.shell("CHECK e1\nCHECK r1"))
          .contains(
              "max_slot_wal_keep_size is 3GB",
              "TABLEEXCLUDE public.crads matches no table",
              "Did you mean public.cards?",
              "MAPEXCLUDE pubic.* matches no table")
          .doesNotContain("TABLEEXCLUDE public.audit");
    }
  }
}
