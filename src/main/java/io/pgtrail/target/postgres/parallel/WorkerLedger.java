package io.pgtrail.target.postgres.parallel;

import io.pgtrail.postgres.Sql;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.batch.TableChanges;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.GroupRows;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The rows of the checkpoint table by which a worker says, in the transaction that holds its data,
 * which records it has applied. The group's checkpoint commits after all workers, and removes the
 * rows that it has passed. So after a crash they name exactly what is applied beyond it, however
 * many workers there are by then.
 */
public final class WorkerLedger {
  private static final String OWN = " WHERE source = ? AND group_name = ? AND lane > 0";
  private static final String LOCK = "(hashtext('pgtrail lanes'), hashtext(? || ?))";
  private static final int RBA_BITS = 33;

  private final GroupRows own;
  private final Set<Long> ahead = new HashSet<>();

  public WorkerLedger(GroupRows own) {
    this.own = own;
  }

  private static long number(TrailPosition position) {
    return ((long) position.sequence() << RBA_BITS) | position.rba();
  }

  /**
   * Reads the ledger under the checkpoint's lock. The advisory lock waits for a dead process's
   * workers, whose commits may still be in progress.
   */
  public void read(Connection connection) throws SQLException {
    Sql.execute(connection, "SAVEPOINT lanes");
    Sql.strings(connection, "SELECT pg_advisory_xact_lock" + LOCK, own.source(), own.group());
    ahead.clear();
    String sql = "SELECT unnest(applied) FROM " + own.checkpoints() + OWN;
    ahead.addAll(Sql.query(connection, sql, row -> row.getLong(1), own.source(), own.group()));
    Sql.execute(connection, "ROLLBACK TO lanes; RELEASE lanes");
  }

  /** Whether a crash has left changes applied beyond the checkpoint. */
  public boolean isAhead() {
    return !ahead.isEmpty();
  }

  public boolean has(TrailRecord record) {
    return isAhead() && ahead.contains(number(record.position()));
  }

  /** Records a worker's share. It must come first in the transaction, for FILTERTABLE to see it. */
  void recordShare(Connection connection, int worker, List<TableChanges> runs) throws SQLException {
    List<TrailPosition> positions =
        runs.stream().flatMap(run -> run.changes().stream()).map(MappedChange::position).toList();
    TrailPosition last = Collections.max(positions);
    Sql.update(
        connection,
        "INSERT INTO "
            + own.checkpoints()
            + " (source, group_name, lane, format_version, incarnation, seqno, rba, end_lsn, applied)"
            + " SELECT ?, ?, ?, ?, gen_random_uuid(), ?, ?, '0/0', ? FROM pg_advisory_xact_lock_shared"
            + LOCK,
        own.source(),
        own.group(),
        worker,
        CheckpointTable.VERSION,
        last.sequence(),
        last.rba(),
        positions.stream().mapToLong(WorkerLedger::number).toArray(),
        own.source(),
        own.group());
  }

  /** Deletes the rows before this position, in the transaction that moves the checkpoint there. */
  public void deleteBefore(Connection connection, TrailPosition position) throws SQLException {
    String sql = "DELETE FROM " + own.checkpoints() + OWN + " AND (seqno, rba) < (?, ?)";
    Sql.update(connection, sql, own.source(), own.group(), position.sequence(), position.rba());
    ahead.removeIf(applied -> applied < number(position));
  }
}
