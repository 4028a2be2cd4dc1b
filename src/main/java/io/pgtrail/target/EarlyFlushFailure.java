package io.pgtrail.target;

/**
 * Work that did not wait for an answer has failed, after {@link Sink#startFlush} or {@link
 * Sink#beginOptimistically}. The batch must be rolled back and applied again step by step, which
 * finds any change that is at fault.
 */
public final class EarlyFlushFailure extends RuntimeException {
  public EarlyFlushFailure() {
    super(null, null, false, false);
  }
}
