package io.pgtrail.target.postgres;

import io.pgtrail.postgres.Origins;

/**
 * Ends the name of a session's replication origin. PostgreSQL allows an origin one session at a
 * time, so the sessions that write for one group all have different numbers.
 */
public record OriginNumber(int value) {
  static final OriginNumber REPLICAT = new OriginNumber(0);
  static final OriginNumber CATCH_UP = new OriginNumber(1);
  public static final OriginNumber TASK = new OriginNumber(2);

  public static OriginNumber ofCopyWorker(int worker) {
    return new OriginNumber(TASK.value + 1 + worker);
  }

  public static OriginNumber ofApplyWorker(int worker) {
    return new OriginNumber(Origins.FIRST_APPLY_WORKER + worker);
  }
}
