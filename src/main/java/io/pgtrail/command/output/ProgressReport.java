package io.pgtrail.command.output;

import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import java.time.Duration;
import java.util.function.Supplier;

/** Reports the progress of a long command from a background thread, until it is closed. */
public final class ProgressReport implements AutoCloseable {
  /** How often and in what form progress is shown. */
  public enum Display {
    /** For pipes and the API, where a line cannot be redrawn. */
    PLAIN_LINES,
    /** For a terminal: one line with a bar, which is redrawn in place. */
    STATUS_LINE
  }

  private static final int BAR_WIDTH = 20;

  private final Output output;
  private final PeriodicTask periodicTask;
  private boolean closed;

  public ProgressReport(Output output, Display display, Supplier<String> line) {
    this.output = output;
    Duration interval = Duration.ofMillis(display == Display.STATUS_LINE ? 200 : 5000);
    periodicTask = PeriodicTask.start("status", interval, () -> show(line.get(), display));
  }

  public static ProgressReport of(TaskProgress progress, Output output, Display display) {
    return new ProgressReport(output, display, () -> describe(progress.read(), display));
  }

  private synchronized void show(String line, Display display) {
    if (closed || line.isEmpty()) {
      return;
    }
    if (display == Display.STATUS_LINE) {
      output.status(line);
    } else {
      output.say(line);
    }
  }

  private static String describe(TaskProgress.Reading reading, Display display) {
    if (reading.total() == 0) {
      return reading.doing().isEmpty() ? "" : reading.doing() + " ...";
    }
    double share = Math.min(1, (double) reading.done() / reading.total());
    double seconds = Math.max(0.001, reading.elapsed().toMillis() / 1000.0);
    int filled = (int) (share * BAR_WIDTH);
    String bar = " [" + "#".repeat(filled) + "-".repeat(BAR_WIDTH - filled) + "]";
    return reading.doing()
        + (display == Display.STATUS_LINE ? bar : "")
        + InfoText.format(
            " %d%%  %,d rows  %,.0f/s",
            (int) (100 * share), reading.rows(), reading.rows() / seconds)
        + (share == 0 ? "" : "  " + InfoText.clock((long) (seconds / share - seconds)) + " left");
  }

  @Override
  public synchronized void close() {
    closed = true;
    periodicTask.close();
    output.status("");
  }
}
