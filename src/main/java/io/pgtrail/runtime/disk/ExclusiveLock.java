package io.pgtrail.runtime.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.HashSet;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A lock among processes, which the kernel releases however its holder ends. The file stays, and
 * holds the process id of the last holder.
 */
public final class ExclusiveLock implements Closeable {
  /** Acquiring waits this long, because {@link #holder} takes the lock for a moment. */
  private static final Duration PROBE_TIMEOUT = Duration.ofMillis(500);

  /**
   * Closing any descriptor of a file drops the process's lock on it, so we never open ours twice.
   */
  private static final Set<Path> HELD = new HashSet<>();

  private final Path file;
  private final FileChannel channel;

  private ExclusiveLock(Path file, FileChannel channel) {
    this.file = file;
    this.channel = channel;
  }

  /** Null if someone else has it. */
  public static @Nullable ExclusiveLock tryAcquire(Path file) throws IOException {
    return tryAcquire(file, PROBE_TIMEOUT);
  }

  /** Null if someone else has it for all of that time. */
  public static @Nullable ExclusiveLock tryAcquire(Path file, Duration timeout) throws IOException {
    DurableFiles.createDirectories(DurableFiles.directoryOf(file));
    long deadline = System.nanoTime() + timeout.toNanos();
    while (true) {
      ExclusiveLock lock = tryOnce(canonical(file));
      if (lock != null || System.nanoTime() - deadline > 0) {
        return lock;
      }
      LockSupport.parkNanos(10_000_000);
    }
  }

  private static synchronized @Nullable ExclusiveLock tryOnce(Path file) throws IOException {
    if (HELD.contains(file)) {
      return null;
    }
    FileChannel channel =
        FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    try {
      if (channel.tryLock() == null) {
        return null;
      }
      channel.write(ByteBuffer.allocate(Long.BYTES).putLong(0, ProcessHandle.current().pid()), 0);
      HELD.add(file);
      return new ExclusiveLock(file, channel);
    } finally {
      if (!HELD.contains(file)) {
        channel.close();
      }
    }
  }

  /** The id of the process that has the lock now; zero in the moment before it has written it. */
  public static synchronized OptionalLong holder(Path file) throws IOException {
    if (!Files.exists(file)) {
      return OptionalLong.empty();
    }
    if (HELD.contains(canonical(file))) {
      return OptionalLong.of(ProcessHandle.current().pid());
    }
    try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ)) {
      if (channel.tryLock(0, Long.MAX_VALUE, true) != null) {
        return OptionalLong.empty();
      }
      ByteBuffer pid = ByteBuffer.allocate(Long.BYTES);
      channel.read(pid, 0);
      return OptionalLong.of(pid.getLong(0));
    }
  }

  private static Path canonical(Path file) throws IOException {
    return DurableFiles.directoryOf(file).toRealPath().resolve(file.getFileName());
  }

  @Override
  public void close() throws IOException {
    synchronized (ExclusiveLock.class) {
      if (channel.isOpen()) {
        HELD.remove(file);
        channel.close();
      }
    }
  }
}
