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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Times transactions from their commit on the source until a reader of the target sees them. */
final class LatencyBench {
  private static final int WRITERS = 4;
  private static final long POLL_NANOS = 200_000;
  private static final String TABLES =
      "CREATE TABLE events (id int PRIMARY KEY, note text); CREATE TABLE lines (id serial PRIMARY KEY, note text);"
          + Workload.RELATED.initial();

  /**
   * Transactions at a steady rate. Each runs the statement for its number, and inserts that number
   * into the table events.
   */
  private record Traffic(IntFunction<String> statement, int perSecond, int seconds) {
    int transactions() {
      return perSecond * seconds;
    }
  }

  /** A percentile of the delays from one second of some traffic to another. */
  private record Figure(String name, int traffic, int from, int to, int percent) {}

  private static final List<Figure> FIGURES =
      List.of(
          new Figure("p50, warm", 0, 40, 45, 50),
          new Figure("p99, warm", 0, 40, 45, 99),
          new Figure("p99, first 15 s", 0, 0, 15, 99),
          new Figure("p99, 300 rows", 1, 0, 10, 99),
          new Figure("p99, related", 2, 10, 20, 99));

  private final Database source;
  private final Database target;
  private int firstId = 1;

  private LatencyBench(Database source, Database target) {
    this.source = source;
    this.target = target;
  }

  static void measure(Database source, Server targets) throws SQLException {
    Database target = targets.createDatabase(Backlog.COPY);
    source.run(TABLES, "CREATE PUBLICATION " + Backlog.PUBLICATION + " FOR ALL TABLES");
    target.run(TABLES);
    new LatencyBench(source, target).compare();
    target.drop();
  }

  private static String purchase(int id) {
    SplittableRandom random = new SplittableRandom(id);
    return "SELECT buy%d(%d, %d);"
        .formatted((int) (Math.pow(random.nextDouble(), 3) * 100), id, random.nextInt(1, 501));
  }

  private void compare() throws SQLException {
    int topRate = natively(() -> topRate(new Traffic(LatencyBench::purchase, 10_000, 2)));
    System.out.printf(
        "latency  A subscription carries %d related transactions a second beside their writers. The following are milliseconds.%n",
        topRate);
    List<Traffic> traffic =
        List.of(
            new Traffic(id -> "", 1000, 45),
            new Traffic(
                id -> "INSERT INTO lines (note) SELECT 'a note' FROM generate_series(2, 300);",
                20,
                10),
            new Traffic(LatencyBench::purchase, topRate / 2, 20));
    double[][] theirs = new double[Bench.ROUNDS][];
    double[][] ours = new double[Bench.ROUNDS][];
    for (int round = 0; round < Bench.ROUNDS; round++) {
      theirs[round] = natively(() -> figures(traffic, Map.of()));
      try (Installation home = Backlog.capture(source, target, Backlog.PLAIN)) {
        Backlog.start(home);
        ours[round] =
            figures(traffic, Map.of("Extract", home.pid("e1"), "Replicat", home.pid("r1")));
        home.shell("STOP *\nDELETE *");
      }
      assertThat(target.fingerprints()).isEqualTo(source.fingerprints());
    }
    for (int i = 0; i < FIGURES.size(); i++) {
      Bench.report(FIGURES.get(i).name(), "native", column(theirs, i), "pgtrail", column(ours, i));
    }
  }

  private static double[] column(double[][] rounds, int index) {
    return Arrays.stream(rounds).mapToDouble(round -> round[index]).toArray();
  }

  private <T> T natively(Sql.Work<T> work) throws SQLException {
    source.run("SELECT pg_create_logical_replication_slot('peer', 'pgoutput')");
    Backlog.subscribe(source, target, "peer");
    target.run("ALTER SUBSCRIPTION native ENABLE");
    awaitLink();
    T result = work.run();
    target.run("DROP SUBSCRIPTION native");
    return result;
  }

