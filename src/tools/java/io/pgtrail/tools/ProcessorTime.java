package io.pgtrail.tools;

import io.pgtrail.support.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;

/** Reads the processor seconds of a process and its children, ended ones included, from Linux. */
final class ProcessorTime {
  private static final double TICKS_PER_SECOND = 100;

  private ProcessorTime() {}

  static double of(long pid) {
    ProcessHandle process = ProcessHandle.of(pid).orElseThrow();
    return Stream.concat(Stream.of(process), process.children())
            .mapToLong(ProcessorTime::ticks)
            .sum()
        / TICKS_PER_SECOND;
  }

  static double of(Server server) {
    return of(
        Long.parseLong(
            server
                .database("postgres")
                .query("SELECT split_part(pg_read_file('postmaster.pid'), chr(10), 1)")));
  }

  private static long ticks(ProcessHandle process) {
    try {
      String stat = Files.readString(Path.of("/proc/" + process.pid() + "/stat"));
      // After the name come the state, ten other fields, and then utime, stime, cutime and cstime.
      return Arrays.stream(stat.substring(stat.lastIndexOf(')') + 2).split(" "), 11, 15)
          .mapToLong(Long::parseLong)
          .sum();
    } catch (IOException hasEnded) {
      return 0;
    }
  }
}
