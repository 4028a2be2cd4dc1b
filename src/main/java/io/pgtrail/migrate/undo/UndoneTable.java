package io.pgtrail.migrate.undo;

import io.pgtrail.model.Column;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.schema.TableDescription;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * A table whose changes are to be reversed.
 *
 * @param number names its temporary tables in the script
 * @param copy null if the target has no plain copy of it
 * @param isEmptied whether the transaction truncates or drops it
 * @param unknown the columns of which the trail does not have every new value, so that they cannot
 *     be compared
 */
record UndoneTable(
    int number,
    TableDefinition source,
    @Nullable TableDescription copy,
    boolean isEmptied,
    BitSet unknown) {
  private TableDescription.@Nullable ColumnDescription inCopy(int column) {
    return copy == null ? null : copy.columns().get(source.columns().get(column).name());
  }

  /** Returns the columns that the server does not compute itself. */
  int[] written() {
    return IntStream.range(0, source.columns().size())
        .filter(
            column ->
                Stream.ofNullable(inCopy(column))
                    .noneMatch(TableDescription.ColumnDescription::generated))
        .toArray();
  }

  /** Returns the columns by which a row stays the same one; none if the table has no key. */
  int[] key() {
    return Arrays.stream(written())
        .filter(
            column ->
                NetRows.isByWholeRow(source)
                    ? source.columns().get(column).is(Column.Trait.PRIMARY_KEY)
                    : source.columns().get(column).key())
        .toArray();
  }

  int[] updated() {
    int[] key = key();
    return Arrays.stream(written())
        .filter(
            column ->
                !ArrayUtils.contains(key, column)
                    && Stream.ofNullable(inCopy(column))
                        .noneMatch(TableDescription.ColumnDescription::alwaysIdentity))
        .toArray();
  }

  int[] compared() {
    return Arrays.stream(written()).filter(column -> !unknown.get(column)).toArray();
  }

  TableDescription requireCopy() {
    if (copy == null) {
      throw Undo.refusal(
          "the trail lacks the old values of "
              + source.name()
              + ", and the target has no plain and complete copy of that table");
    }
    return copy;
  }
}
