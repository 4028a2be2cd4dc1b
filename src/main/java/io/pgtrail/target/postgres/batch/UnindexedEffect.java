package io.pgtrail.target.postgres.batch;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.FastPathResult.Abort;
import io.pgtrail.target.postgres.batch.FastPathResult.Outcome;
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
 * Computes the net effect of changes to a table without a usable index, whose rows may be
 * duplicates. One scan finds each row's address (tableoid and ctid), by which it is then changed.
 */
final class UnindexedEffect {
  /** Follows one row through the changes. {@code found} is null for an inserted row. */
  private static final class TrackedRow {
    final @Nullable Group found;
    @Nullable Row values;

    TrackedRow(@Nullable Group found) {
      this.found = found;
    }
  }

  /** The rows that have one key. */
  private static final class Group {
    final Deque<TrackedRow> arrived = new ArrayDeque<>(1);
    final Deque<Row> addresses = new ArrayDeque<>(1);
    int taken;
    boolean isSought;
  }

  final List<Row> deleted = new ArrayList<>();
  final List<NetEffect.Net> updated = new ArrayList<>();
  final List<Row> inserted = new ArrayList<>();
  int folded;

  private final TablePlan plan;
  private final boolean keysAreUnique;
  private final Map<RowKey, Group> groups = new LinkedHashMap<>();
  private final List<TrackedRow> trackedRows = new ArrayList<>();

  /** Folds as {@link NetEffect} does. It aborts if the target lacks a row, or has two for a key. */
  UnindexedEffect(TablePlan plan, List<MappedChange> changes, Connection connection)
      throws SQLException, Abort {
    this.plan = plan;
    this.keysAreUnique = plan.lookup() == TablePlan.Lookup.SOURCE_KEY;
    for (MappedChange mapped : changes) {
      RowChange change = mapped.change();
      if (!plan.stopsAtErrors()
          && groups.containsKey(plan.keyOf(change.oldRow()))
          && !group(change.oldRow()).arrived.isEmpty()) {
        break;
      }
      fold(change);
      folded++;
    }
    locate(connection);
    conclude();
  }

  private Group group(Row row) {
    return groups.computeIfAbsent(plan.keyOf(row), unused -> new Group());
  }

  private void fold(RowChange change) throws Abort {
    if (!plan.isComplete(change)) {
      throw new Abort(Outcome.INCOMPLETE_CHANGE, plan);
    }
    TrackedRow tracked;
    if (change.kind() == RowChange.Kind.INSERT) {
      tracked = begin(null);
    } else {
      Group group = group(change.oldRow());
      group.isSought |= keysAreUnique || group.arrived.isEmpty();
      tracked = group.arrived.poll();
      if (tracked == null) {
        group.taken++;
        tracked = begin(group);
      }
      if (keysAreUnique && (group.taken > 1 || !group.arrived.isEmpty())) {
        throw new Abort(Outcome.CONTRADICTORY_CHANGES, plan);
      }
    }
    if (change.kind() == RowChange.Kind.DELETE) {
      tracked.values = null;
      return;
    }
    Row values =
        change.kind() == RowChange.Kind.INSERT ? change.newRow() : plan.newRowWithKey(change);
    tracked.values = tracked.values == null ? values : values.over(tracked.values);
    group(values).arrived.add(tracked);
  }

  private TrackedRow begin(@Nullable Group found) {
    trackedRows.add(new TrackedRow(found));
    return trackedRows.get(trackedRows.size() - 1);
  }

  private void locate(Connection connection) throws SQLException, Abort {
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
      return;
    }
    ArrayRows arrays = new ArrayRows();
    // Keys are compared as one text, which allows a hash join and makes NULL equal NULL.
    String theirs =
        plan.key().stream().map(field -> "t." + field.name() + "::text").collect(joining(", "));
    String ours =
        plan.key().stream()
            .map(field -> field.asStored(arrays.key(field.index())) + "::text")
            .collect(joining(", "));
    String place = arrays.value(0) + "::int";
    String most = arrays.value(1) + "::int";
    List<Row> numbers =
        IntStream.range(0, sought.size())
            .mapToObj(
                i ->
                    ArrayRows.rowOf(
                        Integer.toString(i),
                        Integer.toString(keysAreUnique ? 2 : sought.get(i).taken)))
            .toList();
    plan.searchPath().enter(connection);
    arrays.query(
        connection,
        """
        SELECT place, relation, address FROM (
          SELECT %1$s AS place, %2$s AS most, t.tableoid AS relation, t.ctid AS address, pg_catalog.row_number() OVER (PARTITION BY %1$s) AS nth
          FROM %3$s t, %4$s WHERE ROW(%5$s)::text COLLATE "C" = ROW(%6$s)::text) found
        WHERE nth <= most"""
            .formatted(place, most, plan.target().only(), arrays.relation(), theirs, ours),
        keys,
        numbers,
        row ->
            sought
                .get(row.getInt(1))
                .addresses
                .add(ArrayRows.rowOf(row.getString(2), row.getString(3))));
    plan.searchPath().leave(connection);
    if (sought.stream().anyMatch(group -> group.addresses.size() != group.taken)) {
      throw new Abort(Outcome.WRONG_ROW_COUNT, plan);
    }
  }

  private void conclude() {
    for (TrackedRow tracked : trackedRows) {
      Row address = tracked.found == null ? null : tracked.found.addresses.remove();
      if (tracked.values != null && address != null) {
        updated.add(new NetEffect.Net(address, tracked.values));
      } else if (tracked.values != null) {
        inserted.add(tracked.values);
      } else if (address != null) {
        deleted.add(address);
      }
    }
  }
}
