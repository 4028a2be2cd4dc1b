package io.pgtrail.support;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.Daemons;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Clients of a pooler that commit without a pause, and note every error and their longest wait.
 * Unlike a {@link Writer}, they never connect again.
 */
public final class PooledClients implements AutoCloseable {
  private final List<CompletableFuture<Void>> threads;
  private final AtomicLong commits = new AtomicLong();
  private final AtomicLong longestNanos = new AtomicLong();
  private volatile boolean isClosed;

  public PooledClients(
      PgBouncer pooler, int clients, Duration pause, Supplier<String> transaction) {
    threads =
        IntStream.range(0, clients)
            .mapToObj(
                unused ->
                    CompletableFuture.runAsync(
                        () -> Scratch.unchecked(() -> write(pooler, pause, transaction)),
                        work -> Daemons.start("client", work)))
            .toList();
  }

  private boolean write(PgBouncer pooler, Duration pause, Supplier<String> transaction)
      throws SQLException {
    try (Connection connection = pooler.connect()) {
      while (!isClosed) {
        long began = System.nanoTime();
        Sql.execute(connection, transaction.get());
        longestNanos.accumulateAndGet(System.nanoTime() - began, Math::max);
        commits.incrementAndGet();
        LockSupport.parkNanos(pause.toNanos());
      }
    }
    return true;
  }

  public long commits() {
    return commits.get();
  }

  /** Returns once they have committed some more. It fails if a client has met an error. */
  public void awaitMore() {
    long goal = commits() + 20;
    Installation.await()
        .alias("the clients' commits")
        .until(
            () -> {
              threads.forEach(thread -> thread.getNow(null));
              return commits() >= goal;
            });
  }

  /** Returns the seconds of the slowest transaction since the last call. */
  public double takeLongestStall() {
    return longestNanos.getAndSet(0) / 1e9;
  }

  @Override
  public void close() {
    isClosed = true;
    threads.forEach(thread -> assertThat(thread).succeedsWithin(Duration.ofMinutes(1)));
  }
}
