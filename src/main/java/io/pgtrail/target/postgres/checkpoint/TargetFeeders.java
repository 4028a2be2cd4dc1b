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
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The source tables that feed some target tables, through any group, as all checkpoint tables of
 * the database had them when this was made.
 */
public final class TargetFeeders {
  /** Every new table costs this search, so it begins at the few primary keys of five columns. */
  private static final String STATE_TABLES =
      """
      SELECT nspname, left(relname, -length('_tables'))
      FROM (SELECT indrelid FROM pg_index WHERE indnatts = 5 AND indisprimary OFFSET 0) keyed,
        LATERAL (SELECT * FROM pg_class WHERE oid = indrelid AND relname LIKE '%\\_tables' OFFSET 0) c
        JOIN pg_namespace n ON n.oid = relnamespace
      WHERE has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
        AND (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND attname IN ('source_oid', 'group_name', 'format_version')) = 3
      """;

  /** A group that feeds a table, with its record of that table. */
  public record Group(GroupRows owner, TableRecord record) {
    public String name() {
      return owner.group();
    }

    String describe(RecordedSource table) {
      return table.name()
          + (name().equals(StateTable.FILES) ? " through files" : " through REPLICAT " + name());
    }
  }

  private final GroupRows self;
  private final Map<TableName, List<Group>> byTarget = new HashMap<>();

  TargetFeeders(Connection connection, GroupRows self, Collection<TableName> targets)
      throws SQLException {
    this.self = self;
    Sql.RowReader<TableName> name = row -> new TableName(row.getString(1), row.getString(2));
    for (TableName table : Sql.query(connection, STATE_TABLES, name)) {
      read(connection, new CheckpointTable(table), targets);
    }
  }

  private void read(Connection connection, CheckpointTable table, Collection<TableName> targets)
      throws SQLException {
    String sql = "SELECT * FROM " + table.states().sql() + " WHERE state <> 'RETIRED'";
    Object[] names = {StateTable.schemas(targets), StateTable.names(targets)};
    List<StateRow> rows =
        Sql.query(connection, sql + StateTable.named(targets), StateRow::read, names);
    for (List<StateRow> ofGroup :
        rows.stream().collect(groupingBy(row -> List.of(row.source(), row.group()))).values()) {
      GroupRows owner = new GroupRows(table, ofGroup.get(0).source(), ofGroup.get(0).group());
      for (TableRecord record : StateRow.records(ofGroup)) {
        byTarget
            .computeIfAbsent(record.target(), unused -> new ArrayList<>())
            .add(new Group(owner, record));
      }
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
    return feeder.owner().equals(self)
        || (hasOwnSource(feeder) && feeder.name().equals(StateTable.FILES));
  }

  private boolean hasOwnSource(Group feeder) {
    return feeder.owner().source().equals(self.source());
  }

  /** The other groups that bring the same rows of one of these sources into the target. */
  public List<Group> duplicates(TableName target, List<RecordedSource> own) {
    Predicate<RecordedSource> hasSameRows =
        theirs ->
            own.stream()
                .anyMatch(ours -> ours.name().equals(theirs.name()) && ours.hasFiltersOf(theirs));
    return byTarget.getOrDefault(target, List.of()).stream()
        .filter(feeder -> hasOwnSource(feeder) && !isOwn(feeder))
        .filter(feeder -> feeder.record().sources().stream().anyMatch(hasSameRows))
        .toList();
  }

  /** Returns the other groups that feed these targets from such a table of this group's source. */
  public List<GroupRows> sharers(Predicate<RecordedSource> isWanted) {
    return byTarget.values().stream()
        .flatMap(List::stream)
        .filter(feeder -> hasOwnSource(feeder) && !isOwn(feeder))
        .filter(feeder -> feeder.record().sources().stream().anyMatch(isWanted))
        .map(Group::owner)
        .distinct()
        .toList();
  }

  public void requireNoDuplicate(Map<TableName, List<RecordedSource>> own) {
    for (Map.Entry<TableName, List<RecordedSource>> table : own.entrySet()) {
      List<Group> others = duplicates(table.getKey(), table.getValue());
      if (!others.isEmpty()) {
        throw refusal(others.get(0));
      }
    }
  }

  public Fault refusal(Group first) {
    TableName target = first.record().target();
    return new Fault(
        Code.SECOND_FEEDER,
        "%s is fed by %s already, and REPLICAT %s would bring the same rows a second time."
            .formatted(target, first.describe(first.record().sources().get(0)), self.group()),
        "Give the two different filters, or leave the table out with MAPEXCLUDE. To have %1$s take it over, STOP %2$s if it runs, and run LOAD REPLICAT %1$s, TABLE %3$s, REPLACE."
            .formatted(self.group(), first.name(), target));
  }

  /**
   * Keeps other groups from starting to feed these tables from the same sources until the
   * transaction ends. It comes before reading who does.
   */
  static void lock(Connection connection, String source, Map<TableName, List<RecordedSource>> added)
      throws SQLException {
    Set<Integer> keys = new TreeSet<>();
    for (Map.Entry<TableName, List<RecordedSource>> target : added.entrySet()) {
      // Tables share a few locks, since the server has room for only so many.
      int bucket = Math.floorMod(target.getKey().toString().hashCode(), 256);
      for (RecordedSource table : target.getValue()) {
        for (int filter : table.filters()) {
          keys.add(List.of(source, filter, bucket).toString().hashCode());
        }
      }
    }
    Sql.strings(
        connection,
        "SELECT pg_advisory_xact_lock(hashtext('pgtrail feeders'), key) FROM unnest(?::int[]) key",
        (Object) keys.stream().mapToInt(Integer::intValue).toArray());
  }
}
