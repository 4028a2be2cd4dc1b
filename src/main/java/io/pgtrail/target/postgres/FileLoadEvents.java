package io.pgtrail.target.postgres;

import io.pgtrail.config.Toggles;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import java.sql.SQLException;
import java.util.List;

/** Tells all Replicats of a source that files are loading a table, and when they have done so. */
final class FileLoadEvents {
  private final ApplySession session;
  private final Control control;
  private final StreamingTables tables;
  private final Notices notices;

  FileLoadEvents(ApplySession session, Control control, StreamingTables tables, Notices notices) {
    this.session = session;
    this.control = control;
    this.tables = tables;
    this.notices = notices;
  }

  void apply(Event.Snapshot snapshot, Lsn lsn) throws SQLException {
    control.notifyOthers();
    for (TableMap.Route route : tables.dueRoutes(snapshot.table(), lsn)) {
      RecordedSource source = RecordedSource.of(snapshot.table().oid(), route);
      if (!snapshot.complete()) {
        requireEmpty(route, source);
        tables
            .files()
            .update(
                route.target(),
                record ->
                    record
                        .knowing(source)
                        .after(new TableEvent.Claimed())
                        .after(new TableEvent.SnapshotTaken(lsn)));
      } else if (tables.files().states().stateOf(route.target()).isOwnedByLoad()) {
        tables
            .files()
            .update(
                route.target(),
                record ->
                    record.after(new TableEvent.Copied(lsn)).after(new TableEvent.Merged(lsn)));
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
