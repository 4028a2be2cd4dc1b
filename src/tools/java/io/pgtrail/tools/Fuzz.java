package io.pgtrail.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.Stream;

/** Runs Jazzer on each {@link Parser}, from its seeds. Run by scripts/fuzz. */
public final class Fuzz {
  private Fuzz() {}

  /** Takes the minutes for each, and then any parsers' names. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    long seconds =
        (long) Math.max(1, 60 * (arguments.length > 0 ? Double.parseDouble(arguments[0]) : 10));
    List<Parser> parsers =
        arguments.length > 1
            ? Stream.of(arguments)
                .skip(1)
                .map(name -> Parser.valueOf(name.toUpperCase(Locale.ROOT)))
                .toList()
            : List.of(Parser.values());
    int failures = 0;
    for (Parser parser : parsers) {
      failures += fuzz(parser, seconds) ? 0 : 1;
    }
    System.exit(Math.min(1, failures));
  }

  private static boolean fuzz(Parser parser, long seconds)
      throws IOException, InterruptedException {
    String name = parser.name().toLowerCase(Locale.ROOT);
    Path directory = Path.of("target/fuzz", name).toAbsolutePath();
    Path corpus = Files.createDirectories(directory.resolve("corpus"));
    for (byte[] seed : parser.seeds()) {
      Files.write(corpus.resolve(UUID.nameUUIDFromBytes(seed).toString()), seed);
    }
    Path log = directory.resolve("log");
    int status =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx256m",
                "-XX:+UseSerialGC",
                "-XX:-OmitStackTraceInFastThrow",
                "-Dpgtrail.parser=" + parser,
                "-cp",
                System.getProperty("java.class.path"),
                "com.code_intelligence.jazzer.Jazzer",
                "--target_class=" + Parser.class.getName(),
                "--instrumentation_includes=io.pgtrail.**",
                "--reproducer_path=" + directory,
                "-artifact_prefix=" + directory + "/",
                "-max_total_time=" + seconds,
                "-timeout=25",
                "-max_len=8192",
                corpus.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start()
            .waitFor();
    System.out.printf(
        "%-12s %s%n",
        name,
        status != 0
            ? "has a finding: see " + log
            : Files.readAllLines(log, ISO_8859_1).stream()
                .filter(line -> line.startsWith("Done"))
                .collect(joining()));
    return status == 0;
  }
}
