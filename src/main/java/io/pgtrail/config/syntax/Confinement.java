package io.pgtrail.config.syntax;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Restricts the commands and parameters of a remote operator, so that they cannot run a program,
 * read Manager's environment, or reach any file but the home's data. It does not apply to what an
 * administrator writes on the host.
 */
public record Confinement(Path home) {
  /**
   * What a path is for, and how its name must end. A trail's files end in digits, and those of
   * TARGETFILE in .jsonl.
   */
  public enum Use {
    DATA(""),
    DISCARDS(".dsc"),
    PARAMETERS(".prm"),
    /**
     * An included file must not be one that can be written remotely, or its meaning could change
     * after the check.
     */
    INCLUDE(".inc|.mac"),
    PROPERTIES(".properties"),
    CERTIFICATE(".pem|.crt");

    private final String endings;

    Use(String endings) {
      this.endings = endings;
    }
  }

  private static final Set<String> OWN_DIRECTORIES =
      Set.of(
          "dirchk", "dircrd", "dirpcs", "dirtmp", "bin", "lib", "cache", "scripts", "src",
          "target");

  /**
   * These directories may be symbolic links, since an administrator may put them on another volume.
   */
  private static final Set<String> MAY_BE_LINKS = Set.of("conf", "dirprm", "dirdat", "dirrpt");

  /**
   * Only these options are allowed in an address, since the driver's others can name a class or a
   * file.
   */
  private static final Pattern ADDRESS_OPTION =
      Pattern.compile(
          "(?s)(user|password|host|port|dbname|sslmode|connect_timeout|application_name|target_session_attrs|channel_binding)=.*|sslrootcert=system|");

  private static final Pattern KEYWORD = Pattern.compile("\\s*(\\w+)\\s*=");

  private static final Set<String> VARIABLES =
      Set.of("PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGPASSWORD", "PGSSLMODE");

  public static Fault refuse(String what) {
    return new Fault(
        Code.NOT_ALLOWED,
        what + " is not allowed from another host.",
        "Do that in a shell on the Manager's host.");
  }

  public void requirePath(String typed, Use use) {
    Path path = home.resolve(typed).normalize();
    Path inside = home.relativize(path);
    String top = inside.getName(0).toString().toLowerCase(Locale.ROOT);
    boolean isWritten = use == Use.DATA || use == Use.DISCARDS;
    boolean isAllowed =
        path.startsWith(home)
            && !inside.toString().startsWith(".")
            && !inside.toString().contains("/.")
            && !OWN_DIRECTORIES.contains(top)
            && Arrays.stream(use.endings.split("\\|", -1)).anyMatch(path.toString()::endsWith)
            && !(isWritten
                && (inside.getNameCount() < 2 || top.equals("conf") || top.equals("dirprm")));
    if (!isAllowed || leavesByLink(inside)) {
      String folder =
          !isWritten ? "conf" : "a folder such as " + (use == Use.DATA ? "dirdat" : "dirrpt");
      String ending =
          use.endings.isEmpty()
              ? ""
              : ", with a name that ends in " + use.endings.replace("|", " or ");
      throw new Fault(
          Code.NOT_ALLOWED,
          "The path " + typed + " is not allowed from another host.",
          "Stay inside the home, in " + folder + ending + ".");
    }
  }

  private boolean leavesByLink(Path inside) {
    return IntStream.rangeClosed(
            MAY_BE_LINKS.contains(inside.getName(0).toString()) ? 2 : 1, inside.getNameCount())
        .anyMatch(depth -> Files.isSymbolicLink(home.resolve(inside.subpath(0, depth))));
  }

  public void requireAddress(String address) {
    // In libpq's keywords and values, this takes any word before an equals sign for a keyword.
    Matcher keyword = KEYWORD.matcher(address);
    if (keyword.lookingAt()
        && !keyword
            .reset()
            .results()
            .allMatch(found -> ADDRESS_OPTION.matcher(found.group(1) + "=").matches())) {
      throw refuse("An option of that address");
    }
    Arrays.stream(address.split("[?&]", -1))
        .skip(address.contains("?") ? 1 : Long.MAX_VALUE)
        .filter(option -> !ADDRESS_OPTION.matcher(option).matches())
        .forEach(
            option -> {
              if (!option.matches("sslrootcert=[\\w/.-]+")) {
                throw refuse("An option of that address");
              }
              requirePath(option.substring(option.indexOf('=') + 1), Use.CERTIFICATE);
            });
  }

  public void requireVariable(String name) {
    if (!VARIABLES.contains(name)) {
      throw refuse("SETENV of " + name);
    }
  }

  void requireStatement(String text) {
    if (text.toUpperCase(Locale.ROOT).contains("OSVARIABLE")) {
      throw refuse("Reading the environment");
    }
  }
}
