package io.pgtrail.apply;

import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

/** How many rows a statement found. */
final class RowCounts {
  private RowCounts() {}

  /** The number of rows changed, or the one value of a {@code SELECT count(*)}. */
  static long execute(PreparedStatement statement) throws SQLException {
    if (!statement.execute()) {
      return statement.getLargeUpdateCount();
    }
    try (ResultSet count = statement.getResultSet()) {
      count.next();
      return count.getLong(1);
    }
  }
}
