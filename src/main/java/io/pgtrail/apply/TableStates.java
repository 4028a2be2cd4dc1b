package io.pgtrail.apply;

import io.pgtrail.change.Lsn;
import io.pgtrail.change.SourceId;
import io.pgtrail.change.TableName;
import io.pgtrail.disk.Formats;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Outage;
import io.pgtrail.home.GroupName;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the target records of each table that a group feeds. A LIVE table gets the commits at or
 * after its LSN, and any other gets none. States change in the transaction that holds their cause,
 * so they roll back with it.
 */
public final class TableStates {
  /** The group of the rows that a load through files leaves for all Replicats of its source. */
  private static final String ALL_GROUPS = "";

  private static final String OWN = " source = ? AND group_name = ? ";
  private static final String ONE =
      OWN + "AND source_oid = ?::oid AND target_schema = ? AND target_table = ?";

  /** Where a table stands. */
  public enum State {
    NEEDS_LOAD,
    LOADING,
    CATCHING_UP,
    LIVE,
    /** After a cutover with a link back, by which its changes would return. */
    RETIRED
  }

  /**
   * A source table on its way to a target table.
   *
   * @param hasRows whether it has ever put rows there
   * @param unfinished what CREATETABLES has yet to do for it; empty if nothing
   */
  public record Entry(
      int oid,
      TableName source,
      TableName target,
      State state,
      Lsn lsn,
      boolean hasRows,
      String unfinished,
      boolean ofFiles) {}

  private final Connection connection;
  private final String checkpoints;
  private final String table;
  private final String source;
  private final GroupName group;
  private Map<Integer, List<Entry>> entries = Map.of();
  private List<String> warnings = List.of();
  private boolean awaitsReload;
  private Map<TableName, List<Entry>> byTarget = Map.of();

  TableStates(
      Connection connection, CheckpointTable checkpoints, SourceId source, GroupName group) {
    this.connection = connection;
    this.checkpoints = checkpoints.name().sql();
    this.table = checkpoints.states().sql();
    this.source = source.toString();
    this.group = group;
  }

  public void reload() throws SQLException {
    entries =
        Sql.query(
                connection,
                "SELECT * FROM "
                    + table
                    + " WHERE source = ? AND group_name IN (?, '') ORDER BY source_schema, source_table",
                row -> {
                  Formats.requireVersion(
                      "A row of " + table, row.getInt("format_version"), CheckpointTable.VERSION);
                  return new Entry(
                      Sql.oid(row, "source_oid"),
                      name(row, "source"),
                      name(row, "target"),
                      State.valueOf(row.getString("state")),
                      Lsn.parse(row.getString("lsn")),
                      row.getBoolean("has_rows"),
                      row.getString("unfinished"),
                      row.getString("group_name").equals(ALL_GROUPS));
                },
                source,
                group.value())
            .stream()
            .collect(Collectors.groupingBy(Entry::oid, LinkedHashMap::new, Collectors.toList()));
    awaitsReload = !notLive().isEmpty() && !toReload().isEmpty();
    byTarget = all().stream().collect(Collectors.groupingBy(Entry::target));
    List<String> all = notLive().stream().map(this::warning).distinct().toList();
    warnings =
        all.size() <= 20
            ? all
            : Stream.concat(
                    all.stream().limit(20),
                    Stream.of((all.size() - 20) + " more tables are not LIVE."))
                .toList();
  }

  public List<Entry> all() {
    return entries.values().stream().flatMap(List::stream).toList();
  }

  public List<Entry> notLive() {
    return all().stream().filter(entry -> entry.state() != State.LIVE).toList();
  }

  /** The group's own. */
  public @Nullable Entry find(int oid, TableName target) {
    return find(oid, target, false);
  }

  private @Nullable Entry find(int oid, TableName target, boolean ofFiles) {
    return entries.getOrDefault(oid, List.of()).stream()
        .filter(entry -> entry.target().equals(target) && entry.ofFiles() == ofFiles)
        .findFirst()
        .orElse(null);
  }

