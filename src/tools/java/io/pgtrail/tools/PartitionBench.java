package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Server;
import java.util.List;

/**
 * Shows how the cost of new partitions grows with their number, and what dropped ones leave in
 * memory.
 */
final class PartitionBench {
  private static final String CREATE =
      """
      DO $$ BEGIN FOR i IN 1..%d LOOP
        EXECUTE format('CREATE TABLE p%%s PARTITION OF p FOR VALUES IN (%%1$s); INSERT INTO p%%1$s VALUES (%%1$s)', i); COMMIT;
      END LOOP; END $$
      """;
  private static final String DROP =
      "DO $$ BEGIN FOR i IN 1..%d LOOP EXECUTE 'DROP TABLE p' || i; COMMIT; END LOOP; END $$";

  private final Database source;
  private final Database target;
  private final Installation home;
  private int markers;

  private PartitionBench(Database source, Database target, Installation home) {
    this.source = source;
    this.target = target;
    this.home = home;
  }

  static void measure(Database source, Server targets) {
    Database target = targets.createDatabase(Backlog.COPY);
    for (Database side : List.of(source, target)) {
      side.run(
          Pipeline.MARKER_TABLE,
          "CREATE TABLE p (id int PRIMARY KEY, note text) PARTITION BY LIST (id)");
    }
    try (Installation home = Backlog.capture(source, target, "DDL\n" + Backlog.PLAIN)) {
      home.write("conf/e1.prm", "EXTRACT e1\nUSERIDALIAS src\nDDL\nTABLE *.*;\n");
      // A full collection otherwise leaves some dead space as arrays, which the histogram counts as
      // live.
      home.setEnvironment("PGTRAIL_JAVA_OPTS", "-XX:MarkSweepDeadRatio=0");
      Backlog.start(home);
      PartitionBench bench = new PartitionBench(source, target, home);
      bench.sync();
      // The first round lets the JVMs compile.
      List.of(500, 500, 2000).forEach(bench::round);
      home.shell("STOP *\nDELETE *");
    }
    target.drop();
  }

  private void round(int partitions) {
    double[] before = processorSeconds();
    source.run(CREATE.formatted(partitions));
    sync();
    double[] after = processorSeconds();
    assertThat(target.query("SELECT count(*) FROM p")).isEqualTo(Integer.toString(partitions));
    source.run(DROP.formatted(partitions));
    sync();
    System.out.printf(
        "%4d partitions: processor seconds of source %.1f, Extract %.1f, Replicat %.1f, target %.1f; live kilobytes once dropped: Extract %d, Replicat %d%n",
        partitions,
        after[0] - before[0],
        after[1] - before[1],
        after[2] - before[2],
        after[3] - before[3],
        liveKilobytes("e1"),
        liveKilobytes("r1"));
  }

  private void sync() {
    String marker = Integer.toString(++markers);
    source.run("INSERT INTO marker.beat VALUES (" + marker + ")");
    Backlog.secondsUntil(
        target, "SELECT n FROM marker.beat WHERE n = " + marker, () -> {}, home::requireRunning);
  }

  private double[] processorSeconds() {
    return new double[] {
      ProcessorTime.of(source.server()),
      ProcessorTime.of(home.pid("e1")),
      ProcessorTime.of(home.pid("r1")),
      ProcessorTime.of(target.server())
    };
  }

  private long liveKilobytes(String group) {
    String histogram =
        Ran.of(
                new ProcessBuilder(
                    System.getProperty("java.home") + "/bin/jcmd",
                    Long.toString(home.pid(group)),
                    "GC.class_histogram"),
                "")
            .orFail()
            .strip();
    return Long.parseLong(histogram.substring(histogram.lastIndexOf(' ') + 1)) / 1024;
  }
}
