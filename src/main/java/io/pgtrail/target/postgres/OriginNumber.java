package io.pgtrail.target.postgres;

/**
 * Ends the name of a session's replication origin. PostgreSQL allows an origin one session at a
 * time, so the sessions that write for one group all have different numbers.
 */
public record OriginNumber(int value) {
  static final OriginNumber REPLICAT = new OriginNumber(0);
  static final OriginNumber CATCH_UP = new OriginNumber(1);
  public static final OriginNumber TASK = new OriginNumber(2);

  private static final int FIRST_APPLY_WORKER = 100;

  public static OriginNumber ofCopyWorker(int worker) {
    return new OriginNumber(TASK.value + 1 + worker);
  }

  public static OriginNumber ofApplyWorker(int worker) {
    return new OriginNumber(FIRST_APPLY_WORKER + worker);
  }

  /** Whether the session is a task's, one of its copy workers or the cursor of a load. */
  public boolean belongsToTask() {
    return value > REPLICAT.value && value < FIRST_APPLY_WORKER;
  }
}
