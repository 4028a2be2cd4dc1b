package io.pgtrail.cli;

import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * Shows how a long command stands: on a terminal in one line that is redrawn, elsewhere in a plain
 * line now and then.
 */
final class StatusLine implements AutoCloseable {
  private static final int BAR_WIDTH = 20;

  private final Output output;
  private final PeriodicTask periodicTask;
  private boolean closed;

  StatusLine(Output output, boolean isTerminal, Supplier<String> line) {
    this.output = output;
    periodicTask =
        PeriodicTask.start(
            "status",
            isTerminal ? Duration.ofMillis(200) : Duration.ofSeconds(5),
            () -> show(line.get(), isTerminal));
  }

  static StatusLine of(TaskProgress gauge, Output output, boolean isTerminal) {
    return new StatusLine(output, isTerminal, () -> describe(gauge.read(), isTerminal));
  }

  private synchronized void show(String line, boolean isTerminal) {
    if (!closed && !line.isEmpty()) {
      if (isTerminal) {
        output.status(line);
      } else {
        output.say(line);
      }
    }
  }

  static String describe(TaskProgress.Reading reading, boolean withBar) {
    if (reading.total() == 0) {
      return reading.doing().isEmpty() ? "" : reading.doing() + " ...";
    }
    double share = Math.min(1, (double) reading.done() / reading.total());
    double seconds = Math.max(0.001, reading.elapsed().toMillis() / 1000.0);
    int filled = (int) (share * BAR_WIDTH);
    return reading.doing()
        + (withBar ? " [" + "#".repeat(filled) + "-".repeat(BAR_WIDTH - filled) + "]" : "")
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
