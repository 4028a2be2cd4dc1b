package io.pgtrail.tools;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Server;
import java.time.Duration;

/** Measures what an idle pipeline takes of the processor. */
final class IdleBench {
  private static final Duration REST = Duration.ofSeconds(10);
  private static final Duration IDLE = Duration.ofSeconds(20);

  private IdleBench() {}

  static void measure(Database source, Server targets) {
    Database target = targets.createDatabase(Backlog.COPY);
    source.run(Pipeline.MARKER_TABLE);
    target.run(Pipeline.MARKER_TABLE);
    try (Installation home = Backlog.capture(source, target, Backlog.PLAIN)) {
      Backlog.start(home);
      source.run("INSERT INTO marker.beat VALUES (1)");
      home.awaitWhileRunning("the marker row", () -> !target.query("TABLE marker.beat").isEmpty());
      Installation.await().pollDelay(REST).until(() -> true);
      double extract = ProcessorTime.of(home.pid("e1"));
      double replicat = ProcessorTime.of(home.pid("r1"));
      double seconds = Bench.seconds(() -> Installation.await().pollDelay(IDLE).until(() -> true));
      System.out.printf(
          "idle     share of a core: Extract %.2f%%, Replicat %.2f%%%n",
          100 * (ProcessorTime.of(home.pid("e1")) - extract) / seconds,
          100 * (ProcessorTime.of(home.pid("r1")) - replicat) / seconds);
    }
    target.drop();
  }
}
