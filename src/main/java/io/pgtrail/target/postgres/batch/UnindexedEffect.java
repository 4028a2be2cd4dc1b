package io.pgtrail.target.postgres.batch;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.TablePlan;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a run of changes comes to in a table where no index finds their rows, several of which may
 * be equal. One scan finds all that the run needs, and they then go by their addresses.
 */
final class UnindexedEffect {
  /** A row of the target, or with no {@code found} a new one. */
  private static final class Life {
    final @Nullable Group found;
    @Nullable Row values;

    Life(@Nullable Group found) {
      this.found = found;
    }
  }

  /** The rows that have one key. */
  private static final class Group {
    final Deque<Life> arrived = new ArrayDeque<>(1);
    final Deque<Row> addresses = new ArrayDeque<>(1);
    int taken;
    boolean isSought;
  }

  /** Matches the addresses that stand for the target's rows here. */
  static final FastPath.Match BY_ADDRESS =
      (arrays, rows) ->
          "t.tableoid = "
              + arrays.values(rows, 0)
              + "::oid AND t.ctid = "
              + arrays.values(rows, 1)
              + "::tid";

  final List<Row> deleted = new ArrayList<>();
  final List<NetEffect.Net> updated = new ArrayList<>();
  final List<Row> inserted = new ArrayList<>();

  private final TablePlan plan;
  private final boolean keysAreUnique;
  private final Map<RowKey, Group> groups = new LinkedHashMap<>();
  private final List<Life> lives = new ArrayList<>();
  private int folded;

  private UnindexedEffect(TablePlan plan) {
    this.plan = plan;
    this.keysAreUnique = plan.lookup() == TablePlan.Lookup.SOURCE_KEY;
  }

  /**
   * As {@link NetEffect#of}; also null if the target lacks a row, or has two for a key of the
   * source.
   */
  static @Nullable UnindexedEffect of(
      TablePlan plan, List<MappedChange> changes, Connection connection) throws SQLException {
    UnindexedEffect effect = new UnindexedEffect(plan);
    for (MappedChange mapped : changes) {
      RowChange change = mapped.change();
      if (!plan.folds()
          && effect.groups.containsKey(plan.keyOf(change.oldRow()))
          && !effect.group(change.oldRow()).arrived.isEmpty()) {
        break;
      }
      if (!plan.isComplete(change) || !effect.fold(change)) {
        return null;
      }
      effect.folded++;
    }
    return effect.locate(connection) ? effect.concluded() : null;
  }

  int folded() {
    return folded;
  }

  private Group group(Row row) {
    return groups.computeIfAbsent(plan.keyOf(row), unused -> new Group());
  }

  private boolean fold(RowChange change) {
    Life life;
    if (change.kind() == RowChange.Kind.INSERT) {
      life = begin(null);
    } else {
      Group group = group(change.oldRow());
      group.isSought |= keysAreUnique || group.arrived.isEmpty();
      life = group.arrived.poll();
      if (life == null) {
        group.taken++;
        life = begin(group);
      }
      if (keysAreUnique && (group.taken > 1 || !group.arrived.isEmpty())) {
        return false;
      }
    }
    if (change.kind() == RowChange.Kind.DELETE) {
      life.values = null;
      return true;
    }
    Row values =
        change.kind() == RowChange.Kind.INSERT ? change.newRow() : plan.newRowWithKey(change);
    life.values = life.values == null ? values : values.over(life.values);
    return group(values).arrived.add(life);
  }

  private Life begin(@Nullable Group found) {
    lives.add(new Life(found));
    return lives.get(lives.size() - 1);
  }

  private boolean locate(Connection connection) throws SQLException {
    List<Row> keys = new ArrayList<>();
    List<Group> sought = new ArrayList<>();
    groups.forEach(
        (key, group) -> {
          if (group.isSought) {
            keys.add(key.row());
            sought.add(group);
          }
        });
    if (keys.isEmpty()) {
      return true;
    }
    ArrayRows arrays = new ArrayRows();
    // As one text, which can be hashed, and in which NULL equals NULL.
    String theirs =
        plan.key().stream().map(field -> "t." + field.name() + "::text").collect(joining(", "));
    String ours =
        plan.key().stream()
            .map(field -> field.asStored(arrays.values(keys, field.index())) + "::text")
            .collect(joining(", "));
    String place = arrays.numbers(IntStream.range(0, keys.size()));
    String most =
        arrays.numbers(sought.stream().mapToInt(group -> keysAreUnique ? 2 : group.taken));
    arrays.query(
        connection,
        """
        SELECT place, relation, address FROM (
          SELECT %1$s AS place, %2$s AS most, t.tableoid AS relation, t.ctid AS address, row_number() OVER (PARTITION BY %1$s) AS nth
          FROM %3$s t, %4$s WHERE ROW(%5$s)::text COLLATE "C" = ROW(%6$s)::text) found
        WHERE nth <= most"""
            .formatted(place, most, plan.target().only(), arrays.relation(), theirs, ours),
        row -> {
          Row.Builder address = new Row.Builder(2);
          address.text(row.getString(2));
          address.text(row.getString(3));
          return sought.get(row.getInt(1)).addresses.add(address.build());
        });
    return sought.stream().allMatch(group -> group.addresses.size() == group.taken);
  }

  private UnindexedEffect concluded() {
    for (Life life : lives) {
      Row address = life.found == null ? null : life.found.addresses.remove();
      if (life.values != null && address != null) {
        updated.add(new NetEffect.Net(address, life.values));
      } else if (life.values != null) {
        inserted.add(life.values);
      } else if (address != null) {
        deleted.add(address);
      }
    }
    return this;
  }
}
