package io.pgtrail.target.postgres.batch;

import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.Daemons;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Sends statements in few round trips, and checks how many rows each has found. While the server
 * runs some, the caller prepares the next. They run in their order; what follows one that has
 * failed may run too, so the caller has to roll back then. The connection is free only after {@link
 * #finish} or {@link #close}.
 */
final class Statements implements AutoCloseable {
  /** Past these, holding more back saves little, and keeps the server idle. */
  private static final int MAX_BYTES = 256 * 1024;

  private static final int MAX_BYTES_WHEN_FAR = 4 << 20;

  private static final int MAX_STATEMENTS = 200;
  private static final int MAX_ARRAYS = 30_000;
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(Daemons.named("statements"));

  /** Those of one round trip. */
  private static final class Parcel {
    final StringJoiner sql = new StringJoiner(";");
    final List<Long> expected = new ArrayList<>();
    final List<byte[]> arrays = new ArrayList<>();
    long bytes;

    boolean run(Connection connection) throws SQLException {
      try (PreparedStatement statement = ArrayRows.prepare(connection, sql.toString(), arrays)) {
        boolean selects = statement.execute();
        for (long rows : expected) {
          if (rows != RowCounts.of(statement, selects)) {
            return false;
          }
          selects = statement.getMoreResults();
        }
        return true;
      }
    }
  }

  private final Connection connection;
  private final int maxBytes;
  private Parcel waiting = new Parcel();
  private @Nullable Future<Boolean> running;
  private boolean countsHeld = true;

  Statements(Connection connection, boolean isFar) {
    this.connection = connection;
    this.maxBytes = isFar ? MAX_BYTES_WHEN_FAR : MAX_BYTES;
  }

  int maxBytes() {
    return maxBytes;
  }

  /** One that is to change so many rows, or to select that count. */
  void add(String sql, ArrayRows parameters, long rows) throws SQLException {
    Parcel parcel = waiting;
    parcel.sql.add(sql);
    parcel.expected.add(rows);
    for (byte[] array : parameters.arrays()) {
      parcel.arrays.add(array);
      parcel.bytes += array.length;
    }
    if (parcel.bytes >= maxBytes
        || parcel.expected.size() >= MAX_STATEMENTS
        || parcel.arrays.size() >= MAX_ARRAYS) {
      waiting = new Parcel();
      awaitRunning();
      running = countsHeld ? THREADS.submit(() -> parcel.run(connection)) : null;
    }
  }

  /** Runs all that is waiting, and returns whether every count so far was right. */
  boolean finish() throws SQLException {
    Parcel parcel = waiting;
    waiting = new Parcel();
    awaitRunning();
    countsHeld = countsHeld && (parcel.expected.isEmpty() || parcel.run(connection));
    return countsHeld;
  }

  private void awaitRunning() throws SQLException {
    Future<Boolean> result = running;
    running = null;
    countsHeld &= result == null || Sql.resultOf(result);
  }

  /** Drops what is waiting, and is then as new. */
  @Override
  public void close() throws SQLException {
    waiting = new Parcel();
    try {
      awaitRunning();
    } finally {
      countsHeld = true;
    }
  }
}
