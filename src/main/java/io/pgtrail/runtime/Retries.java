package io.pgtrail.runtime;

import io.pgtrail.model.Code;
import io.pgtrail.model.Outage;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.disk.DiskSpace;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Runs a stage's sessions one after another, for as long as they end in outages. */
public final class Retries {
  private static final Duration FIRST_PAUSE = Duration.ofMillis(100);
  private static final Duration MAX_PAUSE = Duration.ofSeconds(5);
  private static final Duration REPEAT_WARNING = Duration.ofMinutes(1);

  private Retries() {}

  /**
   * Returns when a session does, or at a stop.
   *
   * @param hasWorkedBefore if not, a first session that gets nowhere is not repeated: a mistyped
   *     address is likelier than an outage, and its author is watching
   */
  public static void run(GroupRun run, boolean hasWorkedBefore, PeriodicTask.Job session)
      throws IOException {
    Duration pause = FIRST_PAUSE;
    Interval warning = new Interval(REPEAT_WARNING);
    String lastProblem = "";
    while (!run.stop().isRequested()) {
      long checkpoints = run.progress().checkpoints();
      try {
        runOnce(session);
        return;
      } catch (Outage outage) {
        if (!hasWorkedBefore && !run.progress().hasBeenWorking()) {
          throw outage;
        }
        if (run.progress().checkpoints() != checkpoints) {
          pause = FIRST_PAUSE;
          lastProblem = "";
        }
        if (warning.isDue() || !outage.problem().equals(lastProblem)) {
          run.notices().tell(Code.RETRYING, outage.problem() + " Trying again.");
        }
        lastProblem = outage.problem();
        run.progress().waitingFor(outage.problem());
        run.stop().pause(pause);
        pause = Collections.min(List.of(pause.multipliedBy(2), MAX_PAUSE));
      }
    }
  }

  private static void runOnce(PeriodicTask.Job session) throws IOException {
    try {
      session.run();
    } catch (IOException | RuntimeException e) {
      Outage fullDisk = DiskSpace.asOutage(e);
      if (fullDisk != null) {
        throw fullDisk;
      }
      throw e;
    }
  }
}
