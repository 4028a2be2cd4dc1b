package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * Times pgtrail and a native subscription as each drains the same backlog into a fresh copy of the
 * same target, one after the other, and compares the rows.
 */
final class DrainBench {
  private static final int ROUNDS = Bench.ROUNDS;
  private static final String TEMPLATE = "initial";
  private static final String PLAIN = "MAP *.*, TARGET *.*;";

  private final Database source;
  private final Server targets;
  private Map<String, String> expected;

  DrainBench(Database source, Server targets) {
    this.source = source;
    this.targets = targets;
  }

  void measure(Workload workload) throws SQLException {
    Database template = prepare(workload);
    source.run("CREATE PUBLICATION native FOR ALL TABLES");
    List<Installation> homes = IntStream.range(0, ROUNDS).mapToObj(this::beginCapture).toList();
    writeBacklog(workload);
    double[] theirs = new double[ROUNDS];
    double[] ours = new double[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      // Taking turns at going first, so that neither always has the warmer cache.
      if (round % 2 == 1) {
        ours[round] = drainWithPgtrail(homes.get(round));
      }
      theirs[round] = drainNatively(round);
      if (round % 2 == 0) {
        ours[round] = drainWithPgtrail(homes.get(round));
      }
    }
    template.drop();
    Bench.report(workload.name(), "native", theirs, "pgtrail", ours);
  }

  private Installation beginCapture(int round) {
    source.run("SELECT pg_create_logical_replication_slot('native" + round + "', 'pgoutput')");
    return capture(source, targets.database("copy"), PLAIN);
  }

  /**
   * Times the same backlog through a plain MAP, and through one with two functions and a filter
   * that give the same rows.
   */
  void measureMapping(Workload workload) throws SQLException {
    compare(
        workload,
        "plain MAP",
        "COLMAP, filter",
        "MAP marker.*, TARGET marker.*;\nMAP public.orders, TARGET public.orders, WHERE (id > 0),"
            + " COLMAP (USEDEFAULTS, status = @STRLOWER (status), note = @STREXT (note, 1, 32));");
  }

  void measureLanes() throws SQLException {
    compare(Workload.WAITING, "one session", "four lanes", "APPLY_PARALLELISM 4\n" + PLAIN);
  }

  private void compare(Workload workload, String plain, String other, String parameters)
      throws SQLException {
    Database template = prepare(workload);
    List<Installation> homes =
        IntStream.range(0, 2 * ROUNDS)
            .mapToObj(
                i -> capture(source, targets.database("copy"), i % 2 == 0 ? PLAIN : parameters))
            .toList();
    writeBacklog(workload);
    double[][] seconds = new double[2][ROUNDS];
    for (int i = 0; i < homes.size(); i++) {
      seconds[i % 2][i / 2] = drainWithPgtrail(homes.get(i));
    }
    template.drop();
    Bench.report(source.name(), plain, seconds[0], other, seconds[1]);
  }

  private Database prepare(Workload workload) {
    Database template = targets.createDatabase(TEMPLATE);
    for (Database side : List.of(source, template)) {
      side.run(Pipeline.MARKER_TABLE, workload.initial(), "VACUUM ANALYZE");
    }
    return template;
  }

  private void writeBacklog(Workload workload) {
    workload.writeBacklog(source);
    source.run("INSERT INTO marker.beat VALUES (1)", "VACUUM ANALYZE", "CHECKPOINT");
    expected = source.fingerprints();
  }

  /** A home whose capture begins here. */
  static Installation capture(Database source, Database target, String maps) {
    Installation home = new Installation();
    Scratch.atExit(home::close);
    home.write("conf/e1.prm", "EXTRACT e1\nUSERIDALIAS src\nTABLE *.*;\n");
    home.write("conf/r1.prm", "REPLICAT r1\nUSERIDALIAS tgt\n" + maps);
    home.shell(
        """
        ALTER CREDENTIALSTORE ADD USER %s ALIAS src
        ALTER CREDENTIALSTORE ADD USER %s ALIAS tgt
        REGISTER EXTRACT e1
        ADD EXTRACT e1, TRANLOG, BEGIN NOW
        ADD EXTTRAIL dirdat/aa, EXTRACT e1
        ADD REPLICAT r1, EXTTRAIL dirdat/aa
        """
            .formatted(source.address("postgres"), target.address("postgres")));
    return home;
  }

  private double drainNatively(int round) throws SQLException {
    Database target = freshTarget();
    target.run(
        "CREATE SUBSCRIPTION native CONNECTION 'host=127.0.0.1 port=%d user=postgres dbname=%s' PUBLICATION native"
                .formatted(source.server().port(), source.name())
            + " WITH (create_slot = false, slot_name = native"
            + round
            + ", copy_data = false, enabled = false)");
    double seconds =
        secondsUntilMarker(target, () -> target.run("ALTER SUBSCRIPTION native ENABLE"), () -> {});
    target.run("DROP SUBSCRIPTION native");
    compareAndDrop(target);
    return seconds;
  }

  private double drainWithPgtrail(Installation home) throws SQLException {
    Database target = freshTarget();
    home.shell("DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE");
    double seconds =
        secondsUntilMarker(
            target,
            () -> {
              home.start("extract", "e1");
              home.start("replicat", "r1");
            },
            home::requireRunning);

    home.close();
    compareAndDrop(target);
    return seconds;
  }

  private Database freshTarget() {
    targets.database("postgres").run("CREATE DATABASE copy TEMPLATE " + TEMPLATE, "CHECKPOINT");
    return targets.database("copy");
  }

  /** Polls with short statements: one long one would keep the target from pruning dead rows. */
  private static double secondsUntilMarker(Database target, Runnable start, Runnable check)
      throws SQLException {
    try (Connection connection = target.connect()) {
      long began = System.nanoTime();
      start.run();
      while (Database.query(connection, "SELECT n FROM marker.beat").isEmpty()) {
        check.run();
        LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
      }
      return (System.nanoTime() - began) / 1e9;
    }
  }

  private void compareAndDrop(Database target) {
    assertThat(target.fingerprints()).as("the target's rows").isEqualTo(expected);
    target.drop();
  }
}
