package io.pgtrail.delivery;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.StreamClock;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.process.StopSignal;
import io.pgtrail.sink.Sink;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads whole transactions and hands them to the sink. Its memory is bounded in bytes: a
 * transaction of any size goes in pieces, and the batch still ends only where a transaction does.
 */
final class Batch {
  /** What a change takes in the heap besides its bytes, here and while it is being folded. */
  private static final int OVERHEAD_BYTES = 256;

  private static final int OVERHEAD_BYTES_PER_COLUMN = 16;
  private static final long PIECE_BYTES = Math.min(12 << 20, Runtime.getRuntime().maxMemory() / 8);

  /** Short of a piece, so that a batch of small transactions is a single one. */
  private static final long FULL_BYTES = PIECE_BYTES * 3 / 4;

  /** What a batch turned out to be. */
  enum Outcome {
    NOTHING,
    HEARTBEATS,
    CHANGES,
    /** The sink holds back the next transaction, and there is none before it. */
    HELD,
    /** A stop came in the middle of a transaction, and the batch must not be committed. */
    ABANDONED
  }

  /** The transaction that a change is in, and how many the batch has before it. */
  record Place(Event.Begin begin, int transactionsBefore) {}

  /** Where the open transaction begins, in the trail and in the piece. */
  private record Boundary(TrailReader.Mark mark, int records) {}

  private final TrailReader reader;
  private final Sink sink;
  private final StopSignal stop;
  private final int fullChanges;
  private final List<TrailRecord> piece = new ArrayList<>();
  private long pieceBytes;
  private long changes;
  private int transactions;
  private boolean isFull;
  private @Nullable Place open;
  private @Nullable Place openAtPieceStart;
  private int transactionsAtPieceStart;
  private final StreamClock clock;
  private final Instant end;
  private boolean ended;

  Batch(
      TrailReader reader,
      Sink sink,
      StopSignal stop,
      int fullChanges,
      StreamClock clock,
      Instant end) {
    this.end = end;
    this.reader = reader;
    this.sink = sink;
    this.stop = stop;
    this.fullChanges = fullChanges;
    this.clock = clock;
  }

  /** Reads and applies the next batch, and leaves the commit to the caller. */
  Outcome fill(int mostTransactions) throws IOException {
    changes = 0;
    transactions = 0;
    isFull = false;
    open = null;
    startPiece();
    ended = false;
    boolean readAny = false;
    boolean held = false;
    Boundary boundary = null;
    while (true) {
      TrailReader.Mark before = open == null ? reader.mark() : null;
      if (before != null) {
        boundary = new Boundary(before, piece.size());
      }
      TrailRecord record = reader.next();
      if (record == null) {
        break;
      }
      if (before != null) {
        ended = isPastEnd(record.event());
        held = !ended && isHeld(record.event());
        if (ended || held) {
          reader.reset(before);
          break;
        }
      }
      readAny = true;
      take(record);
      if (open == null
          && (isFull
              || pieceBytes >= FULL_BYTES
              || changes >= fullChanges
              || transactions >= mostTransactions)) {
        break;
      }
      if (pieceBytes >= PIECE_BYTES) {
        if (transactions > 0) {
          // The next batch reads this transaction again, and may then have it in one piece.
          reader.reset(requireNonNull(boundary).mark());
          piece.subList(boundary.records(), piece.size()).clear();
          break;
        }
        if (stop.isRequested()) {
          return Outcome.ABANDONED;
        }
        applyPiece();
        isFull = true;
      }
    }
    if (transactions == 0) {
      return held ? Outcome.HELD : readAny ? Outcome.HEARTBEATS : Outcome.NOTHING;
    }
    applyPiece();
    return Outcome.CHANGES;
  }

  /** Whether the last batch reached the time at which the group is to end. */
  boolean hasEnded() {
    return ended;
  }

  private boolean isPastEnd(Event event) {
    return event instanceof Event.Begin begin
        ? !begin.isOfSnapshot() && !begin.commitTime().isBefore(end)
        : !((Event.Heartbeat) event).captureTime().isBefore(end);
  }

  private boolean isHeld(Event event) throws IOException {
    Lsn hold = event instanceof Event.Begin ? sink.hold() : null;
    if (hold == null || ((Event.Begin) event).commitLsn().isBefore(hold)) {
      return false;
    }
    // Nothing has committed between the last transaction and the hold, and its owner waits to be
    // told so.
    clock.rewind(Collections.max(List.of(clock.lsn(), hold)));
    return true;
  }

  private void take(TrailRecord record) {
    Event event = record.event();
    pieceBytes += record.length() + OVERHEAD_BYTES / 2;
    if (event instanceof RowChange change) {
      changes++;
      pieceBytes +=
          OVERHEAD_BYTES / 2 + (long) OVERHEAD_BYTES_PER_COLUMN * change.table().columns().size();
    } else if (event instanceof Event.Begin begin) {
      requireNew(begin);
      open = new Place(begin, transactions);

    } else if (event instanceof Event.Commit) {
      open = null;
      transactions++;
    } else if (!(event instanceof Event.Heartbeat)) {
      changes++;
      // A new label of an enum cannot be used before its commit, and DDL's locks should not be held
      // for long.
      isFull |= event instanceof Event.Ddl;
    }
    clock.advance(event);
    if (!(event instanceof Event.Heartbeat)) {
      piece.add(record);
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

  private void applyPiece() throws IOException {
    sink.apply(piece);
    startPiece();
  }

  private void startPiece() {
    piece.clear();
    pieceBytes = 0;
    openAtPieceStart = open;
    transactionsAtPieceStart = transactions;
  }

  /** For a record of the piece that has just failed. */
  Place placeOf(TrailRecord failed) {
    Place place = openAtPieceStart;
    int before = transactionsAtPieceStart;
    for (TrailRecord record : piece) {
      if (!record.position().isBefore(failed.position())) {
        break;
      }
      if (record.event() instanceof Event.Begin begin) {
        place = new Place(begin, before);
      } else if (record.event() instanceof Event.Commit) {
        before++;
      }
    }
    return requireNonNull(place);
  }
}
