package io.pgtrail.runtime.status;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Counts changes by table. They count once the stage has made them durable, so that what is rolled
 * back and done again counts once. The stage's thread counts; any thread may read the totals.
 */
public final class ChangeCounters {
  /**
   * From which table to which.
   *
   * @param trail into which, for a group that writes trails
   * @param target null if no MAP takes the source; its changes then count as ignored
   */
  public record Flow(@Nullable String trail, TableName source, @Nullable TableName target) {}

  /** What is counted. The first three are in the order of {@link RowChange.Kind}. */
  public enum Measure {
    INSERTS,
    UPDATES,
    DELETES,
    TRUNCATES,
    DISCARDS,
    IGNORES,
    COLLISIONS,
    DDL,
    /**
     * This and the following say which way a Replicat has taken a change to a database, and why.
     */
    FAST_PATH,
    NO_UNIQUE_KEY,
    TRIGGERS,
    CONFLICT_RULES,
    NOBATCHSQL,
    AFTER_FAILURE;

    public boolean isPath() {
      return compareTo(FAST_PATH) >= 0;
    }
  }

  /** Changes by kind. */
  public record Counts(
      long inserts,
      long updates,
      long deletes,
      long truncates,
      long discards,
      long ignores,
      long collisions,
      long ddl,
      long fastPath,
      long noUniqueKey,
      long triggers,
      long conflictRules,
      long noBatchSql,
      long afterFailure) {
    public static final Counts NONE = of(new long[MEASURES]);

    /** The array is in the order of {@link Measure}. */
    private static Counts of(long[] n) {
      return new Counts(
          n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10], n[11], n[12], n[13]);
    }

    private long[] toArray() {
      return new long[] {
        inserts,
        updates,
        deletes,
        truncates,
        discards,
        ignores,
        collisions,
        ddl,
        fastPath,
        noUniqueKey,
        triggers,
        conflictRules,
        noBatchSql,
        afterFailure
      };
    }

    public long get(Measure measure) {
      return toArray()[measure.ordinal()];
    }

    public Counts plus(Counts other) {
      return plus(1, other);
    }

    public Counts minus(Counts other) {
      return plus(-1, other);
    }

    private Counts plus(int sign, Counts other) {
      long[] sums = toArray();
      long[] added = other.toArray();
      for (int i = 0; i < sums.length; i++) {
        sums[i] += sign * added[i];
      }
      return of(sums);
    }

    public long operations() {
      return inserts + updates + deletes + truncates;
    }
  }

  private static final int MEASURES = Measure.values().length;

  /**
   * The counts of objects that are gone stand under this name, but for the latest {@link
   * #MAX_GONE}.
   */
  private static final TableName DROPPED = new TableName("pgtrail", "dropped_objects");

  private static final int MAX_GONE = 100;

  private final Map<Flow, Counter> counters = new HashMap<>();
  private final List<Counter> touched = new ArrayList<>();
  private final Map<Flow, Counts> totals = new LinkedHashMap<>();

  private final Set<TableName> gone = new LinkedHashSet<>();

  /** These names have left {@link #gone}, and may have counts that are not committed yet. */
  private final Set<TableName> retired = new HashSet<>();

  /** These have none, and their totals are yet to be merged. */
  private final Set<TableName> toMerge = new HashSet<>();

  private long operations;

  /** Counts one flow's changes. */
  public final class Counter {
    private final Flow flow;
    private final long[] pending = new long[MEASURES];
    private boolean isTouched;

    private Counter(Flow flow) {
      this.flow = flow;
    }

    public void count(RowChange.Kind kind) {
      add(kind.ordinal());
    }

    public void count(Measure measure) {
      add(measure.ordinal());
    }

    /** For a change that was counted, and then not applied. */
    public void retract(RowChange.Kind kind) {
      pending[kind.ordinal()]--;
    }

    public void retract(Measure measure) {
      pending[measure.ordinal()]--;
    }

    private void add(int index) {
      pending[index]++;
      if (!isTouched) {
        isTouched = true;
        touched.add(this);
      }
    }
  }

  public Counter counter(Flow flow) {
    gone.remove(flow.source());
    return counters.computeIfAbsent(flow, Counter::new);
  }

  /**
   * Notes that the source has dropped or renamed these objects, so that their counts do not fill
   * the heap.
   */
  public void retire(Collection<TableName> names) {
    gone.addAll(names);
    if (gone.size() >= 2 * MAX_GONE) {
      Set<TableName> oldest = gone.stream().limit(gone.size() - MAX_GONE).collect(toSet());
      gone.removeAll(oldest);
      counters.keySet().removeIf(flow -> oldest.contains(flow.source()));
      retired.addAll(oldest);
    }
  }

  /**
   * Merges the totals of the objects that are long gone, and does the same to these earlier copies
   * of the totals.
   */
  synchronized void mergeRetired(Supplier<List<Map<Flow, Counts>>> copies) {
    if (!toMerge.isEmpty()) {
      merge(totals);
      copies.get().forEach(this::merge);
      toMerge.clear();
    }
  }

  private void merge(Map<Flow, Counts> counts) {
    for (Flow flow : List.copyOf(counts.keySet())) {
      if (toMerge.contains(flow.source())) {
        counts.merge(
            new Flow(flow.trail(), DROPPED, flow.target() == null ? null : DROPPED),
            requireNonNull(counts.remove(flow)),
            Counts::plus);
      }
    }
  }

  /** Takes what has been counted since the last commit, to {@link #commit(Map)} it later. */
  public Map<Flow, Counts> takePending() {
    Map<Flow, Counts> pending = new LinkedHashMap<>();
    for (Counter counter : touched) {
      pending.put(counter.flow, Counts.of(counter.pending));
    }
    rollBack();
    return pending;
  }

  public void commit() {
    commit(takePending());
  }

  public synchronized void commit(Map<Flow, Counts> taken) {
    taken.forEach(
        (flow, counts) -> {
          totals.merge(flow, counts, Counts::plus);
          operations += counts.operations();
        });
    toMerge.addAll(retired);
    retired.clear();
  }

  public void rollBack() {
    for (Counter counter : touched) {
      Arrays.fill(counter.pending, 0);
      counter.isTouched = false;
    }
    touched.clear();
  }

  public synchronized Map<Flow, Counts> totals() {
    return new LinkedHashMap<>(totals);
  }

  public synchronized long operations() {
    return operations;
  }
}
