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
 * The loads through files of one source. Their records are for all Replicats of that source: each
 * waits for a table that files are loading, and goes on from their snapshot.
 */
final class FileLoads {
  private final ApplySession session;
  private final Control control;
  private final StateTable files;
  private final Notices notices;

  FileLoads(ApplySession session, Control control, Notices notices) {
    this.session = session;
    this.control = control;
    this.files = control.records().ofFiles();
    this.notices = notices;
  }

  /**
   * Under the checkpoint's lock: gives the Replicat's own records the positions of the loads that
   * have ended.
   */
  void adopt(TableMap map, Lsn checkpoint) throws SQLException {
    for (TableRecord loaded : files.reload().all()) {
      TableRecord own = control.records().states().get(loaded.target());
      TableEvent event = new TableEvent.LoadedFromFiles(loaded.state().from(), checkpoint);
      if (loaded.state().streams() && loaded.isMappedBy(map) && !own.after(event).equals(own)) {
        control.records().apply(List.of(loaded.target()), event);
      }
    }
  }

  void requireNotLoading(TableName table) {
    Lsn from = control.records().states().stateOf(table).from();
    if (files.states().stateOf(table) instanceof TableState.Loading loading
        && from.isBefore(requireNonNullElse(loading.snapshot(), from))) {
      throw new Outage(
          Code.WAITING,
          table + " is being loaded from files, and its changes wait for that to finish.",
          "It goes on by itself.",
          null);
    }
  }

  /** For the Replicat that reads the files, at the start or the end of a table's rows. */
  void apply(Event.Snapshot snapshot, List<TableMap.Route> routes, Lsn lsn) throws SQLException {
    control.notifyOthers();
    for (TableMap.Route route : routes) {
      RecordedSource source = RecordedSource.of(snapshot.table().oid(), route);
      if (!snapshot.complete()) {
        requireEmpty(route, source);
        files.update(
            route.target(),
            record ->
                record
                    .knowing(source)
                    .after(new TableEvent.Claimed())
                    .after(new TableEvent.SnapshotTaken(lsn)));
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
            route.target()
                + " is loaded as of LSN "
                + lsn
                + ". Replicats of this source apply its changes from there on.");
      }
    }
  }

  private void requireEmpty(TableMap.Route route, RecordedSource source) throws SQLException {
    TableDescription table = new Catalog(session.connection()).table(route.target()).orElse(null);
    if (table != null
        && !route.rule().toggles().has(Toggles.Toggle.HANDLECOLLISIONS)
        && control
                .records()
                .feedersOf(List.of(route.target()))
                .other(route.target(), List.of(source))
            == null
        && session.hasRows(table)) {
      throw new Fault(
          Code.TARGET_NOT_EMPTY,
          "Target table "
              + route.target()
              + " has rows, and the files of a load are about to add all of "
              + route.source()
              + ".",
          "Empty it, and start the Replicat again.");
    }
  }
}
