package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.Row;
import org.jspecify.annotations.Nullable;

/**
 * Compares keys by their text. If the target's equality differs, a row count check fails and the
 * ordered path takes over.
 */
public final class RowKey {
  private final int[] columns;
  private final Row row;
  private final int hash;

  public RowKey(int[] columns, Row row) {
    this.columns = columns;
    this.row = row;
    int combined = 0;
    for (int column : columns) {
      combined = combined * 0x9E3779B1 + row.hashAt(column);
    }
    this.hash = combined;
  }

  public static boolean same(int[] columns, Row one, Row other) {
    for (int column : columns) {
      if (!one.sameAt(column, other)) {
        return false;
      }
    }
    return true;
  }

  Row row() {
    return row;
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof RowKey that && same(columns, row, that.row);
  }
}
