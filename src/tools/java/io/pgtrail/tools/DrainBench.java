package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Proxy;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.IntStream;

/** Times pgtrail and its peers as each drains the same backlog, one after the other. */
final class DrainBench {
  private static final int ROUNDS = Bench.ROUNDS;
  private static final Duration ROUND_TRIP = Duration.ofMillis(20);

  private DrainBench() {}

  /** With {@code alone}, also each process by itself: Replicat from a ready trail. */
  static void measure(Database source, Server targets, Workload workload, boolean alone) {
    try (Backlog backlog = new Backlog(source, targets, workload)) {
      List<Installation> homes =
          IntStream.range(0, ROUNDS).mapToObj(round -> backlog.capture(Backlog.PLAIN)).toList();
      List<String> slots = IntStream.range(0, ROUNDS).mapToObj(round -> backlog.slot()).toList();
      backlog.write();
      double[] theirs = new double[ROUNDS];
      double[] ours = new double[ROUNDS];
      double[] applying = new double[ROUNDS];
      for (int round = 0; round < ROUNDS; round++) {
        // Taking turns at going first, so that neither always has the warmer cache.
        if (round % 2 == 0) {
          theirs[round] = backlog.drainNatively(slots.get(round));
        }
        try (Installation home = homes.get(round)) {
          ours[round] = backlog.drain(home, true);
          if (alone) {
            home.shell("DELETE REPLICAT r1 !\nADD REPLICAT r1, EXTTRAIL dirdat/aa");
            applying[round] = backlog.drain(home, false);
          }
        }
        if (round % 2 == 1) {
          theirs[round] = backlog.drainNatively(slots.get(round));
        }
      }
      Bench.report(workload.name(), "native", theirs, "pgtrail", ours);
      if (alone) {
        Bench.report(workload.name(), "native", theirs, "apply alone", applying);
      }
      System.out.printf("%-8s %s%n", workload.name(), backlog.processorTimes());
      System.out.printf("%-8s %s%n", workload.name(), backlog.peakMemory());
    }
  }

  /** A plain MAP beside one with two functions and a filter that give the same rows. */
  static void measureMapping(Database source, Server targets) {
    compare(
        new Backlog(source, targets, Workload.BULK),
        "plain MAP",
        Map.of(
            "COLMAP, filter",
            backlog ->
                backlog.capture(
                    "MAP marker.*, TARGET marker.*;\nMAP public.orders, TARGET public.orders, WHERE (id > 0),"
                        + " COLMAP (USEDEFAULTS, status = @STRLOWER (status), note = @STREXT (note, 1, 32));")));
  }

  static void measureEncryption(Database source, Server targets) {
    compare(
        new Backlog(source, targets, Workload.BULK),
        "plain trail",
        Map.of(
            "encrypted",
            backlog -> {
              Installation home = backlog.capture(Backlog.PLAIN);
              home.shell("ADD MASTERKEY");
              home.write("conf/e1.prm", home.read("conf/e1.prm") + "ENCRYPTTRAIL\n");
              return home;
            }));
  }

  /** Replicat without a port, and with one that is scraped every second. */
  static void measureScraping(Database source, Server targets) {
    int port = Scratch.freePort();
    AtomicLong scrapes = new AtomicLong();
    try (PeriodicTask scraper =
        PeriodicTask.start(
            "scraper",
            Duration.ofSeconds(1),
            () -> {
              try (InputStream metrics =
                  URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openStream()) {
                scrapes.addAndGet(metrics.readAllBytes().length > 0 ? 1 : 0);
              } catch (IOException betweenDrains) {
                // Nobody listens then.
              }
            })) {
      compare(
          new Backlog(source, targets, Workload.OLTP.times(3)),
          "no metrics",
          Map.of(
              "scraped", backlog -> backlog.capture("METRICSPORT " + port + "\n" + Backlog.PLAIN)));
    }
    assertThat(scrapes.get()).isGreaterThan(ROUNDS);
  }

  static void measureWorkers(Database source, Server targets) {
    compare(
        new Backlog(source, targets, Workload.WAITING),
        "one session",
        Map.of("four lanes", backlog -> backlog.capture("APPLY_PARALLELISM 4\n" + Backlog.PLAIN)));
  }

  static void measureDistance(Database source, Server targets) throws IOException {
    try (Proxy toSource = new Proxy(source.server().port());
        Proxy toTarget = new Proxy(targets.port())) {
      toSource.setRoundTrip(ROUND_TRIP);
      toTarget.setRoundTrip(ROUND_TRIP);
      compare(
          new Backlog(source, targets, Workload.OLTP.times(3)),
          "undelayed",
          Map.of(
              "source 20 ms", backlog -> reroute(backlog, "src", toSource, source.name()),
              "target 20 ms", backlog -> reroute(backlog, "tgt", toTarget, Backlog.COPY)));
    }
  }

  private static Installation reroute(Backlog backlog, String alias, Proxy proxy, String database) {
    Installation home = backlog.capture(Backlog.PLAIN);
    home.shell(
        "ALTER CREDENTIALSTORE REPLACE USER postgres@127.0.0.1:%d/%s ALIAS %s"
            .formatted(proxy.port(), database, alias));
    return home;
  }

  static void measureGrowth(Database source, Server targets) {
    double[][] seconds = new double[2][];
    for (int size = 0; size < 2; size++) {
      Database database = source.server().createDatabase("growth" + size);
      try (Backlog backlog =
          new Backlog(database, targets, Workload.OLTP.times(size == 0 ? 0.5 : 5))) {
        List<Installation> homes =
            IntStream.range(0, ROUNDS).mapToObj(round -> backlog.capture(Backlog.PLAIN)).toList();
        backlog.write();
        seconds[size] = homes.stream().mapToDouble(home -> drainOnce(backlog, home)).toArray();
        System.out.printf("%-8s %s%n", size == 0 ? "once" : "tenfold", backlog.peakMemory());
      }
      database.drop();
    }
    Bench.report("growth", "tenfold", seconds[1], "once", seconds[0]);
  }

  private static void compare(
      Backlog backlog, String plain, Map<String, Function<Backlog, Installation>> others) {
    try (backlog) {
      Map<String, List<Installation>> homes = new LinkedHashMap<>();
      homes.put(
          plain,
          IntStream.range(0, ROUNDS).mapToObj(round -> backlog.capture(Backlog.PLAIN)).toList());
      others.forEach(
          (name, setUp) ->
              homes.put(
                  name,
                  IntStream.range(0, ROUNDS).mapToObj(round -> setUp.apply(backlog)).toList()));
      backlog.write();
      Map<String, double[]> seconds = new HashMap<>();
      for (int round = 0; round < ROUNDS; round++) {
        for (String name : homes.keySet()) {
          seconds.computeIfAbsent(name, unused -> new double[ROUNDS])[round] =
              drainOnce(backlog, homes.get(name).get(round));
        }
      }
      others
          .keySet()
          .forEach(
              name ->
                  Bench.report(backlog.name(), plain, seconds.get(plain), name, seconds.get(name)));
    }
  }

  private static double drainOnce(Backlog backlog, Installation home) {
    try (home) {
      return backlog.drain(home, true);
    }
  }
}
