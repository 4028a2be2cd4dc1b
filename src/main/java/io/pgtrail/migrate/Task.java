package io.pgtrail.migrate;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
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
public final class Task implements Closeable {
  private static final int VERSION = 1;
  private static final String EXTENSION = "progress";

  /** The file, which is for display only. */
  public record Stored(int version, TaskProgress.Reading reading) {}

  @FunctionalInterface
  public interface Work<T> {
    T run(TaskLog log) throws IOException;
  }

  private final ExclusiveLock lock;
  private final Path file;
  private final PeriodicTask periodicTask;

  private Task(ExclusiveLock lock, Path file, TaskProgress progress) {
    this.lock = lock;
    this.file = file;
    periodicTask = PeriodicTask.start("progress", Duration.ofMillis(500), () -> publish(progress));
  }

  private void publish(TaskProgress progress) throws IOException {
    DurableFiles.replaceUnsynced(file, Json.encode(new Stored(VERSION, progress.read())));
  }

  /** Returns null if another task holds the lock. */
  public static @Nullable Task tryBegin(Home home, GroupName group, TaskProgress progress)
      throws IOException {
    ExclusiveLock lock = ExclusiveLock.tryAcquire(home.processFile(group, Groups.TASK_LOCK));
    return lock == null ? null : new Task(lock, home.processFile(group, EXTENSION), progress);
  }

  /** Waits for the Replicat's own load to end, but fails if another command holds the lock. */
  public static Task begin(Home home, GroupName group, TaskProgress progress) throws IOException {
    while (true) {
      Task task = tryBegin(home, group, progress);
      if (task != null) {
        return task;
      }
      OptionalLong holder = ExclusiveLock.holder(home.processFile(group, Groups.TASK_LOCK));
      if (holder.isPresent() && !holder.equals(new Groups(home).runningPid(group))) {
        throw new Fault(
            Code.TASK_RUNNING,
            "Process %s loads, verifies or cuts over REPLICAT %s."
                .formatted(holder.getAsLong(), group),
            "Wait for it to end.");
      }
      progress.begin("Waiting for the Replicat's own load", 0);
    }
  }

  public static <T> T run(
      Home home,
      GroupName group,
      TaskLog.Kind kind,
      String command,
      TaskProgress progress,
      Work<T> work)
      throws IOException {
    try (Task task = begin(home, group, progress)) {
      TaskLog log = new TaskLog(home, group);
      log.begin(kind, command);
      progress.onStep(log::step);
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

  /** Returns null if no task runs, or if it has not written its progress yet. */
  public static TaskProgress.@Nullable Reading progress(Home home, GroupName group)
      throws IOException {
    try {
      Stored stored = Json.read(home.processFile(group, EXTENSION), Stored.class, VERSION);
      boolean runs = ExclusiveLock.holder(home.processFile(group, Groups.TASK_LOCK)).isPresent();
      return stored != null && runs ? stored.reading() : null;
    } catch (Fault unreadable) {
      return null;
    }
  }

  @Override
  public void close() throws IOException {
    periodicTask.close();
    try (lock) {
      Files.deleteIfExists(file);
    }
  }
}
