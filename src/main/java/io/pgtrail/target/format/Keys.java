package io.pgtrail.target.format;

import io.pgtrail.model.Column;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Which columns make a row's key for a consumer. */
public final class Keys {
  private Keys() {}

  /** Those of KEYCOLS, else of the replica identity, else of the primary key; perhaps none. */
  static int[] of(TableDefinition table) {
    List<Column> columns = table.columns();
    Predicate<Column> isKey =
        columns.stream().anyMatch(column -> column.is(Column.Trait.DECLARED_KEY))
            ? column -> column.is(Column.Trait.DECLARED_KEY)
            : table.identity() == ReplicaIdentity.FULL
                    || table.identity() == ReplicaIdentity.NOTHING
                ? column -> column.is(Column.Trait.PRIMARY_KEY)
                : Column::key;
    Predicate<Column> tellsRowsApart =
        isKey.and(column -> !column.is(Column.Trait.CONSTANT) && !column.is(Column.Trait.TOKEN));
    // A constant tells the rows of several sources apart.
    return columns.stream().noneMatch(tellsRowsApart)
        ? new int[0]
        : IntStream.range(0, columns.size())
            .filter(
                place ->
                    !columns.get(place).is(Column.Trait.TOKEN)
                        && (isKey.test(columns.get(place))
                            || columns.get(place).is(Column.Trait.CONSTANT)))
            .toArray();
  }

  /** For a message. */
  public static String describe(RowChange change) {
    int[] key = of(change.table());
    return key.length == 0
        ? "no key"
        : change.oldRow().describeKey(key, column -> change.table().columns().get(column).name());
  }
}
