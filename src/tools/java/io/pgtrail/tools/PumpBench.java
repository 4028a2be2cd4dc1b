package io.pgtrail.tools;

import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.RemoteSite;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.time.Duration;

/** Times a pump as it sends the same trail through a proxy, with and without a long round trip. */
final class PumpBench {
  private PumpBench() {}

  static void measure(Database source) throws IOException {
    try (Installation home = new Installation()) {
      source.run(Workload.BULK.initial());
      home.write("conf/e1.prm", "USERID " + source.address("postgres") + "\nTABLE *.*;\n");
      home.shell(
          "REGISTER EXTRACT e1\nADD EXTRACT e1, TRANLOG\nADD EXTTRAIL dirdat/aa, EXTRACT e1");
      Workload.BULK.writeBacklog(source);
      home.shell("START e1");
      Installation.await().until(() -> home.shell("SEND e1, LOGEND").contains("YES"));
      home.shell("STOP e1\nDELETE e1");
      double[] near = new double[Bench.ROUNDS];
      double[] far = new double[Bench.ROUNDS];
      for (int round = 0; round < Bench.ROUNDS; round++) {
        near[round] = send(home, Duration.ZERO);
        far[round] = send(home, Duration.ofMillis(50));
      }
      Bench.report("pump", "undelayed", near, "50 ms round trip", far);
    }
  }

  private static double send(Installation home, Duration roundTrip) throws IOException {
    try (RemoteSite site = new RemoteSite()) {
      site.pairWith(home);
      site.home.shell("START MANAGER");
      site.proxy.setRoundTrip(roundTrip);
      site.addPump(home, "dirdat/rt", "", "TABLE *.*;");
      home.shell("ALTER RMTTRAIL dirdat/rt, EXTRACT p1, MEGABYTES 500");
      TrailPosition end = DurableEnd.read(home.home().trail("dirdat/aa")).position();
      double seconds =
          Bench.seconds(
              () -> {
                home.start("extract", "p1");
                home.awaitWhileRunning(
                    "the last acknowledgement",
                    () -> {
                      Status status = Status.read(home.home(), new GroupName("p1"));
                      return status != null && end.equals(status.position());
                    });
              });
      home.stop("p1");
      home.shell("DELETE p1");
      return seconds;
    }
  }
}
