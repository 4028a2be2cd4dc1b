package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Row;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Oid;
import org.postgresql.jdbc.PgArray;

/**
 * Many rows as the relation {@code u} of one statement: a text array for each column. The arrays go
 * in binary, where an element is a length and its bytes, so no value is escaped or decoded. The
 * columns are chosen once, and can then be filled with any rows.
 */
final class ArrayRows {
  private static final int HEADER_BYTES = 20;
  private static final int NULL = -1;

  /** What an array holds. */
  private enum Content {
    KEY,
    VALUE,
    IS_UNCHANGED
  }

  private record Wanted(Content content, int column) {}

  private final List<Wanted> wanted = new ArrayList<>();

  /** Adds one column of the rows that say which row is meant, and returns the expression for it. */
  String key(int column) {
    return add(Content.KEY, column);
  }

  /** Adds one column of the new rows, and returns the expression for it. */
  String value(int column) {
    return add(Content.VALUE, column);
  }

  /** Returns the condition that a new row has this column unchanged. */
  String unchanged(int column) {
    return add(Content.IS_UNCHANGED, column) + " IS NULL";
  }

  private String add(Content content, int column) {
    wanted.add(new Wanted(content, column));
    return "u.c" + (wanted.size() - 1);
  }

  static Row rowOf(String... texts) {
    Row.Builder row = new Row.Builder(texts.length);
    for (String text : texts) {
      row.text(text);
    }
    return row.build();
  }

  String relation() {
    StringJoiner columns = new StringJoiner(", ", "(SELECT ", ") u");
    for (int i = 0; i < wanted.size(); i++) {
      columns.add("pg_catalog.unnest(?) AS c" + i);
    }
    return columns.toString();
  }

  /** Both lists must be equally long. */
  BoundStatement bind(String sql, List<Row> keys, List<Row> values) {
    List<BoundStatement.Parameter> parameters = new ArrayList<>(wanted.size());
    for (ByteBuilder array : fill(keys, values)) {
      parameters.add(BoundStatement.Parameter.textArray(array.array()));
    }
    return new BoundStatement(sql, parameters);
  }

  void query(
      Connection connection, String sql, List<Row> keys, List<Row> values, Sql.RowReader<?> reader)
      throws SQLException {
    BaseConnection driver = connection.unwrap(BaseConnection.class);
    List<PgArray> parameters = new ArrayList<>();
    for (ByteBuilder array : fill(keys, values)) {
      parameters.add(new PgArray(driver, Oid.TEXT_ARRAY, array.array()));
    }
    Sql.query(connection, sql, reader, parameters.toArray());
  }

  /** Fills the arrays row by row, for cache locality. */
  private ByteBuilder[] fill(List<Row> keys, List<Row> values) {
    int[] valueBytes = new int[wanted.size()];
    for (int i = 0; i < keys.size(); i++) {
      measure(keys.get(i), values.get(i), valueBytes);
    }
    ByteBuilder[] arrays = new ByteBuilder[wanted.size()];
    for (int place = 0; place < arrays.length; place++) {
      arrays[place] = header(keys.size(), valueBytes[place]);
    }
    for (int i = 0; i < keys.size(); i++) {
      append(keys.get(i), values.get(i), arrays);
    }
    return arrays;
  }

  private void measure(Row key, Row values, int[] valueBytes) {
    for (int place = 0; place < valueBytes.length; place++) {
      Wanted array = wanted.get(place);
      if (array.content() != Content.IS_UNCHANGED) {
        valueBytes[place] += (array.content() == Content.KEY ? key : values).length(array.column());
      }
    }
  }

  private void append(Row key, Row values, ByteBuilder[] arrays) {
    for (int place = 0; place < arrays.length; place++) {
      Wanted array = wanted.get(place);
      Row row = array.content() == Content.KEY ? key : values;
      int column = array.column();
      if (array.content() == Content.IS_UNCHANGED) {
        arrays[place].putInt(row.isUnchanged(column) ? NULL : 0);
      } else {
        arrays[place]
            .putInt(row.hasValue(column) ? row.length(column) : NULL)
            .putValue(row, column);
      }
    }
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
}
