package io.pgtrail.runtime.concurrent;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Asks a stage to stop. It is a flag, because an interrupt would close the stage's file channels.
 */
public final class StopSignal {
  private final CountDownLatch requested = new CountDownLatch(1);

  public void request() {
    requested.countDown();
  }

  public boolean isRequested() {
    return requested.getCount() == 0;
  }

  /** Waits for that long, or until a stop is requested. */
  public void pause(Duration time) {
    try {
      boolean unused = requested.await(time.toNanos(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      request();
    }
  }
}
