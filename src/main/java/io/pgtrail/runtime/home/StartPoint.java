package io.pgtrail.runtime.home;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.StreamClock;
import io.pgtrail.trail.TrailPosition;
import java.time.Instant;
import java.util.UUID;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * An order to a group to go on from another place. A Replicat stores the id with its checkpoint
 * when it has obeyed, so that the order takes effect exactly once, whatever crashes in between. An
 * Extract or a pump only ever goes forward, which is harmless to repeat.
 *
 * @param position where in its trail to begin looking; null for where it is
 * @param skip what to pass over from there
 */
public record StartPoint(UUID id, @Nullable TrailPosition position, Skip skip) {

  /** Whose clock a time was read from: this host's or the source's. */
  public enum Clock {
    LOCAL,
    SOURCE
  }

  /** The transactions that an order passes over. */
  public sealed interface Skip {
    /** The group begins right at the position. */
    record Nothing() implements Skip {}

    /** Those that committed before this time. */
    record BeforeTime(Instant time, Clock clock) implements Skip {}

    /**
     * Those that committed below this LSN, or before the time of an order that was still waiting.
     */
    record BeforeLsn(Lsn lsn, @Nullable BeforeTime waiting) implements Skip {}

    /** The first one, which is discarded. */
    record NextTransaction() implements Skip {}

    /** Those that a namesake has applied from another trail, by its checkpoint. */
    record Applied() implements Skip {}
  }

  public static StartPoint now() {
    return skipping(new Skip.BeforeTime(Instant.now(), Clock.LOCAL));
  }

  public static StartPoint at(Instant sourceTime) {
    return skipping(new Skip.BeforeTime(sourceTime, Clock.SOURCE));
  }

  public static StartPoint at(TrailPosition position) {
    return skipping(new Skip.Nothing()).from(position);
  }

  public static StartPoint at(Lsn lsn) {
    return skipping(new Skip.BeforeLsn(lsn, null));
  }

  public static StartPoint afterNextTransaction() {
    return skipping(new Skip.NextTransaction());
  }

  public static StartPoint adopting() {
    return skipping(new Skip.Applied());
  }

  public boolean adopts() {
    return skip instanceof Skip.Applied;
  }

  private static StartPoint skipping(Skip skip) {
    return new StartPoint(UUID.randomUUID(), null, skip);
  }

  public StartPoint from(TrailPosition start) {
    return new StartPoint(id, start, skip);
  }

  /** Returns this order of START, on top of one that is still waiting. */
  public StartPoint after(StartPoint earlier) {
    Lsn lsn = lsn();
    return new StartPoint(
        id, earlier.position, lsn == null ? skip : new Skip.BeforeLsn(lsn, earlier.time()));
  }

  /** Returns the time that commits must have reached, if the order has one. */
  public Skip.@Nullable BeforeTime time() {
    if (skip instanceof Skip.BeforeLsn before) {
      return before.waiting();
    }
    return skip instanceof Skip.BeforeTime before ? before : null;
  }

  /** Returns the LSN that commits must have reached, if the order has one. */
  public @Nullable Lsn lsn() {
    return skip instanceof Skip.BeforeLsn before ? before.lsn() : null;
  }

  /** Gives a test that is false for each event before the point, and true from there on. */
  public Predicate<Event> gate() {
    Skip.BeforeTime time = time();
    Lsn lsn = lsn();
    boolean byOurClock = time != null && time.clock() == Clock.LOCAL;
    return new Predicate<>() {
      private boolean reached = time == null && lsn == null;
      private final StreamClock clock = new StreamClock(Lsn.ZERO);

      @Override
      public boolean test(Event event) {
        if (!reached && event instanceof Event.Begin begin) {
          reached = isReached(begin.commitTime(), begin.commitLsn());
        } else if (!reached && event instanceof Event.Heartbeat beat) {
          clock.advance(beat);
          reached = isReached(beat.sourceTime(), beat.lsn());
        }
        return reached;
      }

      private boolean isReached(Instant sourceTime, Lsn atLsn) {
        Instant atTime = byOurClock ? clock.onCaptureClock(sourceTime) : sourceTime;
        return (time == null || !atTime.isBefore(time.time()))
            && (lsn == null || !atLsn.isBefore(lsn));
      }
    };
  }

  /** Completes "Beginning ...". */
  public String describe() {
    if (adopts()) {
      return "where its namesake has left off";
    }
    if (skip instanceof Skip.NextTransaction) {
      return "after its next transaction";
    }
    Skip.BeforeTime time = time();
    if (time != null || lsn() != null) {
      return "at the first commit from " + (time != null ? time.time() : "LSN " + lsn()) + " on";
    }
    return "at sequence " + requireNonNull(position).sequence() + ", RBA " + position.rba();
  }
}
