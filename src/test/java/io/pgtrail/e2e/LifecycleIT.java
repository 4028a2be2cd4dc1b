package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scratch;
import org.junit.jupiter.api.Test;

class LifecycleIT extends PipelineTestBase {
  @Test
  void groupsStartStopAndGoAwayLeavingNothingBehind() {
    pipeline.setUp();
    assertThat(pipeline.shell("INFO EXTRACT e1"))
        .contains("Initialized", "Status STOPPED", "is inactive in database " + source.name());
    assertThat(pipeline.shell("START REPLICAT r1\nSTART e1\nSTART e1"))
        .contains("REPLICAT R1 starting", "first file of trail", "EXTRACT E1 is already running.");
    pipeline.awaitMarker();
    assertThat(pipeline.shell("INFO ALL"))
        .containsPattern("\nEXTRACT     RUNNING     E1          00:00:\\d\\d      00:00:\\d\\d\n");
    assertThat(pipeline.shell("DBLOGIN USERIDALIAS tgt\nINFO CHECKPOINTTABLE"))
        .containsPattern("R1 +source \\d+/" + source.name());

    assertThat(Ran.of(home.command("extract", "e1"), "").failure())
        .contains(Code.GROUP_RUNNING.id(), "STOP E1");
    assertThat(pipeline.refused("DELETE EXTRACT e1")).contains(Code.GROUP_RUNNING.id());
    assertThat(pipeline.shell("STOP ER *\nINFO ALL"))
        .contains("EXTRACT     STOPPED", "REPLICAT    STOPPED");
    assertThat(pipeline.refused("LAG e1")).contains("not currently running");

    assertThat(pipeline.refused("UNREGISTER EXTRACT e1\nSTART e1")).contains("would leave a gap");
    pipeline.shell("DELETE EXTRACT e1\nDELETE REPLICAT r1\nUNREGISTER EXTRACT e1");
    assertThat(pipeline.sourceFootprint()).isEqualTo("0|0");
    assertThat(target.query("SELECT count(*) FROM pgtrail.checkpoint")).isEqualTo("0");
    assertThat(
            pipeline.refused(
                "ADD EXTRACT e1, TRANLOG, BEGIN NOW\nADD EXTTRAIL dirdat/aa, EXTRACT e1"))
        .contains("earlier trail");
  }

  @Test
  void theShellSeesAndStopsGroupsInTheForeground() {
    pipeline.setUp();
    pipeline.sync();
    home.kill("r1");
    assertThat(pipeline.shell("STOP e1\nINFO ALL"))
        .contains("EXTRACT     STOPPED", "REPLICAT    ABENDED");
    assertThat(home.awaitExit("e1").orFail()).contains("Stopped normally");
  }

  @Test
  void anExtractThatWasNeverRegisteredRegistersAtItsFirstStart() {
    home.write(
        "conf/e1.prm",
        "EXTRACT e1\nSETENV (PGHOST = \"127.0.0.1\")\nSETENV (PGPORT = \"%d\")\nSETENV (PGDATABASE = \"%s\")\nUSERID postgres\nTABLE marker.*;"
            .formatted(source.server().port(), source.name()));
    pipeline.shell(
        "ADD EXTRACT e1, TRANLOG, BEGIN NOW\nADD EXTTRAIL dirdat/aa, EXTRACT e1\nSTART e1");
    source.run("INSERT INTO marker.beat VALUES (-1)");
    pipeline.shell(
        "DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE\nADD REPLICAT r1, EXTTRAIL ./dirdat/aa, BEGIN NOW\nSTART r1");
    pipeline.awaitMarker();
    assertThat(target.query("TABLE marker.beat"))
        .as("BEGIN NOW passes over what came before")
        .isEqualTo("1");
  }

  @Test
  void startReportsAGroupThatFailsAtOnceWithItsReason() {
    pipeline.setUp();
    pipeline.extractParameters("TABEL public.*;");
    assertThat(pipeline.refused("START EXTRACT e1"))
        .contains(
            "did not start", Code.BAD_PARAMETER.id(), "conf/e1.prm, line 5", "Did you mean TABLE?");
    pipeline.logins(
        source.address("postgres"), "postgres@127.0.0.1:" + Scratch.freePort() + "/nothing");
    assertThat(pipeline.refused("START REPLICAT r1")).contains(Code.UNREACHABLE.id());
  }

  @Test
  void aScriptCarriesOnAfterAFailureAndThenExitsNonZero() {
    home.write(
        "setup.oby",
        "-- a comment\r\nADD EXTRACT e2, &\r\n  TRANLOG, BEGIN NOW\r\nOBEY setup.oby\r\n");
    String said =
        Ran.of(
                home.command(),
                "ADD TRANDATA public.*\nINFP ALL\nOBEY setup.oby\ninfo all\nEXIT\nADD EXTRACT e3, TRANLOG")
            .failure();
    assertThat(said)
        .contains(
            Code.NO_LOGIN.id(),
            "Did you mean INFO?",
            "obeys itself",
            "setup.oby, line 4.",
            "STOPPED     E2");
    assertThat(Ran.of(home.command("info", "all", "--home", home.home().toString()), "").orFail())
        .contains("E2")
        .doesNotContain("E3");
  }
}
