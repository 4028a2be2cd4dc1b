package io.pgtrail.mapping.expression;

import io.pgtrail.model.Column;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What an expression sees.
 *
 * @param kind what the change counts as, after any filter has turned it into another
 * @param ofOldRow whether a plain column's name means its old value
 */
public record Scope(
    RowChange change, RowChange.Kind kind, boolean ofOldRow, EvalContext evalContext) {
  /** An expression has asked for a value that the change does not carry. */
  public static final class Unsent extends RuntimeException {
    /** Stands for no column: the expression itself says that there is no value. */
    public static final int ON_PURPOSE = -1;

    public final int column;

    Unsent(int column) {
      super(null, null, false, false);
      this.column = column;
    }
  }

  /** The row that has this column's value. */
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
    Column described = change.table().columns().get(column);
    return (described.key() || described.is(Column.Trait.TOKEN))
        && !change.oldRow().isUnchanged(column);
  }

  boolean changesKey() {
    Row before = change.before();
    List<Column> columns = change.table().columns();
    return before != null
        && change.kind() == RowChange.Kind.UPDATE
        && IntStream.range(0, columns.size())
            .anyMatch(
                column ->
                    (change.table().identity() == ReplicaIdentity.FULL
                            ? columns.get(column).is(Column.Trait.DECLARED_KEY)
                            : columns.get(column).key())
                        && !change.newRow().isUnchanged(column)
                        && !before.sameAt(column, change.newRow()));
  }
}