  /**
   * From which commit on a cursor that serves the tables in this state applies to this one; null if
   * it does not.
   */
  @Nullable Lsn appliesFrom(int oid, TableName target, State served) {
    Entry own = find(oid, target);
    if (own == null
        ? served != State.LIVE
            || entries.getOrDefault(oid, List.of()).stream()
                .anyMatch(entry -> entry.state() == State.NEEDS_LOAD)
        : own.state() != served) {
      return null;
    }
    Lsn from = own == null ? Lsn.ZERO : own.lsn();
    Entry loaded = find(oid, target, true);
    if (loaded != null && loaded.state() != State.LIVE && from.isBefore(loaded.lsn())) {
      throw new Outage(Code.WAITING, warning(loaded), "It goes on by itself.", null);
    }
    return loaded != null && loaded.lsn().isAfter(from) ? loaded.lsn() : from;
  }

  boolean awaitsReload() {
    return awaitsReload;
  }

  /** For INFO. */
  List<String> warnings() {
    return warnings;
  }

  public String warning(Entry entry) {
    if (entry.ofFiles()) {
      return entry.target()
          + " is being loaded from files, and its changes wait for that to finish.";
    }
    if (entry.state() == State.RETIRED) {
      return "Since a cutover, the target's changes go back to the source, and this Replicat applies none. DELETE it.";
    }
    return entry.state() == State.NEEDS_LOAD
        ? entry.target()
            + " needs a load: "
            + entry.source()
            + " has rows that are not in the trail, and its changes are not applied. Run LOAD REPLICAT "
            + group
            + ", TABLE "
            + entry.source()
            + "; or, if it has been copied, ALTER REPLICAT "
            + group
            + ", TABLE "
            + entry.source()
            + ", LIVE."
        : entry.target()
            + " is "
            + entry.state()
            + ", and its changes wait. If no load runs, LOAD REPLICAT "
            + group
            + " resumes it.";
  }

  void recordFeed(int oid, TableMap.Route route) throws SQLException {
    Entry known = find(oid, route.target());
    if (known == null || !known.hasRows()) {
      put(
          group.value(),
          new Entry(oid, route.source(), route.target(), State.LIVE, Lsn.ZERO, true, "", false),
          "has_rows = true");
    }
  }

  /** {@code unfinished} is added to what the table has already. */
  public void set(
      int oid, TableMap.Route route, State state, Lsn lsn, boolean hasRows, String unfinished)
      throws SQLException {
    put(
        group.value(),
        new Entry(oid, route.source(), route.target(), state, lsn, hasRows, unfinished, false),
        "state = excluded.state, lsn = excluded.lsn, has_rows = excluded.has_rows, unfinished = coalesce(nullif(excluded.unfinished, ''), s.unfinished)");
  }

  public void setScope(int oid, TableMap.Route route, RowScope scope) throws SQLException {
    Sql.update(
        connection,
        "UPDATE " + table + " SET scope = ? WHERE" + ONE + " AND scope <> ?",
        scope.text(),
        source,
        group.value(),
        Sql.oidParameter(oid),
        route.target().schema(),
        route.target().name(),
        scope.text());
  }

  /**
   * Whether a load commits rows there as it goes, which a later one may find among those of another
   * source.
   */
  public void setCopying(TableName target, boolean copying) throws SQLException {
    Sql.update(
        connection,
        "UPDATE "
            + table
            + " SET copying = ? WHERE"
            + OWN
            + "AND target_schema = ? AND target_table = ?",
        copying,
        source,
        group.value(),
        target.schema(),
        target.name());
  }

  public boolean wasCopying(TableName target) throws SQLException {
    return Sql.holds(
        connection,
        "SELECT bool_or(copying) FROM "
            + table
            + " WHERE"
            + OWN
            + "AND target_schema = ? AND target_table = ?",
        source,
        group.value(),
        target.schema(),
        target.name());
  }

