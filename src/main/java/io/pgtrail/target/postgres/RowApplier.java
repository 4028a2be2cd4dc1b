package io.pgtrail.target.postgres;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.RowRejected;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Sink;
import io.pgtrail.target.postgres.batch.PendingChanges;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.ddl.DdlPlan;
import io.pgtrail.target.postgres.parallel.ParallelApply;
import io.pgtrail.target.postgres.row.CollisionHandler;
import io.pgtrail.target.postgres.row.OrderedPath;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Maps row changes and truncates, and sends each the right way: to the fast path, or the ordered
 * one.
 */
final class RowApplier {
  private record Mapped(Targets.Target target, RowChange change) {}

  private final ServedTables served;
  private final Targets targets;
  private final WrittenTables written;
  private final ApplyErrorHandler errorHandler;
  private final CollisionHandler collisionHandler;
  private final PendingChanges pending;
  private final Truncation truncation;
  private final boolean fastPath;
  private final List<Mapped> mapped = new ArrayList<>();
  private @Nullable ChangeFailure diverted;

  /**
   * Whether all that the batch has had so far is pending, one change for each record, so that
   * workers may take it.
   */
  private boolean isAllPending = true;

  RowApplier(
      ApplySession session,
      TableMap map,
      Planner planner,
      StateTable records,
      ServedTables served,
      PostgresSink.Settings settings) {
    GroupRun run = settings.run();
    OrderedPath ordered = new OrderedPath(session.connection());
    this.served = served;
    targets = new Targets(planner, served, run.progress().changeCounters());
    written = new WrittenTables(session, records);
    errorHandler =
        new ApplyErrorHandler(
            session, ordered, targets, written, settings.discards(), run.notices());
    collisionHandler = new CollisionHandler(session, ordered, errorHandler, settings.collisions());
    pending =
        new PendingChanges(session.connection(), ordered, collisionHandler::apply, session.isFar());
    truncation = new Truncation(session, map, records, written, run.notices());
    fastPath = settings.parameters().fastPath();
  }

  /** For when the target's tables or their states may have changed. */
  void forgetTargets() {
    targets.forget();
  }

  /** See {@link Sink#divert}. */
  void divert(ChangeFailure failure) {
    diverted = failure;
  }

  /** {@code open} is the transaction that the chunk begins in. */
  void beginChunk(List<TrailRecord> chunk, Event.@Nullable Begin open) {
    errorHandler.concern(new OpenChunk(chunk, open));
    targets.expect(chunk);
  }

  /**
   * Sends all that is pending; by the workers, if there are any, it ends the batch, and they can
   * take it.
   */
  void finishChunk(List<TrailRecord> chunk, @Nullable ParallelApply workers) throws SQLException {
    TrailRecord last = chunk.isEmpty() ? null : chunk.get(chunk.size() - 1);
    if (last == null || !(last.event() instanceof Event.Commit)) {
      flush();
      return;
    }
    served.store();
    if (!isAllPending || workers == null || !workers.apply(pending.runs())) {
      pending.flushBeforeCommit();
    }
    written.checkDeferred(last);
    written.conclude();
  }

  /** Lets go of its rows, which would otherwise stay in the heap beside the next two chunks. */
  void releaseChunk() {
    pending.clear();
    beginChunk(List.of(), null);
  }

  /** As it commits, or is rolled back. */
  void endBatch() {
    isAllPending = true;
    diverted = null;
    written.clear();
    errorHandler.obeyRules(true);
  }

  void flush() throws SQLException {
    isAllPending = false;
    served.store();
    pending.flush();
  }

  /** Before DDL, which may alter or rename the tables that have been written. */
  void concludeTables() throws SQLException {
    flush();
    written.conclude();
  }

  /**
   * Says whether the rows that come are those that a DDL command has sent, which no error rule
   * parts from it.
   */
  void expectImages(boolean areImages) throws SQLException {
    flush();
    errorHandler.obeyRules(!areImages);
  }

  /** For a row change or a truncate of the application's. */
  void apply(TrailRecord record, EvalContext evalContext) throws SQLException {
    Lsn commit = evalContext.transaction().commitLsn();
    if (diverted != null) {
      List<Targets.Target> all = new ArrayList<>();
      for (TableDefinition table : record.event().tables()) {
        all.addAll(targets.of(table, commit));
      }
      errorHandler.divert(all, record, diverted);
    } else if (record.event() instanceof RowChange change) {
      map(record, change, evalContext, targets.of(change.table(), commit));
      for (Mapped each : mapped) {
        send(record, each);
      }
    } else {
      flush();
      truncation.apply(record, (Event.Truncate) record.event(), targets, commit);
    }
  }

  /** For a row that DDL has sent; {@code how} gives null for a route that is not to get it. */
  void applyImage(
      TrailRecord record,
      EvalContext evalContext,
      Function<TableMap.Route, DdlPlan.@Nullable Refilling> how)
      throws SQLException {
    RowChange image = (RowChange) record.event();
    map(
        record,
        image,
        evalContext,
        targets.of(image.table(), evalContext.transaction().commitLsn()).stream()
            .filter(target -> how.apply(target.route()) != null)
            .toList());
    for (Mapped each : mapped) {
      if (how.apply(each.target().route()) == DdlPlan.Refilling.MERGED) {
        flush();
        written.add(each.target());
        each.target().counter().count(each.change().kind());
        collisionHandler.overwrite(each.target().plan(), record.with(each.change()));
      } else {
        send(record, each);
      }
    }
  }

  private void map(
      TrailRecord record, RowChange change, EvalContext evalContext, List<Targets.Target> all)
      throws SQLException {
    mapped.clear();
    if (all.isEmpty()) {
      targets.passOver(change.table());
    }
    for (Targets.Target target : all) {
      try {
        RowChange result = target.transform().apply(change, evalContext);
        RowChange before =
            result == null ? null : target.transform().beforeImage(change, evalContext);
        if (before != null) {
          mapped.add(new Mapped(target, before));
        }
        if (result != null) {
          // Deletes first: the row may be passing from one MAP's filter into another's, in the same
          // table.
          mapped.add(
              result.kind() == RowChange.Kind.DELETE ? 0 : mapped.size(),
              new Mapped(target, result));
        }
      } catch (RowRejected rejected) {
        errorHandler.handle(target, new ChangeFailure(record, rejected, rejected.state()));
      }
    }
    // A worker's ledger can only say that a record is applied to all its targets.
    isAllPending &= mapped.isEmpty() || (mapped.size() == 1 && !targets.holdsBack(change.table()));
  }

  private void send(TrailRecord record, Mapped each) throws SQLException {
    TableDefinition source = ((RowChange) record.event()).table();
    TablePlan plan = each.target().plan();
    Fault gap = each.change().kind() == RowChange.Kind.INSERT ? null : plan.gap(source);
    if (gap != null) {
      throw gap;
    }
    targets.learnScope(source, each.target(), each.change());
    written.add(each.target());
    each.target().counter().count(each.change().kind());
    if (fastPath && !plan.target().reactsToReplica() && plan.conflicts() == null) {
      pending.add(plan, record.with(each.change()));
    } else {
      // A trigger may read any table, and must find each as the source had it at this point.
      flush();
      collisionHandler.apply(plan, record.with(each.change()));
    }
  }
}
