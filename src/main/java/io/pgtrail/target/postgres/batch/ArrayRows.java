package io.pgtrail.target.postgres.batch;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Row;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Oid;
import org.postgresql.jdbc.PgArray;

/**
 * Many rows as the relation {@code u} of one statement: a text array for each column. The arrays go
 * in binary, where an element is a length and its bytes, so no value is escaped or decoded.
 */
final class ArrayRows {
  private static final int HEADER_BYTES = 20;
  private static final int NULL = -1;

  /** An array that is yet to be filled, with a column's values or with whether it is unchanged. */
  private record Wanted(List<Row> rows, int column, boolean values) {}

  private final List<Wanted> wanted = new ArrayList<>();

  /** Adds one column of these rows, and returns the expression for it. */
  String values(List<Row> rows, int column) {
    return add(new Wanted(rows, column, true));
  }

  /** Returns the condition that a row has this column unchanged. */
  String unchanged(List<Row> rows, int column) {
    return add(new Wanted(rows, column, false)) + " IS NULL";
  }

  String numbers(IntStream numbers) {
    return values(numbers.mapToObj(number -> rowOf(Integer.toString(number))).toList(), 0)
        + "::int";
  }

  static Row rowOf(String... texts) {
    Row.Builder row = new Row.Builder(texts.length);
    for (String text : texts) {
      row.text(text);
    }
    return row.build();
  }

  String relation() {
    return IntStream.range(0, wanted.size())
        .mapToObj(i -> "pg_catalog.unnest(?) AS c" + i)
        .collect(joining(", ", "(SELECT ", ") u"));
  }

  /** Fills the arrays row by row, for cache locality. All lists of rows must be equally long. */
  private List<byte[]> arrays() {
    Wanted[] columns = wanted.toArray(Wanted[]::new);
    int count = columns[0].rows().size();
    int[] valueBytes = new int[columns.length];
    for (int i = 0; i < count; i++) {
      for (int c = 0; c < columns.length; c++) {
        valueBytes[c] +=
            columns[c].values() ? columns[c].rows().get(i).length(columns[c].column()) : 0;
      }
    }
    ByteBuilder[] arrays =
        Arrays.stream(valueBytes)
            .mapToObj(bytes -> header(count, bytes))
            .toArray(ByteBuilder[]::new);
    for (int i = 0; i < count; i++) {
      for (int c = 0; c < columns.length; c++) {
        Row row = columns[c].rows().get(i);
        int column = columns[c].column();
        if (columns[c].values()) {
          arrays[c].putInt(row.hasValue(column) ? row.length(column) : NULL).putValue(row, column);
        } else {
          arrays[c].putInt(row.isUnchanged(column) ? NULL : 0);
        }
      }
    }
    return Arrays.stream(arrays).map(ByteBuilder::array).toList();
  }

  BoundStatement bind(String sql) {
    return new BoundStatement(
        sql, arrays().stream().map(BoundStatement.Parameter::textArray).toList());
  }

  void query(Connection connection, String sql, Sql.RowReader<?> reader) throws SQLException {
    BaseConnection driver = connection.unwrap(BaseConnection.class);
    List<PgArray> parameters = new ArrayList<>();
    for (byte[] array : arrays()) {
      parameters.add(new PgArray(driver, Oid.TEXT_ARRAY, array));
    }
    Sql.query(connection, sql, reader, parameters.toArray());
  }

  /** Allocates the exact size, since the driver sends the whole byte array. */
  private static ByteBuilder header(int elements, int valueBytes) {
    ByteBuilder array = new ByteBuilder(HEADER_BYTES + Integer.BYTES * elements + valueBytes);
    int dimensions = 1;
    int mayHaveNulls = 1;
    int lowerBound = 1;
    return array
        .putInt(dimensions)
        .putInt(mayHaveNulls)
        .putInt(Oid.TEXT)
        .putInt(elements)
        .putInt(lowerBound);
  }

  private String add(Wanted array) {
    wanted.add(array);
    return "u.c" + (wanted.size() - 1);
  }
}
