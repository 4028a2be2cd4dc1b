package io.pgtrail.postgres;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Fault;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGStatement;

/** The few shapes of JDBC call that catalog work needs. Values always go as parameters. */
public final class Sql {
  /** Reads the current row. */
  @FunctionalInterface
  public interface RowReader<T> {
    T read(ResultSet row) throws SQLException;
  }

  /** Work on a connection. */
  @FunctionalInterface
  public interface Work<T> {
    T run() throws SQLException;
  }

  private Sql() {}

  /** Runs statements that have no parameters; a {@code ?} in them is just a character. */
  public static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
    }
  }

  /** Runs statements in autocommit; false if they fail with this SQLSTATE. */
  public static boolean succeeds(Connection connection, String sql, String failingState)
      throws SQLException {
    try {
      execute(connection, sql);
      return true;
    } catch (SQLException e) {
      if (SqlFaults.is(e, failingState)) {
        return false;
      }
      throw e;
    }
  }

  public static int update(Connection connection, String sql, @Nullable Object... parameters)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      bind(statement, parameters);
      return statement.executeUpdate();
    }
  }

  /** Runs any number of statements, and drops their results. */
  public static void run(Connection connection, String sql, @Nullable Object... parameters)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      bind(statement, parameters);
      statement.execute();
    }
  }

  public static <T> List<T> query(
      Connection connection, String sql, RowReader<T> reader, @Nullable Object... parameters)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      bind(statement, parameters);
      return rows(statement.executeQuery(), reader);
    }
  }

  /** Runs a query with a user's SQL in it, where {@code ?} is an operator and no parameter. */
  public static <T> List<T> queryVerbatim(Connection connection, String sql, RowReader<T> reader)
      throws SQLException {
    try (java.sql.Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      // A named statement would stay behind in the session of a pooler.
      statement.unwrap(PGStatement.class).setPrepareThreshold(0);
      return rows(statement.executeQuery(sql), reader);
    }
  }

  private static <T> List<T> rows(ResultSet result, RowReader<T> reader) throws SQLException {
    List<T> rows = new ArrayList<>();
    while (result.next()) {
      rows.add(reader.read(result));
    }
    return rows;
  }

  /** Of two rows with one key, the later counts. */
  public static <K, V> Map<K, V> map(
      Connection connection, String sql, RowReader<K> key, RowReader<V> value, Object... parameters)
      throws SQLException {
    Map<K, V> rows = new HashMap<>();
    query(connection, sql, row -> Map.entry(key.read(row), value.read(row)), parameters)
        .forEach(row -> rows.put(row.getKey(), row.getValue()));
    return rows;
  }

  public static <T> Optional<T> first(
      Connection connection, String sql, RowReader<T> reader, @Nullable Object... parameters)
      throws SQLException {
    return query(connection, sql, reader, parameters).stream().findFirst();
  }

  /** Reads the answer of a query that gives one row. */
  public static <T> T one(
      Connection connection, String sql, RowReader<T> reader, @Nullable Object... parameters)
      throws SQLException {
    return query(connection, sql, reader, parameters).get(0);
  }

  /** The first column of each row. */
  public static List<String> strings(
      Connection connection, String sql, @Nullable Object... parameters) throws SQLException {
    return query(connection, sql, row -> row.getString(1), parameters);
  }

  /** The answer of a query that gives one value. */
  public static String string(Connection connection, String sql, @Nullable Object... parameters)
      throws SQLException {
    return strings(connection, sql, parameters).get(0);
  }

  public static boolean holds(Connection connection, String sql, @Nullable Object... parameters)
      throws SQLException {
    return first(connection, sql, row -> row.getBoolean(1), parameters).orElse(false);
  }

  public static List<String> textArray(ResultSet row, String column) throws SQLException {
    return List.of((String[]) row.getArray(column).getArray());
  }

  /** OIDs are unsigned, and the model keeps their 32 bits in an int. */
  public static int oid(ResultSet row, String column) throws SQLException {
    return (int) row.getLong(column);
  }

  public static long oidParameter(int oid) {
    return Integer.toUnsignedLong(oid);
  }

  public static long[] oidsParameter(Collection<Integer> oids) {
    return oids.stream().mapToLong(Sql::oidParameter).toArray();
  }

  /** Runs the work in a transaction of its own, on a connection that is otherwise in autocommit. */
  public static <T> T inTransaction(Connection connection, Work<T> work) throws SQLException {
    connection.setAutoCommit(false);
    try {
      T result = work.run();
      connection.commit();
      return result;
    } finally {
      if (!connection.isClosed()) {
        connection.rollback();
        connection.setAutoCommit(true);
      }
    }
  }

  /** Waits for work on another thread, and fails as it has. */
  public static <T> T resultOf(Future<T> work) throws SQLException {
    try {
      return work.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SQLException failure) {
        throw failure;
      }
      throw Fault.of(requireNonNull(e.getCause()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Fault.of(e);
    }
  }

  private static void bind(PreparedStatement statement, @Nullable Object[] parameters)
      throws SQLException {
    for (int i = 0; i < parameters.length; i++) {
      statement.setObject(i + 1, parameters[i]);
    }
  }

  /** A string constant, for the statements that take no parameters. */
  public static String literal(String text) {
    return "'" + text.replace("'", "''") + "'";
  }
}
