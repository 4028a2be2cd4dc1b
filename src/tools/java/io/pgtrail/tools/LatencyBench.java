package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * Times single rows from their commit on the source until a reader of the target sees them, and
 * then an idle pipeline's use of the processor.
 */
final class LatencyBench {
  private static final int PER_SECOND = 1000;
  private static final int WINDOW_SECONDS = 5;

  /** The seconds at which a window opens: while the JVMs still compile, and when they are warm. */
  private static final int[] WINDOWS = {4, 40};

  private static final int ROWS = (WINDOWS[WINDOWS.length - 1] + WINDOW_SECONDS) * PER_SECOND;
  private static final int WRITERS = 4;
  private static final long POLL_NANOS = 200_000;
  private static final Duration IDLE = Duration.ofSeconds(20);
  private static final String TABLE = "CREATE TABLE events (id int PRIMARY KEY, note text)";

  private LatencyBench() {}

  static void measure(Database source, Server targets) throws SQLException {
    Database target = targets.createDatabase(Backlog.COPY);
    source.run(TABLE, "CREATE PUBLICATION " + Backlog.PUBLICATION + " FOR ALL TABLES");
    target.run(TABLE);
    double[][] peer = new double[Bench.ROUNDS][];
    double[][] ours = new double[Bench.ROUNDS][];
    for (int round = 0; round < Bench.ROUNDS; round++) {
      source.run("SELECT pg_create_logical_replication_slot('peer', 'pgoutput')");
      Backlog.subscribe(source, target, "peer");
      target.run("ALTER SUBSCRIPTION native ENABLE");
      peer[round] = delays(source, target);
      target.run("DROP SUBSCRIPTION native");
      empty(source, target);
      try (Installation home = Backlog.capture(source, target, Backlog.PLAIN)) {
        home.shell("DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE");
        home.start("extract", "e1");
        home.start("replicat", "r1");
        ours[round] = delays(source, target);
        if (round == 0) {
          reportIdle(home, Duration.ofSeconds(3));
          reportIdle(home, Duration.ofMinutes(1));
        }
        home.shell("STOP *\nDELETE *");
      }
      empty(source, target);
    }
    for (int from : WINDOWS) {
      for (int percent : new int[] {50, 99}) {
        Bench.report(
            "p%d from %d s, ms".formatted(percent, from),
            "native",
            percentiles(peer, from, percent),
            "pgtrail",
            percentiles(ours, from, percent));
      }
    }
    target.drop();
  }

  private static void empty(Database source, Database target) {
    source.run("TRUNCATE events");
    target.run("TRUNCATE events");
  }

  private static double[] percentiles(double[][] rounds, int fromSecond, int percent) {
    int first = fromSecond * PER_SECOND;
    int rows = WINDOW_SECONDS * PER_SECOND;
    return Arrays.stream(rounds)
        .map(delays -> Arrays.stream(delays, first, first + rows).sorted().toArray())
        .mapToDouble(sorted -> sorted[rows * percent / 100])
        .toArray();
  }

  private static double[] delays(Database source, Database target) throws SQLException {
    // Otherwise the first window would time the start of the processes.
    source.run("INSERT INTO events VALUES (-1, 'the link is up')");
    Installation.await().until(() -> "1".equals(target.query("SELECT count(*) FROM events")));
    long[] committed = new long[ROWS];
    long[] seen = new long[ROWS];
    long began = System.nanoTime();
    List<CompletableFuture<?>> writers =
        IntStream.range(0, WRITERS)
            .<CompletableFuture<?>>mapToObj(
                first ->
                    CompletableFuture.supplyAsync(
                        () -> Scratch.unchecked(() -> write(source, first, began, committed)),
                        work -> Daemons.start("writer", work)))
            .toList();
    try (Connection reader = target.connect()) {
      for (int firstUnseen = 0; firstUnseen < ROWS; LockSupport.parkNanos(POLL_NANOS)) {
        List<String> ids = Sql.strings(reader, "SELECT id FROM events WHERE id >= ?", firstUnseen);
        long now = System.nanoTime();
        ids.stream()
            .mapToInt(Integer::parseInt)
            .filter(id -> seen[id] == 0)
            .forEach(id -> seen[id] = now);
        while (firstUnseen < ROWS && seen[firstUnseen] != 0) {
          firstUnseen++;
        }
        assertThat(Duration.ofNanos(now - began)).isLessThan(Duration.ofMinutes(2));
      }
    }
    writers.forEach(CompletableFuture::join);
    return IntStream.range(0, ROWS).mapToDouble(id -> (seen[id] - committed[id]) / 1e6).toArray();
  }

  private static boolean write(Database source, int first, long began, long[] committed)
      throws SQLException {
    try (Connection connection = source.connect()) {
      for (int id = first; id < ROWS; id += WRITERS) {
        LockSupport.parkNanos(began + id * (1_000_000_000L / PER_SECOND) - System.nanoTime());
        Sql.update(connection, "INSERT INTO events VALUES (?, 'a note')", id);
        committed[id] = System.nanoTime();
      }
    }
    return true;
  }

  private static void reportIdle(Installation home, Duration rest) {
    Installation.await().pollDelay(rest).until(() -> true);
    Duration extract = processorTime(home, "e1");
    Duration replicat = processorTime(home, "r1");
    double seconds = Bench.seconds(() -> Installation.await().pollDelay(IDLE).until(() -> true));
    System.out.printf(
        "idle share of a core after %d s more: Extract %.2f%%, Replicat %.2f%%%n",
        rest.toSeconds(),
        processorTime(home, "e1").minus(extract).toMillis() / seconds / 10,
        processorTime(home, "r1").minus(replicat).toMillis() / seconds / 10);
  }

  private static Duration processorTime(Installation home, String group) {
    return ProcessHandle.of(home.pid(group)).orElseThrow().info().totalCpuDuration().orElseThrow();
  }
}
