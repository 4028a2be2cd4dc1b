package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.Toggles;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import java.sql.SQLException;
import java.util.List;

/**
 * Tracks one source's loads through files. Every Replicat of that source waits for a table that
 * such a load is filling, and resumes from its snapshot, so that no change is applied twice.
 */
record FileLoads(
    ApplySession session, Control control, StateTable files, TableMap map, Notices notices) {

  /** Copies finished loads' LSNs to the Replicat's records. The checkpoint must be locked. */
  void adopt(Lsn checkpoint) throws SQLException {
    for (TableRecord loaded : files.reload().all()) {
      TableRecord own = control.records().states().get(loaded.target());
      TableEvent event = new TableEvent.LoadedFromFiles(loaded.state().from(), checkpoint);
      if (loaded.state().streams() && loaded.isMappedBy(map) && !own.after(event).equals(own)) {
        control.records().apply(List.of(loaded.target()), event);
      }
    }
  }

  void forget() throws SQLException {
    files.remove(files.reload().where(state -> true));
  }

  void requireNotLoading(TableName table) {
    Lsn from = control.records().states().stateOf(table).from();
    if (files.states().stateOf(table) instanceof TableState.Loading loading
        && from.isBefore(requireNonNullElse(loading.snapshot(), from))) {
      throw new Outage(
          Code.WAITING,
          table + " is being loaded from files, and its changes wait for that to finish.",
          "It goes on by itself.");
    }
  }

  /** Records the start or the end of a table's rows, in the Replicat that reads the files. */
  void apply(Event.Snapshot snapshot, List<TableMap.Route> routes, Lsn lsn) throws SQLException {
    control.notifyOthers();
    for (TableMap.Route route : routes) {
      RecordedSource source = RecordedSource.of(snapshot.table().oid(), route);
      if (!snapshot.complete()) {
        requireEmpty(route, source);
        TableEvent taken = new TableEvent.SnapshotTaken(lsn);
        files.update(
            route.target(),
            record -> record.knowing(source).after(new TableEvent.Claimed()).after(taken));
      } else {
        // A target with several sources is complete with the first of these, since they all come
        // together.
        files.update(
            route.target(),
            record ->
                record.state().isOwnedByLoad()
                    ? record.after(new TableEvent.Copied(lsn)).after(new TableEvent.Merged(lsn))
                    : record);
        notices.tell(
            Code.LOAD_EVENT,
            "%s is loaded as of LSN %s. Replicats of this source apply its changes from there on."
                .formatted(route.target(), lsn));
      }
    }
  }

  private void requireEmpty(TableMap.Route route, RecordedSource source) throws SQLException {
    TableName name = route.target();
    TableDescription table = new Catalog(session.connection()).table(name).orElse(null);
    if (table != null
        && !route.rule().toggles().has(Toggles.Toggle.HANDLECOLLISIONS)
        && control.records().feedersOf(List.of(name)).other(name, List.of(source)) == null
        && session.hasRows(table)) {
      throw new Fault(
          Code.TARGET_NOT_EMPTY,
          "Target table %s has rows, and the files of a load are about to add all of %s."
              .formatted(route.target(), route.source()),
          "Empty it, and start the Replicat again.");
    }
  }
}
