package io.pgtrail.runtime.home;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.trail.TrailPosition;
import java.time.Duration;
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
 * @param time pass over transactions that committed before this
 * @param byOurClock whether that time was read from this host's clock, and not the source's
 * @param lsn pass over transactions whose commit LSN is below this
 * @param skipTransaction discard the first transaction there
 */
public record StartPoint(
    UUID id,
    @Nullable TrailPosition position,
    @Nullable Instant time,
    boolean byOurClock,
    @Nullable Lsn lsn,
    boolean skipTransaction) {
  /** Below this, a measured difference between two clocks is mostly the delay of measuring it. */
  private static final Duration CLOCK_NOISE = Duration.ofSeconds(1);

  public static StartPoint now() {
    return new StartPoint(UUID.randomUUID(), null, Instant.now(), true, null, false);
  }

  public static StartPoint at(Instant sourceTime) {
    return new StartPoint(UUID.randomUUID(), null, sourceTime, false, null, false);
  }

  public static StartPoint at(TrailPosition position) {
    return new StartPoint(UUID.randomUUID(), position, null, false, null, false);
  }

  public static StartPoint at(Lsn lsn) {
    return new StartPoint(UUID.randomUUID(), null, null, false, lsn, false);
  }

  public static StartPoint afterNextTransaction() {
    return new StartPoint(UUID.randomUUID(), null, null, false, null, true);
  }

  public StartPoint from(TrailPosition start) {
    return new StartPoint(id, start, time, byOurClock, lsn, skipTransaction);
  }

  /** This order, on top of one that is still waiting. */
  public StartPoint after(StartPoint earlier) {
    return new StartPoint(
        id, earlier.position, earlier.time, earlier.byOurClock, lsn, skipTransaction);
  }

  /** Gives a test that is false for each event before the point, and true from there on. */
  public Predicate<Event> gate() {
    return new Predicate<>() {
      private boolean reached = time == null && lsn == null;
      private Duration clockDifference = Duration.ZERO;

      @Override
      public boolean test(Event event) {
        if (!reached && event instanceof Event.Begin begin) {
          reached = isReached(begin.commitTime().plus(clockDifference), begin.commitLsn());
        } else if (!reached && event instanceof Event.Heartbeat beat) {
          Duration measured = Duration.between(beat.sourceTime(), beat.captureTime());
          clockDifference =
              byOurClock && measured.abs().compareTo(CLOCK_NOISE) > 0 ? measured : Duration.ZERO;
          reached = isReached(beat.sourceTime().plus(clockDifference), beat.lsn());
        }
        return reached;
      }
    };
  }

  private boolean isReached(Instant atTime, Lsn atLsn) {
    return (time == null || !atTime.isBefore(time)) && (lsn == null || !atLsn.isBefore(lsn));
  }

  /** For people. */
  public String describe() {
    if (skipTransaction) {
      return "after its next transaction";
    }
    if (time != null || lsn != null) {
      return "at the first commit from " + (time != null ? time : "LSN " + lsn) + " on";
    }
    return "at sequence " + requireNonNull(position).sequence() + ", RBA " + position.rba();
  }
}