  /**
   * DDL has made values that the trail does not have, and the Replicat is to load the table by
   * itself.
   */
  void orderReload(int oid, TableMap.Route route) throws SQLException {
    put(
        group.value(),
        new Entry(oid, route.source(), route.target(), State.NEEDS_LOAD, Lsn.ZERO, true, "", false),
        "state = excluded.state, has_rows = true");
    Sql.update(
        connection,
        "UPDATE " + table + " SET reloads = true WHERE" + ONE,
        source,
        group.value(),
        Sql.oidParameter(oid),
        route.target().schema(),
        route.target().name());
  }

  /** The targets of the tables for which that is yet to be done. */
  public Set<TableName> toReload() throws SQLException {
    return Set.copyOf(
        Sql.query(
            connection,
            "SELECT * FROM "
                + table
                + " WHERE"
                + OWN
                + "AND reloads AND state NOT IN ('LIVE', 'RETIRED')",
            row -> name(row, "target"),
            source,
            group.value()));
  }

  /**
   * A table gets all its rows from the trail, so it needs no load any more. One that {@code
   * wasEmptied} has no earlier source either.
   */
  void takeOver(int oid, TableMap.Route route, boolean wasEmptied) throws SQLException {
    Sql.update(
        connection,
        "DELETE FROM "
            + table
            + " WHERE"
            + OWN
            + "AND target_schema = ? AND target_table = ? AND CASE WHEN source_oid = ?::oid THEN state = 'NEEDS_LOAD' ELSE ? END",
        source,
        group.value(),
        route.target().schema(),
        route.target().name(),
        Sql.oidParameter(oid),
        wasEmptied);
  }

  /** For a source table that has been dropped. */
  void forget(int oid) throws SQLException {
    Sql.update(
        connection,
        "DELETE FROM " + table + " WHERE" + OWN + "AND source_oid = ?::oid",
        source,
        group.value(),
        Sql.oidParameter(oid));
  }

  void rename(TableMap.Route from, TableMap.Route to) throws SQLException {
    Sql.update(
        connection,
        "UPDATE "
            + table
            + " SET source_schema = ?, source_table = ?, target_schema = ?, target_table = ? WHERE"
            + OWN
            + "AND source_schema = ? AND source_table = ? AND target_schema = ? AND target_table = ?",
        to.source().schema(),
        to.source().name(),
        to.target().schema(),
        to.target().name(),
        source,
        group.value(),
        from.source().schema(),
        from.source().name(),
        from.target().schema(),
        from.target().name());
  }

  /**
   * A load has found its table as the source had it by then, and leaves what came later to its own
   * cursor.
   */
  boolean appliesDdl(TableName target, Lsn commit, State served) {
    List<Entry> feeders = byTarget.getOrDefault(target, List.of());
    return (served == State.LIVE || !feeders.isEmpty())
        && feeders.stream()
            .allMatch(
                entry ->
                    !commit.isBefore(entry.lsn())
                        && (entry.state() == served
                            || entry.ofFiles()
                            || (served == State.LIVE && entry.state() == State.NEEDS_LOAD)));
  }

  /** Tells all Replicats of this source that files load the table as it was at {@code lsn}. */
  void setByFiles(int oid, TableMap.Route route, boolean complete, Lsn lsn) throws SQLException {
    Sql.update(
        connection,
        "UPDATE "
            + checkpoints
            + " SET control_version = control_version + 1 WHERE source = ? AND group_name <> ?",
        source,
        group.value());
    put(
        ALL_GROUPS,
        new Entry(
            oid,
            route.source(),
            route.target(),
            complete ? State.LIVE : State.LOADING,
            lsn,
            true,
            "",
            true),
        "state = excluded.state, lsn = excluded.lsn");
    if (complete) {
      Sql.update(
          connection,
          "UPDATE "
              + table
              + " s SET state = 'LIVE' FROM "
              + checkpoints
              + " c WHERE (c.source, c.group_name) = (s.source, s.group_name) AND c.end_lsn <= ?::pg_lsn"
              + " AND state = 'NEEDS_LOAD' AND s.source = ? AND source_oid = ?::oid AND target_schema = ? AND target_table = ?",
          lsn.toString(),
          source,
          Sql.oidParameter(oid),
          route.target().schema(),
          route.target().name());
    }
  }

