package io.pgtrail.postgres.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.commons.lang3.function.Failable;
import org.jspecify.annotations.Nullable;

/**
 * Reads service files and password files. The driver's own readers know only the JVM's environment,
 * and not that of a parameter file, and they pass over what they do not understand.
 */
public final class LoginFiles {
  private static final String FIELD = "((?:\\\\.|[^:\\\\])*+)";
  private static final Pattern PASSWORD_LINE =
      Pattern.compile(String.join(":", Collections.nCopies(5, FIELD)));

  private LoginFiles() {}

  static Path userHome(Map<String, String> environment) {
    return Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")));
  }

  /**
   * Returns the sections of a file in the form of odbc.ini and pg_service.conf, with their keys in
   * lower case.
   */
  public static Map<String, Map<String, String>> sections(List<String> lines) {
    Map<String, Map<String, String>> sections = new LinkedHashMap<>();
    Map<String, String> section = new HashMap<>();
    for (String raw : lines) {
      String line = raw.replace("\uFEFF", "").strip();
      String[] keyAndValue = line.split("\\s*=\\s*", 2);
      if (line.startsWith("[") && line.endsWith("]")) {
        section =
            sections.computeIfAbsent(
                line.substring(1, line.length() - 1).strip(), name -> new HashMap<>());
      } else if (!line.startsWith("#") && keyAndValue.length == 2 && !keyAndValue[1].isEmpty()) {
        section.put(keyAndValue[0].toLowerCase(Locale.ROOT), keyAndValue[1]);
      }
    }
    return sections;
  }

  static Map<String, String> service(String name, Map<String, String> environment) {
    List<Path> files =
        List.of(
            Path.of(
                environment.getOrDefault(
                    "PGSERVICEFILE", userHome(environment).resolve(".pg_service.conf").toString())),
            Path.of(
                environment.getOrDefault("PGSYSCONFDIR", "/etc/postgresql-common"),
                "pg_service.conf"));
    for (Path file : files) {
      Map<String, String> options = sections(lines(file)).get(name);
      if (options != null) {
        return options;
      }
    }
    throw new Fault(
        Code.BAD_ADDRESS,
        "The service " + name + " is neither in " + files.get(0) + " nor in " + files.get(1) + ".",
        "Point PGSERVICEFILE at the file that has it, or write the address in full.");
  }

  /** Returns the password of the file's first line that matches, or null if none does. */
  public static @Nullable String password(
      @Nullable String passfile, String hostAndPort, String database, String user) {
    Path file = passfile != null ? Path.of(passfile) : userHome(System.getenv()).resolve(".pgpass");
    List<String> wanted =
        List.of(Address.hostOf(hostAndPort), Address.portOf(hostAndPort), database, user);
    for (String line : lines(file)) {
      Matcher fields = PASSWORD_LINE.matcher(line);
      if (fields.lookingAt()
          && IntStream.range(0, wanted.size())
              .allMatch(
                  i ->
                      fields.group(i + 1).equals("*")
                          || unescape(fields.group(i + 1)).equals(wanted.get(i)))) {
        return unescape(fields.group(5));
      }
    }
    return null;
  }

  private static String unescape(String field) {
    return field.replaceAll("\\\\(.)", "$1");
  }

  /** Like libpq, this takes a file that cannot be read for an empty one. */
  private static List<String> lines(Path file) {
    return Files.isReadable(file) && Files.isRegularFile(file)
        ? new String(Failable.get(() -> Files.readAllBytes(file)), UTF_8).lines().toList()
        : List.of();
  }
}
