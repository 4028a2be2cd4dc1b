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

  /** All that has happened to one key. */
  private static final class Slot {
    final Row key;
    final boolean expectedAbsent;
    @Nullable Net occupant;

    Slot(Row key, boolean expectedAbsent) {
      this.key = key;
      this.expectedAbsent = expectedAbsent;
    }
  }

  private final TablePlan plan;
  private final Map<RowKey, Slot> slots;
  private final List<Row> absent = new ArrayList<>();
  private final List<Row> deleted = new ArrayList<>();
  private final List<Net> updated = new ArrayList<>();
  private final List<Row> inserted = new ArrayList<>();
  private boolean changesKeys;
  private int folded;

  private NetEffect(TablePlan plan, int changes) {
    this.plan = plan;

    this.slots = new LinkedHashMap<>(plan.folds() ? 2 * changes : 16);
  }

  /**
   * Of all the changes; or, where the plan does not fold, of those before the first that has a key
   * again. Null if they contradict each other, which only the ordered path can pin down.
   */
  static @Nullable NetEffect of(TablePlan plan, List<MappedChange> changes) {
    NetEffect effect = new NetEffect(plan, changes.size());
    for (MappedChange mapped : changes) {
      RowChange change = mapped.change();
      if (!plan.folds() && effect.hasSeen(change)) {
        break;
      }
      if (!effect.fold(change)) {
        return null;
      }
      effect.folded++;
    }
    effect.slots.values().forEach(effect::conclude);
    return effect;
  }

  /** How many changes it stands for. */
  int folded() {
    return folded;
  }

  private boolean hasSeen(RowChange change) {
    return slots.containsKey(plan.keyOf(change.oldRow()))
        || (change.after() != null && slots.containsKey(plan.keyOf(plan.newRowWithKey(change))));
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

  /** Whether any update moves its row to another key. */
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
    Slot slot = slotOfExisting(change.oldRow());
    Net row = slot.occupant;
    if (row == null) {
      return false;
    }
    slot.occupant = null;
    if (change.kind() == RowChange.Kind.DELETE) {
      if (row.original() != null) {
        deleted.add(row.original());
      }
      return true;
    }
    Row values = plan.newRowWithKey(change);

    Net next =
        new Net(row.original(), row.values().size() == 0 ? values : values.over(row.values()));
    if (plan.sameKey(values, slot.key)) {
      slot.occupant = next;
      return true;
    }
    return arrive(next);
  }

  private Slot slotOfExisting(Row row) {
    RowKey key = plan.keyOf(row);
    Slot slot = slots.get(key);
    if (slot == null) {
      slot = new Slot(row, false);
      slot.occupant = new Net(row, UNTOUCHED);
      slots.put(key, slot);
    }
    return slot;
  }

  private boolean arrive(Net row) {
    Slot slot = slots.computeIfAbsent(plan.keyOf(row.values()), key -> new Slot(key.row(), true));
    if (slot.occupant != null) {
      return false;
    }
    slot.occupant = row;
    return true;
  }

  private void conclude(Slot slot) {
    Net row = slot.occupant;
    if (row == null) {
      if (slot.expectedAbsent) {
        absent.add(slot.key);
      }
    } else if (row.original() == null) {
      inserted.add(row.values());
    } else {
      updated.add(row);
      changesKeys |= !plan.sameKey(row.original(), row.values());
    }
  }
}
