package io.pgtrail.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.State;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Scratch;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URL;
import org.junit.jupiter.api.Test;

class ManagerIT extends PipelineTestBase {
  private final int port = Scratch.freePort();

  private void manager(String parameters) {
    home.write("dirprm/MGR.prm", "PORT " + port + "\n" + parameters);
  }

  private Observed observe(String group) throws IOException {
    return Observed.of(home.home(), new GroupName(group));
  }

  private void crash(String group) throws IOException {
    long pid = observe(group).pid();
    ProcessHandle.of(pid).orElseThrow().destroyForcibly();
    Installation.await().until(() -> observe(group).pid() != pid);
  }

  @Test
  void itStartsGroupsRestartsThemAfterAnAbendAndIsOutlivedByThem() throws IOException {
    pipeline.setUp();
    manager(
        "AUTOSTART ER *\nAUTORESTART ER *, RETRIES 1, WAITSECONDS 0\nLAGCRITICALSECONDS 3\nCHECKSECONDS 1");
    assertThat(pipeline.shell("INFO MGR\nSTART MGR\nINFO MGR\nSEND MGR CHILDSTATUS"))
        .containsSubsequence(
            "Manager is DOWN!",
            "Manager started.",
            "Manager is running (IP port " + port,
            "E1",
            "R1");
    long extract = observe("e1").pid();
    crash("mgr");
    pipeline.awaitMarker();
    pipeline.shell("START MANAGER");
    assertThat(observe("e1").pid()).isEqualTo(extract);

    pipeline.shell("KILL e1");
    home.awaitMessage("mgr", "Lag for REPLICAT R1 is");
    assertThat(observe("e1").state()).as("KILL is no reason to restart").isEqualTo(State.ABENDED);
    Installation.await()
        .untilAsserted(
            () ->
                assertThat(pipeline.shell("LAG r1"))
                    .contains("whose writer EXTRACT E1 is ABENDED"));
    pipeline.shell("START e1");
    home.awaitMessage("mgr", "Lag for REPLICAT R1 is back at");

    crash("r1");
    pipeline.awaitMarker();
    crash("r1");
    home.awaitMessage("mgr", "REPLICAT R1 has abended after 1 restarts");
    assertThat(pipeline.shell("STOP MGR\ny\nINFO ALL"))
        .contains("MANAGER     STOPPED\n", "EXTRACT     RUNNING");
  }

  @Test
  void purgingKeepsWhatAStoppedReplicatNeeds() throws IOException {
    pipeline.both("CREATE TABLE log (n int, pad text)");
    target.run("CREATE SCHEMA late; CREATE TABLE late.log (LIKE log)");
    pipeline.setUp();
    home.write("conf/r2.prm", "USERIDALIAS tgt\nMAP public.log, TARGET late.log;");
    pipeline.shell("ADD REPLICAT r2, EXTTRAIL dirdat/aa");
    String threeFiles =
        "INSERT INTO log SELECT g, repeat('x', 1000) FROM generate_series(1, 3000) g";
    source.run(threeFiles);
    pipeline.sync();
    home.start("replicat", "r2");
    home.awaitWhileRunning(
        "the second copy", () -> target.query("SELECT count(*) FROM late.log").equals("3000"));
    home.stop("r2");
    int needed = observe("r2").status().position().sequence();
    source.run(threeFiles);
    pipeline.sync();
    home.stop("r1");

    manager("PURGEOLDEXTRACTS ./dirdat/aa*, USECHECKPOINTS\nCHECKSECONDS 1");
    home.startManager();
    Trail trail = home.home().trail("dirdat/aa");
    home.awaitMessage("mgr", "Purged " + home.home().shorten(trail.file(needed - 1)));
    assertThat(pipeline.shell("SEND MANAGER GETPURGEOLDEXTRACTS"))
        .contains("R2 needs it from sequence " + needed);
    assertThat(trail.sequences()).startsWith(needed).hasSizeGreaterThan(2);
    assertThat(pipeline.refused("ALTER r1, BEGIN 2020-01-01 10:00"))
        .contains("does not reach back");
    home.start("replicat", "r2");
    home.awaitWhileRunning("the rest, and its purge", () -> trail.sequences().size() == 1);
    assertThat(target.query("SELECT count(*) FROM late.log")).isEqualTo("6000");
  }

  @Test
  void aPortThatIsTakenIsNamed() throws IOException {
    manager("");
    try (ServerSocket taken = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      assertThat(pipeline.refused("START MGR"))
          .contains(Code.PORT_UNAVAILABLE.id(), "port " + port, "dirprm/MGR.prm");
    }
  }

  @Test
  void itTakesUpAChangedFileAndKeepsItsParametersWhileThatHasAnError() throws IOException {
    pipeline.setUp();
    int metrics = Scratch.freePort();
    manager("METRICSPORT " + metrics);
    home.startManager();
    home.awaitMessage("mgr", "Listening on");
    manager("METRICSPORT " + metrics + "\nAUTOSTRAT e1");
    home.awaitWhileRunning(
        "the warning", () -> pipeline.shell("INFO MGR").contains("Did you mean AUTOSTART?"));
    manager("METRICSPORT " + source.server().port() + "\nAUTOSTART e1");
    home.awaitWhileRunning(
        "the Extract",
        () ->
            observe("e1").state() == State.RUNNING
                && !pipeline.shell("INFO MGR").contains("Did you mean"));
    assertThat(pipeline.shell("INFO MGR")).contains("Could not move its ports");
    assertThat(new URL("http://127.0.0.1:" + metrics + "/metrics").openStream())
        .asString(UTF_8)
        .contains("pgtrail_group_up");
    assertThat(observe("r1").status()).isNull();
  }
}
