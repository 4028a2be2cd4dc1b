package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.Row;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SearchPath;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.target.postgres.CopyRows;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.FastPathResult.Outcome;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Sends statements in few round trips, and checks how many rows each has found. A second thread
 * runs them in their order, while the caller prepares more. What follows one that has failed may
 * run too, so the caller has to roll back then. The connection is free only after {@link #finish}
 * or {@link #abandon}.
 */
final class Statements {
  /** Past these, holding more back saves little, and keeps the server idle. */
  private static final int MAX_BYTES = 256 * 1024;

  private static final int MAX_BYTES_WHEN_FAR = 4 << 20;
  private static final int MAX_STATEMENTS = 200;
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(Daemons.named("statements"));

  /** One or more round trips. */
  @FunctionalInterface
  private interface Step {
    FastPathResult run() throws SQLException;
  }

  /** These statements go together, and each must change, or count, exactly so many rows. */
  private final class RoundTrip implements Step {
    final List<PreparedStatements.Call> calls = new ArrayList<>();
    final List<Expected> expected = new ArrayList<>();
    long bytes;

    @Override
    public FastPathResult run() throws SQLException {
      PreparedStatements.Results results = prepared.run(calls);
      List<Long> counts = results.counts();
      if (results.failure() != null && SqlFaults.isTransient(results.failure())) {
        throw results.failure();
      }
      for (int i = 0; i < counts.size(); i++) {
        Expected next = expected.get(i);
        if (counts.get(i) != next.rows()) {
          return FastPathResult.failed(Outcome.WRONG_ROW_COUNT, next.plan());
        }
        if (next.inserts()) {
          prepared.inserted(next.plan().target().name(), next.rows());
        }
      }
      return results.failure() == null
          ? FastPathResult.APPLIED
          : FastPathResult.failed(results.failure(), expected.get(counts.size()).plan());
    }
  }

  private record Expected(TablePlan plan, long rows, boolean inserts) {}

  private final Connection connection;
  private final PreparedStatements prepared;
  private final int maxBytes;
  private RoundTrip waiting = new RoundTrip();

  /** The result of all that has been handed to the second thread; null if nothing has. */
  private @Nullable CompletableFuture<FastPathResult> sent;

  private volatile boolean isAbandoned;

  Statements(Connection connection, boolean hasHighLatency) throws SQLException {
    this.connection = connection;
    this.prepared = new PreparedStatements(connection);
    this.maxBytes = hasHighLatency ? MAX_BYTES_WHEN_FAR : MAX_BYTES;
  }

  int maxBytes() {
    return maxBytes;
  }

  /** Adds a statement that must find so many rows. */
  void add(TablePlan plan, BoundStatement statement, long rows) {
    addInPath(statement, new Expected(plan, rows, false));
  }

  void addInsert(TablePlan plan, BoundStatement statement, long rows) {
    addInPath(statement, new Expected(plan, rows, true));
  }

  /** Adds a command such as SET, which the plan's next statements need. */
  void addCommand(TablePlan plan, String sql) {
    append(new PreparedStatements.Call(BoundStatement.of(sql), null), new Expected(plan, 0, false));
  }

  /**
   * Adds a query on no table of the batch, which must count 1. The plan's table takes the blame if
   * it does not.
   */
  void addCheck(TablePlan plan, BoundStatement query) {
    append(new PreparedStatements.Call(query, null), new Expected(plan, 1, false));
  }

  private void addInPath(BoundStatement statement, Expected expected) {
    TablePlan plan = expected.plan();
    boolean needsPath = !plan.searchPath().isEmpty();
    if (needsPath) {
      setPath(plan, plan.searchPath());
    }
    append(new PreparedStatements.Call(statement, plan.target().name()), expected);
    if (needsPath) {
      setPath(plan, SearchPath.NONE);
    }
    if (waiting.bytes >= maxBytes || waiting.calls.size() >= MAX_STATEMENTS) {
      send();
    }
  }

  private void setPath(TablePlan plan, SearchPath path) {
    addCheck(plan, BoundStatement.of(path.setting()));
  }

  private void append(PreparedStatements.Call call, Expected expected) {
    waiting.calls.add(call);
    waiting.expected.add(expected);
    waiting.bytes += call.statement().bytes();
  }

  /** Encodes the rows now, so that only their bytes wait in memory. */
  void copy(TablePlan plan, List<Row> rows) throws SQLException {
    List<byte[]> encoded = CopyRows.encode(plan, rows);
    int count = rows.size();
    send();
    submit(
        () -> {
          try {
            prepared.inserted(plan.target().name(), count);
            return CopyRows.copy(connection, plan, encoded) == count
                ? FastPathResult.APPLIED
                : FastPathResult.failed(Outcome.WRONG_ROW_COUNT, plan);
          } catch (SQLException e) {
            return FastPathResult.failed(e, plan);
          }
        });
  }

  /** Ends the sequence with this failure, unless an earlier statement has one. */
  void fail(FastPathResult failure) {
    send();
    submit(() -> failure);
  }

  /** Hands all that is waiting to the second thread. Returns the result of all so far. */
  Future<FastPathResult> start() {
    send();
    return sentSoFar();
  }

  private void send() {
    if (!waiting.calls.isEmpty()) {
      submit(waiting);
      waiting = new RoundTrip();
    }
  }

  private CompletableFuture<FastPathResult> sentSoFar() {
    return sent == null ? CompletableFuture.completedFuture(FastPathResult.APPLIED) : sent;
  }

  private void submit(Step step) {
    sent =
        sentSoFar()
            .thenApplyAsync(
                earlier -> {
                  try {
                    return earlier.isApplied() && !isAbandoned ? step.run() : earlier;
                  } catch (SQLException e) {
                    throw new CompletionException(e);
                  }
                },
                THREADS);
  }

  /** Runs all that is waiting, and returns the first failure. The object can then be used again. */
  FastPathResult finish() throws SQLException {
    RoundTrip last = waiting;
    Future<FastPathResult> earlier = sentSoFar();
    waiting = new RoundTrip();
    sent = null;
    FastPathResult result = Sql.resultOf(earlier);
    // The caller's thread runs the last, which spares a small batch two switches of threads.
    return result.isApplied() && !last.calls.isEmpty() ? last.run() : result;
  }

  /** Drops what has not begun, and waits for the rest. The object can then be used again. */
  void abandon() throws SQLException {
    waiting = new RoundTrip();
    isAbandoned = true;
    try {
      finish();
    } finally {
      isAbandoned = false;
    }
  }

  void forget(TableName table) {
    prepared.forget(table);
  }
}
