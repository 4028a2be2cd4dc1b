package io.pgtrail.tools;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;

/**
 * A workload's changes waiting on a source. Each drain fills a fresh copy of the target, and
 * compares the rows.
 */
final class Backlog implements AutoCloseable {
  static final String PLAIN = "MAP *.*, TARGET *.*;";
  static final String COPY = "copy";
  static final String PUBLICATION = "native";

  private final Database source;
  private final Server targets;
  private final Workload workload;
  private final Database template;
  private final Map<String, Long> peakMegabytes = new TreeMap<>();
  private final Map<String, List<Double>> processorSeconds = new TreeMap<>();
  private Map<String, String> expected;

  Backlog(Database source, Server targets, Workload workload) {
    this.source = source;
    this.targets = targets;
    this.workload = workload;
    template = targets.createDatabase("initial");
    for (Database side : List.of(source, template)) {
      side.run(Pipeline.MARKER_TABLE, workload.initial(), "VACUUM ANALYZE");
    }
    source.run("CREATE PUBLICATION " + PUBLICATION + " FOR ALL TABLES");
  }

  String name() {
    return source.name();
  }

  /** A peer's slot that begins here. */
  String slot() {
    String name = Server.uniqueName("peer");
    source.run("SELECT pg_create_logical_replication_slot('" + name + "', 'pgoutput')");
    return name;
  }

  /** A home whose capture begins here. */
  Installation capture(String maps) {
    return capture(source, targets.database(COPY), maps);
  }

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

  static void start(Installation home) {
    home.shell("DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE");
    home.start("extract", "e1");
    home.start("replicat", "r1");
  }

  void write() {
    workload.writeBacklog(source);
    source.run("INSERT INTO marker.beat VALUES (1)", "VACUUM ANALYZE", "CHECKPOINT");
    expected = source.fingerprints();
  }

  static void subscribe(Database source, Database target, String slot) {
    target.run(
        "CREATE SUBSCRIPTION native CONNECTION 'postgresql://%s' PUBLICATION %s WITH (create_slot = false, slot_name = %s, copy_data = false, enabled = false)"
            .formatted(source.address("postgres"), PUBLICATION, slot));
  }

  double drainNatively(String slot) {
    Database target = freshTarget();
    subscribe(source, target, slot);
    double seconds =
        secondsToDrain("native", () -> target.run("ALTER SUBSCRIPTION native ENABLE"), () -> {});
    target.run("DROP SUBSCRIPTION native");
    compareAndDrop(target);
    return seconds;
  }

  /** Without {@code captures}, the home's trail is ready. */
  double drain(Installation home, boolean captures) {
    Database target = freshTarget();
    home.shell("DBLOGIN USERIDALIAS tgt\nADD CHECKPOINTTABLE");
    Map<String, String> groups =
        captures ? Map.of("extract", "e1", "replicat", "r1") : Map.of("replicat", "r1");
    String way = captures ? "pgtrail" : "apply alone";
    double seconds = secondsToDrain(way, () -> groups.forEach(home::start), home::requireRunning);
    groups.forEach(
        (kind, group) -> {
          note(way, kind, ProcessorTime.of(home.pid(group)));
          peakMegabytes.merge(kind, home.megabytes(group, "VmHWM"), Math::max);
          home.kill(group);
        });
    compareAndDrop(target);
    return seconds;
  }

  private double secondsToDrain(String way, Runnable start, Runnable check) {
    double onSource = ProcessorTime.of(source.server());
    double onTarget = ProcessorTime.of(targets);
    double seconds =
        secondsUntil(targets.database(COPY), "SELECT n FROM marker.beat", start, check);
    note(way, "source", ProcessorTime.of(source.server()) - onSource);
    note(way, "target", ProcessorTime.of(targets) - onTarget);
    return seconds;
  }

  private void note(String way, String process, double seconds) {
    processorSeconds
        .computeIfAbsent(way + ": " + process, unused -> new ArrayList<>())
        .add(seconds);
  }

  String processorTimes() {
    return processorSeconds.entrySet().stream()
        .map(
            each ->
                "%s %.1f"
                    .formatted(
                        each.getKey(),
                        Bench.median(
                            each.getValue().stream().mapToDouble(Double::doubleValue).toArray())))
        .collect(joining(", ", "processor seconds of ", ""));
  }

  String peakMemory() {
    return "most resident megabytes " + peakMegabytes;
  }

  private Database freshTarget() {
    targets
        .database("postgres")
        .run("CREATE DATABASE " + COPY + " TEMPLATE " + template.name(), "CHECKPOINT");
    return targets.database(COPY);
  }

  /**
   * Until a query has a row. It polls: one long statement would keep the server from pruning dead
   * rows.
   */
  static double secondsUntil(Database database, String query, Runnable start, Runnable check) {
    return Scratch.unchecked(
        () -> {
          try (Connection connection = database.connect()) {
            long began = System.nanoTime();
            start.run();
            while (Database.query(connection, query).isEmpty()) {
              check.run();
              LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
            }
            return (System.nanoTime() - began) / 1e9;
          }
        });
  }

  private void compareAndDrop(Database target) {
    assertThat(target.fingerprints()).as("the target's rows").isEqualTo(expected);
    // Origins outlive their database, and a server has room for few.
    target.run(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()",
        "SELECT pg_replication_origin_drop(roname) FROM pg_replication_origin");
    target.drop();
  }

  @Override
  public void close() {
    template.drop();
  }
}
