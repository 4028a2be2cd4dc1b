package io.pgtrail.support;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Map;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.TreeMap;

/**
 * A database of a throwaway server, as its superuser sees it. Each call has a connection of its
 * own.
 */
public record Database(Server server, String name) {
  private static final String TABLES =
      """
      SELECT c.oid::regclass FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind = 'r' AND relpersistence = 'p' AND nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'pgtrail', 'marker')
      """;

  public String address(String user) {
    return user + "@127.0.0.1:" + server.port() + "/" + name;
  }

  public Connection connect() {
    Properties properties = new Properties();
    properties.putAll(
        Map.of(
            "user",
            "postgres",
            "preferQueryMode",
            "simple",
            "sslmode",
            "disable",
            "options",
            "-c IntervalStyle=postgres -c extra_float_digits=3 -c bytea_output=hex -c array_nulls=on"));
    return Scratch.unchecked(
        () ->
            DriverManager.getConnection(
                "jdbc:postgresql://127.0.0.1:" + server.port() + "/" + name, properties));
  }

  /** Each argument is a transaction, unless it says otherwise. */
  public void run(String... scripts) {
    try (Connection connection = connect()) {
      for (String script : scripts) {
        Sql.execute(connection, script);
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  /** As psql -At prints it. */
  public String query(String sql) {
    try (Connection connection = connect()) {
      return query(connection, sql);
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }

  public static String query(Connection connection, String sql) throws SQLException {
    return String.join(
        "\n",
        Sql.query(
            connection,
            sql,
            row -> {
              StringJoiner columns = new StringJoiner("|");
              for (int column = 1; column <= row.getMetaData().getColumnCount(); column++) {
                columns.add(requireNonNullElse(row.getString(column), ""));
              }
              return columns.toString();
            }));
  }

  /** For each table of the application, its row count and a hash of its rows in any order. */
  public Map<String, String> fingerprints() {
    Map<String, String> prints = new TreeMap<>();
    try (Connection connection = connect()) {
      for (String table : Sql.strings(connection, TABLES)) {
        prints.put(
            table,
            query(
                connection,
                "SELECT count(*), sum(hashtextextended(_row_::text, 0)) FROM ONLY "
                    + table
                    + " _row_"));
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
    return prints;
  }

  public void drop() {
    server
        .database("postgres")
        .run(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '"
                + name
                + "'",
            "DROP DATABASE IF EXISTS " + name + " WITH (FORCE)");
  }
}
