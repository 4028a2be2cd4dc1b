package io.pgtrail.migrate.undo;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Column;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.target.postgres.batch.RowKey;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a transaction's changes to one table come to: the rows that it has taken away, and those
 * that it has left. An instance takes only the keys of one part, which bounds its memory.
 */
final class NetRows {
  /** The history of a key; under REPLICA IDENTITY FULL, or without an identity, of a whole row. */
  static final class Net {
    final Row key;

    /** How many rows with this key were there before, and are gone or changed. */
    int taken;

    /** How many the transaction has left. */
    int left;

    Row values;

    /** Whether {@link #values} descend from the row that had this key before. */
    boolean isSameRow;

    private Net(Row key) {
      this.key = key;
      this.values = key;
    }
  }

  private final int[] key;
  private final boolean isByWholeRow;
  private final int part;
  private final int parts;
  private final Map<RowKey, Net> nets = new LinkedHashMap<>();

  NetRows(TableDefinition table, int part, int parts) {
    this.isByWholeRow = isByWholeRow(table);
    this.key =
        IntStream.range(0, table.columns().size())
            .filter(column -> isByWholeRow || table.columns().get(column).key())
            .toArray();
    this.part = part;
    this.parts = parts;
  }

  static boolean isByWholeRow(TableDefinition table) {
    return table.identity() == ReplicaIdentity.FULL
        || table.columns().stream().noneMatch(Column::key);
  }

  void add(RowChange given) {
    RowChange change = given.completed();
    Net old = change.kind() == RowChange.Kind.INSERT ? null : netOf(change.oldRow());
    boolean wasThere = old != null && old.left == 0;
    if (wasThere) {
      requireNonNull(old).taken++;
    } else if (old != null) {
      old.left--;
    }
    Row row = change.after();
    Net next = row == null ? null : netOf(row);
    if (row != null && next != null) {
      next.left++;
      next.isSameRow = next.equals(old) && (wasThere || next.isSameRow);
      next.values = next.equals(old) && !wasThere ? row.over(next.values) : row;
    }
  }

  private @Nullable Net netOf(Row row) {
    RowKey found = new RowKey(key, row);
    return Math.floorMod(found.hashCode(), parts) == part
        ? nets.computeIfAbsent(found, unused -> new Net(row))
        : null;
  }

  /** Forgets the changes so far, since the table has been emptied. */
  void clear() {
    nets.clear();
  }

  List<Net> all() {
    return List.copyOf(nets.values());
  }
}
