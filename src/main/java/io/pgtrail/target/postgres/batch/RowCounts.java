package io.pgtrail.target.postgres.batch;

import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

public final class RowCounts {
  private RowCounts() {}

  /** Returns the number of rows changed, or the one value of a {@code SELECT count(*)}. */
  public static long of(PreparedStatement statement, boolean selects) throws SQLException {
    if (!selects) {
      return statement.getLargeUpdateCount();
    }
    try (ResultSet count = statement.getResultSet()) {
      count.next();
      return count.getLong(1);
    }
  }
}
