package io.pgtrail.target.postgres.checkpoint;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.Formats;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.trail.TrailPosition;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * A group's row of the checkpoint table. Each batch locks it first and finds it as this process
 * left it, then moves it in the transaction that holds the data. So two processes can never both
 * apply a change, and after any crash the row and the workers' ledger say exactly what the target
 * has.
 */
public final class CheckpointRow {
  private static final String WHERE = Control.ROW;

  /** This differs from every stored version, so the states are read again once the row exists. */
  private static final long NO_ROW = -1;

  private record Stored(Checkpoint checkpoint, long controlVersion, @Nullable Lsn hold) {}

  private final Connection connection;
  private final TableName table;
  private final String source;
  private final GroupName group;
  private @Nullable Checkpoint expected;
  private long controlVersion;
  private @Nullable Lsn hold;

  public CheckpointRow(
      Connection connection, CheckpointTable table, SourceId source, GroupName group) {
    this.connection = connection;
    this.table = table.name();
    this.source = source.toString();
    this.group = group;
  }

  /** Reads under the row lock, since a lost connection's COMMIT may still be in progress. */
  public @Nullable Checkpoint read() throws SQLException {
    Optional<Stored> stored = lockAndRead();
    expected = stored.map(Stored::checkpoint).orElse(null);
    controlVersion = stored.map(Stored::controlVersion).orElse(NO_ROW);
    return expected;
  }

  /** Opens a batch. Returns whether the tables' states may have changed since the last one. */
  public boolean lock() throws SQLException {
    Optional<Stored> stored = lockAndRead();
    if (!stored.map(Stored::checkpoint).equals(Optional.ofNullable(expected))) {
      throw moved();
    }
    long before = controlVersion;
    controlVersion = stored.map(Stored::controlVersion).orElse(NO_ROW);
    hold = stored.map(Stored::hold).orElse(null);
    return controlVersion != before;
  }

  /** Every transaction that committed before this LSN has been applied. */
  public Lsn lsn() {
    return expected == null ? Lsn.ZERO : expected.lsn();
  }

  /** Returns the commit LSN at which a VERIFY holds the open batch, or null. */
  public @Nullable Lsn hold() {
    return hold;
  }

  /** The caller commits next, and closes the session if that fails. */
  public void move(Checkpoint next) throws SQLException {
    String sql =
        expected == null
            ? "INSERT INTO "
                + table.sql()
                + " (incarnation, seqno, rba, end_lsn, start_id, source, group_name, lane, format_version)"
                + " VALUES (?, ?, ?, ?::pg_lsn, ?::uuid, ?, ?, 0, "
                + CheckpointTable.VERSION
                + ") ON CONFLICT DO NOTHING"
            : "UPDATE "
                + table.sql()
                + " SET incarnation = ?, seqno = ?, rba = ?, end_lsn = ?::pg_lsn, start_id = ?::uuid, updated = now()"
                + WHERE;
    TrailPosition position = next.position();
    if (Sql.update(
            connection,
            sql,
            next.incarnation(),
            position.sequence(),
            position.rba(),
            next.lsn().toString(),
            next.startId(),
            source,
            group.value())
        != 1) {
      throw moved();
    }
    expected = next;
  }

  /** Locks by UPDATE, since FILTERTABLE needs this table to be the transaction's first change. */
  private Optional<Stored> lockAndRead() throws SQLException {
    return Sql.first(
        connection,
        "UPDATE "
            + table.sql()
            + " SET updated = updated"
            + WHERE
            + " RETURNING format_version, incarnation, seqno, rba, end_lsn::text, start_id, control_version, CASE WHEN hold_until > clock_timestamp() THEN hold_lsn::text END",
        row -> {
          Formats.requireVersion(
              "The row of " + group + " in " + table, row.getInt(1), CheckpointTable.VERSION);
          TrailPosition position = new TrailPosition(row.getInt(3), row.getLong(4));
          return new Stored(
              new Checkpoint(
                  row.getObject(2, UUID.class),
                  position,
                  Lsn.parse(row.getString(5)),
                  row.getObject(6, UUID.class)),
              row.getLong(7),
              row.getString(8) == null ? null : Lsn.parse(row.getString(8)));
        },
        source,
        group.value());
  }

  private Fault moved() {
    return new Fault(
        Code.CHECKPOINT_MOVED,
        "The checkpoint of REPLICAT "
            + group
            + " in "
            + table
            + " was changed by someone else. Nothing was applied twice.",
        "Look for a second Replicat of this name, in another home or on another host. Stop it, and start this one again.");
  }
}
