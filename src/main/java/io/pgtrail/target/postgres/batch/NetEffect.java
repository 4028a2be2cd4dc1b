package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.FastPathResult.Abort;
import io.pgtrail.target.postgres.batch.FastPathResult.Outcome;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a run of changes to one table comes to, key by key.
 *
 * <p>Applying it must end as applying the changes one by one would, or fail. So it keeps all that
 * they would have found out about the target: a row that is deleted and inserted again is both
 * deleted and inserted, a changed key stays an update of the old row, and a key that came and went
 * must be absent.
 */
final class NetEffect {
  /**
   * A row's final values, with columns that no change sent still unchanged.
   *
   * @param original the target's row that it was; null for an inserted one
   */
  record Net(@Nullable Row original, Row values) {}

  /** The values of a target row that no change has set yet. */
  private static final Row UNTOUCHED = new Row.Builder(0).build();

  private static final class KeyHistory {
    final Row key;
    final boolean expectedAbsent;
    @Nullable Net occupant;

    KeyHistory(Row key, boolean expectedAbsent) {
      this.key = key;
      this.expectedAbsent = expectedAbsent;
    }
  }

  /** These keys must not be on the target before anything is applied. */
  final List<Row> absent = new ArrayList<>();

  final List<Row> deleted = new ArrayList<>();
  final List<Net> updated = new ArrayList<>();
  final List<Row> inserted = new ArrayList<>();
  boolean changesKeys;
  int folded;

  private final TablePlan plan;
  private final Map<RowKey, KeyHistory> histories;

  /** Folds the changes, but stops at the first repeated key if REPERROR may skip a change. */
  NetEffect(TablePlan plan, List<MappedChange> changes) throws Abort {
    this.plan = plan;
    this.histories = new LinkedHashMap<>(plan.stopsAtErrors() ? 2 * changes.size() : 16);
    for (MappedChange mapped : changes) {
      if (!plan.stopsAtErrors() && hasSeen(mapped.change())) {
        break;
      }
      fold(mapped.change());
      folded++;
    }
    histories.values().forEach(this::conclude);
  }

  private boolean hasSeen(RowChange change) {
    return histories.containsKey(plan.keyOf(change.oldRow()))
        || (change.after() != null
            && histories.containsKey(plan.keyOf(plan.newRowWithKey(change))));
  }

  private void fold(RowChange change) throws Abort {
    if (!plan.isComplete(change)) {
      throw new Abort(Outcome.INCOMPLETE_CHANGE, plan);
    }
    if (change.kind() == RowChange.Kind.INSERT) {
      arrive(new Net(null, change.newRow()));
      return;
    }
    KeyHistory history = historyOfExisting(change.oldRow());
    Net row = history.occupant;
    if (row == null) {
      throw new Abort(Outcome.CONTRADICTORY_CHANGES, plan);
    }
    history.occupant = null;
    if (change.kind() == RowChange.Kind.DELETE) {
      if (row.original() != null) {
        deleted.add(row.original());
      }
      return;
    }
    Row values = plan.newRowWithKey(change);
    Net next =
        new Net(row.original(), row.values().size() == 0 ? values : values.over(row.values()));
    if (plan.sameKey(values, history.key)) {
      history.occupant = next;
    } else {
      arrive(next);
    }
  }

  private KeyHistory historyOfExisting(Row row) {
    RowKey key = plan.keyOf(row);
    KeyHistory history = histories.get(key);
    if (history == null) {
      history = new KeyHistory(row, false);
      history.occupant = new Net(row, UNTOUCHED);
      histories.put(key, history);
    }
    return history;
  }

  private void arrive(Net row) throws Abort {
    KeyHistory history =
        histories.computeIfAbsent(plan.keyOf(row.values()), key -> new KeyHistory(key.row(), true));
    if (history.occupant != null) {
      throw new Abort(Outcome.CONTRADICTORY_CHANGES, plan);
    }
    history.occupant = row;
  }

  private void conclude(KeyHistory history) {
    Net row = history.occupant;
    if (row == null) {
      if (history.expectedAbsent) {
        absent.add(history.key);
      }
    } else if (row.original() == null) {
      inserted.add(row.values());
    } else {
      updated.add(row);
      changesKeys |= !plan.sameKey(row.original(), row.values());
    }
  }
}
