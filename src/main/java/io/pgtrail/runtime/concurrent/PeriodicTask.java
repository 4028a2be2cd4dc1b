package io.pgtrail.runtime.concurrent;

import io.pgtrail.model.Fault;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Repeats a job on its own thread. The first failure ends it, and {@link #check} rethrows that
 * failure, so the thread cannot die unnoticed.
 */
public final class PeriodicTask implements AutoCloseable {
  /** One round of the job. */
  @FunctionalInterface
  public interface Job {
    void run() throws IOException;
  }

  private final StopSignal closed = new StopSignal();
  private volatile @Nullable Throwable failure;

  private PeriodicTask() {}

  /** The first round comes after one interval. */
  public static PeriodicTask start(String name, Duration interval, Job job) {
    PeriodicTask periodicTask = new PeriodicTask();
    Daemons.start(name, () -> periodicTask.repeat(interval, job));
    return periodicTask;
  }

  private void repeat(Duration interval, Job job) {
    try {
      for (closed.pause(interval); !closed.isRequested(); closed.pause(interval)) {
        job.run();
      }
    } catch (IOException | RuntimeException | Error e) {
      failure = e;
    }
  }

  public void check() {
    Throwable found = failure;
    if (found != null) {
      throw Fault.of(found);
    }
  }

  /** Does not wait for a round that is under way. */
  @Override
  public void close() {
    closed.request();
  }
}
