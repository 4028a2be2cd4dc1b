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
 * The lock in the home that whoever moves a Replicat's checkpoint holds: the Replicat during each
 * of its sessions, or a task in its place. The kernel releases it however its holder ends.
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

  /** Null if somebody else has it for all of that time. */
  public @Nullable ExclusiveLock tryAcquire(Duration timeout) throws IOException {
    return ExclusiveLock.tryAcquire(home.processFile(group.name(), Groups.TARGET_LOCK), timeout);
  }

  /**
   * For a task that holds the group's task lock, to which a Replicat of a target that keeps no rows
   * gives way.
   */
  public ExclusiveLock takeOver() throws IOException {
    ExclusiveLock lock = tryAcquire(HANDOVER_TIMEOUT);
    if (lock == null) {
      throw new Fault(
          Code.BLOCKED,
          group.title()
              + " has not let go of its target in "
              + HANDOVER_TIMEOUT.toMinutes()
              + " minutes.",
          "STOP it, and try again.");
    }
    return lock;
  }

  /** It looks only now and then. */
  boolean isWantedByTask() throws IOException {
    return lookForTask.isDue() && taskRuns();
  }

  boolean taskRuns() throws IOException {
    return ExclusiveLock.holder(home.processFile(group.name(), Groups.TASK_LOCK)).isPresent();
  }
}
