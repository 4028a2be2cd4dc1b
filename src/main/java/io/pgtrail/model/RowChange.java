package io.pgtrail.model;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An insert, update or delete.
 *
 * @param before the replica identity's old values, other columns NULL. An update has it only if its
 *     key changed or is out of line, or under REPLICA IDENTITY FULL
 * @param after absent for a delete
 */
public record RowChange(Kind kind, TableDefinition table, @Nullable Row before, @Nullable Row after)
    implements Event {

  /** What happened to the row. */
  public enum Kind {
    INSERT,
    UPDATE,
    DELETE
  }

  public RowChange {
    int columns = table.columns().size();
    if ((after == null) != (kind == Kind.DELETE)
        || (kind != Kind.UPDATE && (before == null) == (after == null))
        || (before != null && before.size() != columns)
        || (after != null && after.size() != columns)) {
      throw new IllegalArgumentException(kind + " does not fit the definition of " + table.name());
    }
  }

  /** The row whose key columns say which row is meant. */
  public Row oldRow() {
    return before != null ? before : newRow();
  }

  /**
   * The same change, with the unchanged columns of its new row taken from the old where that has
   * them.
   */
  public RowChange completed() {
    if (before == null || after == null || !after.hasUnchanged()) {
      return this;
    }
    Row row = after;
    for (int column = 0; column < row.size(); column++) {
      if (row.isUnchanged(column) && table.columns().get(column).key()) {
        row = row.with(column, before);
      }
    }
    return new RowChange(kind, table, before, row);
  }

  public Row newRow() {
    return requireNonNull(after);
  }

  /** For people. Only the replica identity has old values; null if the change carries none. */
  public @Nullable Map<String, @Nullable String> oldValues() {
    return before == null ? null : table.valuesOf(before, true);
  }

  public @Nullable Map<String, @Nullable String> newValues() {
    return after == null ? null : table.valuesOf(after, false);
  }
}
