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
 * over. Its position is the LSN in their states, which commits with the rows, so a crash repeats
 * nothing. It never passes the Replicat, so the tables have the structure that each change expects.
 * They go LIVE under the checkpoint's lock, in the commit that takes their LSN to the checkpoint.
 */
final class CatchUpSink extends DatabaseSink {
  /** Within this much WAL, a batch locks the checkpoint, or it might never reach the Replicat. */
  private static final long NEAR_BYTES = 64L << 20;

  /** The Replicat's checkpoint when the open batch began. */
  private Lsn replicatLsn = Lsn.ZERO;

  /** It is false while the cursor is far behind, so that the Replicat does not wait for it. */
  private boolean locksCheckpoint = true;

  /** Whether a table's state may have changed, so that the next batch must route anew. */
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
          replicatLsn = control.lock();
          control.records().reload();
          advance(Lsn.ZERO);
          session.commit();
        });
    return null;
  }

  /**
   * Advances the tables to {@code lsn}. Under the lock, those at or past the checkpoint go LIVE. A
   * table is past it if the Replicat has not reached its snapshot yet.
   */
  private void advance(Lsn lsn) throws SQLException {
    StateTable records = resumed().records();
    List<TableName> tables = records.states().where(TableState.CatchingUp.class::isInstance);
    records.update(
        tables,
        record -> {
          if (!(record.state() instanceof TableState.CatchingUp)) {
            return record;
          }
          TableRecord advanced = record.after(new TableEvent.Advanced(lsn));
          return !locksCheckpoint || advanced.state().from().isBefore(replicatLsn)
              ? advanced
              : advanced.after(new TableEvent.Merged(replicatLsn));
        });
    hasChanged |= !records.states().where(TableState.CatchingUp.class::isInstance).equals(tables);
  }

  @Override
  public BatchStart begin() {
    Control control = resumed().control();
    run(
        "lock the checkpoint",
        () -> {
          if (!locksCheckpoint) {
            target.checkpoints().markForFilterTable(session.connection());
          }
          replicatLsn = locksCheckpoint ? control.lock() : control.applied();
          session.deferConstraints();
        });
    BatchStart start = new BatchStart(hasChanged, new Hold(replicatLsn, "The Replicat."));
    hasChanged = false;
    return start;
  }

  /** The Replicat has set the sequences. */
  @Override
  public void follow(TrailRecord record, Event.Begin transaction) {}

  /** The Replicat has applied this DDL already, since the cursor never passes it. */
  @Override
  public DdlOutcome applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction) {
    return DdlOutcome.notApplied(command);
  }

  @Override
  public void finishTransactions(TrailRecord commit) {
    resumed().planner().endAhead();
    write(APPLYING, () -> resumed().rows().finish(commit));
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
    locksCheckpoint = replicatLsn.value() - reached.value() < NEAR_BYTES;
  }

  @Override
  public void rollBack() {
    hasChanged = true;
    resumed().planner().forget();
    write(
        "roll back",
        () -> {
          resumed().rows().endBatch();
          session.connection().rollback();
          resumed().records().reload();
          session.connection().rollback();
        });
  }
}
