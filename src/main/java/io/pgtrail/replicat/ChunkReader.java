package io.pgtrail.replicat;

import io.pgtrail.config.EndPoint;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.StreamClock;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads a trail in chunks of a bounded size in bytes. */
final class ChunkReader {
  /** These estimate the heap that a record takes beyond its bytes in the trail. */
  private static final int OVERHEAD_BYTES = 100;

  private static final int OVERHEAD_BYTES_PER_CHANGE = 100;

  private static final int OVERHEAD_BYTES_PER_COLUMN = 8;
  private static final long CHUNK_BYTES = Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 12);

  /** A chunk ends at the first commit past this size, so that few transactions are read twice. */
  private static final long FULL_BYTES = CHUNK_BYTES * 2 / 3;

  /** Returns the commit LSN from which transactions are held back, or null if none are. */
  @FunctionalInterface
  interface Limit {
    @Nullable Lsn get() throws IOException;
  }

  private final TrailReader reader;
  private final int fullChanges;
  private final EndPoint end;
  private final Duration delay;

  /** The next transaction is deferred until then, so the trail is not read before. */
  private Instant due = Instant.MIN;

  private StreamClock clock;
  private BatchChunk.Place next;
  private Event.@Nullable Begin open;

  ChunkReader(TrailReader reader, Lsn reached, Delivery.Limits limits) {
    this.reader = reader;
    this.fullChanges = limits.batchChanges();
    this.end = limits.end();
    this.delay = limits.delay();
    this.clock = new StreamClock(reached);
    this.next = here();
  }

  BatchChunk next(int maxTransactions, Limit hold) throws IOException {
    ChunkBuilder pending = new ChunkBuilder(open);
    BatchChunk.Ending ending = Instant.now().isBefore(due) ? BatchChunk.Ending.DEFERRED : null;
    while (ending == null) {
      ending = pending.step(maxTransactions, hold);
    }
    BatchChunk chunk =
        new BatchChunk(
            next,
            pending.records,
            pending.transactions,
            pending.inside,
            ending,
            here(),
            reader.atDurableEnd());
    next = chunk.end();
    open = chunk.open();
    return chunk;
  }

  /** Returns where the next chunk begins. */
  BatchChunk.Place place() {
    return next;
  }

  /** Returns when the transaction that is deferred has committed. */
  Instant deferredCommit() {
    return due.minus(delay);
  }

  /** Rewinds to the start of an earlier chunk, which must lie between transactions. */
  void goBackTo(BatchChunk.Place place) throws IOException {
    reader.reset(place.mark());
    clock = place.clock().copy();
    next = place;
    due = Instant.MIN;
    open = null;
  }

  private BatchChunk.Place here() {
    return new BatchChunk.Place(reader.mark(), clock.copy());
  }

  private final class ChunkBuilder {
    final List<TrailRecord> records = new ArrayList<>();
    Event.@Nullable Begin inside;
    int transactions;
    private long bytes;
    private long changes;
    private boolean endsAtCommit;

    /** These mark where the open transaction begins, in the trail and in the list. */
    private BatchChunk.Place boundary = next;

    private int recordsBefore;

    ChunkBuilder(Event.@Nullable Begin inside) {
      this.inside = inside;
      this.endsAtCommit = inside != null;
    }

    /** Reads one record, and returns null unless the chunk ends there. */
    BatchChunk.@Nullable Ending step(int maxTransactions, Limit hold) throws IOException {
      if (inside == null) {
        boundary = here();
        recordsBefore = records.size();
      }
      TrailRecord record = reader.next();
      if (record == null) {
        return BatchChunk.Ending.DRAINED;
      }
      BatchChunk.Ending obstacle = inside == null ? obstacleTo(record.event(), hold) : null;
      if (obstacle != null) {
        reader.reset(boundary.mark());
        return obstacle;
      }
      take(record);
      if (inside == null) {
        if (endsAtCommit || changes >= fullChanges || transactions >= maxTransactions) {
          return BatchChunk.Ending.BOUNDARY;
        }
        return bytes >= FULL_BYTES ? full() : null;
      }
      if (bytes >= CHUNK_BYTES && transactions > 0) {
        // The next chunk reads this transaction again, and may then have all of it.
        reader.reset(boundary.mark());
        clock = boundary.clock().copy();
        records.subList(recordsBefore, records.size()).clear();
        inside = null;
      }
      return bytes >= CHUNK_BYTES ? full() : null;
    }

    private BatchChunk.Ending full() {
      return bytes < 2 * CHUNK_BYTES ? BatchChunk.Ending.FULL : BatchChunk.Ending.OVERFULL;
    }

    private BatchChunk.@Nullable Ending obstacleTo(Event first, Limit hold) throws IOException {
      if (first instanceof Event.NewSource) {
        return transactions > 0 ? BatchChunk.Ending.BOUNDARY : null;
      }
      if (first instanceof Event.Heartbeat beat) {
        return end.isReached(beat.captureTime(), beat.lsn()) ? BatchChunk.Ending.ENDED : null;
      }
      Event.Begin begin = (Event.Begin) first;
      if (!begin.isOfSnapshot() && end.isReached(begin.commitTime(), begin.commitLsn())) {
        return BatchChunk.Ending.ENDED;
      }
      if (!delay.isZero() && !begin.isOfSnapshot()) {
        Instant oldEnough = clock.onCaptureClock(begin.commitTime()).plus(delay);
        if (Instant.now().isBefore(oldEnough)) {
          due = oldEnough;
          return BatchChunk.Ending.DEFERRED;
        }
      }
      Lsn held = hold.get();
      if (held == null || begin.commitLsn().isBefore(held)) {
        return null;
      }
      // Nothing committed before the hold is left, so the checkpoint may move up to it. A VERIFY or
      // a load is waiting for that.
      clock.reach(held);
      return BatchChunk.Ending.HELD;
    }

    private void take(TrailRecord record) {
      Event event = record.event();
      bytes += record.length() + OVERHEAD_BYTES;
      if (event instanceof RowChange change) {
        changes++;
        bytes +=
            OVERHEAD_BYTES_PER_CHANGE
                + (long) OVERHEAD_BYTES_PER_COLUMN * change.table().columns().size();
      } else if (event instanceof Event.Begin begin) {
        requireNew(begin);
        inside = begin;
      } else if (event instanceof Event.Commit) {
        inside = null;
        transactions++;
      } else if (event instanceof Event.NewSource) {
        transactions++;
        endsAtCommit = true;
      } else if (!(event instanceof Event.Heartbeat)) {
        changes++;
        // DDL ends the chunk, since PostgreSQL refuses a new enum label until it is committed, and
        // holds DDL's locks until then.
        endsAtCommit |= event instanceof Event.Ddl;
      }
      clock.advance(event);
      if (!(event instanceof Event.Heartbeat)) {
        records.add(record);
      }
    }
  }

  private void requireNew(Event.Begin begin) {
    if (begin.commitLsn().isBefore(clock.lsn())) {
      throw new Fault(
          Code.TRAIL_MISMATCH,
          "The trail's next transaction committed at LSN %s, but the checkpoint has passed %s: it would be applied twice."
              .formatted(begin.commitLsn(), clock.lsn()),
          "The trail or the checkpoint was replaced. Put the right one back.");
    }
  }
}
