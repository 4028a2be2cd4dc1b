package io.pgtrail.delivery;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.StreamClock;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.process.Daemons;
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
 * Reads a trail in pieces of a bounded size in bytes. While there is a backlog, a second thread
 * reads one piece ahead. That is only a guess, which is thrown away if it fails or the next piece
 * is asked for on other terms, so it never changes what is read. One thread calls it.
 */
final class PieceReader implements AutoCloseable {
  /** What a record takes in the heap besides its bytes. */
  private static final int OVERHEAD_BYTES = 100;

  /** And a change, here and while it is being folded. */
  private static final int OVERHEAD_BYTES_PER_CHANGE = 100;

  private static final int OVERHEAD_BYTES_PER_COLUMN = 8;
  private static final long PIECE_BYTES = Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 12);

  /** Short of a piece, so that a batch of small transactions is a single one. */
  private static final long FULL_BYTES = PIECE_BYTES * 2 / 3;

  /** After a smaller piece, handing over to another thread costs more than it saves. */
  private static final int FEWEST_RECORDS_AHEAD = 1000;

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
  private Piece.Place next;
  private Event.@Nullable Begin open;
  private @Nullable CompletableFuture<@Nullable Piece> ahead;

  /** A piece ends at the first commit at which it has {@code fullChanges}. */
  PieceReader(TrailReader reader, Lsn reached, int fullChanges, Instant end) {
    this.reader = reader;
    this.fullChanges = fullChanges;
    this.end = end;
    this.clock = new StreamClock(reached);
    this.next = here();
  }

  Piece next(int mostTransactions, Limit hold) throws IOException {
    Piece piece = null;
    if (ahead != null) {
      piece = takeAhead();
      boolean holds =
          piece != null && open == null && !piece.records().isEmpty() && hold.get() != null;
      if (piece == null || holds || piece.transactions() > mostTransactions) {
        piece = null;
        goTo(next, open);
      }
    }
    if (piece == null) {
      piece = read(mostTransactions, hold);
    }
    next = piece.end();
    open = piece.open();
    if (piece.ending() == Piece.Ending.FULL
        && piece.records().size() > FEWEST_RECORDS_AHEAD
        && !piece.isAtDurableEnd()
        // The heap has room for one huge row, not for two.
        && piece.records().stream().allMatch(record -> record.length() < PIECE_BYTES)) {
      ahead = CompletableFuture.supplyAsync(this::readAhead, thread);
    }
    return piece;
  }

  /** To the start of a piece that began between transactions. */
  void goBackTo(Piece.Place place) throws IOException {
    takeAhead();
    goTo(place, null);
  }

  private void goTo(Piece.Place place, Event.@Nullable Begin inside) throws IOException {
    reader.reset(place.mark());
    clock = place.clock().copy();
    next = place;
    open = inside;
  }

  private @Nullable Piece takeAhead() {
    CompletableFuture<@Nullable Piece> reading = ahead;
    ahead = null;
    return reading == null ? null : reading.join();
  }

  private @Nullable Piece readAhead() {
    try {
      return read(Integer.MAX_VALUE, () -> null);
    } catch (IOException | RuntimeException | OutOfMemoryError e) {
      // It is met again in its turn, when all before it has been delivered.
      return null;
    }
  }

  private Piece.Place here() {
    return new Piece.Place(reader.mark(), clock.copy());
  }

  private Piece read(int mostTransactions, Limit hold) throws IOException {
    Reading reading = new Reading(open);
    Piece.Ending ending = null;
    while (ending == null) {
      ending = reading.step(mostTransactions, hold);
    }
    return new Piece(
        next,
        reading.records,
        reading.transactions,
        reading.inside,
        ending,
        here(),
        reader.atDurableEnd());
  }

  /** A piece in the making. */
  private final class Reading {
    final List<TrailRecord> records = new ArrayList<>();
    Event.@Nullable Begin inside;
    int transactions;
    private long bytes;
    private long changes;
    private boolean endsAtCommit;

    /** Where the open transaction begins, in the trail and among the records. */
    private Piece.Place boundary = next;

    private int recordsBefore;

    Reading(Event.@Nullable Begin inside) {
      this.inside = inside;
      this.endsAtCommit = inside != null;
    }

    /** Reads one record. Null if the piece goes on. */
    Piece.@Nullable Ending step(int mostTransactions, Limit hold) throws IOException {
      if (inside == null) {
        boundary = here();
        recordsBefore = records.size();
      }
      TrailRecord record = reader.next();
      if (record == null) {
        return Piece.Ending.DRAINED;
      }
      Piece.Ending obstacle = inside == null ? obstacleTo(record.event(), hold) : null;
      if (obstacle != null) {
        reader.reset(boundary.mark());
        return obstacle;
      }
      take(record);
      if (inside == null) {
        return endsAtCommit
                || bytes >= FULL_BYTES
                || changes >= fullChanges
                || transactions >= mostTransactions
            ? Piece.Ending.FULL
            : null;
      }
      if (bytes >= PIECE_BYTES && transactions > 0) {
        // The next piece reads this transaction again, and may then have all of it.
        reader.reset(boundary.mark());
        clock = boundary.clock().copy();
        records.subList(recordsBefore, records.size()).clear();
        inside = null;
      }
      return bytes >= PIECE_BYTES ? Piece.Ending.FULL : null;
    }

    private Piece.@Nullable Ending obstacleTo(Event first, Limit hold) throws IOException {
      if (!(first instanceof Event.Begin begin)) {
        return ((Event.Heartbeat) first).captureTime().isBefore(end) ? null : Piece.Ending.ENDED;
      }
      if (!begin.isOfSnapshot() && !begin.commitTime().isBefore(end)) {
        return Piece.Ending.ENDED;
      }
      Lsn held = hold.get();
      if (held == null || begin.commitLsn().isBefore(held)) {
        return null;
      }
      // Nothing has committed between the last transaction and the hold, and its owner waits to be
      // told so.
      clock.reach(held);
      return Piece.Ending.HELD;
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
