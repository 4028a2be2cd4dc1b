package io.pgtrail.admin;

import io.pgtrail.copy.Gauge;
import io.pgtrail.disk.DurableFiles;
import io.pgtrail.disk.ExclusiveLock;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.Group;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.Home;
import io.pgtrail.home.Json;
import io.pgtrail.process.Chore;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Lets other processes see how far a Replicat's LOAD, VERIFY or CUTOVER has got. It is for display
 * only, and holds the lock that allows one at a time.
 */
final class TaskProgress implements Closeable {
  private static final int VERSION = 1;
  private static final String LOCK = "task";
  private static final String EXTENSION = "progress";

  /** The file. */
  public record Stored(int version, Gauge.Reading reading) {}

  private final ExclusiveLock lock;
  private final Path file;
  private final Chore chore;

  TaskProgress(Home home, Group replicat, Gauge gauge) throws IOException {
    Path lockFile = home.processFile(replicat.name(), LOCK);
    ExclusiveLock acquired = ExclusiveLock.tryAcquire(lockFile);
    if (acquired == null) {
      throw new Fault(
          Code.TASK_RUNNING,
          "Process "
              + ExclusiveLock.holder(lockFile).orElse(0)
              + " loads, verifies or cuts over "
              + replicat.title()
              + ".",
          "Wait for it to end.");
    }
    lock = acquired;
    file = home.processFile(replicat.name(), EXTENSION);
    chore =
        Chore.start(
            "progress",
            Duration.ofMillis(500),
            () ->
                DurableFiles.replaceUnsynced(file, Json.encode(new Stored(VERSION, gauge.read()))));
  }

  /** Null if no task runs, or it has not said yet. */
  static Gauge.@Nullable Reading read(Home home, GroupName replicat) throws IOException {
    try {
      Stored stored = Json.read(home.processFile(replicat, EXTENSION), Stored.class, VERSION);
      return stored != null && ExclusiveLock.holder(home.processFile(replicat, LOCK)).isPresent()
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
