package io.pgtrail.copy;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.Field;
import io.pgtrail.apply.RowScope;
import io.pgtrail.apply.TablePlan;
import io.pgtrail.apply.TargetFeeders;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The pipes that write the same columns of a target table in the same scope, and so can be compared
 * with it together.
 *
 * @param rival another source whose rows cannot be told from these; null if there is none
 * @param isAlone whether the table has no other rows at all
 * @param keepsExtraRows whether it is meant to have rows that the source no longer has
 */
public record Share(
    Unit unit,
    List<Pipe> pipes,
    RowScope scope,
    @Nullable String rival,
    boolean isAlone,
    boolean keepsExtraRows) {
  public static List<Share> of(
      Unit unit,
      List<Pipe> pipes,
      Snapshot snapshot,
      TargetFeeders feeders,
      boolean keepsExtraRows) {
    List<List<Pipe>> groups =
        List.copyOf(
            pipes.stream()
                .collect(
                    Collectors.groupingBy(
                        pipe ->
                            List.of(
                                pipe.plan().written().stream().map(Field::name).collect(toSet()),
                                pipe.scope(snapshot).text()),
                        LinkedHashMap::new,
                        Collectors.toList()))
                .values());

    boolean isAlone = groups.size() == 1 && unit.rivalIn(feeders, "") == null;
    List<Share> shares = new ArrayList<>();
    for (List<Pipe> group : groups) {
      RowScope scope = group.get(0).scope(snapshot);
      String rival =
          groups.stream()
              .filter(
                  other -> !other.equals(group) && !areApart(scope, other.get(0).scope(snapshot)))
              .map(other -> other.get(0).feeder().route().source().toString())
              .findFirst()
              .orElse(null);
      shares.add(
          new Share(
              unit,
              group,
              scope,
              rival != null || isAlone ? rival : unit.rivalIn(feeders, scope.text()),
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

  public Pipe first() {
    return pipes.get(0);
  }

  /** Whether a row that the source does not have is wrong. */
  public boolean ownsExtraRows() {
    return rival == null && !keepsExtraRows;
  }

  /** Empty if rows are only known by all their values. */
  public List<Field> key() {
    return first().plan().lookup() == TablePlan.Lookup.WHOLE_ROW
        ? List.of()
        : first().plan().key().stream().filter(first().plan().written()::contains).toList();
  }

  public List<Field> compared() {
    return unit.fidelity().followsUpdates() || key().isEmpty()
        ? first().plan().written().stream().filter(first()::isRepeatable).toList()
        : key();
  }
}
