package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Event;
import io.pgtrail.model.StreamClock;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What is read from the trail and applied at once: whole transactions, or part of a single one that
 * is too large for that.
 *
 * @param records all but the heartbeats
 * @param transactions how many end in it
 * @param open the transaction that it ends inside
 * @param isAtDurableEnd whether the trail was known to have no more
 */
record BatchChunk(
    Place start,
    List<TrailRecord> records,
    int transactions,
    Event.@Nullable Begin open,
    Ending ending,
    Place end,
    boolean isAtDurableEnd) {

  /** Why it is no longer. */
  enum Ending {
    DRAINED,
    FULL,
    /** The sink holds back the next transaction. */
    HELD,
    /** The next transaction is past the time at which the group is to end. */
    ENDED
  }

  /** A place in the trail, and how much of the source's history has passed there. */
  record Place(TrailReader.Mark mark, StreamClock clock) {}

  boolean hasAdvanced() {
    return !start.mark().position().equals(end.mark().position());
  }

  /** The transaction that a change is in, and how many the chunk has before it. */
  record Standing(Event.Begin begin, int transactionsBefore) {}

  Standing standingOf(TrailRecord failed, Event.@Nullable Begin openAtStart) {
    Event.Begin latest = openAtStart;
    int before = 0;
    for (TrailRecord record : records) {
      if (!record.position().isBefore(failed.position())) {
        break;
      }
      if (record.event() instanceof Event.Begin begin) {
        latest = begin;
      } else if (record.event() instanceof Event.Commit) {
        before++;
      }
    }
    return new Standing(requireNonNull(latest), before);
  }
}
