package io.pgtrail.target.postgres.checkpoint;

import static java.util.stream.Collectors.groupingBy;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.postgres.RowScope;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableRecord;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The source tables that feed some target tables, through any group, as all checkpoint tables of
 * the database had them when this was made.
 */
public final class TargetFeeders {
  private static final String STATE_TABLES =
      """
      SELECT nspname, left(relname, -length('_tables')) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind = 'r' AND right(relname, length('_tables')) = '_tables'
        AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
        AND (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attname IN ('source_oid', 'group_name', 'format_version')) = 3
      """;

  public record Group(CheckpointTable checkpoints, String source, String name, TableRecord record) {
    String describe(RecordedSource table) {
      return table.name()
          + (name.equals(StateTable.FILES) ? " through files" : " through REPLICAT " + name);
    }
  }

  private final CheckpointTable checkpoints;
  private final String source;
  private final String group;
  private final Map<TableName, List<Group>> byTarget = new HashMap<>();

  TargetFeeders(
      Connection connection,
      CheckpointTable checkpoints,
      String source,
      String group,
      Collection<TableName> targets)
      throws SQLException {
    this.checkpoints = checkpoints;
    this.source = source;
    this.group = group;
    for (CheckpointTable table :
        Sql.query(
            connection,
            STATE_TABLES,
            row -> new CheckpointTable(new TableName(row.getString(1), row.getString(2))))) {
      Sql.query(
              connection,
              "SELECT * FROM "
                  + table.states().sql()
                  + " WHERE state <> 'RETIRED'"
                  + StateTable.NAMED,
              StateRow::read,
              StateTable.schemas(targets),
              StateTable.names(targets))
          .stream()
          .collect(groupingBy(row -> List.of(row.source(), row.group())))
          .forEach(
              (owner, rows) ->
                  StateRow.records(rows)
                      .forEach(
                          record ->
                              byTarget
                                  .computeIfAbsent(record.target(), unused -> new ArrayList<>())
                                  .add(new Group(table, owner.get(0), owner.get(1), record))));
    }
  }

  /** A feeder of the target besides these sources of this group; null if there is none. */
  public @Nullable String other(TableName target, List<RecordedSource> own) {
    return otherSource(target, own, "");
  }

  /** Does as {@link #other}, but ignores the feeders with other values in this {@link RowScope}. */
  public @Nullable String otherSource(TableName target, List<RecordedSource> own, String scope) {
    for (Group feeder : byTarget.getOrDefault(target, List.of())) {
      for (RecordedSource table : feeder.record().sources()) {
        boolean isOwn = isOwn(feeder) && own.stream().anyMatch(table::isSameTable);
        if (!isOwn && !areApart(scope, table.scope())) {
          return feeder.describe(table);
        }
      }
    }
    return null;
  }

  private static boolean areApart(String scope, String other) {
    return !scope.equals(other) && scope.lines().findFirst().equals(other.lines().findFirst());
  }

  private boolean isOwn(Group feeder) {
    return feeder.source().equals(source)
        && (feeder.name().equals(StateTable.FILES)
            || (feeder.name().equals(group) && feeder.checkpoints().equals(checkpoints)));
  }

  /** The other groups that bring the same rows of one of these sources into the target. */
  public List<Group> duplicates(TableName target, List<RecordedSource> own) {
    return byTarget.getOrDefault(target, List.of()).stream()
        .filter(feeder -> feeder.source().equals(source) && !isOwn(feeder))
        .filter(
            feeder ->
                feeder.record().sources().stream()
                    .anyMatch(
                        theirs ->
                            own.stream()
                                .anyMatch(
                                    ours ->
                                        ours.name().equals(theirs.name())
                                            && ours.hasFiltersOf(theirs))))
        .toList();
  }

  public void requireNoDuplicate(Map<TableName, List<RecordedSource>> own) {
    own.forEach(
        (target, sources) ->
            duplicates(target, sources).stream()
                .findFirst()
                .ifPresent(
                    first -> {
                      throw refusal(first);
                    }));
  }

  public Fault refusal(Group first) {
    TableName target = first.record().target();
    return new Fault(
        Code.SECOND_FEEDER,
        target
            + " is fed by "
            + first.describe(first.record().sources().get(0))
            + " already, and REPLICAT "
            + group
            + " would bring the same rows a second time.",
        "Give the two different filters, or leave the table out with MAPEXCLUDE. To have "
            + group
            + " take it over, STOP "
            + first.name()
            + " if it runs, and run LOAD REPLICAT "
            + group
            + ", TABLE "
            + target
            + ", REPLACE.");
  }

  /**
   * Keeps other groups from starting to feed these tables from the same sources until the
   * transaction ends. It comes before reading who does.
   */
  static void lock(Connection connection, String source, Map<TableName, List<RecordedSource>> added)
      throws SQLException {
    // Tables share a few locks, since the server has room for only so many.
    int[] keys =
        added.entrySet().stream()
            .flatMap(
                entry ->
                    entry.getValue().stream()
                        .flatMap(
                            table ->
                                table.filters().stream()
                                    .map(
                                        filter ->
                                            List.of(
                                                    source,
                                                    filter,
                                                    Math.floorMod(
                                                        entry.getKey().toString().hashCode(), 256))
                                                .toString())))
            .mapToInt(String::hashCode)
            .distinct()
            .sorted()
            .toArray();
    Sql.strings(
        connection,
        "SELECT pg_advisory_xact_lock(hashtext('pgtrail feeders'), key) FROM unnest(?::int[]) key",
        (Object) keys);
  }
}
