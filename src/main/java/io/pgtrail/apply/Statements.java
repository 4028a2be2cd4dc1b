package io.pgtrail.apply;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Sends statements in as few round trips as it can, and checks how many rows each has found. They run
 * in their order; what follows one with a wrong count may run too, so the caller has to roll back then.
 */
final class Statements {
  /** Past these, holding more back saves nothing, and keeps the server idle. */
  static final int MOST_BYTES = 4 << 20;

  private static final int MOST_STATEMENTS = 200;
  private static final int MOST_ARRAYS = 30_000;
  

  private final Connection connection;
  
  private final List<String> statements = new ArrayList<>();
  private final List<Long> expected = new ArrayList<>();
  private final List<byte[]> arrays = new ArrayList<>();
  private long bytes;
  private boolean countsHeld = true;

  Statements(Connection connection) {
    this.connection = connection;
  }

  

  /** One that is to change so many rows, or to select that count. */
  void add(String sql, ArrayRows parameters, long rows) throws SQLException {
    statements.add(sql);
    expected.add(rows);
    for (byte[] array : parameters.arrays()) {
      arrays.add(array);
      bytes += array.length;
    }
    if (bytes >= MOST_BYTES || statements.size() >= MOST_STATEMENTS || arrays.size() >= MOST_ARRAYS) {
      send();
    }
  }

  /** Returns whether every count so far was right. */
  boolean send() throws SQLException {
    if (statements.isEmpty()) {
      return countsHeld;
    }
    try (PreparedStatement statement = ArrayRows.prepare(connection, String.join(";", statements), arrays)) {
      boolean selects = statement.execute();
      for (long rows : expected) {
        countsHeld &=  rows == RowCounts.of(statement, selects);
        selects = statement.getMoreResults();
      }
      return countsHeld;
    } finally {
      statements.clear();
      expected.clear();
      arrays.clear();
      bytes = 0;
    }
  }
}
