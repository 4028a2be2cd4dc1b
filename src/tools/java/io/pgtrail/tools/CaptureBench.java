package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Jvm;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Server;
import java.util.List;
import java.util.stream.IntStream;

/** Times capture alone: Extract into its trail, and the Debezium engine into nothing. */
final class CaptureBench {
  private CaptureBench() {}

  static void measure(Database source, Server targets) {
    try (Backlog backlog = new Backlog(source, targets, Workload.OLTP)) {
      List<Installation> homes =
          IntStream.range(0, Bench.ROUNDS)
              .mapToObj(round -> backlog.capture(Backlog.PLAIN))
              .toList();
      List<String> slots =
          IntStream.range(0, Bench.ROUNDS).mapToObj(round -> backlog.slot()).toList();
      backlog.write();
      String end = source.query("SELECT pg_current_wal_flush_lsn()");
      double[] theirs = new double[Bench.ROUNDS];
      double[] ours = new double[Bench.ROUNDS];
      for (int round = 0; round < Bench.ROUNDS; round++) {
        theirs[round] = drainWithDebezium(source, slots.get(round), "");
        try (Installation home = homes.get(round)) {
          ours[round] =
              Backlog.secondsUntil(
                  source,
                  "SELECT 1 FROM pg_replication_slots WHERE active AND confirmed_flush_lsn >= '"
                      + end
                      + "' AND slot_name ~ '^pgtrail'",
                  () -> home.start("extract", "e1"),
                  home::requireRunning);
          home.stop("e1");
        }
      }
      Bench.report("capture", "Debezium", theirs, "Extract", ours);
    }
  }

  /** Into the broker at this address, or into nothing if that is empty. */
  static double drainWithDebezium(Database source, String slot, String broker) {
    ProcessBuilder engine =
        Jvm.command(
            List.of(),
            DebeziumDrain.class.getName(),
            Integer.toString(source.server().port()),
            source.name(),
            slot,
            broker);
    return Bench.seconds(
        () ->
            assertThat(Ran.of(engine, "").orFail())
                .contains("changes: " + 4 * Workload.OLTP.transactions()));
  }
}