  private void put(String owner, Entry entry, String onConflict) throws SQLException {
    Sql.update(
        connection,
        "INSERT INTO "
            + table
            + " AS s (source, group_name, source_oid, target_schema, target_table, format_version, source_schema, source_table, state, lsn, has_rows, unfinished)"
            + " VALUES (?, ?, ?::oid, ?, ?, ?, ?, ?, ?, ?::pg_lsn, ?, ?) ON CONFLICT (source, group_name, source_oid, target_schema, target_table) DO UPDATE SET "
            + onConflict,
        source,
        owner,
        Sql.oidParameter(entry.oid()),
        entry.target().schema(),
        entry.target().name(),
        CheckpointTable.VERSION,
        entry.source().schema(),
        entry.source().name(),
        entry.state().name(),
        entry.lsn().toString(),
        entry.hasRows(),
        entry.unfinished());
  }

  public void remove(Entry entry) throws SQLException {
    change("DELETE FROM " + table, entry);
  }

  public void finish(Entry entry) throws SQLException {
    change("UPDATE " + table + " SET unfinished = ''", entry);
  }

  void declareLive(List<Entry> declared) throws SQLException {
    for (Entry entry : declared) {
      change("UPDATE " + table + " SET state = 'LIVE', lsn = '0/0'", entry);
    }
  }

  private void change(String head, Entry entry) throws SQLException {
    Sql.update(
        connection,
        head + " WHERE" + ONE,
        source,
        entry.ofFiles() ? ALL_GROUPS : group.value(),
        Sql.oidParameter(entry.oid()),
        entry.target().schema(),
        entry.target().name());
  }

  void advance(Lsn lsn) throws SQLException {
    Sql.update(
        connection,
        "UPDATE "
            + table
            + " SET lsn = ?::pg_lsn WHERE"
            + OWN
            + "AND state = 'CATCHING_UP' AND lsn < ?::pg_lsn",
        lsn.toString(),
        source,
        group.value(),
        lsn.toString());
  }

  /** Returns whether no table is left that is catching up. */
  boolean merge(Lsn applied) throws SQLException {
    Sql.update(
        connection,
        "UPDATE "
            + table
            + " SET state = 'LIVE', reloads = false WHERE"
            + OWN
            + "AND state = 'CATCHING_UP' AND lsn >= ?::pg_lsn",
        source,
        group.value(),
        applied.toString());
    reload();
    return all().stream().noneMatch(entry -> entry.state() == State.CATCHING_UP);
  }

  /**
   * A table or a group besides these source tables that feeds the route's target; null if there is
   * none.
   */
  public @Nullable String otherFeeder(TableMap.Route route, Set<Integer> own) throws SQLException {
    return rivalFeeder(route, own, new RowScope(List.of(), List.of()));
  }

  /** The same, but for those that are known to have other values in the scope's columns. */
  public @Nullable String rivalFeeder(TableMap.Route route, Set<Integer> own, RowScope scope)
      throws SQLException {
    return Sql.first(
            connection,
            "SELECT * FROM "
                + table
                + " WHERE target_schema = ? AND target_table = ? AND NOT (source = ? AND group_name IN (?, '')"
                + " AND (source_oid = ANY (?::oid[]) OR (source_schema = ? AND source_table = ?)))"
                + " AND NOT (scope <> ? AND split_part(scope, chr(10), 1) = split_part(?, chr(10), 1)) LIMIT 1",
            row ->
                name(row, "source")
                    + (row.getString("group_name").isEmpty()
                        ? " through files"
                        : " through REPLICAT " + row.getString("group_name")),
            route.target().schema(),
            route.target().name(),
            source,
            group.value(),
            own.stream().mapToLong(Sql::oidParameter).toArray(),
            route.source().schema(),
            route.source().name(),
            scope.text(),
            scope.text())
        .orElse(null);
  }

  private static TableName name(ResultSet row, String side) throws SQLException {
    return new TableName(row.getString(side + "_schema"), row.getString(side + "_table"));
  }
}
