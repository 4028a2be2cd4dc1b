package io.pgtrail.target.postgres.batch;

import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.FastPathResult.Abort;
import io.pgtrail.target.postgres.batch.FastPathResult.Outcome;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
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

  /** A statement for this plan must change, or count, exactly so many rows. */
  private record Expected(TablePlan plan, long rows) {}

  private static final class RoundTrip {
    final StringJoiner sql = new StringJoiner(";");
    final List<Expected> expected = new ArrayList<>();
    final List<byte[]> arrays = new ArrayList<>();
    long bytes;

    /** Returns the first expectation that is not met. */
    Optional<Expected> run(Connection connection) throws SQLException {
      try (PreparedStatement statement = ArrayRows.prepare(connection, sql.toString(), arrays)) {
        boolean selects = statement.execute();
        for (Expected count : expected) {
          if (count.rows() != RowCounts.of(statement, selects)) {
            return Optional.of(count);
          }
          selects = statement.getMoreResults();
        }
        return Optional.empty();
      }
    }
  }

  private final Connection connection;
  private final int maxBytes;
  private RoundTrip waiting = new RoundTrip();
  private @Nullable Future<Optional<Expected>> running;

  Statements(Connection connection, boolean hasHighLatency) {
    this.connection = connection;
    this.maxBytes = hasHighLatency ? MAX_BYTES_WHEN_FAR : MAX_BYTES;
  }

  int maxBytes() {
    return maxBytes;
  }

  void add(TablePlan plan, String sql, ArrayRows parameters, long rows) throws SQLException, Abort {
    RoundTrip trip = waiting;
    boolean needsPath = !plan.searchPath().isEmpty();
    Expected setting = new Expected(plan, 1);
    Expected own = new Expected(plan, rows);
    trip.sql.add(plan.searchPath().around(sql));
    trip.expected.addAll(needsPath ? List.of(setting, own, setting) : List.of(own));
    for (byte[] array : parameters.arrays()) {
      trip.arrays.add(array);
      trip.bytes += array.length;
    }
    if (trip.bytes >= maxBytes
        || trip.expected.size() >= MAX_STATEMENTS
        || trip.arrays.size() >= MAX_ARRAYS) {
      waiting = new RoundTrip();
      requireMet(awaitRunning());
      running = THREADS.submit(() -> trip.run(connection));
    }
  }

  /** Runs all that is waiting, and aborts unless every count so far is right. */
  void finish() throws SQLException, Abort {
    RoundTrip trip = waiting;
    waiting = new RoundTrip();
    requireMet(awaitRunning());
    if (!trip.expected.isEmpty()) {
      requireMet(trip.run(connection));
    }
  }

  private static void requireMet(Optional<Expected> unmet) throws Abort {
    if (unmet.isPresent()) {
      throw new Abort(Outcome.WRONG_ROW_COUNT, unmet.get().plan());
    }
  }

  private Optional<Expected> awaitRunning() throws SQLException {
    Future<Optional<Expected>> result = running;
    running = null;
    return result == null ? Optional.empty() : Sql.resultOf(result);
  }

  /** Drops unsent statements and waits for the running ones. The object can then be used again. */
  @Override
  public void close() throws SQLException {
    waiting = new RoundTrip();
    awaitRunning();
  }
}
