package io.pgtrail.postgres.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads the forms in which a database is named. No error repeats the text, which may hold a
 * password.
 */
public final class Address {
  private static final Pattern URL =
      Pattern.compile(
          "(?is)(?:(?<owner>[^@]+)@)?(?:jdbc:)?postgres(?:ql)?://(?:(?<user>[^/?:]*)(?::(?<password>[^/?]*))?@)?"
              + "(?<hosts>[^/?@]*)(?:/(?<database>[^?@]*))?(?:\\?(?<query>.*))?");
  private static final Pattern SHORT =
      Pattern.compile("(?s)(?<user>.*)@(?://)?(?<hosts>[^/@]*)(?:/(?<database>[^@]*))?");
  private static final Pattern KEYWORD = Pattern.compile("\\s*(\\w+)\\s*=");
  private static final Pattern PAIR =
      Pattern.compile(
          "(?s)\\s*(\\w+)\\s*=\\s*(?:'((?:\\\\.|[^'\\\\])*+)'|(?!')((?:\\\\.|[^\\s\\\\])*+))\\s*");
  private static final Pattern HOST = Pattern.compile("(\\[[\\p{XDigit}:.]+]|[\\w.-]+):(\\d{1,5})");

  private Address() {}

  /** Whether the text names a server, and not just a user or an alias. */
  public static boolean namesServer(String text) {
    return text.contains("@") || text.contains("://") || KEYWORD.matcher(text).lookingAt();
  }

  /**
   * Returns the options of {@code user}, {@code user@host:port/db}, a URL, or libpq's keywords and
   * values.
   */
  public static Map<String, String> options(String address) {
    Map<String, String> given = new HashMap<>();
    Matcher url = URL.matcher(address);
    Matcher plain = SHORT.matcher(address);
    if (KEYWORD.matcher(address).lookingAt()) {
      readPairs(address, given);
    } else if (url.matches()) {
      readUrl(url, given);
    } else if (address.contains("://")
        || (plain.matches() ? plain.group("user") : address).matches("(?s).*[:/].*")) {
      throw malformed(
          "it is not a PostgreSQL URL, or has a password in the wrong place or with characters that need percent-encoding");
    } else if (plain.matches()) {
      put(given, "user", plain.group("user"));
      put(given, "host", plain.group("hosts"));
      put(given, "dbname", plain.group("database"));
    } else {
      put(given, "user", address);
    }
    return given;
  }

  private static void readPairs(String address, Map<String, String> given) {
    for (Matcher pair = PAIR.matcher(address);
        pair.regionStart() < address.length();
        pair.region(pair.end(), address.length())) {
      if (!pair.lookingAt()) {
        throw malformed(
            "it is no list of keyword=value, in which a value with spaces stands in single quotes");
      }
      put(
          given,
          pair.group(1),
          requireNonNullElse(pair.group(2), pair.group(3)).replaceAll("(?s)\\\\(.)", "$1"));
    }
  }

  private static void readUrl(Matcher url, Map<String, String> given) {
    put(given, "user", decode(url.group("user")));
    put(given, "password", decode(url.group("password")));
    put(given, "host", url.group("hosts"));
    put(given, "dbname", decode(url.group("database")));
    for (String pair : requireNonNullElse(url.group("query"), "").split("&", -1)) {
      String[] nameAndValue = pair.split("=", 2);
      if (!pair.isEmpty()) {
        put(given, nameAndValue[0], nameAndValue.length == 1 ? "true" : decode(nameAndValue[1]));
      }
    }
    put(given, "user", url.group("owner"));
  }

  /**
   * Returns each host as {@code host:port}. {@code ports} has one for all hosts, or one for each.
   */
  public static String withPorts(String hosts, String ports) {
    String[] names = hosts.split(",", -1);
    String[] numbers = ports.split(",", -1);
    if (numbers.length > 1 && numbers.length != names.length) {
      throw malformed("it has " + numbers.length + " ports for " + names.length + " hosts");
    }
    StringJoiner all = new StringJoiner(",");
    for (int i = 0; i < names.length; i++) {
      String host =
          names[i].matches("[\\p{XDigit}.]*(:[\\p{XDigit}.]*){2,}")
              ? "[" + names[i] + "]"
              : names[i];
      String port = numbers[i % numbers.length];
      Matcher parts =
          HOST.matcher(
              host.matches(".*:\\d+") ? host : host + ":" + (port.isEmpty() ? "5432" : port));
      if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65535) {
        throw malformed(
            "its host or port is not valid (the connection is by TCP, not by a socket directory)");
      }
      all.add(parts.group());
    }
    return all.toString();
  }

  /** Returns the name in {@code host:port}. */
  public static String hostOf(String hostAndPort) {
    return hostAndPort.replaceAll("^\\[|]?:\\d+$", "");
  }

  public static String portOf(String hostAndPort) {
    return hostAndPort.substring(hostAndPort.lastIndexOf(':') + 1);
  }

  private static void put(Map<String, String> given, String name, @Nullable String value) {
    if (value != null && !value.isEmpty()) {
      given.put(name, value);
    }
  }

  private static @Nullable String decode(@Nullable String text) {
    try {
      return text == null ? null : URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw malformed("a % in it is not followed by two hexadecimal digits");
    }
  }

  public static Fault malformed(String why) {
    return new Fault(
        Code.BAD_ADDRESS,
        "The database address cannot be used: " + why + ".",
        "Write user@host:port/db, or a URL such as postgresql://user@host:5432/db?sslmode=verify-full.");
  }
}
