package io.pgtrail.tools;

import static java.util.stream.Collectors.joining;

import io.pgtrail.support.Database;
import io.pgtrail.support.Server;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Runs the measurements of docs/performance.md, each beside its peer. Run by scripts/bench. */
public final class Bench {
  static final int ROUNDS = Integer.getInteger("pgtrail.bench.rounds", 3);

  private static final String SETTINGS =
      "shared_buffers = 2GB\nmax_wal_size = 16GB\ncheckpoint_timeout = 1h";

  /** Gets an empty source database, and a server for its targets. */
  private interface Measurement {
    void run(Database source, Server targets) throws Exception;
  }

  private Bench() {}

  private static Map<String, Measurement> measurements() {
    Map<String, Measurement> all = new LinkedHashMap<>();
    for (Workload workload : Workload.ALL) {
      all.put(
          workload.name(),
          (source, targets) ->
              DrainBench.measure(source, targets, workload, Workload.MAIN.contains(workload)));
    }
    all.put("capture", CaptureBench::measure);
    all.put("kafka", KafkaBench::measure);
    all.put("latency", LatencyBench::measure);
    all.put("idle", IdleBench::measure);
    all.put("distance", DrainBench::measureDistance);
    all.put("growth", DrainBench::measureGrowth);
    all.put("mapping", DrainBench::measureMapping);
    all.put("encryption", DrainBench::measureEncryption);
    all.put("scraping", DrainBench::measureScraping);
    all.put("lanes", DrainBench::measureWorkers);
    all.put(
        "load",
        (source, targets) -> LoadBench.measure("load", Workload.pgbench(50), source, targets));
    all.put(
        "ordinary",
        (source, targets) ->
            LoadBench.measure("ordinary", LoadBench.ORDINARY_TABLES, source, targets));
    all.put("cutover", CutoverBench::measure);
    all.put("ddl", (source, targets) -> DdlBench.measure(source));
    all.put("partitions", PartitionBench::measure);
    all.put("pump", (source, targets) -> PumpBench.measure(source));
    all.put("shell", (source, targets) -> ShellBench.measure());
    return all;
  }

  /** The arguments name what to measure; none means all. */
  public static void main(String[] arguments) throws Exception {
    Map<String, Measurement> known = measurements();
    List<String> wanted = arguments.length == 0 ? List.copyOf(known.keySet()) : List.of(arguments);
    if (!known.keySet().containsAll(wanted)) {
      System.err.println("Usage: scripts/bench " + known.keySet());
      System.exit(2);
    }
    try (Server sources = new Server(SETTINGS);
        Server targets = new Server(SETTINGS)) {
      System.out.printf(
          "PostgreSQL %s, Java %s, %d cores. Seconds, medians of %d; the ratio is the first over the second.%n%n",
          sources.database("postgres").query("SHOW server_version"),
          Runtime.version().feature(),
          Runtime.getRuntime().availableProcessors(),
          ROUNDS);
      for (String name : wanted) {
        Database source = sources.createDatabase(name);
        known.get(name).run(source, targets);
        source.drop();
      }
    }
  }

  static double seconds(Runnable work) {
    long began = System.nanoTime();
    work.run();
    return (System.nanoTime() - began) / 1e9;
  }

  static void report(String name, String peer, double[] theirs, String subject, double[] ours) {
    System.out.printf(
        "%-8s %-16s %8.3f   %-16s %8.3f %6.2fx   (%s)%n",
        name,
        peer,
        median(theirs),
        subject,
        median(ours),
        median(theirs) / median(ours),
        IntStream.range(0, ours.length)
            .mapToObj(round -> "%.2f/%.2f".formatted(theirs[round], ours[round]))
            .collect(joining("  ")));
  }

  static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }
}
