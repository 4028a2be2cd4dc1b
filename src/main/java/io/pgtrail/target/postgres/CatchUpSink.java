package io.pgtrail.target.postgres;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.Hold;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A load's cursor, which applies to the tables that are CATCHING_UP what the Replicat has passed
 * over. Its place is the LSN in their states, which commits with the rows. It never passes the
 * Replicat, so the tables have the structure that each change expects. They go LIVE under the
 * checkpoint's lock, in the commit that takes their LSN to the checkpoint.
 */
final class CatchUpSink extends DatabaseSink {
  /**
   * Once it is this near, it keeps the Replicat waiting for a batch, or it might chase it for ever.
   */
  private static final long NEAR_BYTES = 64L << 20;

  /** The Replicat's checkpoint when the open batch began. */
  private Lsn limit = Lsn.ZERO;

  private boolean isNear = true;
  private boolean hasChanged;

  CatchUpSink(PostgresTarget target, ApplySession session) throws SQLException {
    super(target, session);
  }

  @Override
  public @Nullable Checkpoint resume(SourceId source, TableMap map, Rejections rejections) {
    Control control = prepare(source, map, rejections).control();
    run(
        "read the checkpoint",
        () -> {
          limit = control.lock();
          control.records().reload();
          advance(Lsn.ZERO);
          session.commit(Lsn.ZERO);
        });
    return null;
  }

  /** While the batch has the checkpoint's lock, the tables that have reached it are merged. */
  private void advance(Lsn lsn) throws SQLException {
    StateTable records = resumed().control().records();
    List<TableName> tables = records.states().where(TableState.CatchingUp.class::isInstance);
    records.update(
        tables,
        record -> {
          if (!(record.state() instanceof TableState.CatchingUp)) {
            return record;
          }
          TableRecord advanced = record.after(new TableEvent.Advanced(lsn));
          return !isNear || advanced.state().from().isBefore(limit)
              ? advanced
              : advanced.after(new TableEvent.Merged(limit));
        });
    hasChanged |= !records.states().where(TableState.CatchingUp.class::isInstance).equals(tables);
  }

  @Override
  public BatchStart begin() {
    Control control = resumed().control();
    run(
        "lock the checkpoint",
        () -> {
          if (!isNear) {
            target.checkpoints().sign(session.connection());
          }
          limit = isNear ? control.lock() : control.applied();
          session.deferConstraints();
        });
    BatchStart start = new BatchStart(hasChanged, new Hold(limit, "The Replicat."));
    hasChanged = false;
    return start;
  }

  /** The Replicat has set the sequences. */
  @Override
  public void follow(TrailRecord record, Event.Begin transaction) {}

  /** The Replicat has applied all DDL that lies behind it. */
  @Override
  public DdlOutcome applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction) {
    return DdlOutcome.notApplied(command);
  }

  @Override
  public void finishTransactions(TrailRecord commit) {
    resumed().planner().endAhead();
    run("apply changes", () -> resumed().rows().finish(commit, null));
  }

  @Override
  public void commit(@Nullable Checkpoint next) {
    Lsn reached = next == null ? Lsn.ZERO : next.lsn();
    run(
        "commit",
        () -> {
          advance(reached);
          resumed().rows().endBatch();
          session.commit(reached);
        });
    isNear = limit.value() - reached.value() < NEAR_BYTES;
  }

  @Override
  public void rollBack() {
    hasChanged = true;
    resumed().rows().endBatch();
    resumed().planner().forget();
    run(
        "roll back",
        () -> {
          session.connection().rollback();
          resumed().control().records().reload();
          session.connection().rollback();
        });
  }
}
