package io.pgtrail.migrate.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.login.LibpqOptions;
import io.pgtrail.runtime.concurrent.AtExit;
import io.pgtrail.runtime.home.Home;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds and runs pg_dump and pg_restore. Passwords go in the environment, never in arguments. */
final class ClientPrograms {

  /** How a program ended, and all that it printed. */
  record Outcome(int status, String output) {}

  private final Path directory;

  /**
   * Takes the programs in PG_BIN if they can read a server of this version. Otherwise it takes the
   * oldest that can, since their output suits the most targets.
   */
  ClientPrograms(Map<String, String> environment, int version) throws IOException {
    List<Path> places = new ArrayList<>();
    Stream.of(environment.getOrDefault("PATH", "").split(File.pathSeparator, -1))
        .map(Path::of)
        .forEach(places::add);
    for (String parent :
        List.of("/usr/lib/postgresql", "/usr", "/opt/homebrew/opt", "/usr/local/opt")) {
      Home.list(Path.of(parent)).forEach(installation -> places.add(installation.resolve("bin")));
    }
    Path given = Path.of(environment.getOrDefault("PG_BIN", "/nonexistent"));
    NavigableMap<Integer, Path> found = new TreeMap<>();
    for (Path place : versionIn(given) >= version ? List.of(given) : places) {
      found.putIfAbsent(versionIn(place), place);
    }
    Map.Entry<Integer, Path> oldest = found.ceilingEntry(version);
    if (oldest == null) {
      throw new Fault(
          Code.CREATE_FAILED,
          "CREATETABLES ALL needs pg_dump and pg_restore of version %s or later, and found none."
              .formatted(version),
          "Install PostgreSQL's client programs, or point PG_BIN at their directory.");
    }
    directory = oldest.getValue();
  }

  private static int versionIn(Path place) throws IOException {
    if (!Files.isExecutable(place.resolve("pg_dump"))
        || !Files.isExecutable(place.resolve("pg_restore"))) {
      return 0;
    }
    Outcome version = run(new ProcessBuilder(place.resolve("pg_dump").toString(), "--version"));
    Matcher number = Pattern.compile("\\d+").matcher(version.output());
    return number.find() ? Integer.parseInt(number.group()) : 0;
  }

  Outcome run(String program, Endpoint endpoint, List<String> arguments) throws IOException {
    ProcessBuilder command = new ProcessBuilder(directory.resolve(program).toString());
    command.command().addAll(arguments);
    Map<String, String> environment = command.environment();
    Endpoint login = endpoint.current();
    environment.putAll(login.addressVariables());
    environment.putAll(LibpqOptions.variables(login.properties()));
    environment.put("PGTARGETSESSIONATTRS", login.hosts().contains(",") ? "primary" : "any");
    environment.put("PGAPPNAME", "pgtrail " + program);
    environment.put("LC_ALL", "C");
    List.of("PGHOSTADDR", "PGSERVICE").forEach(environment::remove);
    return run(command);
  }

  private static Outcome run(ProcessBuilder command) throws IOException {
    Process process =
        command.redirectInput(new File("/dev/null")).redirectErrorStream(true).start();
    try (AtExit end = new AtExit(process::destroy)) {
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      return new Outcome(process.onExit().join().exitValue(), output);
    }
  }
}
