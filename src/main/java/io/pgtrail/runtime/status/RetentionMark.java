package io.pgtrail.runtime.status;

import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A group's entry among its trail's readers. It follows the group's checkpoint at a distance, and
 * so tells a purge what is no longer needed without asking a target.
 */
public final class RetentionMark {
  private static final Duration INTERVAL = Duration.ofSeconds(5);

  /** Within the first file's header, so as early as the start, and yet not the start. */
  private static final TrailPosition BACK_AT_START = new TrailPosition(0, 1);

  private final Trail trail;
  private final String reader;
  private final Interval due = new Interval(INTERVAL);
  private @Nullable TrailPosition recorded;

  public RetentionMark(Home home, Group group) {
    this(group.inputTrail(home), group.uniqueName());
  }

  private RetentionMark(Trail trail, String reader) {
    this.trail = trail;
    this.reader = reader;
  }

  /** Returns a second mark, which keeps the trail for the tables that are being loaded. */
  public RetentionMark ofLoad() {
    return new RetentionMark(trail, reader + ".load");
  }

  public boolean exists() {
    return TrailReaders.has(trail, reader);
  }

  public TrailPosition position() throws IOException {
    return TrailReaders.position(trail, reader);
  }

  /** Whether it keeps the trail from its first file, whichever number that has. */
  public boolean isAtStart() throws IOException {
    return !BACK_AT_START.isBefore(position());
  }

  /** Whether the group has ever got anywhere. */
  public boolean hasMoved() throws IOException {
    return !position().equals(TrailPosition.START);
  }

  /**
   * Moves the mark at a limited rate. The caller repeats this while idle, since a full disk may be
   * waiting for the purge that it allows.
   */
  public void move(TrailPosition committed) throws IOException {
    if (!committed.equals(recorded) && due.isDue()) {
      moveNow(committed);
    }
  }

  /**
   * Moves the mark on a thread of its own, since each move syncs a file. Nothing else may move it
   * until this is closed.
   */
  public final class Follower implements AutoCloseable {
    private final PeriodicTask task =
        PeriodicTask.start("retention", INTERVAL.dividedBy(5), this::catchUp);
    private volatile @Nullable TrailPosition wanted;
    private boolean isClosed;

    /**
     * The first move is made at once, since only the mark tells a lost checkpoint from a fresh
     * start. So is one into another file, which may have another source.
     */
    public void move(TrailPosition committed) throws IOException {
      task.check();
      TrailPosition earlier = wanted;
      wanted = committed;
      if (!committed.equals(TrailPosition.START)
          && (earlier == null
              || earlier.equals(TrailPosition.START)
              || earlier.sequence() != committed.sequence())) {
        synchronized (this) {
          moveNow(committed);
        }
      }
    }

    private synchronized void catchUp() throws IOException {
      TrailPosition position = wanted;
      if (position != null && !isClosed) {
        RetentionMark.this.move(position);
      }
    }

    @Override
    public synchronized void close() {
      isClosed = true;
      task.close();
    }
  }

  public Follower follow() {
    return new Follower();
  }

  public void moveNow(TrailPosition committed) throws IOException {
    TrailReaders.record(
        trail,
        reader,
        committed.equals(TrailPosition.START) && hasMoved() ? BACK_AT_START : committed);
    recorded = committed;
  }

  /** Goes back if need be, so that no purge takes this position. */
  public void keep(TrailPosition position) throws IOException {
    if (position.isBefore(position())) {
      moveNow(position);
    }
  }

  public void remove() throws IOException {
    TrailReaders.remove(trail, reader);
  }
}
