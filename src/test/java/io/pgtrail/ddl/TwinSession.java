package io.pgtrail.ddl;

import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Database;
import java.sql.*;
import java.util.*;

/**
 * A session of the captured source, and one of its twin without the capture, which must fare alike.
 */
final class TwinSession implements AutoCloseable {
  static final String SUCCESS = "00000";
  private static final String LOCK_TIMEOUT = "55P03";

  private record Outcome(String state, String messages) {}

  private final Connection source;
  private final Connection twin;

  TwinSession(Database source, Database twin) throws SQLException {
    this.source = source.connect();
    this.twin = twin.connect();
    // One thread runs all sessions, so a wait for another of them would never end.
    Sql.execute(this.twin, "SET lock_timeout = 1");
    // The source's may also wait for a load, or for the Extract to publish a table.
    Sql.execute(this.source, "SET lock_timeout = '10s'");
    // Defaults make the same values in both, and others on a target.
    run("SET app.luck = 7; SET search_path = ''; SELECT setseed(0.5)");
  }

  /** The twin's connection, to read the catalog with. */
  Connection catalog() {
    return twin;
  }

  /** Returns the SQLSTATE that both have answered. */
  String run(String sql) throws SQLException {
    Outcome expected = outcome(twin, sql);
    boolean waits = expected.state().equals(LOCK_TIMEOUT);
    if (waits) {
      Sql.execute(source, "SET lock_timeout = 1");
    }
    Outcome found = outcome(source, sql);
    if (waits) {
      // This fails in an aborted transaction, whose rollback does the same.
      outcome(source, "SET lock_timeout = '10s'");
    }
    if (!found.state().equals(expected.state()) || found.messages().contains("pgtrail could not")) {
      throw new AssertionError("Without the capture: %s%nWith it: %s".formatted(expected, found));
    }
    return found.state();
  }

  private static Outcome outcome(Connection connection, String sql) {
    try (Statement statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
      StringBuilder warnings = new StringBuilder();
      for (SQLWarning each = statement.getWarnings(); each != null; each = each.getNextWarning()) {
        warnings.append(each.getMessage()).append('\n');
      }
      return new Outcome(SUCCESS, warnings.toString());
    } catch (SQLException e) {
      return new Outcome(e.getSQLState(), e.getMessage());
    }
  }

  @Override
  public void close() {
    Connections.close(source);
    Connections.close(twin);
  }
}
