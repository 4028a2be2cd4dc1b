package io.pgtrail.target.postgres;

import static java.util.stream.Collectors.joining;

import io.pgtrail.config.Toggles;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Truncates;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Applies a TRUNCATE: one statement for its tables, never CASCADE, and never to others' rows
 * unasked.
 */
final class Truncation {
  private final ApplySession session;
  private final TableMap map;
  private final StateTable records;
  private final WrittenTables written;
  private final Notices notices;

  Truncation(
      ApplySession session,
      TableMap map,
      StateTable records,
      WrittenTables written,
      Notices notices) {
    this.session = session;
    this.map = map;
    this.records = records;
    this.written = written;
    this.notices = notices;
  }

  void apply(TrailRecord record, Event.Truncate truncate, Targets targets, Lsn commit)
      throws SQLException {
    Map<TableName, TableDescription> tables = new LinkedHashMap<>();
    for (TableDefinition source : truncate.tables()) {
      for (Targets.Target target : targets.of(source, commit)) {
        if (applies(truncate, source, target.route())) {
          tables.put(target.route().target(), target.plan().target());
          target.counter().count(ChangeCounters.Measure.TRUNCATES);
          written.add(target);
        }
      }
    }
    if (!tables.isEmpty()) {
      // Only an owner may restart sequences, and the rows that follow bring their own values.
      boolean restart =
          truncate.restartIdentity() && tables.values().stream().allMatch(TableDescription::owned);
      execute(record, tables, restart, truncate.tables().stream().anyMatch(targets::holdsBack));
    }
  }

  private boolean applies(Event.Truncate truncate, TableDefinition source, TableMap.Route route)
      throws SQLException {
    Toggles toggles = route.rule().toggles();
    if (!Truncates.isWanted(toggles, source.name(), notices)) {
      return false;
    }
    if (!route.source().equals(source.name())
        && !truncate.wholeAncestors().contains(route.source())) {
      throw new Fault(
          Code.ROW_REFUSED,
          "Partition "
              + source.name()
              + " was truncated, and its rows cannot be told from the others in "
              + route.target()
              + ".",
          "Map the partitions by their own names. Or delete those rows on the target, and put IGNORETRUNCATES before the MAP.");
    }
    String feeder = toggles.has(Toggles.Toggle.GETTRUNCATES) ? null : otherFeeder(source, route);
    if (feeder != null) {
      notices.tell(
          Code.TRUNCATE_PASSED_OVER,
          "TRUNCATE of "
              + source.name()
              + " was not applied, since "
              + route.target()
              + " is also fed by "
              + feeder
              + ". Its rows are still there. GETTRUNCATES before the MAP would empty the whole table.");
    }
    return feeder == null;
  }

  private @Nullable String otherFeeder(TableDefinition source, TableMap.Route route)
      throws SQLException {
    String declared = map.otherFeeder(route, source.lineage());
    return declared != null
        ? declared
        : records
            .feedersOf(List.of(route.target()))
            .other(route.target(), List.of(RecordedSource.of(source.oid(), route)));
  }

  /** {@code isPartial} if the source has emptied other tables with these, which a load covers. */
  private void execute(
      TrailRecord record,
      Map<TableName, TableDescription> tables,
      boolean restart,
      boolean isPartial)
      throws SQLException {
    try {
      String statement =
          "TRUNCATE "
              + tables.values().stream().map(TableDescription::only).collect(joining(", "))
              + (restart ? " RESTART IDENTITY" : "");
      if (isPartial && session.isReplica()) {
        truncateOrDelete(statement, tables.values());
        return;
      }
      // The checks that an ordinary session has put off must be done before their table can be
      // emptied.
      Sql.execute(
          session.connection(),
          session.isReplica()
              ? statement
              : "SET CONSTRAINTS ALL IMMEDIATE; " + statement + "; SET CONSTRAINTS ALL DEFERRED");
    } catch (SQLException e) {
      // "In use" means pending trigger events here, which a second try would meet again.
      if (SqlFaults.isTransient(e) && !SqlFaults.is(e, SqlFaults.IN_USE)) {
        throw e;
      }
      boolean noRight = SqlFaults.is(e, SqlFaults.NO_RIGHT);
      ChangeFailure failure =
          new ChangeFailure(
              record,
              new Fault(
                  noRight ? Code.RIGHT_MISSING : Code.ROW_REFUSED,
                  "TRUNCATE of "
                      + tables.keySet().stream().map(TableName::toString).collect(joining(", "))
                      + " failed: "
                      + SqlFaults.message(e)
                      + ".",
                  "Mend what the server names, or put IGNORETRUNCATES before the MAP; then start the Replicat again.",
                  e));
      List<String> allColumns =
          tables.values().stream().flatMap(table -> table.columns().keySet().stream()).toList();
      throw noRight
          ? new RightNeeded(failure, List.copyOf(tables.keySet()), List.of("TRUNCATE"), allColumns)
          : failure;
    }
  }

  /** A table that a foreign key refers to cannot be truncated without the one that refers to it. */
  private void truncateOrDelete(String truncate, Collection<TableDescription> tables)
      throws SQLException {
    try {
      session.guarded(() -> Sql.update(session.connection(), truncate));
    } catch (SQLException e) {
      if (!SqlFaults.is(e, SqlFaults.NOT_SUPPORTED)) {
        throw e;
      }
      for (TableDescription table : tables) {
        Sql.execute(session.connection(), "DELETE FROM " + table.only());
      }
    }
  }
}
