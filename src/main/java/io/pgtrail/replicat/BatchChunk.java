package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Event;
import io.pgtrail.model.StreamClock;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A chunk is read and applied at once. It holds whole transactions, or part of a large one.
 *
 * @param records every record but the heartbeats
 * @param transactions the number of commits among the records, or 1 for a new source
 * @param open the transaction that continues in the next chunk, or null
 */
record BatchChunk(
    Place start,
    List<TrailRecord> records,
    int transactions,
    Event.@Nullable Begin open,
    Ending ending,
    Place end,
    boolean isAtDurableEnd) {

  enum Ending {
    DRAINED,
    /** It has as many bytes as a chunk may, and the batch can go on. */
    FULL,
    /** It has a huge row, and the heap has no room for the next chunk beside that. */
    OVERFULL,
    /**
     * The batch ends here: after DDL or a large transaction, or at its limit of changes or
     * transactions.
     */
    BOUNDARY,
    /** A {@code Hold} keeps the next transaction back. */
    HELD,
    /** The next transaction is not as old as DEFERAPPLYINTERVAL asks. */
    DEFERRED,
    /** The next transaction is past the point at which the group is to end. */
    ENDED
  }

  /** A place in the trail, and how much of the source's history has passed there. */
  record Place(TrailReader.Mark mark, StreamClock clock) {}

  boolean hasAdvanced() {
    return !start.mark().position().equals(end.mark().position());
  }

  /** Whether applying it would keep the readers of a table waiting until the commit. */
  boolean locksTables() {
    return records.stream()
        .map(TrailRecord::event)
        .anyMatch(event -> event instanceof Event.Ddl || event instanceof Event.Truncate);
  }

  /** Names a failed change's transaction, and counts the chunk's commits before it. */
  record FailedTransaction(Event.Begin begin, int transactionsBefore) {}

  FailedTransaction transactionOf(TrailRecord failed, Event.@Nullable Begin openAtStart) {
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
    return new FailedTransaction(requireNonNull(latest), before);
  }
}
