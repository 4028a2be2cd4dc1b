package io.pgtrail.target;

/**
 * What {@link Sink#startFlush} has begun has failed. The batch must be rolled back, and applied
 * again without such flushes, which finds the change at fault.
 */
public final class EarlyFlushFailure extends RuntimeException {
  public EarlyFlushFailure() {
    super(null, null, false, false);
  }
}
