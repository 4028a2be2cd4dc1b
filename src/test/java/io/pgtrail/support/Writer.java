package io.pgtrail.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * Commits transactions on a connection of its own until it is closed, and outlives server restarts.
 */
public final class Writer implements AutoCloseable {
  private final Thread thread;
  private final AtomicLong commits = new AtomicLong();
  private volatile boolean closed;
  private volatile Throwable failure;

  /** {@code transaction} gives the SQL of the next one. */
  public Writer(Database database, Duration pause, Supplier<String> transaction) {
    thread = new Thread(() -> write(database, pause, transaction), "writer");
    thread.setDaemon(true);
    thread.start();
  }

  private void write(Database database, Duration pause, Supplier<String> transaction) {
    while (!closed && failure == null) {
      try (Connection connection = database.connect()) {
        while (!closed) {
          Sql.execute(connection, transaction.get());
          commits.incrementAndGet();
          LockSupport.parkNanos(pause.toNanos());
        }
      } catch (SQLException e) {
        failure = SqlFaults.isTransient(e) ? null : e;
      } catch (IllegalStateException serverIsDown) {
        LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
      }
    }
  }

  public long commits() {
    return commits.get();
  }

  /** Returns once it has committed this many more. */
  public void awaitMore(int count) {
    long goal = commits() + count;
    Installation.await()
        .alias("writes on the source")
        .until(() -> failure != null || commits() >= goal);
  }

  @Override
  public void close() {
    closed = true;
    Installation.await().until(() -> !thread.isAlive());
    assertThat(failure).as("the application's writes").isNull();
  }
}
