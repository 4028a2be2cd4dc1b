package io.pgtrail.apply;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Outage;
import io.pgtrail.mapping.Circumstances;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.process.GroupRun;
import io.pgtrail.sink.ChangeFailure;
import io.pgtrail.state.TableState;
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
  private final Lanes lanes;
  private @Nullable Circumstances open;

  /** Whether the rows that come are those that a DDL command has sent. */
  private boolean inImages;

  private boolean hasDdl;

  Applier(
      DdlApplier.Context context, Control control, Lanes lanes, PostgresSink.Settings settings) {
    GroupRun run = settings.run();
    this.lanes = lanes;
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

  /** When it returns, all of the piece has reached the server. */
  void apply(List<TrailRecord> piece) throws SQLException {
    rows.beginPiece(piece, open == null ? null : open.transaction());
    try {
      for (TrailRecord record : piece) {
        apply(record);
      }
      rows.finishPiece(piece, lanes);
    } finally {
      rows.releasePiece();
    }
  }

  private void apply(TrailRecord record) throws SQLException {
    try {
      if (record.event() instanceof Event.Begin begin) {
        open = new Circumstances(begin);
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

  private void apply(TrailRecord record, Circumstances circumstances) throws SQLException {
    Event event = record.event();
    Event.Begin transaction = circumstances.transaction();
    if (lanes.hasApplied(record)) {
      return;
    }
    if (event instanceof RowChange image && inImages) {
      applyImage(record, image.table(), circumstances);
    } else if (event instanceof RowChange || event instanceof Event.Truncate) {
      rows.apply(record, circumstances);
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

  private void applyImage(TrailRecord record, TableDefinition table, Circumstances circumstances)
      throws SQLException {
    if (ddl.awaits(table)) {
      rows.applyImage(record, circumstances, route -> ddl.refillingOf(table, route));
    } else if (ddl.missesRowsOf(table)) {
      missRowsOf(table, circumstances.transaction().commitLsn());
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
