package io.pgtrail.runtime.status;

import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.StreamClock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** How far a group is behind its source. */
public final class Lag {
  /** About two days of heartbeats. */
  private static final int MAX_RECORDS = 200_000;

  private Lag() {}

  /**
   * The age of the oldest commit that the group may not have dealt with, whether it runs or not,
   * less the delay that it is to keep. Null if that cannot be known.
   */
  public static @Nullable Duration of(Home home, Group group, Observed seen, Instant now)
      throws IOException {
    Status status = seen.status();
    Instant complete = status == null ? null : status.completeThrough();
    if (group.kind() == GroupKind.MANAGER || (group.isLoad() && !seen.isAlive())) {
      return Duration.ZERO;
    }
    if (group.input() != null && (complete == null || !seen.isAlive())) {
      complete = completeByTrail(home, group, status, complete);
    }
    Duration delay = status == null || status.delay() == null ? Duration.ZERO : status.delay();
    return complete == null
        ? null
        : Collections.max(List.of(Duration.ZERO, Duration.between(complete.plus(delay), now)));
  }

  /**
   * Heartbeats ahead of the group ask nothing of it, so it is complete up to the first commit
   * there.
   */
  private static @Nullable Instant completeByTrail(
      Home home, Group group, @Nullable Status status, @Nullable Instant complete)
      throws IOException {
    TrailPosition position = new RetentionMark(home, group).position();
    if (status != null && status.position() != null && position.isBefore(status.position())) {
      position = status.position();
    }
    Trail trail = group.inputTrail(home);
    try (TrailReader reader =
        TrailReader.currentHeader(trail) == null
            ? null
            : TrailReader.open(trail, TrailFile.earliestFrom(trail, position))) {
      StreamClock clock = new StreamClock(Lsn.ZERO);
      Instant reached = complete;
      for (int count = 0; reader != null && count < MAX_RECORDS; count++) {
        TrailRecord record = reader.next();
        if (record == null) {
          break;
        }
        clock.advance(record.event());
        if (clock.hasTime() && (reached == null || clock.completeThrough().isAfter(reached))) {
          reached = clock.completeThrough();
        }
        if (record.event() instanceof Event.Begin) {
          break;
        }
      }
      return reached;
    } catch (Fault | NoSuchFileException unreadable) {
      return complete;
    }
  }

  /**
   * The same for a group that runs, which is at least as far behind as it has been running without
   * catching up.
   */
  public static Duration atLeast(Home home, Group group, Observed seen, Instant now)
      throws IOException {
    Duration lag = of(home, group, seen, now);
    return lag != null
        ? lag
        : seen.isAlive() && seen.status() != null
            ? Duration.between(seen.status().startedAt(), now)
            : Duration.ZERO;
  }
}
