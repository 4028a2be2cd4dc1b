package io.pgtrail.runtime;

import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.nio.file.StandardWatchEventKinds;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Paces a loop that polls: it looks often while work keeps coming, and seldom once none does. At
 * the end of a trail it then sleeps until the system says that the trail's directory was written.
 * Not every file system does, so it still looks now and then.
 */
public final class Idle implements AutoCloseable {
  private static final long MIN_NANOS = 200_000;
  private static final long MAX_NANOS = 25_000_000;

  /** Watching costs more than looking while the pauses are shorter than this. */
  private static final long WATCHED_FROM_NANOS = 5_000_000;

  private static final long MAX_WATCH_MILLIS = 350;

  private @Nullable Trail trail;
  private @Nullable WatchService watcher;
  private @Nullable WatchKey watch;
  private long lastWork = System.nanoTime();

  public static Idle atEndOf(Trail trail) {
    Idle idle = new Idle();
    idle.trail = trail;
    return idle;
  }

  public void worked() {
    long now = System.nanoTime();
    if (watch != null && pauseAt(now) < WATCHED_FROM_NANOS) {
      watch.cancel();
      watch = null;
    }
    lastWork = now;
  }

  public void pause() {
    long nanos = pauseAt(System.nanoTime());
    if (trail == null || nanos < WATCHED_FROM_NANOS) {
      LockSupport.parkNanos(nanos);
      return;
    }
    try {
      awaitWrite(trail);
    } catch (IOException noWatchesLeft) {
      trail = null;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** A twentieth of the quiet so far, so that it never adds much to a change's delay. */
  private long pauseAt(long now) {
    return Math.max(MIN_NANOS, Math.min(MAX_NANOS, (now - lastWork) / 20));
  }

  private void awaitWrite(Trail watched) throws IOException, InterruptedException {
    if (watcher == null) {
      watcher = watched.directory().getFileSystem().newWatchService();
    }
    if (watch == null) {
      // The caller looks once more, for what was written just before.
      watch = watched.directory().register(watcher, StandardWatchEventKinds.ENTRY_MODIFY);
      return;
    }
    WatchKey signalled = watcher.poll(MAX_WATCH_MILLIS, TimeUnit.MILLISECONDS);
    if (signalled != null) {
      String name = String.valueOf(watched.prefix().getFileName());
      if (signalled.pollEvents().stream()
          .noneMatch(event -> String.valueOf(event.context()).contains(name))) {
        // A busy trail next to ours must not make this a busy loop.
        LockSupport.parkNanos(MAX_NANOS);
      }
      signalled.reset();
    }
  }

  @Override
  public void close() throws IOException {
    if (watcher != null) {
      watcher.close();
    }
  }
}
