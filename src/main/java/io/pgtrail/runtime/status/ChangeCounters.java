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
import java.util.function.ToLongFunction;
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
    public static final Counts NONE = of(measure -> 0);

    private static Counts of(ToLongFunction<Measure> count) {
      return new Counts(
          count.applyAsLong(Measure.INSERTS),
          count.applyAsLong(Measure.UPDATES),
          count.applyAsLong(Measure.DELETES),
          count.applyAsLong(Measure.TRUNCATES),
          count.applyAsLong(Measure.DISCARDS),
          count.applyAsLong(Measure.IGNORES),
          count.applyAsLong(Measure.COLLISIONS),
          count.applyAsLong(Measure.DDL),
          count.applyAsLong(Measure.FAST_PATH),
          count.applyAsLong(Measure.NO_UNIQUE_KEY),
          count.applyAsLong(Measure.TRIGGERS),
          count.applyAsLong(Measure.CONFLICT_RULES),
          count.applyAsLong(Measure.NOBATCHSQL),
          count.applyAsLong(Measure.AFTER_FAILURE));
    }

    public long get(Measure measure) {
      return switch (measure) {
        case INSERTS -> inserts;
        case UPDATES -> updates;
        case DELETES -> deletes;
        case TRUNCATES -> truncates;
        case DISCARDS -> discards;
        case IGNORES -> ignores;
        case COLLISIONS -> collisions;
        case DDL -> ddl;
        case FAST_PATH -> fastPath;
        case NO_UNIQUE_KEY -> noUniqueKey;
        case TRIGGERS -> triggers;
        case CONFLICT_RULES -> conflictRules;
        case NOBATCHSQL -> noBatchSql;
        case AFTER_FAILURE -> afterFailure;
      };
    }

    public Counts plus(Counts other) {
      return of(measure -> get(measure) + other.get(measure));
    }

    public Counts minus(Counts other) {
      return of(measure -> get(measure) - other.get(measure));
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
  synchronized void mergeRetired(Collection<Map<Flow, Counts>> copies) {
    if (!toMerge.isEmpty()) {
      merge(totals);
      copies.forEach(this::merge);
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
      pending.put(counter.flow, Counts.of(measure -> counter.pending[measure.ordinal()]));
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
