package io.pgtrail.apply;

import static java.util.stream.Collectors.joining;

import io.pgtrail.change.ByteBuilder;
import io.pgtrail.change.Row;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.postgresql.PGStatement;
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

  private final List<byte[]> arrays = new ArrayList<>();

  /** Adds one column of these rows, and returns the expression for it. */
  String values(List<Row> rows, int column) {
    int valueBytes = 0;
    for (Row row : rows) {
      valueBytes += row.length(column);
    }
    ByteBuilder array = header(rows.size(), valueBytes);
    for (Row row : rows) {
      array.putInt(row.hasValue(column) ? row.length(column) : NULL).putValue(row, column);
    }
    return add(array);
  }

  /** Returns the condition that a row has this column unchanged. */
  String unchanged(List<Row> rows, int column) {
    ByteBuilder array = header(rows.size(), 0);
    for (Row row : rows) {
      array.putInt(row.isUnchanged(column) ? NULL : 0);
    }
    return add(array) + " IS NULL";
  }

  /** Adds a column of numbers, and returns the expression for it. */
  String numbers(IntStream numbers) {
    List<Row> rows =
        numbers
            .mapToObj(
                number -> {
                  Row.Builder row = new Row.Builder(1);
                  row.text(Integer.toString(number));
                  return row.build();
                })
            .toList();
    return values(rows, 0) + "::int";
  }

  /** For FROM or USING. */
  String relation() {
    return IntStream.range(0, arrays.size())
        .mapToObj(i -> "unnest(?) AS c" + i)
        .collect(joining(", ", "(SELECT ", ") u"));
  }

  List<byte[]> arrays() { return arrays; }

  void query(Connection connection, String sql, Sql.RowReader<?> reader) throws SQLException {
    try (PreparedStatement statement = prepare(connection, sql, arrays); ResultSet row = statement.executeQuery()) {
      while (row.next()) {
        reader.read(row);
      }
    }
  }

  static PreparedStatement prepare(Connection connection, String sql, List<byte[]> arrays) throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql);
    // Planned each time: a kept plan would not suit the next batch's size, nor a table that grew.
    statement.unwrap(PGStatement.class).setPrepareThreshold(0);
    for (int i = 0; i < arrays.size(); i++) {
      statement.setArray(
          i + 1,
          new PgArray(connection.unwrap(BaseConnection.class), Oid.TEXT_ARRAY, arrays.get(i)));
    }
    return statement;
  }

  /** Sized exactly, as the driver sends the whole array. */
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

  private String add(ByteBuilder array) {
    arrays.add(array.array());
    return "u.c" + (arrays.size() - 1);
  }
}
