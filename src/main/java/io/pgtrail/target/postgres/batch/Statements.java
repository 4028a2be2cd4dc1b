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

  private static final class RoundTrip {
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
  private RoundTrip waiting = new RoundTrip();
  private @Nullable Future<Boolean> running;
  private boolean countsMatch = true;

  Statements(Connection connection, boolean hasHighLatency) {
    this.connection = connection;
    this.maxBytes = hasHighLatency ? MAX_BYTES_WHEN_FAR : MAX_BYTES;
  }

  int maxBytes() {
    return maxBytes;
  }

  /** Queues a statement that must change, or count, exactly {@code rows} rows. */
  void add(String sql, ArrayRows parameters, long rows) throws SQLException {
    RoundTrip trip = waiting;
    trip.sql.add(sql);
    trip.expected.add(rows);
    for (byte[] array : parameters.arrays()) {
      trip.arrays.add(array);
      trip.bytes += array.length;
    }
    if (trip.bytes >= maxBytes
        || trip.expected.size() >= MAX_STATEMENTS
        || trip.arrays.size() >= MAX_ARRAYS) {
      waiting = new RoundTrip();
      awaitRunning();
      running = countsMatch ? THREADS.submit(() -> trip.run(connection)) : null;
    }
  }

  /** Runs all that is waiting, and returns whether every count so far was right. */
  boolean finish() throws SQLException {
    RoundTrip trip = waiting;
    waiting = new RoundTrip();
    awaitRunning();
    countsMatch = countsMatch && (trip.expected.isEmpty() || trip.run(connection));
    return countsMatch;
  }

  private void awaitRunning() throws SQLException {
    Future<Boolean> result = running;
    running = null;
    countsMatch &= result == null || Sql.resultOf(result);
  }

  /** Drops unsent statements and waits for the running ones. The object can then be used again. */
  @Override
  public void close() throws SQLException {
    waiting = new RoundTrip();
    try {
      awaitRunning();
    } finally {
      countsMatch = true;
    }
  }
}
