package io.pgtrail.home;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.trail.TrailPosition;
import java.time.Instant;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * An order to a group to go on from another place. The group stores the id with its checkpoint when
 * it has obeyed, so that the order takes effect exactly once, whatever crashes in between.
 *
 * @param position where in its trail to begin looking; null for where it is
 * @param time pass over transactions that committed before this
 * @param lsn pass over transactions whose commit LSN is below this
 */
public record StartPoint(
    UUID id, @Nullable TrailPosition position, @Nullable Instant time, @Nullable Lsn lsn) {

  public static StartPoint at(Instant time) {
    return new StartPoint(UUID.randomUUID(), TrailPosition.START, time, null);
  }

  /** Whether this event, and so all after it, is at or past the time and the LSN. */
  public boolean isReachedBy(Event event) {
    if (event instanceof Event.Begin begin) {
      return isReached(begin.commitTime(), begin.commitLsn());
    }
    return event instanceof Event.Heartbeat heartbeat
        && isReached(heartbeat.sourceTime(), heartbeat.lsn());
  }

  private boolean isReached(Instant atTime, Lsn atLsn) {
    return (time == null || !atTime.isBefore(time)) && (lsn == null || !atLsn.isBefore(lsn));
  }
}
