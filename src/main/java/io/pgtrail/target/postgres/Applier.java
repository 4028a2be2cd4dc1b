package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.ddl.DdlApplier;
import io.pgtrail.target.postgres.parallel.ParallelApply;
import io.pgtrail.target.state.TableState;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Hands each event of a Replicat's batch to what applies it. */
final class Applier {
  private final StreamingTables tables;
  private final RowApplier rows;
  private final FileLoadEvents fileLoads;
  private final TargetSequences sequences;
  private final DdlApplier ddl;
  private final ParallelApply workers;
  private @Nullable EvalContext open;

  /** Whether the rows that come are those that a DDL command has sent. */
  private boolean inImages;

  private boolean hasDdl;

  Applier(
      DdlApplier.Context context,
      Control control,
      ParallelApply workers,
      PostgresSink.Settings settings) {
    GroupRun run = settings.run();
    this.workers = workers;
    tables = context.tables();
    rows =
        new RowApplier(
            context.session(),
            context.map(),
            context.planner(),
            context.records(),
            tables,
            settings);
    fileLoads = new FileLoadEvents(context.session(), control, tables, run.notices());
    sequences =
        new TargetSequences(context.session(), context.map(), context.records(), run.notices());
    ddl = new DdlApplier(context, run);
  }

  RowApplier rows() {
    return rows;
  }

  /** Just before the batch commits, or as it is rolled back. */
  void endBatch(boolean commits) {
    rows.endBatch();
    if (commits) {
      ddl.commit();
    } else {
      ddl.rollBack();
    }
  }

  /** When it returns, all of the chunk has reached the server. */
  void apply(List<TrailRecord> chunk) throws SQLException {
    rows.beginChunk(chunk, open == null ? null : open.transaction());
    try {
      for (TrailRecord record : chunk) {
        apply(record);
      }
      rows.finishChunk(chunk, workers);
    } finally {
      rows.releaseChunk();
    }
  }

  private void apply(TrailRecord record) throws SQLException {
    try {
      if (record.event() instanceof Event.Begin begin) {
        open = new EvalContext(begin);
        inImages = false;
        hasDdl = false;
        if (begin.isOfSnapshot()) {
          tables.readFiles();
        }
      } else if (!(record.event() instanceof Event.Commit)) {
        apply(record, requireNonNull(open));
      } else if (hasDdl) {
        rows.flush();
        ddl.endTransaction(requireNonNull(open).transaction().commitLsn());
      }
    } catch (ChangeFailure | Outage passedOn) {
      throw passedOn;
    } catch (Fault fault) {
      throw new ChangeFailure(record, fault);
    }
  }

  private void apply(TrailRecord record, EvalContext evalContext) throws SQLException {
    Event event = record.event();
    Event.Begin transaction = evalContext.transaction();
    if (workers.hasApplied(record)) {
      return;
    }
    if (event instanceof RowChange image && inImages) {
      applyImage(record, image.table(), evalContext);
    } else if (event instanceof RowChange || event instanceof Event.Truncate) {
      rows.apply(record, evalContext);
    } else if (event instanceof Event.Sequences values) {
      sequences.advance(values.values());
    } else if (event instanceof Event.Ddl) {
      hasDdl = true;
      rows.concludeTables();
      ddl.apply(record, transaction);
      rows.forgetTargets();
    } else if (event instanceof Event.NeedsLoad marker) {
      expectImages(false);
      if (!ddl.endRefill(marker.table(), false, transaction.commitLsn())) {
        missRowsOf(marker.table(), transaction.commitLsn());
      }
      rows.forgetTargets();
    } else if (event instanceof Event.Snapshot snapshot && transaction.isOfSnapshot()) {
      rows.flush();
      fileLoads.apply(snapshot, transaction.commitLsn());
    } else if (event instanceof Event.Snapshot snapshot) {
      expectImages(!snapshot.complete());
      if (snapshot.complete()) {
        ddl.endRefill(snapshot.table(), true, transaction.commitLsn());
      }
    }
  }

  private void expectImages(boolean areImages) throws SQLException {
    rows.expectImages(areImages);
    inImages = areImages;
  }

  private void applyImage(TrailRecord record, TableDefinition table, EvalContext evalContext)
      throws SQLException {
    if (ddl.awaits(table)) {
      rows.applyImage(record, evalContext, route -> ddl.refillingOf(table, route));
    } else if (ddl.missesRowsOf(table)) {
      missRowsOf(table, evalContext.transaction().commitLsn());
      rows.forgetTargets();
    }
  }

  private void missRowsOf(TableDefinition table, Lsn commit) throws SQLException {
    for (TableMap.Route route : tables.dueRoutes(table, commit)) {
      if (route.rule().toggles().takes(RowChange.Kind.INSERT)) {
        tables.miss(table.oid(), route, commit, TableState.Cause.NOT_IN_TRAIL);
      }
    }
  }
}
