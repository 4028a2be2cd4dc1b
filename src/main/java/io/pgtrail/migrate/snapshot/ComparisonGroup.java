package io.pgtrail.migrate.snapshot;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.RowScope;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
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
    List<List<TableCopier>> groups =
        List.copyOf(
            copiers.stream()
                .collect(
                    Collectors.groupingBy(
                        copier ->
                            List.of(
                                copier.plan().written().stream().map(Field::name).collect(toSet()),
                                copier.scope(snapshot).text()),
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values());

    boolean isAlone = groups.size() == 1 && targetTable.otherSourceIn(feeders, "") == null;
    List<ComparisonGroup> shares = new ArrayList<>();
    for (List<TableCopier> group : groups) {
      RowScope scope = group.get(0).scope(snapshot);
      String otherSource =
          groups.stream()
              .filter(
                  other -> !other.equals(group) && !areApart(scope, other.get(0).scope(snapshot)))
              .map(other -> other.get(0).feeder().route().source().toString())
              .findFirst()
              .orElse(null);
      shares.add(
          new ComparisonGroup(
              targetTable,
              group,
              scope,
              otherSource != null || isAlone
                  ? otherSource
                  : targetTable.otherSourceIn(feeders, scope.text()),
              isAlone,
              keepsExtraRows));
    }
    return shares;
  }

  private static boolean areApart(RowScope one, RowScope other) {
    return one.fields().stream()
            .map(Field::name)
            .toList()
            .equals(other.fields().stream().map(Field::name).toList())
        && !one.values().equals(other.values());
  }

  public TableCopier first() {
    return copiers.get(0);
  }

  /** Whether a row that the source does not have is wrong. */
  public boolean ownsExtraRows() {
    return otherSource == null && !keepsExtraRows;
  }

  /** Empty if rows are only known by all their values. */
  public List<Field> key() {
    return first().plan().lookup() == TablePlan.Lookup.WHOLE_ROW
        ? List.of()
        : first().plan().key().stream().filter(first().plan().written()::contains).toList();
  }

  public List<Field> compared() {
    return targetTable.fidelity().followsUpdates() || key().isEmpty()
        ? first().plan().written().stream().filter(first()::isRepeatable).toList()
        : key();
  }
}
