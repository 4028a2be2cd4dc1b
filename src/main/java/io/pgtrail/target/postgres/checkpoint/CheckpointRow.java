package io.pgtrail.target.postgres.checkpoint;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.Formats;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.EarlyFlushFailure;
import io.pgtrail.target.Hold;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.batch.BoundStatement;
import io.pgtrail.trail.TrailPosition;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A group's row of the checkpoint table. Each batch locks it first and finds it as this process
 * left it, then moves it in the transaction that holds the data. So two processes can never both
 * apply a change, and after any crash the row and the workers' ledger say exactly what the target
 * has.
 */
public final class CheckpointRow {
  private static final String INSERT =
      """
      INSERT INTO %s (incarnation, seqno, rba, end_lsn, start_id, source, group_name, lane, format_version)
      VALUES (?, ?, ?, ?::pg_lsn, ?::uuid, ?, ?, 0, %s) ON CONFLICT DO NOTHING""";
  private static final String MOVE =
      " SET incarnation = ?, seqno = ?, rba = ?, end_lsn = ?::pg_lsn, start_id = ?::uuid, updated = now()";

  /** An error keeps the server from running the statements that are sent behind this one. */
  private static final String LOCK_UNCHANGED =
      """
      WITH locked AS (%s RETURNING (control_version, incarnation, seqno, rba, end_lsn) = (?::int8, ?::uuid, ?::int, ?::int8, ?::pg_lsn)
        AND (hold_until > clock_timestamp()) IS NOT TRUE AS is_unchanged)
      SELECT CASE WHEN (TABLE locked) THEN '1' ELSE 'no fault: pgtrail has new orders, and begins its batch again' END::int
      """;

  /** After a longer pause, a change is likely enough that the lock is taken first. */
  private static final Duration MAX_PAUSE_TO_DEFER = Duration.ofMillis(250);

  private static final String RETURNING =
      " RETURNING format_version, incarnation, seqno, rba, end_lsn::text, start_id, control_version, CASE WHEN hold_until > clock_timestamp() THEN hold_lsn::text END";

  private record Stored(@Nullable Checkpoint checkpoint, long controlVersion, @Nullable Lsn hold) {}

  /** No row has this version, so the states are read again once the row exists. */
  private static final Stored NO_ROW = new Stored(null, -1, null);

  private final ApplySession session;
  private final GroupRows own;
  private final String lock;
  private final String move;
  private final String lockUnchanged;
  private Stored last = NO_ROW;
  private long committedAtNanos = System.nanoTime() - MAX_PAUSE_TO_DEFER.toNanos();
  private boolean isLockDeferred;

  public CheckpointRow(ApplySession session, GroupRows own) {
    this.session = session;
    this.own = own;
    String touch = "UPDATE " + own.checkpoints() + " SET updated = updated" + Control.ROW;
    this.lock = touch + RETURNING;
    this.lockUnchanged = LOCK_UNCHANGED.formatted(touch);
    this.move = "UPDATE " + own.checkpoints() + MOVE + Control.ROW;
  }

  /** Reads under the row lock, since a lost connection's COMMIT may still be in progress. */
  public void read() throws SQLException {
    last = lockAndRead();
  }

  /** Opens a batch. Returns whether the tables' states may have changed since the last one. */
  public boolean lock() throws SQLException {
    Stored found = lockAndRead();
    if (!Objects.equals(found.checkpoint(), last.checkpoint())) {
      throw moved();
    }
    boolean hasChanged = found.controlVersion() != last.controlVersion();
    last = found;
    return hasChanged;
  }

  /**
   * Opens a batch without a round trip, if the row is likely to be as the last one left it. One of
   * the next two methods must then come before any other use of the session.
   */
  public boolean deferLock() {
    isLockDeferred =
        last.hold() == null && System.nanoTime() - committedAtNanos < MAX_PAUSE_TO_DEFER.toNanos();
    return isLockDeferred;
  }

  /**
   * Takes a lock that was deferred, and throws {@link EarlyFlushFailure} if the row has changed.
   */
  public void lockIfDeferred() throws SQLException {
    if (isLockDeferred) {
      isLockDeferred = false;
      if (lock() || last.hold() != null) {
        throw new EarlyFlushFailure();
      }
    }
  }

  /**
   * Hands the deferred lock to the caller, as a statement that counts 1, and fails if the row has
   * changed.
   */
  public BoundStatement takeDeferredLock() {
    isLockDeferred = false;
    Checkpoint at = requireNonNull(last.checkpoint());
    return BoundStatement.withTexts(
        lockUnchanged,
        own.source(),
        own.group(),
        last.controlVersion(),
        at.incarnation(),
        at.position().sequence(),
        at.position().rba(),
        at.lsn());
  }

  public boolean isLockDeferred() {
    return isLockDeferred;
  }

  public void rollBack() {
    isLockDeferred = false;
  }

  public @Nullable Checkpoint checkpoint() {
    return last.checkpoint();
  }

  /** Every transaction that committed before this LSN has been applied. */
  public Lsn lsn() {
    return last.checkpoint() == null ? Lsn.ZERO : last.checkpoint().lsn();
  }

  /** Returns the hold that a VERIFY has put on the open batch, or null. */
  public @Nullable Hold hold() {
    return last.hold() == null
        ? null
        : new Hold(last.hold(), "A VERIFY, which holds it for a moment.");
  }

  /**
   * Moves the row, which the batch has locked, and commits. The caller closes the session if that
   * fails.
   */
  public void commit(Checkpoint next, ApplySession.Commit mode) throws SQLException {
    @Nullable Object[] values = {
      next.incarnation(),
      next.position().sequence(),
      next.position().rba(),
      next.lsn().toString(),
      next.startId(),
      own.source(),
      own.group()
    };
    if (last.checkpoint() != null) {
      session.commit(next.lsn(), mode, move, values);
    } else if (Sql.update(
            session.connection(),
            INSERT.formatted(own.checkpoints(), CheckpointTable.VERSION),
            values)
        == 1) {
      session.commit(next.lsn());
    } else {
      throw moved();
    }
    last = new Stored(next, last.controlVersion(), last.hold());
    committedAtNanos = System.nanoTime();
  }

  /** Locks by UPDATE, since FILTERTABLE needs this table to be the transaction's first change. */
  private Stored lockAndRead() throws SQLException {
    return Sql.first(session.connection(), lock, this::stored, own.source(), own.group())
        .orElse(NO_ROW);
  }

  private Stored stored(ResultSet row) throws SQLException {
    String what = "The row of " + own.group() + " in " + own.table().name();
    Formats.requireVersion(what, row.getInt(1), CheckpointTable.VERSION);
    return new Stored(
        new Checkpoint(
            row.getObject(2, UUID.class),
            new TrailPosition(row.getInt(3), row.getLong(4)),
            Lsn.parse(row.getString(5)),
            row.getObject(6, UUID.class)),
        row.getLong(7),
        row.getString(8) == null ? null : Lsn.parse(row.getString(8)));
  }

  private Fault moved() {
    return new Fault(
        Code.CHECKPOINT_MOVED,
        "The checkpoint of REPLICAT %s in %s was changed by someone else. Nothing was applied twice."
            .formatted(own.group(), own.table().name()),
        "Look for a second Replicat of this name, in another home or on another host. Stop it, and start this one again.");
  }
}
