package io.pgtrail.target.format;

import io.pgtrail.model.Column;
import io.pgtrail.model.Column.Trait;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Chooses the columns of a message's key. */
public final class Keys {
  private Keys() {}

  /** Returns the columns of KEYCOLS, else the replica identity, else the primary key, if any. */
  static int[] of(TableDefinition table) {
    List<Column> columns = table.columns();
    boolean hasIndex =
        table.identity() != ReplicaIdentity.FULL && table.identity() != ReplicaIdentity.NOTHING;
    Predicate<Column> isDeclared = column -> column.is(Trait.DECLARED_KEY);
    Predicate<Column> isKey =
        columns.stream().anyMatch(isDeclared)
            ? isDeclared
            : hasIndex ? Column::key : column -> column.is(Trait.PRIMARY_KEY);
    // A constant joins the key to tell several sources apart, but constants alone are no key.
    int[] key =
        IntStream.range(0, columns.size())
            .filter(i -> !columns.get(i).is(Trait.TOKEN))
            .filter(i -> isKey.test(columns.get(i)) || columns.get(i).is(Trait.CONSTANT))
            .toArray();
    return IntStream.of(key).allMatch(i -> columns.get(i).is(Trait.CONSTANT)) ? new int[0] : key;
  }

  /** Describes a change's key for an error message. */
  public static String describe(RowChange change) {
    int[] key = of(change.table());
    return key.length == 0
        ? "no key"
        : change.oldRow().describeKey(key, column -> change.table().columns().get(column).name());
  }
}
