package io.pgtrail.runtime.concurrent;

import java.time.Duration;

/** Tells a loop when a periodic job is due. */
public final class Interval {
  private final long intervalNanos;
  private long last;

  /** Due at once, and then after each interval. */
  public Interval(Duration interval) {
    intervalNanos = interval.toNanos();
    last = System.nanoTime() - intervalNanos;
  }

  /** True once in each interval. */
  public boolean isDue() {
    long now = System.nanoTime();
    if (now - last < intervalNanos) {
      return false;
    }
    last = now;
    return true;
  }

  /** Starts the interval anew. */
  public void reset() {
    last = System.nanoTime();
  }
}
