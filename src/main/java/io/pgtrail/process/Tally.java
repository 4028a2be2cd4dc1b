package io.pgtrail.process;

import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableName;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Counts changes by table. They count once the stage has made them durable, so that what is rolled
 * back and done again counts once. The stage's thread counts; any thread may read the totals.
 */
public final class Tally {
  /** From which table to which; for a group that writes trails, {@code trail} says into which. */
  public record Flow(@Nullable String trail, TableName source, TableName target) {}

  /** Changes by kind. */
  public record Counts(long inserts, long updates, long deletes, long truncates) {
    public static final Counts NONE = new Counts(0, 0, 0, 0);

    public Counts plus(Counts other) {
      return new Counts(
          inserts + other.inserts,
          updates + other.updates,
          deletes + other.deletes,
          truncates + other.truncates);
    }

    public Counts minus(Counts other) {
      return plus(new Counts(-other.inserts, -other.updates, -other.deletes, -other.truncates));
    }

    public long operations() {
      return inserts + updates + deletes + truncates;
    }
  }

  private final Map<Flow, Counter> counters = new HashMap<>();
  private final List<Counter> touched = new ArrayList<>();
  private final Map<Flow, Counts> totals = new LinkedHashMap<>();

  /** Counts one flow's changes. */
  public final class Counter {
    private static final int TRUNCATE = 3;

    private final Flow flow;
    private final long[] pending = new long[TRUNCATE + 1];
    private boolean isTouched;

    private Counter(Flow flow) {
      this.flow = flow;
    }

    public void count(RowChange.Kind kind) {
      add(kind.ordinal());
    }

    public void countTruncate() {
      add(TRUNCATE);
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

  public synchronized void commit() {
    for (Counter counter : touched) {
      long[] pending = counter.pending;
      totals.merge(
          counter.flow, new Counts(pending[0], pending[1], pending[2], pending[3]), Counts::plus);
    }
    rollBack();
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
}
