package io.pgtrail.target.postgres;

import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.postgres.batch.FastPath;
import io.pgtrail.target.postgres.batch.PendingChanges;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.parallel.ParallelApply;
import io.pgtrail.target.postgres.row.CollisionHandler;
import io.pgtrail.target.postgres.row.OrderedPath;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Sends each change of a batch the right way: to the fast path, to parallel workers, or to the
 * ordered path.
 */
final class RowWriter {
  private final ApplySession session;
  private final OrderedPath ordered;
  private final CollisionHandler collisionHandler;
  private final PendingChanges pending;
  private final WrittenTables written;
  private final boolean fastPath;

  /** Workers may take a batch only if all of it is buffered, with one change for each record. */
  private boolean isAllPending = true;

  RowWriter(
      ApplySession session,
      StateTable records,
      CollisionSwitch collisions,
      Rejections rejections,
      boolean fastPath) {
    this.session = session;
    this.fastPath = fastPath;
    ordered = new OrderedPath(session.connection());
    collisionHandler = new CollisionHandler(session, ordered, rejections, collisions);
    pending =
        new PendingChanges(
            new FastPath(session.connection(), ordered, FastPath.Limits.of(session)),
            session.connection(),
            collisionHandler::apply);
    written = new WrittenTables(session, records);
  }

  boolean buffers(TablePlan plan) {
    return fastPath && !plan.target().reactsToReplica() && plan.conflicts() == null;
  }

  /** Buffers a change for the fast path, or returns false if it needs {@link #applyNow}. */
  boolean buffer(TablePlan plan, MappedChange change) {
    written.add(plan);
    boolean isBuffered = buffers(plan);
    if (isBuffered) {
      // A worker's ledger can only say that a record is applied to all its targets.
      isAllPending &= change.isSole();
      pending.add(plan, change);
    }
    return isBuffered;
  }

  /** A trigger may read any table, and must find each as the source had it at this point. */
  void applyNow(TablePlan plan, MappedChange change) throws SQLException {
    flush();
    collisionHandler.apply(plan, change);
  }

  void overwrite(TablePlan plan, MappedChange insert) throws SQLException {
    flush();
    written.add(plan);
    collisionHandler.overwrite(plan, insert);
  }

  /** Inserts under a savepoint, so that a failure leaves the batch as it was. */
  void insertAlone(TablePlan plan, MappedChange row) throws SQLException {
    session.guarded(
        () -> {
          ordered.apply(plan, row);
          return true;
        });
  }

  void truncate(TrailRecord record, List<Planner.Planned> tables, boolean isPartial)
      throws SQLException {
    flush();
    tables.forEach(table -> written.add(table.plan()));
    new Truncation(session)
        .apply(record, tables.stream().map(table -> table.plan().target()).toList(), isPartial);
  }

  void flush() throws SQLException {
    isAllPending = false;
    pending.flush(PendingChanges.Savepoint.RELEASED);
  }

  /** Flushes and checks the written tables before DDL can alter or rename them. */
  void finishTables() throws SQLException {
    flush();
    written.requireUnaltered();
  }

  /** Applies the buffered changes, through the workers if they can take them. */
  void finish(TrailRecord commit, @Nullable ParallelApply workers) throws SQLException {
    if (!isAllPending || workers == null || !workers.apply(pending.runs())) {
      pending.flush(PendingChanges.Savepoint.LEFT_TO_COMMIT);
    }
    pending.clear();
    written.checkDeferred(commit);
    written.requireUnaltered();
  }

  void endBatch() {
    isAllPending = true;
    pending.clear();
    written.clear();
  }
}
