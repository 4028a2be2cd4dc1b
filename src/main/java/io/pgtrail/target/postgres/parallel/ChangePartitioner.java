package io.pgtrail.target.postgres.parallel;

import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.TableChanges;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Deals a batch's changes out to workers: by key where rows cannot depend on each other, and else
 * table by table.
 */
public final class ChangePartitioner {
  private ChangePartitioner() {}

  public static List<List<TableChanges>> over(int workers, List<TableChanges> runs) {
    List<List<TableChanges>> shares =
        Stream.<List<TableChanges>>generate(ArrayList::new).limit(workers).toList();
    int[] loads = new int[workers];
    Map<TableName, List<TableChanges>> tables =
        runs.stream()
            .collect(
                Collectors.groupingBy(
                    run -> run.plan().target().name(), LinkedHashMap::new, Collectors.toList()));
    for (List<TableChanges> table : tables.values()) {
      TableChanges run = table.get(0);
      if (table.size() > 1 || !isIndependent(run)) {
        int lightest =
            IntStream.range(0, workers)
                .boxed()
                .min(Comparator.comparingInt(worker -> loads[worker]))
                .orElseThrow();
        shares.get(lightest).addAll(table);
        table.forEach(whole -> loads[lightest] += whole.changes().size());
        continue;
      }
      boolean hasKey = run.plan().lookup() == TablePlan.Lookup.UNIQUE_KEY;
      run.changes().stream()
          .collect(
              Collectors.groupingBy(
                  mapped ->
                      workerOf(
                          hasKey ? run.plan().keyOf(mapped.change().oldRow()) : mapped.position(),
                          workers)))
          .forEach(
              (worker, changes) -> shares.get(worker).add(new TableChanges(run.plan(), changes)));
    }
    return shares;
  }

  private static int workerOf(Object key, int workers) {
    return ((key.hashCode() * 0x9E3779B1) >>> 16) % workers;
  }

  /**
   * A second unique index ties rows together, and so does a key that passes from one to another.
   */
  private static boolean isIndependent(TableChanges run) {
    TablePlan plan = run.plan();
    Stream<RowChange> changes = run.changes().stream().map(mapped -> mapped.change());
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
