package io.pgtrail.runtime.status;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a group's process last said of itself, in dirpcs. It is for display only: nothing that
 * decides what is captured or applied is read from here, so it is not synced.
 *
 * @param checkpointAt when it last moved or confirmed its checkpoint
 * @param completeThrough it has dealt with all that the source committed before this, by our clock
 * @param position in the trail that it reads; null if it reads none
 * @param trailEnds of a pump's trails, as they have acknowledged them
 * @param atEnd whether it has dealt with all that has reached it
 * @param operations how many changes this process has dealt with
 * @param waitingFor what keeps it from working
 * @param failure why it abended
 * @param delay its DEFERAPPLYINTERVAL; null if it has none
 */
public record Status(
    int version,
    long pid,
    State state,
    Instant startedAt,
    @Nullable Instant checkpointAt,
    @Nullable Instant completeThrough,
    @Nullable Lsn lsn,
    @Nullable TrailPosition position,
    List<TrailPosition> trailEnds,
    boolean atEnd,
    long operations,
    @Nullable String waitingFor,
    List<String> warnings,
    @Nullable String failure,
    @Nullable Duration delay) {
  static final int VERSION = 1;

  private static final ProcessFile<Status> FILE =
      new ProcessFile<>("status", Status.class, VERSION);

  /** Null if the group has never run, or a power cut took the file. */
  public static @Nullable Status read(Home home, GroupName group) throws IOException {
    return FILE.read(home, group);
  }

  public static void delete(Home home, GroupName group) throws IOException {
    FILE.delete(home, group);
    FinalCounts.delete(home, group);
  }

  /** Returns whether it could. */
  public boolean write(Home home, GroupName group) {
    return FILE.write(home, group, this);
  }
}
