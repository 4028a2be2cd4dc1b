package io.pgtrail.replicat;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.StreamClock;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;

/**
 * Reads a trail in chunks of a bounded size in bytes. While there is a backlog, a second thread
 * reads one chunk ahead. That is only a guess, which is thrown away if it fails or the next chunk
 * is asked for on other terms, so it never changes what is read. One thread calls it.
 */
final class ChunkReader implements AutoCloseable {
  /** What a record takes in the heap besides its bytes. */
  private static final int OVERHEAD_BYTES = 100;

  /** And a change, here and while it is being folded. */
  private static final int OVERHEAD_BYTES_PER_CHANGE = 100;

  private static final int OVERHEAD_BYTES_PER_COLUMN = 8;
  private static final long CHUNK_BYTES = Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 12);

  /** Short of a chunk, so that a batch of small transactions is a single one. */
  private static final long FULL_BYTES = CHUNK_BYTES * 2 / 3;

  /** After a smaller chunk, handing over to another thread costs more than it saves. */
  private static final int MIN_RECORDS_AHEAD = 1000;

  /** Says from which commit LSN on nothing may be applied for now; null if all may. */
  @FunctionalInterface
  interface Limit {
    @Nullable Lsn get() throws IOException;
  }

  private final TrailReader reader;
  private final int fullChanges;
  private final Instant end;
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Daemons.named("read-ahead"));
  private StreamClock clock;
  private BatchChunk.Place next;
  private Event.@Nullable Begin open;
  private @Nullable CompletableFuture<@Nullable BatchChunk> ahead;

  /** A chunk ends at the first commit at which it has {@code fullChanges}. */
  ChunkReader(TrailReader reader, Lsn reached, int fullChanges, Instant end) {
    this.reader = reader;
    this.fullChanges = fullChanges;
    this.end = end;
    this.clock = new StreamClock(reached);
    this.next = here();
  }

  BatchChunk next(int maxTransactions, Limit hold) throws IOException {
    BatchChunk chunk = null;
    if (ahead != null) {
      chunk = takeAhead();
      boolean holds =
          chunk != null && open == null && !chunk.records().isEmpty() && hold.get() != null;
      if (chunk == null || holds || chunk.transactions() > maxTransactions) {
        chunk = null;
        goTo(next, open);
      }
    }
    if (chunk == null) {
      chunk = read(maxTransactions, hold);
    }
    next = chunk.end();
    open = chunk.open();
    if (chunk.ending() == BatchChunk.Ending.FULL
        && chunk.records().size() > MIN_RECORDS_AHEAD
        && !chunk.isAtDurableEnd()
        // The heap has room for one huge row, not for two.
        && chunk.records().stream().allMatch(record -> record.length() < CHUNK_BYTES)) {
      ahead = CompletableFuture.supplyAsync(this::readAhead, thread);
    }
    return chunk;
  }

  /** To the start of a chunk that began between transactions. */
  void goBackTo(BatchChunk.Place place) throws IOException {
    takeAhead();
    goTo(place, null);
  }

  private void goTo(BatchChunk.Place place, Event.@Nullable Begin inside) throws IOException {
    reader.reset(place.mark());
    clock = place.clock().copy();
    next = place;
    open = inside;
  }

  private @Nullable BatchChunk takeAhead() {
    CompletableFuture<@Nullable BatchChunk> reading = ahead;
    ahead = null;
    return reading == null ? null : reading.join();
  }

  private @Nullable BatchChunk readAhead() {
    try {
      return read(Integer.MAX_VALUE, () -> null);
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      // It is met again in its turn, when all before it has been delivered.
      return null;
    }
  }

  private BatchChunk.Place here() {
    return new BatchChunk.Place(reader.mark(), clock.copy());
  }

  private BatchChunk read(int maxTransactions, Limit hold) throws IOException {
    Reading reading = new Reading(open);
    BatchChunk.Ending ending = null;
    while (ending == null) {
      ending = reading.step(maxTransactions, hold);
    }
    return new BatchChunk(
        next,
        reading.records,
        reading.transactions,
        reading.inside,
        ending,
        here(),
        reader.atDurableEnd());
  }

  /** A chunk in the making. */
  private final class Reading {
    final List<TrailRecord> records = new ArrayList<>();
    Event.@Nullable Begin inside;
    int transactions;
    private long bytes;
    private long changes;
    private boolean endsAtCommit;

    /** Where the open transaction begins, in the trail and among the records. */
    private BatchChunk.Place boundary = next;

    private int recordsBefore;

    Reading(Event.@Nullable Begin inside) {
      this.inside = inside;
      this.endsAtCommit = inside != null;
    }

    /** Reads one record. Null if the chunk goes on. */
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
        return endsAtCommit
                || bytes >= FULL_BYTES
                || changes >= fullChanges
                || transactions >= maxTransactions
            ? BatchChunk.Ending.FULL
            : null;
      }
      if (bytes >= CHUNK_BYTES && transactions > 0) {
        // The next chunk reads this transaction again, and may then have all of it.
        reader.reset(boundary.mark());
        clock = boundary.clock().copy();
        records.subList(recordsBefore, records.size()).clear();
        inside = null;
      }
      return bytes >= CHUNK_BYTES ? BatchChunk.Ending.FULL : null;
    }

    private BatchChunk.@Nullable Ending obstacleTo(Event first, Limit hold) throws IOException {
      if (!(first instanceof Event.Begin begin)) {
        return ((Event.Heartbeat) first).captureTime().isBefore(end)
            ? null
            : BatchChunk.Ending.ENDED;
      }
      if (!begin.isOfSnapshot() && !begin.commitTime().isBefore(end)) {
        return BatchChunk.Ending.ENDED;
      }
      Lsn held = hold.get();
      if (held == null || begin.commitLsn().isBefore(held)) {
        return null;
      }
      // Nothing has committed between the last transaction and the hold, and its owner waits to be
      // told so.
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
      } else if (!(event instanceof Event.Heartbeat)) {
        changes++;
        // A new label of an enum cannot be used before its commit, and DDL's locks should not be
        // held for long.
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
          "The trail's next transaction committed at LSN "
              + begin.commitLsn()
              + ", but the checkpoint has passed "
              + clock.lsn()
              + ": it would be applied twice.",
          "The trail or the checkpoint was replaced. Put the right one back.");
    }
  }

  /** Leaves the trail's reader to its owner. */
  @Override
  public void close() {
    takeAhead();
    thread.shutdown();
  }
}
