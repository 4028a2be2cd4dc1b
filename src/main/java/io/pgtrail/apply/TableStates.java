package io.pgtrail.apply;

import io.pgtrail.change.SourceId;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.change.TableName;
import io.pgtrail.disk.Formats;
import io.pgtrail.home.GroupName;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.TablePattern;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the target records of each table that a group feeds: that it does, and whether the table is
 * LIVE or NEEDS_LOAD. States change in the batch that reads their cause, so they roll back with it.
 */
final class TableStates {
  private static final String OWN = " source = ? AND group_name = ? ";

  private record Held(int oid, TableName source, TableName target) {}

  private final Connection connection;
  private final String table;
  private final String source;
  private final GroupName group;
  private List<Held> held = List.of();

  TableStates(
      Connection connection, CheckpointTable checkpoints, SourceId source, GroupName group) {
    this.connection = connection;
    this.table = checkpoints.states().sql();
    this.source = source.toString();
    this.group = group;
  }

  void reload() throws SQLException {
    held =
        Sql.query(
            connection,
            "SELECT * FROM "
                + table
                + " WHERE"
                + OWN
                + "AND state <> 'LIVE' ORDER BY source_schema, source_table",
            row -> {
              Formats.requireVersion(
                  "A row of " + table, row.getInt("format_version"), CheckpointTable.VERSION);
              return new Held(Sql.oid(row, "source_oid"), name(row, "source"), name(row, "target"));
            },
            source,
            group.value());
  }

  boolean isHeld(int sourceOid) {
    return held.stream().anyMatch(entry -> entry.oid() == sourceOid);
  }

  /** For INFO. */
  List<String> warnings() {
    return held.stream().map(entry -> warning(entry.source(), entry.target())).distinct().toList();
  }

  String warning(TableName from, TableName target) {
    return target
        + " needs a load: "
        + from
        + " had rows when its capture began, and its changes are not applied. Copy it while nothing"
        + " writes to it and the lag is zero, then run ALTER REPLICAT "
        + group
        + ", TABLE "
        + from
        + ", LIVE.";
  }

  void recordFeed(TableDefinition from, TableMap.Route route) throws SQLException {
    insert(from, route, "LIVE", "NOTHING");
  }

  void hold(TableDefinition from, TableMap.Route route) throws SQLException {
    insert(from, route, "NEEDS_LOAD", "UPDATE SET state = excluded.state");
  }

  private void insert(TableDefinition from, TableMap.Route route, String state, String onConflict)
      throws SQLException {
    Sql.update(
        connection,
        "INSERT INTO "
            + table
            + " (source, group_name, source_oid, target_schema, target_table, format_version, source_schema, source_table, state)"
            + " VALUES (?, ?, ?::oid, ?, ?, ?, ?, ?, ?) ON CONFLICT (source, group_name, source_oid, target_schema, target_table) DO "
            + onConflict,
        source,
        group.value(),
        Sql.oidParameter(from.oid()),
        route.target().schema(),
        route.target().name(),
        CheckpointTable.VERSION,
        route.source().schema(),
        route.source().name(),
        state);
  }

  /** Another table or group that has put rows into the route's target; null if there is none. */
  @Nullable String otherFeeder(TableDefinition from, TableMap.Route route) throws SQLException {
    return Sql.first(
            connection,
            "SELECT * FROM "
                + table
                + " WHERE target_schema = ? AND target_table = ? AND NOT ("
                + OWN
                + "AND (source_oid = ?::oid OR (source_schema = ? AND source_table = ?))) LIMIT 1",
            row -> name(row, "source") + " through REPLICAT " + row.getString("group_name"),
            route.target().schema(),
            route.target().name(),
            source,
            group.value(),
            Sql.oidParameter(from.oid()),
            route.source().schema(),
            route.source().name())
        .orElse(null);
  }

  List<TableName> declareLive(TablePattern pattern) throws SQLException {
    reload();
    List<TableName> declared = new ArrayList<>();
    for (Held entry : held) {
      if (pattern.matches(entry.source()) || pattern.matches(entry.target())) {
        Sql.update(
            connection,
            "UPDATE " + table + " SET state = 'LIVE' WHERE" + OWN + "AND source_oid = ?::oid",
            source,
            group.value(),
            Sql.oidParameter(entry.oid()));
        declared.add(entry.source());
      }
    }
    return declared.stream().distinct().toList();
  }

  private static TableName name(ResultSet row, String side) throws SQLException {
    return new TableName(row.getString(side + "_schema"), row.getString(side + "_table"));
  }
}
