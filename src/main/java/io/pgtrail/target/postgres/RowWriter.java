package io.pgtrail.target.postgres;

import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.status.ChangeCounters.Measure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.postgres.batch.BoundStatement;
import io.pgtrail.target.postgres.batch.FastPath;
import io.pgtrail.target.postgres.batch.PendingChanges;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.parallel.ParallelApply;
import io.pgtrail.target.postgres.row.CollisionHandler;
import io.pgtrail.target.postgres.row.ConflictPath;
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
  private final FastPath fast;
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
      boolean fastPath)
      throws SQLException {
    this.session = session;
    this.fastPath = fastPath;
    ordered = new OrderedPath(session.connection());
    ConflictPath conflicts = new ConflictPath(ordered, rejections);
    collisionHandler = new CollisionHandler(session, ordered, rejections, collisions, conflicts);
    fast = new FastPath(session.connection(), FastPath.Limits.of(session));
    pending = new PendingChanges(fast, session.connection(), this::applyAfterFailure);
    written = new WrittenTables(session, records);
  }

  boolean buffers(TablePlan plan) {
    return reasonAgainstBuffering(plan) == null;
  }

  private @Nullable Measure reasonAgainstBuffering(TablePlan plan) {
    if (!fastPath) {
      return Measure.NOBATCHSQL;
    }
    return plan.target().reactsToReplica()
        ? Measure.TRIGGERS
        : plan.conflicts() == null ? null : Measure.CONFLICT_RULES;
  }

  private static Measure bufferedPath(TablePlan plan, MappedChange change) {
    boolean folds =
        plan.lookup() == TablePlan.Lookup.UNIQUE_KEY
            || change.change().kind() == RowChange.Kind.INSERT
            || plan.isUnindexed();
    return folds ? Measure.FAST_PATH : Measure.NO_UNIQUE_KEY;
  }

  private void applyAfterFailure(TablePlan plan, MappedChange change) throws SQLException {
    change.destination().counter().retract(bufferedPath(plan, change));
    change.destination().counter().count(Measure.AFTER_FAILURE);
    collisionHandler.apply(plan, change);
  }

  /** Buffers a change for the fast path, or returns false if it needs {@link #applyNow}. */
  boolean buffer(TablePlan plan, MappedChange change) {
    written.add(plan);
    Measure reason = reasonAgainstBuffering(plan);
    boolean isBuffered = reason == null;
    change.destination().counter().count(reason == null ? bufferedPath(plan, change) : reason);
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
    session.runGuarded(() -> ordered.apply(plan, row));
  }

  void truncate(TrailRecord record, List<TablePlan> plans, boolean isPartial) throws SQLException {
    flush();
    plans.forEach(written::add);
    new Truncation(session)
        .apply(record, plans.stream().map(TablePlan::target).toList(), isPartial);
  }

  void flush() throws SQLException {
    isAllPending = false;
    pending.flush(PendingChanges.Savepoint.RELEASED);
  }

  void startFlush() throws SQLException {
    isAllPending = false;
    pending.startFlush();
  }

  /** Whether what {@link #startFlush} has begun may still be using the connection. */
  boolean isBusy() {
    return pending.isBusy();
  }

  void awaitStarted() throws SQLException {
    pending.awaitStarted();
  }

  /** Flushes and checks the written tables before DDL can alter or rename them. */
  void finishTables() throws SQLException {
    flush();
    written.requireUnaltered();
  }

  /** Applies the buffered changes through the workers, if they can take them. */
  void offerTo(ParallelApply workers) throws SQLException {
    if (isAllPending && workers.apply(pending.runs())) {
      pending.clear();
    }
  }

  /** Applies what is still buffered, and makes the checks that must precede the commit. */
  void finish(TrailRecord commit) throws SQLException {
    pending.flush(PendingChanges.Savepoint.LEFT_TO_COMMIT);
    written.checkDeferred(commit);
    written.requireUnaltered();
  }

  boolean canFinishAtOnce() {
    return pending.canFlushBetween();
  }

  /**
   * Does as {@link #finish} for a batch that has sent nothing yet, in one round trip with its lock.
   */
  void finishAtOnce(BoundStatement lock, TrailRecord commit) throws SQLException {
    pending.flushBetween(lock, written.areUnaltered());
    written.checkDeferred(commit);
    written.foundUnaltered();
  }

  /** Frees the connection, and forgets the batch. */
  void endBatch() throws SQLException {
    isAllPending = true;
    pending.abandon();
    written.clear();
  }

  void forget(TableName table) {
    fast.forget(table);
  }
}
