package io.pgtrail.replicat;

import io.pgtrail.config.Toggles;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Truncates;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.target.Destination;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.trail.TrailRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Decides which target tables a TRUNCATE empties. It never removes the rows of other sources
 * unasked.
 */
record TruncatePolicy(
    TableMap map, TableRecords records, Router router, ErrorPolicy errors, Notices notices) {
  List<Destination> emptiedBy(TrailRecord record, Event.Begin transaction) {
    Event.Truncate truncate = (Event.Truncate) record.event();
    List<Destination> emptied = new ArrayList<>();
    for (TableDefinition source : truncate.tables()) {
      for (Destination destination : router.destinations(source, transaction)) {
        TableMap.Route route = destination.route();
        if (!Truncates.isWanted(route.rule().toggles(), source.name(), notices)) {
          continue;
        }
        if (!emptiesAll(truncate, source, destination)) {
          errors.reject(
              destination, transaction, destination.table().refusePartialTruncate(record, source));
        } else if (route.rule().toggles().has(Toggles.Toggle.GETTRUNCATES)
            || isOnlyFeeder(source, route)) {
          emptied.add(destination);
        }
      }
    }
    return emptied;
  }

  /** Whether the source has emptied all that goes into the table which takes these rows. */
  private boolean emptiesAll(
      Event.Truncate truncate, TableDefinition source, Destination destination) {
    TableName written = destination.table().writtenTable();
    Stream<TableMap.Route> routes =
        written.equals(destination.route().target())
            ? Stream.of(destination.route())
            : map.possibleRoutes(source).filter(route -> route.target().equals(written));
    return routes
        .map(TableMap.Route::source)
        .anyMatch(name -> name.equals(source.name()) || truncate.wholeAncestors().contains(name));
  }

  private boolean isOnlyFeeder(TableDefinition source, TableMap.Route route) {
    String declared = map.otherFeeder(route, source.lineage());
    String other =
        declared != null
            ? declared
            : records.otherFeeder(route.target(), RecordedSource.of(source.oid(), route));
    if (other != null) {
      notices.tell(
          Code.TRUNCATE_PASSED_OVER,
          "TRUNCATE of %s was not applied, since %s is also fed by %s. Its rows are still there. GETTRUNCATES before the MAP would empty the whole table."
              .formatted(source.name(), route.target(), other));
    }
    return other == null;
  }
}
