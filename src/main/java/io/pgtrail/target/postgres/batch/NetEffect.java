package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.TablePlan;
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

  private final TablePlan plan;
  private final Map<RowKey, KeyHistory> histories;
  private final List<Row> absent = new ArrayList<>();
  private final List<Row> deleted = new ArrayList<>();
  private final List<Net> updated = new ArrayList<>();
  private final List<Row> inserted = new ArrayList<>();
  private boolean changesKeys;
  private int folded;

  private NetEffect(TablePlan plan, int changes) {
    this.plan = plan;

    this.histories = new LinkedHashMap<>(plan.stopsAtErrors() ? 2 * changes : 16);
  }

  /**
   * Folds the changes, or stops at the first repeated key if the plan does not fold. Returns null
   * if they contradict each other or lack values, which the ordered path then reports.
   */
  static @Nullable NetEffect of(TablePlan plan, List<MappedChange> changes) {
    NetEffect effect = new NetEffect(plan, changes.size());
    for (MappedChange mapped : changes) {
      RowChange change = mapped.change();
      if (!plan.stopsAtErrors() && effect.hasSeen(change)) {
        break;
      }
      if (!effect.fold(change)) {
        return null;
      }
      effect.folded++;
    }
    effect.histories.values().forEach(effect::conclude);
    return effect;
  }

  int folded() {
    return folded;
  }

  private boolean hasSeen(RowChange change) {
    return histories.containsKey(plan.keyOf(change.oldRow()))
        || (change.after() != null
            && histories.containsKey(plan.keyOf(plan.newRowWithKey(change))));
  }

  /** Keys that must not be on the target before anything is applied. */
  List<Row> absent() {
    return absent;
  }

  List<Row> deleted() {
    return deleted;
  }

  List<Net> updated() {
    return updated;
  }

  List<Row> inserted() {
    return inserted;
  }

  boolean changesKeys() {
    return changesKeys;
  }

  private boolean fold(RowChange change) {
    if (!plan.isComplete(change)) {
      return false;
    }
    if (change.kind() == RowChange.Kind.INSERT) {
      return arrive(new Net(null, change.newRow()));
    }
    KeyHistory history = historyOfExisting(change.oldRow());
    Net row = history.occupant;
    if (row == null) {
      return false;
    }
    history.occupant = null;
    if (change.kind() == RowChange.Kind.DELETE) {
      if (row.original() != null) {
        deleted.add(row.original());
      }
      return true;
    }
    Row values = plan.newRowWithKey(change);

    Net next =
        new Net(row.original(), row.values().size() == 0 ? values : values.over(row.values()));
    if (plan.sameKey(values, history.key)) {
      history.occupant = next;
      return true;
    }
    return arrive(next);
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

  private boolean arrive(Net row) {
    KeyHistory history =
        histories.computeIfAbsent(plan.keyOf(row.values()), key -> new KeyHistory(key.row(), true));
    if (history.occupant != null) {
      return false;
    }
    history.occupant = row;
    return true;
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
