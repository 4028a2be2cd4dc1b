package io.pgtrail.mapping.expression;

import io.pgtrail.model.Column;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The change that an expression is evaluated on.
 *
 * @param kind what the change counts as, after any filter has turned it into another
 * @param ofOldRow whether a plain column's name means its old value
 */
public record Scope(
    RowChange change, RowChange.Kind kind, boolean ofOldRow, EvalContext evalContext) {
  /** An expression has asked for a value that the change does not carry. */
  public static final class Unsent extends RuntimeException {
    /** This column index means that @COLSTAT (MISSING) has left the value out. */
    public static final int ON_PURPOSE = -1;

    public final int column;

    Unsent(int column) {
      super(null, null, false, false);
      this.column = column;
    }
  }

  /** In this scope a column's name means its old value in a delete, and else its new one. */
  public static Scope of(RowChange change, RowChange.Kind kind, EvalContext evalContext) {
    return new Scope(change, kind, kind == RowChange.Kind.DELETE, evalContext);
  }

  /** Returns the old or the new row, and fails unless that carries this column's value. */
  public Row rowWith(int column, boolean old) {
    if (!isSent(column, old)) {
      throw new Unsent(column);
    }
    return old ? change.oldRow() : change.newRow();
  }

  public boolean isSent(int column, boolean old) {
    if (!old) {
      return !change.newRow().isUnchanged(column);
    }
    return hasOldValue(change.table().columns().get(column))
        && !change.oldRow().isUnchanged(column);
  }

  /** Old rows carry the replica identity and the tokens, and are NULL in all other columns. */
  public static boolean hasOldValue(Column column) {
    return column.key() || column.is(Column.Trait.TOKEN);
  }

  boolean changesKey() {
    Row before = change.before();
    if (before == null || change.kind() != RowChange.Kind.UPDATE) {
      return false;
    }
    List<Column> columns = change.table().columns();
    boolean isFull = change.table().identity() == ReplicaIdentity.FULL;
    return IntStream.range(0, columns.size())
        .filter(i -> isFull ? columns.get(i).is(Column.Trait.DECLARED_KEY) : columns.get(i).key())
        .anyMatch(i -> !change.newRow().isUnchanged(i) && !before.sameAt(i, change.newRow()));
  }
}
