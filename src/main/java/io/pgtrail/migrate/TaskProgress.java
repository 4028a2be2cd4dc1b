package io.pgtrail.migrate;

import java.time.Duration;
import java.util.function.Consumer;

/** How far a long task has got. Any thread adds to it, and any reads it. */
public final class TaskProgress {
  /** {@code done} and {@code total} are in the step's own unit. A total of zero means unknown. */
  public record Reading(String doing, long done, long total, long rows, Duration elapsed) {}

  private String doing = "";
  private long done;
  private long total;
  private long rows;
  private long began = System.nanoTime();
  private Consumer<String> stepListener = step -> {};

  /** The listener is called before each step is taken. */
  public synchronized void onStep(Consumer<String> listener) {
    stepListener = listener;
  }

  public synchronized void begin(String step, long size) {
    stepListener.accept(step);
    doing = step;
    total = size;
    done = 0;
    rows = 0;
    began = System.nanoTime();
  }

  public synchronized void add(long moreDone, long moreRows) {
    done += moreDone;
    rows += moreRows;
  }

  public synchronized Reading read() {
    return new Reading(doing, done, total, rows, Duration.ofNanos(System.nanoTime() - began));
  }
}
