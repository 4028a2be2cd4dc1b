package io.pgtrail.runtime.status;

import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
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
    DDL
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
      long ddl) {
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
          count.applyAsLong(Measure.DDL));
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

  private final Map<Flow, Counter> counters = new HashMap<>();
  private final List<Counter> touched = new ArrayList<>();
  private final Map<Flow, Counts> totals = new LinkedHashMap<>();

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

    private void add(int index) {
      pending[index]++;
      if (!isTouched) {
        isTouched = true;
        touched.add(this);
      }
    }
  }

  public Counter counter(Flow flow) {
    return counters.computeIfAbsent(flow, Counter::new);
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
