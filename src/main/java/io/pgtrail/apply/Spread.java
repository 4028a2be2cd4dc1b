package io.pgtrail.apply;

import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Deals a batch's changes out to lanes: by key where rows cannot depend on each other, and else
 * table by table.
 */
final class Spread {
  private Spread() {}

  static List<List<Run>> over(int lanes, List<Run> runs) {
    List<List<Run>> shares = Stream.<List<Run>>generate(ArrayList::new).limit(lanes).toList();
    int[] loads = new int[lanes];
    Map<TableName, List<Run>> tables =
        runs.stream()
            .collect(
                Collectors.groupingBy(
                    run -> run.plan().target().name(), LinkedHashMap::new, Collectors.toList()));
    for (List<Run> table : tables.values()) {
      Run run = table.get(0);
      if (table.size() > 1 || !isIndependent(run)) {
        int lightest =
            IntStream.range(0, lanes)
                .boxed()
                .min(Comparator.comparingInt(lane -> loads[lane]))
                .orElseThrow();
        shares.get(lightest).addAll(table);
        table.forEach(whole -> loads[lightest] += whole.changes().size());
        continue;
      }
      boolean hasKey = run.plan().lookup() == TablePlan.Lookup.UNIQUE_KEY;
      run.changes().stream()
          .collect(
              Collectors.groupingBy(
                  record ->
                      laneOf(
                          hasKey
                              ? run.plan().keyOf(((RowChange) record.event()).oldRow())
                              : record.position(),
                          lanes)))
          .forEach((lane, changes) -> shares.get(lane).add(new Run(run.plan(), changes)));
    }
    return shares;
  }

  private static int laneOf(Object key, int lanes) {
    return ((key.hashCode() * 0x9E3779B1) >>> 16) % lanes;
  }

  /**
   * A second unique index ties rows together, and so does a key that passes from one to another.
   */
  private static boolean isIndependent(Run run) {
    TablePlan plan = run.plan();
    Stream<RowChange> changes = run.changes().stream().map(record -> (RowChange) record.event());
    if (plan.lookup() != TablePlan.Lookup.UNIQUE_KEY) {
      return plan.target().uniqueIndexes() == 0
          && changes.allMatch(change -> change.kind() == RowChange.Kind.INSERT);
    }
    return plan.target().uniqueIndexes() == 1
        && changes.allMatch(
            change ->
                change.kind() != RowChange.Kind.UPDATE
                    || plan.keyOf(change.oldRow()).equals(plan.keyOf(plan.newRowWithKey(change))));
  }
}
