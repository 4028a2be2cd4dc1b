package io.pgtrail.migrate.snapshot;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.RowScope;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The copiers that write the same columns of a target table in the same scope, and so can be
 * compared with it together.
 *
 * @param otherSource another source whose rows cannot be told from these; null if there is none
 * @param isAlone whether the table has no other rows at all
 * @param keepsExtraRows whether it is meant to have rows that the source no longer has
 */
public record ComparisonGroup(
    TargetTable targetTable,
    List<TableCopier> copiers,
    RowScope scope,
    @Nullable String otherSource,
    boolean isAlone,
    boolean keepsExtraRows) {
  public static List<ComparisonGroup> of(
      TargetTable targetTable,
      List<TableCopier> copiers,
      Snapshot snapshot,
      TargetFeeders feeders,
      boolean keepsExtraRows) {
    Map<List<?>, List<TableCopier>> groups = new LinkedHashMap<>();
    for (TableCopier copier : copiers) {
      Set<String> columns = copier.plan().written().stream().map(Field::name).collect(toSet());
      List<?> likeness = List.of(columns, copier.scope(snapshot).text());
      groups.computeIfAbsent(likeness, unused -> new ArrayList<>()).add(copier);
    }
    boolean isAlone = groups.size() == 1 && targetTable.otherSourceIn(feeders, "") == null;
    List<ComparisonGroup> all = new ArrayList<>();
    for (List<TableCopier> group : groups.values()) {
      RowScope scope = group.get(0).scope(snapshot);
      String otherSource =
          groups.values().stream()
              .filter(other -> !other.equals(group))
              .map(other -> other.get(0))
              .filter(other -> !areApart(scope, other.scope(snapshot)))
              .map(other -> other.feeder().route().source().toString())
              .findFirst()
              .orElseGet(() -> isAlone ? null : targetTable.otherSourceIn(feeders, scope.text()));
      all.add(new ComparisonGroup(targetTable, group, scope, otherSource, isAlone, keepsExtraRows));
    }
    return all;
  }

  private static boolean areApart(RowScope one, RowScope other) {
    return names(one.fields()).equals(names(other.fields()))
        && !one.values().equals(other.values());
  }

  static List<String> names(List<Field> fields) {
    return fields.stream().map(Field::name).toList();
  }

  public TableCopier first() {
    return copiers.get(0);
  }

  /** Returns whether a target row that the source does not have counts as a difference. */
  public boolean ownsExtraRows() {
    return otherSource == null && !keepsExtraRows;
  }

  /** Returns the columns that identify a row, or none if only all its values do. */
  public List<Field> key() {
    return first().plan().lookup() == TablePlan.Lookup.WHOLE_ROW
        ? List.of()
        : first().plan().key().stream().filter(first().plan().written()::contains).toList();
  }

  /** Returns the columns by which rows are matched and shown. */
  public List<Field> identifying() {
    return key().isEmpty() ? compared() : key();
  }

  public List<Field> compared() {
    return targetTable.fidelity().followsUpdates() || key().isEmpty()
        ? first().plan().written().stream().filter(first()::isRepeatable).toList()
        : key();
  }
}
