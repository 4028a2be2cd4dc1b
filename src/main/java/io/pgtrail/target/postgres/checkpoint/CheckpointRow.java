package io.pgtrail.target.postgres.checkpoint;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.Formats;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.Hold;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.trail.TrailPosition;
import java.sql.ResultSet;
import java.sql.SQLException;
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
  private static final String RETURNING =
      " RETURNING format_version, incarnation, seqno, rba, end_lsn::text, start_id, control_version, CASE WHEN hold_until > clock_timestamp() THEN hold_lsn::text END";

  private record Stored(@Nullable Checkpoint checkpoint, long controlVersion, @Nullable Lsn hold) {}

  /** No row has this version, so the states are read again once the row exists. */
  private static final Stored NO_ROW = new Stored(null, -1, null);

  private final ApplySession session;
  private final GroupRows own;
  private final String lock;
  private final String move;
  private Stored last = NO_ROW;

  public CheckpointRow(ApplySession session, GroupRows own) {
    this.session = session;
    this.own = own;
    this.lock = "UPDATE " + own.checkpoints() + " SET updated = updated" + Control.ROW + RETURNING;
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
