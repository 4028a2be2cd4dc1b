package io.pgtrail.replicat;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * This file lock keeps a Replicat's session and a task from moving the checkpoint at once. The
 * kernel releases it when its holder dies, so a crash leaves no stale lock.
 */
public final class TargetLock {
  private static final Duration HANDOVER_TIMEOUT = Duration.ofMinutes(2);

  private final Home home;
  private final Group group;
  private final Interval lookForTask = new Interval(Duration.ofMillis(250));

  public TargetLock(Home home, Group group) {
    this.home = home;
    this.group = group;
  }

  /** Returns null if the lock is still taken after the timeout. */
  public @Nullable ExclusiveLock tryAcquire(Duration timeout) throws IOException {
    return ExclusiveLock.tryAcquire(home.processFile(group.name(), Groups.TARGET_LOCK), timeout);
  }

  /** Waits for an event target's Replicat to yield. The caller must hold the task lock. */
  public ExclusiveLock takeOver() throws IOException {
    ExclusiveLock lock = tryAcquire(HANDOVER_TIMEOUT);
    if (lock == null) {
      throw new Fault(
          Code.BLOCKED,
          "%s has not let go of its target in %s minutes."
              .formatted(group.title(), HANDOVER_TIMEOUT.toMinutes()),
          "STOP it, and try again.");
    }
    return lock;
  }

  /** Checks the task lock at a limited rate, since this is called for every chunk. */
  boolean isWantedByTask() throws IOException {
    return lookForTask.isDue() && taskRuns();
  }

  boolean taskRuns() throws IOException {
    return ExclusiveLock.holder(home.processFile(group.name(), Groups.TASK_LOCK)).isPresent();
  }
}
