package io.pgtrail.target.postgres.parallel;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.batch.TableChanges;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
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

  private final String table;
  private final String source;
  private final String group;
  private final Set<Long> ahead = new HashSet<>();

  public WorkerLedger(CheckpointTable table, SourceId source, GroupName group) {
    this.table = table.name().sql();
    this.source = source.toString();
    this.group = group.value();
  }

  private static long number(TrailPosition position) {
    return ((long) position.sequence() << RBA_BITS) | position.rba();
  }

  /**
   * Under the checkpoint's lock. It waits for the workers of a dead process, whose commits may
   * still be under way.
   */
  public void read(Connection connection) throws SQLException {
    Sql.execute(connection, "SAVEPOINT lanes");
    Sql.strings(connection, "SELECT pg_advisory_xact_lock" + LOCK, source, group);
    ahead.clear();
    ahead.addAll(
        Sql.query(
            connection,
            "SELECT unnest(applied) FROM " + table + OWN,
            row -> row.getLong(1),
            source,
            group));
    Sql.execute(connection, "ROLLBACK TO lanes; RELEASE lanes");
  }

  /** Whether a crash has left changes applied beyond the checkpoint. */
  public boolean isAhead() {
    return !ahead.isEmpty();
  }

  boolean has(TrailRecord record) {
    return isAhead() && ahead.contains(number(record.position()));
  }

  /**
   * The first thing in a worker's transaction, where FILTERTABLE needs it. Any thread may call it.
   */
  void enter(Connection connection, int worker, List<TableChanges> runs) throws SQLException {
    List<TrailPosition> positions =
        runs.stream().flatMap(run -> run.changes().stream()).map(MappedChange::position).toList();
    TrailPosition last = Collections.max(positions);
    Sql.update(
        connection,
        "INSERT INTO "
            + table
            + " (source, group_name, lane, format_version, incarnation, seqno, rba, end_lsn, applied)"
            + " SELECT ?, ?, ?, ?, gen_random_uuid(), ?, ?, '0/0', ? FROM pg_advisory_xact_lock_shared"
            + LOCK,
        source,
        group,
        worker,
        CheckpointTable.VERSION,
        last.sequence(),
        last.rba(),
        positions.stream().mapToLong(WorkerLedger::number).toArray(),
        source,
        group);
  }

  /** In the transaction that moves the checkpoint there. */
  void pass(Connection connection, TrailPosition position) throws SQLException {
    Sql.update(
        connection,
        "DELETE FROM " + table + OWN + " AND (seqno, rba) < (?, ?)",
        source,
        group,
        position.sequence(),
        position.rba());
    ahead.removeIf(applied -> applied < number(position));
  }
}
