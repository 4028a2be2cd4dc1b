package io.pgtrail.command.output;

import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import java.time.Duration;
import java.util.function.Supplier;

/** Reports the progress of a long command from a background thread, until it is closed. */
public final class ProgressReport implements AutoCloseable {
  /** How often and in what form progress is shown. */
  public interface Display {
    Duration interval();

    /** Returns the text that precedes the percentage; {@code share} is between 0 and 1. */
    String bar(double share);

    void show(String line, Output output);
  }

  /** For pipes and the API, where a line cannot be redrawn. */
  public static final Display PLAIN_LINES =
      new Display() {
        @Override
        public Duration interval() {
          return Duration.ofSeconds(5);
        }

        @Override
        public String bar(double share) {
          return "";
        }

        @Override
        public void show(String line, Output output) {
          output.say(line);
        }
      };

  private final Output output;
  private final PeriodicTask periodicTask;
  private boolean closed;

  public ProgressReport(Output output, Display display, Supplier<String> line) {
    this.output = output;
    periodicTask =
        PeriodicTask.start("status", display.interval(), () -> show(line.get(), display));
  }

  public static ProgressReport of(TaskProgress progress, Output output, Display display) {
    return new ProgressReport(output, display, () -> describe(progress.read(), display));
  }

  private synchronized void show(String line, Display display) {
    if (!closed && !line.isEmpty()) {
      display.show(line, output);
    }
  }

  private static String describe(TaskProgress.Reading reading, Display display) {
    if (reading.total() == 0) {
      return reading.doing().isEmpty() ? "" : reading.doing() + " ...";
    }
    double share = Math.min(1, (double) reading.done() / reading.total());
    double seconds = Math.max(0.001, reading.elapsed().toMillis() / 1000.0);

    return reading.doing()
        + display.bar(share)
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
