package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.support.Installation;
import io.pgtrail.support.PgBouncer;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.PooledClients;
import io.pgtrail.support.Scale;
import java.nio.file.Files;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Kills CUTOVER at each of its steps under load, and runs it again. */
class CutoverKillIT extends PipelineTestBase {
  /** The hook kills it before or after a call of its own, and the test at the steps between. */
  @ParameterizedTest
  @Tag(Scale.LONG)
  @ValueSource(
      strings = {
        "Comparing the schemas",
        "Setting up the link back",
        "before pause",
        "after pause",
        "Fencing the source",
        "Waiting for a marker to cross",
        "Opening the target",
        "before switch",
        "before resume",
        "after resume",
        "Watching the source",
        "Opening the link back",
        "Validating foreign keys"
      })
  void afterAKillAtAnyStep(String step) throws Exception {
    killAndRunAgain(step);
  }

  @Test
  void afterAKillInTheSwitch() throws Exception {
    killAndRunAgain("after switch");
  }

  private void killAndRunAgain(String step) throws Exception {
    pipeline.both("CREATE TABLE log (id serial, n int); ALTER TABLE log REPLICA IDENTITY FULL");
    pipeline.setUp();
    pipeline.sync();
    try (PgBouncer pooler = new PgBouncer(source, "transaction")) {
      home.write(
          "hook",
          """
          stay() { if [ -e armed ] && [ "$1" = '%s' ]; then echo "$1" >reached; while [ -e armed ]; do sleep 0.1; done; exit 1; fi; }
          stay "before $1" && %s "$1" && stay "after $1"
          """
              .formatted(step, pooler.hook()));
      home.write("armed", "");
      String command = "CUTOVER r1, FENCE, REVERSE, HOOK 'sh hook'";
      long commits;
      try (PooledClients clients =
          new PooledClients(
              pooler, 2, Duration.ofMillis(10), () -> "INSERT INTO log (n) VALUES (1)")) {
        home.write("script", command);
        home.startAs("cutover", "obey", "script");
        Installation.await()
            .pollInterval(Duration.ofMillis(1))
            .until(
                () ->
                    home.hasEnded("cutover")
                        || (home.read("reached") + home.read("dirchk/R1.tasks")).contains(step));
        home.kill("cutover");
        Files.delete(home.path("armed"));
        if (step.equals("before pause")) {
          // A Manager with AUTOSTART would do so after a reboot.
          pipeline.shell("START r1_back_e\nSTART r1_back_r");
        }

        assertThat(pipeline.shell(command)).contains("R1_BACK_E, R1_BACK_R");
        clients.awaitMore();
        clients.close();
        commits = clients.commits();
      }
      assertThatThrownBy(() -> source.run("INSERT INTO log (n) VALUES (1)"))
          .hasMessageContaining("read-only");
      String counts = "SELECT count(*), count(DISTINCT id) FROM log";
      assertThat(target.query(counts)).isEqualTo(commits + "|" + commits);
      home.awaitWhileRunning(
          "the way back", () -> source.query(counts).equals(target.query(counts)));
    }
  }
}
