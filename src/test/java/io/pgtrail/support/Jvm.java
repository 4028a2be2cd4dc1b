package io.pgtrail.support;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Other JVMs with this one's class path. */
public final class Jvm {
  /** For one that runs too briefly to gain from the optimizing compiler. */
  public static final List<String> BRIEF = List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

  private Jvm() {}

  public static ProcessBuilder command(List<String> options, String... mainAndArguments) {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path")));
    command.addAll(options);
    command.addAll(List.of(mainAndArguments));
    return new ProcessBuilder(command);
  }
}
