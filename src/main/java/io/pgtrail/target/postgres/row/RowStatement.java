package io.pgtrail.target.postgres.row;

import io.pgtrail.model.Row;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.batch.BoundStatement;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.ByteStreamWriter;

/** A statement about one row, whose parameters are that row's values in the order of their use. */
final class RowStatement {
  /** Values go as bytes, uncopied: Java never decodes them. */
  private static final String TEXT = "pg_catalog.convert_from(?, 'UTF8')";

  private final StringBuilder sql = new StringBuilder(256);
  private final List<@Nullable ByteBuffer> values = new ArrayList<>();

  RowStatement sql(String text) {
    sql.append(text);
    return this;
  }

  /** Appends what {@code around} makes of the text expression for a column's value. */
  RowStatement value(Row row, Field field, UnaryOperator<String> around) {
    int column = field.index();
    values.add(
        row.hasValue(column)
            ? ByteBuffer.wrap(row.array(column), row.offset(column), row.length(column))
            : null);
    return sql(around.apply(TEXT));
  }

  <T> RowStatement each(Collection<T> items, String separator, Consumer<T> append) {
    String before = "";
    for (T item : items) {
      sql(before);
      append.accept(item);
      before = separator;
    }
    return this;
  }

  BoundStatement bound() {
    return new BoundStatement(
        sql.toString(), values.stream().map(BoundStatement.Parameter::bytea).toList());
  }

  /**
   * The driver keeps it prepared by its text. Returns the number of rows that it has changed or
   * counted.
   */
  long run(Connection connection) throws SQLException {
    try (PreparedStatement statement = prepare(connection)) {
      if (!statement.execute()) {
        return statement.getLargeUpdateCount();
      }
      ResultSet count = statement.getResultSet();
      count.next();
      return count.getLong(1);
    }
  }

  /** The truth values that it selects, NULL as false; null if it finds no row. */
  @Nullable BitSet ask(Connection connection) throws SQLException {
    try (PreparedStatement statement = prepare(connection);
        ResultSet row = statement.executeQuery()) {
      if (!row.next()) {
        return null;
      }
      BitSet truths = new BitSet();
      for (int column = row.getMetaData().getColumnCount(); column > 0; column--) {
        truths.set(column - 1, row.getBoolean(column));
      }
      return truths;
    }
  }

  private PreparedStatement prepare(Connection connection) throws SQLException {
    PreparedStatement statement = connection.prepareStatement(sql.toString());
    for (int i = 0; i < values.size(); i++) {
      ByteBuffer value = values.get(i);
      if (value == null) {
        statement.setNull(i + 1, Types.BINARY);
      } else {
        statement.setObject(i + 1, ByteStreamWriter.of(value));
      }
    }
    return statement;
  }
}
