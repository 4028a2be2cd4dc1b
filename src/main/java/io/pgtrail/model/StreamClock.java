package io.pgtrail.model;

import java.time.Duration;
import java.time.Instant;

/** Follows a stream's events, and tells how much of the source's history has passed. */
public final class StreamClock {
  private Lsn lsn;
  private Instant sourceTime = Instant.EPOCH;
  private Duration clockDifference = Duration.ZERO;

  public StreamClock(Lsn reached) {
    lsn = reached;
  }

  public void advance(Event event) {
    if (event instanceof Event.Begin begin) {
      sourceTime = begin.commitTime();
    } else if (event instanceof Event.Commit commit) {
      lsn = commit.endLsn();
    } else if (event instanceof Event.NewSource source) {
      lsn = source.lsn();
    } else if (event instanceof Event.Heartbeat heartbeat) {
      lsn = heartbeat.lsn();
      sourceTime = heartbeat.sourceTime();
      clockDifference = Duration.between(sourceTime, heartbeat.captureTime());
    }
  }

  /** Nothing has committed between where it stands and there. */
  public void reach(Lsn later) {
    lsn = lsn.max(later);
  }

  public StreamClock copy() {
    StreamClock copy = new StreamClock(lsn);
    copy.sourceTime = sourceTime;
    copy.clockDifference = clockDifference;
    return copy;
  }

  /** All that committed before this has passed. */
  public Lsn lsn() {
    return lsn;
  }

  /** The same as a time, by the clock of the Extract. */
  public Instant completeThrough() {
    return sourceTime.plus(clockDifference);
  }

  /**
   * Converts a time of the source. A difference under a second is mostly the delay of measuring it,
   * and is ignored.
   */
  public Instant onCaptureClock(Instant time) {
    return clockDifference.abs().compareTo(Duration.ofSeconds(1)) > 0
        ? time.plus(clockDifference)
        : time;
  }

  /** Whether any event has said what time it is. */
  public boolean hasTime() {
    return sourceTime.isAfter(Instant.EPOCH);
  }
}
