package io.pgtrail.admin;

import io.pgtrail.copy.Gauge;
import io.pgtrail.disk.DurableFiles;
import io.pgtrail.disk.ExclusiveLock;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.Groups;
import io.pgtrail.home.Home;
import io.pgtrail.home.Json;
import io.pgtrail.process.Chore;
import io.pgtrail.state.TaskLog;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * One task of a group, for as long as it runs. It holds the lock that allows one at a time, keeps
 * the group's {@link TaskLog}, and lets other processes see how far it has got.
 */
final class Task implements Closeable {
  private static final int VERSION = 1;
  private static final String EXTENSION = "progress";

  /** The file, which is for display only. */
  public record Stored(int version, Gauge.Reading reading) {}

  /** What a task does. */
  @FunctionalInterface
  interface Work<T> {
    T run(TaskLog log) throws IOException;
  }

  private final ExclusiveLock lock;
  private final Path file;
  private final Chore chore;

  private Task(ExclusiveLock lock, Path file, Gauge gauge) {
    this.lock = lock;
    this.file = file;
    chore =
        Chore.start(
            "progress",
            Duration.ofMillis(500),
            () ->
                DurableFiles.replaceUnsynced(file, Json.encode(new Stored(VERSION, gauge.read()))));
  }

  /** Null if another runs. */
  static @Nullable Task tryBegin(Home home, GroupName group, Gauge gauge) throws IOException {
    ExclusiveLock lock = ExclusiveLock.tryAcquire(home.processFile(group, Groups.TASK_LOCK));
    return lock == null ? null : new Task(lock, home.processFile(group, EXTENSION), gauge);
  }

  /** It waits for what the group's own process is loading, and fails if a command runs. */
  static Task begin(Home home, GroupName group, Gauge gauge) throws IOException {
    while (true) {
      Task task = tryBegin(home, group, gauge);
      if (task != null) {
        return task;
      }
      OptionalLong holder = ExclusiveLock.holder(home.processFile(group, Groups.TASK_LOCK));
      if (holder.isPresent() && !holder.equals(new Groups(home).runningPid(group))) {
        throw new Fault(
            Code.TASK_RUNNING,
            "Process "
                + holder.getAsLong()
                + " loads, verifies or cuts over REPLICAT "
                + group
                + ".",
            "Wait for it to end.");
      }
      gauge.begin("Waiting for the Replicat's own load", 0);
    }
  }

  /** Runs the work as a task with a record. */
  static <T> T run(
      Home home, GroupName group, TaskLog.Kind kind, String command, Gauge gauge, Work<T> work)
      throws IOException {
    try (Task task = begin(home, group, gauge)) {
      TaskLog log = new TaskLog(home, group);
      log.begin(kind, command);
      gauge.onStep(log::step);
      try {
        T result = work.run(log);
        log.end(null);
        return result;
      } catch (IOException | RuntimeException e) {
        log.end(Fault.of(e));
        throw e;
      }
    }
  }

  /** Null if no task runs, or it has not said yet. */
  static Gauge.@Nullable Reading progress(Home home, GroupName group) throws IOException {
    try {
      Stored stored = Json.read(home.processFile(group, EXTENSION), Stored.class, VERSION);
      return stored != null
              && ExclusiveLock.holder(home.processFile(group, Groups.TASK_LOCK)).isPresent()
          ? stored.reading()
          : null;
    } catch (Fault unreadable) {
      return null;
    }
  }

  @Override
  public void close() throws IOException {
    chore.close();
    try (lock) {
      Files.deleteIfExists(file);
    }
  }
}
