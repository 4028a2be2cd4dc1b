package io.pgtrail.apply;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Notices;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.Toggles;
import java.sql.SQLException;
import java.util.Set;

/** Applies the events that say a table needs a load, or is getting one from files. */
final class LoadEvents {
  private final ApplySession session;
  private final TableStates states;
  private final Targets targets;
  private final Notices notices;

  LoadEvents(ApplySession session, TableStates states, Targets targets, Notices notices) {
    this.session = session;
    this.states = states;
    this.targets = targets;
    this.notices = notices;
  }

  void needsLoad(TableDefinition table, Lsn commit) throws SQLException {
    for (TableMap.Route route : targets.planner().routes(table, unused -> false)) {
      Lsn from = targets.appliesFrom(table, route);
      if (from != null
          && !commit.isBefore(from)
          && route.rule().toggles().takes(RowChange.Kind.INSERT)) {
        TableStates.Entry known = states.find(table.oid(), route.target());
        states.set(
            table.oid(),
            route,
            TableStates.State.NEEDS_LOAD,
            Lsn.ZERO,
            known != null && known.hasRows(),
            "");
        notices.tell(
            Code.TABLE_NEEDS_LOAD,
            states.warning(
                new TableStates.Entry(
                    table.oid(),
                    route.source(),
                    route.target(),
                    TableStates.State.NEEDS_LOAD,
                    Lsn.ZERO,
                    false,
                    "",
                    false)));
      }
    }
    states.reload();
    targets.forget();
  }

  void snapshot(Event.Snapshot snapshot, Lsn lsn) throws SQLException {
    TableDefinition table = snapshot.table();
    for (Targets.Target target : targets.of(table, lsn)) {
      TableMap.Route route = target.route();
      if (!snapshot.complete()
          && !route.rule().toggles().has(Toggles.Toggle.HANDLECOLLISIONS)
          && states.otherFeeder(route, Set.of(table.oid())) == null
          && session.hasRows(target.plan().target())) {
        throw new Fault(
            Code.TARGET_NOT_EMPTY,
            "Target table "
                + route.target()
                + " has rows, and the files of a load are about to add all of "
                + table.name()
                + ".",
            "Empty it, and start the Replicat again.");
      }
      states.setByFiles(table.oid(), route, snapshot.complete(), lsn);
      if (snapshot.complete()) {
        notices.tell(
            Code.LOAD_EVENT,
            route.target()
                + " is loaded as of LSN "
                + lsn
                + ". Replicats of this source apply its changes from there on.");
      }
    }
  }
}
