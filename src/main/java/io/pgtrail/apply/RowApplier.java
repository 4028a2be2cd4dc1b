package io.pgtrail.apply;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.fault.Fault;
import io.pgtrail.mapping.Circumstances;
import io.pgtrail.mapping.RowRejected;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.process.GroupRun;
import io.pgtrail.sink.ChangeFailure;
import io.pgtrail.sink.Sink;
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
  private final Setbacks setbacks;
  private final CarefulPath careful;
  private final PendingChanges pending;
  private final Truncation truncation;
  private final boolean fastPath;
  private final List<Mapped> mapped = new ArrayList<>();
  private @Nullable ChangeFailure diverted;

  /**
   * Whether all that the batch has had so far is pending, one change for each record, so that lanes
   * may take it.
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
    targets = new Targets(planner, served, run.progress().tally());
    written = new WrittenTables(session, records);
    setbacks = new Setbacks(session, ordered, targets, written, settings.discards(), run.notices());
    careful = new CarefulPath(session, ordered, setbacks, settings.collisions());
    pending = new PendingChanges(session.connection(), ordered, careful::apply, session.isFar());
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

  /** {@code open} is the transaction that the piece begins in. */
  void beginPiece(List<TrailRecord> piece, Event.@Nullable Begin open) {
    setbacks.concern(new Piece(piece, open));
    targets.expect(piece);
  }

  /**
   * Sends all that is pending; by the lanes, if there are any, it ends the batch, and they can take
   * it.
   */
  void finishPiece(List<TrailRecord> piece, @Nullable Lanes lanes) throws SQLException {
    TrailRecord last = piece.isEmpty() ? null : piece.get(piece.size() - 1);
    if (last == null || !(last.event() instanceof Event.Commit)) {
      flush();
      return;
    }
    served.store();
    if (!isAllPending || lanes == null || !lanes.apply(pending.runs())) {
      pending.flushBeforeCommit();
    }
    written.checkDeferred(last);
    written.conclude();
  }

  /** Lets go of its rows, which would otherwise stay in the heap beside the next two pieces. */
  void releasePiece() {
    pending.clear();
    beginPiece(List.of(), null);
  }

  /** As it commits, or is rolled back. */
  void endBatch() {
    isAllPending = true;
    diverted = null;
    written.clear();
    setbacks.obeyRules(true);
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
    setbacks.obeyRules(!areImages);
  }

  /** For a row change or a truncate of the application's. */
  void apply(TrailRecord record, Circumstances circumstances) throws SQLException {
    Lsn commit = circumstances.transaction().commitLsn();
    if (diverted != null) {
      List<Targets.Target> all = new ArrayList<>();
      for (TableDefinition table : record.event().tables()) {
        all.addAll(targets.of(table, commit));
      }
      setbacks.divert(all, record, diverted);
    } else if (record.event() instanceof RowChange change) {
      map(record, change, circumstances, targets.of(change.table(), commit));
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
      Circumstances circumstances,
      Function<TableMap.Route, DdlPlan.@Nullable Refilling> how)
      throws SQLException {
    RowChange image = (RowChange) record.event();
    map(
        record,
        image,
        circumstances,
        targets.of(image.table(), circumstances.transaction().commitLsn()).stream()
            .filter(target -> how.apply(target.route()) != null)
            .toList());
    for (Mapped each : mapped) {
      if (how.apply(each.target().route()) == DdlPlan.Refilling.MERGED) {
        flush();
        written.add(each.target());
        each.target().counter().count(each.change().kind());
        careful.overwrite(each.target().plan(), record.with(each.change()));
      } else {
        send(record, each);
      }
    }
  }

  private void map(
      TrailRecord record, RowChange change, Circumstances circumstances, List<Targets.Target> all)
      throws SQLException {
    mapped.clear();
    if (all.isEmpty()) {
      targets.passOver(change.table());
    }
    for (Targets.Target target : all) {
      try {
        RowChange result = target.transform().apply(change, circumstances);
        RowChange before =
            result == null ? null : target.transform().beforeImage(change, circumstances);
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
        setbacks.handle(target, new ChangeFailure(record, rejected, rejected.state()));
      }
    }
    // A lane's ledger can only say that a record is applied to all its targets.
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
      careful.apply(plan, record.with(each.change()));
    }
  }
}
