package io.pgtrail.target.postgres.parallel;

import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.TableChanges;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.math.NumberUtils;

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
    Map<TableName, List<TableChanges>> tables = new LinkedHashMap<>();
    for (TableChanges run : runs) {
      tables.computeIfAbsent(run.plan().target().name(), unused -> new ArrayList<>()).add(run);
    }
    for (List<TableChanges> table : tables.values()) {
      TableChanges run = table.get(0);
      if (table.size() > 1 || !isIndependent(run)) {
        int lightest = ArrayUtils.indexOf(loads, NumberUtils.min(loads));
        shares.get(lightest).addAll(table);
        table.forEach(whole -> loads[lightest] += whole.changes().size());
      } else {
        TablePlan plan = run.plan();
        run.changes().stream()
            .collect(Collectors.groupingBy(mapped -> workerOf(plan, mapped, workers)))
            .forEach((worker, changes) -> shares.get(worker).add(new TableChanges(plan, changes)));
      }
    }
    return shares;
  }

  private static int workerOf(TablePlan plan, MappedChange mapped, int workers) {
    boolean hasKey = plan.lookup() == TablePlan.Lookup.UNIQUE_KEY;
    Object key = hasKey ? plan.keyOf(mapped.change().oldRow()) : mapped.position();
    return ((key.hashCode() * 0x9E3779B1) >>> 16) % workers;
  }

  /** Rows depend on each other through a second unique index, or an update of their key. */
  private static boolean isIndependent(TableChanges run) {
    TablePlan plan = run.plan();
    Stream<RowChange> changes = run.changes().stream().map(MappedChange::change);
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
