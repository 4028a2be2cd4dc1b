package io.pgtrail.migrate;

import java.time.Duration;
import java.util.function.Consumer;

/** How far a long task has got. Any thread adds to it, and any reads it. */
public final class TaskProgress {
  /**
   * {@code done} and {@code total} are in a unit of the task's; a total of zero is work that cannot
   * be measured.
   */
  public record Reading(String doing, long done, long total, long rows, Duration elapsed) {}

  private Reading reading = new Reading("", 0, 0, 0, Duration.ZERO);
  private long began = System.nanoTime();
  private Consumer<String> stepListener = step -> {};

  /** It hears of each step before that is taken. */
  public synchronized void onStep(Consumer<String> listener) {
    stepListener = listener;
  }

  public synchronized void begin(String doing, long total) {
    stepListener.accept(doing);
    reading = new Reading(doing, 0, total, 0, Duration.ZERO);
    began = System.nanoTime();
  }

  public synchronized void add(long done, long rows) {
    reading =
        new Reading(
            reading.doing(),
            reading.done() + done,
            reading.total(),
            reading.rows() + rows,
            Duration.ZERO);
  }

  public synchronized Reading read() {
    return new Reading(
        reading.doing(),
        reading.done(),
        reading.total(),
        reading.rows(),
        Duration.ofNanos(System.nanoTime() - began));
  }
}
