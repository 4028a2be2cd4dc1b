package io.pgtrail.target.format;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Column.Trait;
import io.pgtrail.model.Fault;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import java.util.Comparator;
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

  /**
   * Returns the columns that Debezium would take, in its order. KEYCOLS overrides that, and so does
   * a table whose key the trail does not have whole.
   */
  static int[] asDebezium(TableDefinition table) {
    List<Column> columns = table.columns();
    int[] key =
        IntStream.range(0, columns.size())
            .boxed()
            .filter(place -> columns.get(place).keyPart() != null)
            .sorted(
                Comparator.comparing(
                    place -> requireNonNull(columns.get(place).keyPart()).position()))
            .mapToInt(Integer::intValue)
            .toArray();
    if (key.length == 0
        || columns.stream()
            .anyMatch(column -> column.is(Trait.DECLARED_KEY) || column.is(Trait.CONSTANT))) {
      return of(table);
    }
    if (table.identity() == ReplicaIdentity.INDEX
        && !IntStream.of(key).allMatch(place -> columns.get(place).key())) {
      throw new Fault(
          Code.OLD_VALUE_NEEDED,
          "KEYORDER cannot give %s the key that Debezium does, since its replica identity is another index, and deletes carry only that."
              .formatted(table.name()),
          "Name that index's columns by KEYCOLS in the table's MAP.");
    }
    return key;
  }

  /** Describes a change's key for an error message. */
  public static String describe(RowChange change) {
    int[] key = of(change.table());
    return key.length == 0
        ? "no key"
        : change.oldRow().describeKey(key, column -> change.table().columns().get(column).name());
  }
}
