package io.pgtrail.delivery;

import static java.util.Objects.requireNonNull;

import io.pgtrail.home.Group;
import io.pgtrail.home.Home;
import io.pgtrail.process.Every;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.time.Duration;

/**
 * A group's entry among its trail's readers. It follows the sink's checkpoint at a distance, and so
 * tells a purge what is no longer needed without asking the target.
 */
public final class Bookmark {
  private static final Duration INTERVAL = Duration.ofSeconds(5);

  private final Trail trail;
  private final String reader;
  private final Every due = new Every(INTERVAL);

  public Bookmark(Home home, Group group) {
    trail = home.trail(requireNonNull(group.input()));
    // With the time of its adding, since groups of several homes may share a name and a trail.
    reader = group.name() + "." + Long.toString(group.added().toEpochMilli(), Character.MAX_RADIX);
  }

  public TrailPosition position() throws IOException {
    return TrailReaders.position(trail, reader);
  }

  public boolean hasMoved() throws IOException {
    return !position().equals(TrailPosition.START);
  }

  /** At a limited rate. */
  void move(TrailPosition committed) throws IOException {
    if (due.isDue()) {
      moveNow(committed);
    }
  }

  public void moveNow(TrailPosition committed) throws IOException {
    TrailReaders.record(trail, reader, committed);
  }

  public void remove() throws IOException {
    TrailReaders.remove(trail, reader);
  }
}
