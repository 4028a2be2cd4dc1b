package io.pgtrail.apply;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.RowChange;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Outage;
import io.pgtrail.mapping.Circumstances;
import io.pgtrail.mapping.RowRejected;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.process.GroupRun;
import io.pgtrail.sink.ChangeFailure;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Maps each event of a piece, and sends it the right way: to the fast path, the ordered one, or a
 * barrier.
 */
final class Applier {
  private record Mapped(Targets.Target target, RowChange change) {}

  private final Targets targets;
  private final Setbacks setbacks;
  private final CarefulPath careful;
  private final PendingChanges pending;
  private final Truncation truncation;
  private final LoadEvents loads;
  private final TargetSequences sequences;
  private final DdlApplier ddl;
  private final Lanes lanes;
  private final boolean fastPath;
  private final List<Mapped> mapped = new ArrayList<>();
  private @Nullable Circumstances open;
  private @Nullable ChangeFailure diverted;

  /** Whether the rows that come are those that a DDL command has sent. */
  private boolean inImages;

  private boolean hasDdl;

  /**
   * Whether all that the batch has had so far is pending, one change for each record, so that lanes
   * may take it.
   */
  private boolean isUntouched = true;

  Applier(
      ApplySession session,
      TableMap map,
      TableStates states,
      TableStates.State served,
      Lanes lanes,
      PostgresSink.Settings settings) {
    this.lanes = lanes;
    GroupRun run = settings.run();
    OrderedPath ordered = new OrderedPath(session.connection());
    targets = new Targets(new Planner(map, session), states, served, run);
    setbacks = new Setbacks(session, ordered, targets, settings.discards(), run.notices());
    careful = new CarefulPath(session, ordered, setbacks, settings.collisions());
    pending = new PendingChanges(session.connection(), ordered, careful::apply, session.isFar());
    truncation = new Truncation(session, map, states, run.notices());
    loads = new LoadEvents(session, states, targets, run.notices());
    sequences = new TargetSequences(session, map, states, run.notices());
    ddl =
        new DdlApplier(
            new DdlApplier.Context(
                session,
                map,
                targets.planner(),
                states,
                served,
                settings.parameters().common().ddl()),
            run);
    fastPath = settings.parameters().fastPath();
  }

  Targets targets() {
    return targets;
  }

  void divert(ChangeFailure failure) {
    diverted = failure;
  }

  /** Just before the batch commits, or as it is rolled back. */
  void endBatch(boolean commits) {
    isUntouched = true;
    diverted = null;
    if (commits) {
      ddl.commit();
    } else {
      ddl.rollBack();
    }
  }

  /** When it returns, all of the piece has reached the server. */
  void apply(List<TrailRecord> piece) throws SQLException {
    setbacks.concern(new Piece(piece, open == null ? null : open.transaction()));
    targets.expect(piece);
    try {
      for (TrailRecord record : piece) {
        apply(record);
      }
      if (piece.isEmpty() || !(piece.get(piece.size() - 1).event() instanceof Event.Commit)) {
        flush();
      } else if (!isUntouched || !lanes.apply(pending.runs())) {
        pending.flushBeforeCommit();
      }
    } finally {
      pending.clear();
      // Or its rows would stay in the heap beside the next two pieces.
      setbacks.concern(new Piece(List.of(), null));
      targets.expect(List.of());
    }
  }

  private void flush() throws SQLException {
    isUntouched = false;
    pending.flush();
  }

  private void apply(TrailRecord record) throws SQLException {
    try {
      if (record.event() instanceof Event.Begin begin) {
        open = new Circumstances(begin);
        inImages = false;
        hasDdl = false;
        if (begin.isOfSnapshot()) {
          targets.readFiles();
        }
      } else if (!(record.event() instanceof Event.Commit)) {
        apply(record, requireNonNull(open));
      } else if (hasDdl) {
        flush();
        ddl.restoreKeys();
      }
    } catch (ChangeFailure | Outage passedOn) {
      throw passedOn;
    } catch (Fault fault) {
      throw new ChangeFailure(record, fault);
    }
  }

  private void apply(TrailRecord record, Circumstances circumstances) throws SQLException {
    Event event = record.event();
    Lsn commit = circumstances.transaction().commitLsn();
    if (lanes.hasApplied(record) || event instanceof Event.Marker) {
      return;
    }
    if (event instanceof Event.Sequences values) {
      sequences.advance(values.values());
      return;
    }
    if (diverted != null && (event instanceof RowChange || event instanceof Event.Truncate)) {
      setbacks.divert(targets.of(event.tables().get(0), commit), record, diverted);
      return;
    }
    if (event instanceof RowChange change) {
      route(record, change, circumstances);
      return;
    }
    flush();
    if (event instanceof Event.Truncate truncate) {
      truncation.apply(record, truncate, targets, commit);
    } else if (event instanceof Event.NeedsLoad marker) {
      inImages = false;
      if (ddl.endRefill(marker.table(), false)) {
        targets.forget();
      } else {
        loads.needsLoad(marker.table(), commit);
      }
    } else if (event instanceof Event.Ddl) {
      hasDdl = true;
      ddl.apply(record, circumstances.transaction());
      targets.forget();
    } else if (event instanceof Event.Snapshot snapshot
        && !circumstances.transaction().isOfSnapshot()) {
      inImages = !snapshot.complete();
      if (snapshot.complete()) {
        ddl.endRefill(snapshot.table(), true);
      }
    } else if (event instanceof Event.Snapshot snapshot) {
      loads.snapshot(snapshot, commit);
    }
  }

  private void route(TrailRecord record, RowChange change, Circumstances circumstances)
      throws SQLException {
    mapped.clear();
    if (inImages && !ddl.awaits(change.table())) {
      if (ddl.missesRowsOf(change.table())) {
        loads.needsLoad(change.table(), circumstances.transaction().commitLsn());
      }
      return;
    }
    List<Targets.Target> all = targets.of(change.table(), circumstances.transaction().commitLsn());
    if (all.isEmpty()) {
      targets.passOver(change.table());
    }
    for (Targets.Target target : all) {
      if (inImages && !ddl.takesImages(change.table(), target.route())) {
        continue;
      }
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
    isUntouched &= mapped.size() <= 1;
    for (Mapped each : mapped) {
      TablePlan plan = each.target().plan();
      Fault gap = each.change().kind() == RowChange.Kind.INSERT ? null : plan.gap(change.table());
      if (gap != null) {
        throw gap;
      }
      targets.learnScope(each.target(), each.change());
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
}
