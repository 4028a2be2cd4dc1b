package io.pgtrail.process;

import java.util.concurrent.locks.LockSupport;

/** Paces a loop that polls: it looks often while work keeps coming, and seldom once none does. */
public final class Idle {
  private static final long SHORTEST_NANOS = 200_000;
  private static final long LONGEST_NANOS = 25_000_000;

  private long lastWork = System.nanoTime();

  public void worked() {
    lastWork = System.nanoTime();
  }

  /** The pause is a twentieth of the quiet so far, so it never adds much to a change's delay. */
  public void pause() {
    LockSupport.parkNanos(
        Math.max(SHORTEST_NANOS, Math.min(LONGEST_NANOS, (System.nanoTime() - lastWork) / 20)));
  }
}
