package io.pgtrail.tools;

import static java.util.stream.Collectors.joining;

import io.pgtrail.support.Installation;
import io.pgtrail.support.Ran;
import java.util.stream.IntStream;

/** Times whole runs of the launch script, as a monitor or a DBA would see them. */
final class ShellBench {
  private static final int RUNS = 7;

  private ShellBench() {}

  static void measure() {
    try (Installation home = new Installation()) {
      for (int group = 1; group <= 5; group++) {
        home.shell(
            "ADD EXTRACT e%1$d, TRANLOG\nADD REPLICAT r%1$d, EXTTRAIL dirdat/a%1$d"
                .formatted(group));
      }
      Bench.report(
          "shell", "--version", time(home, "--version"), "info all", time(home, "info", "all"));
      home.write("conf/r1.prm", maps(10_000));
      home.write("conf/r2.prm", maps(40_000));
      Bench.report(
          "shell",
          "40,000 MAPs",
          time(home, "check", "params", "r2"),
          "10,000 MAPs",
          time(home, "check", "params", "r1"));
    }
  }

  private static String maps(int count) {
    return IntStream.range(0, count)
        .mapToObj("MAP public.t%1$d, TARGET copy.t%1$d;\n"::formatted)
        .collect(joining());
  }

  private static double[] time(Installation home, String... arguments) {
    return IntStream.range(0, RUNS)
        .mapToDouble(run -> Bench.seconds(() -> Ran.of(home.command(arguments), "").orFail()))
        .toArray();
  }
}
