package io.pgtrail.apply;

import io.pgtrail.change.Event;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Notices;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.process.GroupRun;
import io.pgtrail.sink.ChangeFailure;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.List;

/** Sends each event of a piece the right way: to the fast path, the ordered one, or a barrier. */
final class Applier {
  private final TableMap map;
  private final TableStates states;
  private final Targets targets;
  private final OrderedPath ordered;
  private final PendingChanges pending;
  private final Truncation truncation;
  private final Notices notices;
  private final boolean fastPath;

  Applier(ApplySession session, TableMap map, TableStates states, GroupRun run, boolean fastPath) {
    this.map = map;
    this.states = states;
    this.targets = new Targets(new Planner(map, session), states, run);
    this.ordered = new OrderedPath(session.connection());
    this.pending = new PendingChanges(session.connection(), ordered);
    this.truncation = new Truncation(session, map, states, run.notices());
    this.notices = run.notices();
    this.fastPath = fastPath;
  }

  Targets targets() {
    return targets;
  }

  /** When it returns, all of the piece has reached the server. */
  void apply(List<TrailRecord> piece) throws SQLException {
    try {
      for (TrailRecord record : piece) {
        apply(record);
      }
      pending.flush();
    } finally {
      pending.clear();
    }
  }

  private void apply(TrailRecord record) throws SQLException {
    try {
      if (record.event() instanceof RowChange change) {
        route(record, change);
      } else if (record.event() instanceof Event.Truncate truncate) {
        pending.flush();
        truncation.apply(record, truncate, targets);
      } else if (record.event() instanceof Event.NeedsLoad marker) {
        hold(marker.table());
      }
    } catch (ChangeFailure failure) {
      throw failure;
    } catch (Fault fault) {
      throw new ChangeFailure(record, fault);
    }
  }

  private void route(TrailRecord record, RowChange change) throws SQLException {
    for (Targets.Target target : targets.of(change.table())) {
      if (!target.route().rule().toggles().takes(change.kind())) {
        continue;
      }
      target.counter().count(change.kind());
      if (fastPath && !target.plan().target().reactsToReplica()) {
        pending.add(target.plan(), record);
      } else {
        // A trigger may read any table, and must find each as the source had it at this point.
        pending.flush();
        ordered.apply(target.plan(), record);
      }
    }
  }

  private void hold(TableDefinition table) throws SQLException {
    for (List<TableMap.Route> routes : map.routes(table)) {
      TableMap.Route route = targets.planner().likeliest(routes);
      states.hold(table, route);
      notices.tell(Code.TABLE_NEEDS_LOAD, states.warning(route.source(), route.target()));
    }
    states.reload();
    targets.forget();
  }
}