  private void awaitLink() {
    int id = firstId++;
    source.run("INSERT INTO events VALUES (" + id + ", 'the link is up')");
    Installation.await()
        .until(() -> !target.query("SELECT id FROM events WHERE id = " + id).isEmpty());
  }

  /** The writers cannot keep this traffic's rate, so they go as fast as they can. */
  private int topRate(Traffic flatOut) {
    return (int)
        (flatOut.transactions() / Bench.seconds(() -> Scratch.unchecked(() -> delays(flatOut))));
  }

  private Map<String, Double> processorSeconds(Map<String, Long> groups) {
    Map<String, Double> seconds = new TreeMap<>();
    seconds.put("source", ProcessorTime.of(source.server()));
    seconds.put("target", ProcessorTime.of(target.server()));
    groups.forEach((name, pid) -> seconds.put(name, ProcessorTime.of(pid)));
    return seconds;
  }

  private double[] figures(List<Traffic> traffic, Map<String, Long> groups) throws SQLException {
    // Otherwise the first figures would time the start of the processes.
    awaitLink();
    List<double[]> delays = new ArrayList<>();
    for (Traffic each : traffic) {
      Map<String, Double> before = processorSeconds(groups);
      delays.add(delays(each));
      System.out.printf(
          "latency  processor seconds in %d s at %d a second:", each.seconds(), each.perSecond());
      processorSeconds(groups)
          .forEach((name, now) -> System.out.printf(" %s %.1f", name, now - before.get(name)));
      System.out.println();
    }
    return FIGURES.stream()
        .mapToDouble(
            figure -> {
              int perSecond = traffic.get(figure.traffic()).perSecond();
              double[] sorted =
                  Arrays.stream(
                          delays.get(figure.traffic()),
                          figure.from() * perSecond,
                          figure.to() * perSecond)
                      .sorted()
                      .toArray();
              return sorted[(sorted.length - 1) * figure.percent() / 100];
            })
        .toArray();
  }

  private double[] delays(Traffic traffic) throws SQLException {
    int count = traffic.transactions();
    long[] committed = new long[count];
    long[] seen = new long[count];
    long began = System.nanoTime();
    List<CompletableFuture<?>> writers =
        IntStream.range(0, WRITERS)
            .<CompletableFuture<?>>mapToObj(
                first ->
                    CompletableFuture.supplyAsync(
                        () -> Scratch.unchecked(() -> write(traffic, first, began, committed)),
                        work -> Daemons.start("writer", work)))
            .toList();
    try (Connection reader = target.connect()) {
      // With stale statistics each look would scan the table, and take the processor from what it
      // measures.
      Sql.execute(reader, "SET enable_seqscan = off");
      for (int firstUnseen = 0; firstUnseen < count; LockSupport.parkNanos(POLL_NANOS)) {
        List<String> ids =
            Sql.strings(reader, "SELECT id FROM events WHERE id >= ?", firstId + firstUnseen);
        long now = System.nanoTime();
        ids.stream()
            .mapToInt(id -> Integer.parseInt(id) - firstId)
            .filter(i -> seen[i] == 0)
            .forEach(i -> seen[i] = now);
        while (firstUnseen < count && seen[firstUnseen] != 0) {
          firstUnseen++;
        }
        assertThat(Duration.ofNanos(now - began)).isLessThan(Duration.ofMinutes(2));
      }
    }
    writers.forEach(CompletableFuture::join);
    firstId += count;
    return IntStream.range(0, count).mapToDouble(i -> (seen[i] - committed[i]) / 1e6).toArray();
  }

  private boolean write(Traffic traffic, int first, long began, long[] committed)
      throws SQLException {
    try (Connection connection = source.connect()) {
      for (int i = first; i < committed.length; i += WRITERS) {
        LockSupport.parkNanos(
            began + i * (1_000_000_000L / traffic.perSecond()) - System.nanoTime());
        int id = firstId + i;
        Sql.execute(
            connection,
            traffic.statement().apply(id) + "INSERT INTO events VALUES (" + id + ", 'a note')");
        committed[i] = System.nanoTime();
      }
    }
    return true;
  }
}
