package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Runs the {@link Bank} without faults, and fails if anything that should stay flat grows. Run by
 * scripts/soak, on Linux.
 */
public final class Soak {
  private static final Duration INTERVAL = Duration.ofSeconds(10);

  private Soak() {}

  /** Takes the minutes. */
  public static void main(String[] arguments) throws IOException {
    long samples =
        Duration.ofMinutes(arguments.length > 0 ? Long.parseLong(arguments[0]) : 30)
            .dividedBy(INTERVAL);
    Map<String, List<Long>> series = new TreeMap<>();
    Bank bank = new Bank(1);
    try (Server from =
            Server.forTests("logical_decoding_work_mem = 256kB\nmax_wal_size = 128MB\n");
        Server to = Server.forTests("max_wal_size = 128MB\n");
        Pipeline pipeline = new Pipeline(from, to)) {
      Bank.open(pipeline, true);
      pipeline.home.startManager();
      try (Writer writer = new Writer(pipeline.source, Duration.ofMillis(4), bank::next)) {
        for (long sample = 0; sample < samples; sample++) {
          new StopSignal().pause(INTERVAL);
          pipeline.home.requireRunning();
          bank.audit(pipeline.target);
          measure(pipeline)
              .forEach(
                  (name, value) ->
                      series.computeIfAbsent(name, unused -> new ArrayList<>()).add(value));
        }
        System.out.println(writer.commits() + " commits. The most in each third of the run:");
      }
      pipeline.assertSameAfterSync();
    }
    series.forEach(
        (name, values) ->
            System.out.printf(
                "%-24s %6d %6d %6d%n", name, most(values, 0), most(values, 1), most(values, 2)));
    // The first third is for filling heaps and caches. Trail and WAL swing with the purge and the
    // server's checkpoints.
    series.forEach(
        (name, values) ->
            assertThat((double) most(values, 2))
                .as(name)
                .isLessThanOrEqualTo(
                    4 + most(values, 1) * (name.matches("trail.*|WAL.*") ? 2 : 1.1)));
  }

  private static long most(List<Long> values, int third) {
    return Collections.max(
        values.subList(third * values.size() / 3, (third + 1) * values.size() / 3));
  }

  private static Map<String, Long> measure(Pipeline pipeline) throws IOException {
    Map<String, Long> figures = new HashMap<>();
    for (String group : List.of("e1", "r1", "mgr")) {
      figures.put(group + " resident MB", pipeline.home.megabytes(group, "VmRSS"));
      figures.put(
          group + " open files",
          (long) Home.list(Path.of("/proc/" + pipeline.home.pid(group) + "/fd")).size());
    }
    figures.put(
        "trail MB",
        Home.list(pipeline.home.path("dirdat")).stream()
                .mapToLong(file -> file.toFile().length())
                .sum()
            >> 20);
    figures.put(
        "WAL retained MB",
        Long.parseLong(
                pipeline.source.query(
                    "SELECT max(pg_current_wal_lsn() - restart_lsn) FROM pg_replication_slots"))
            >> 20);
    return figures;
  }
}
