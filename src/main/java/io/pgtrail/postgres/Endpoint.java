package io.pgtrail.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Spelling;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;

/**
 * A database and how to log in to it.
 *
 * @param hosts {@code host:port}, or several with commas between
 * @param properties PgJDBC's, user and password among them
 */
public record Endpoint(String hosts, String database, Map<String, String> properties) {
  private static final Pattern URL =
      Pattern.compile(
          "(?is)(?:(?<owner>[^@]+)@)?(?:jdbc:)?postgres(?:ql)?://(?:(?<user>[^/?:]*)(?::(?<password>[^/?]*))?@)?"
              + "(?<hosts>[^/?@]*)(?:/(?<database>[^?@]*))?(?:\\?(?<query>.*))?");
  private static final Pattern SHORT =
      Pattern.compile("(?s)(?<user>.*)@(?://)?(?<hosts>[^/@]*)(?:/(?<database>[^@]*))?");
  private static final Pattern HOST =
      Pattern.compile("(\\[[\\p{XDigit}:.]+]|[\\w.-]+)(?::(\\d{1,5}))?");

  /** libpq's names for what PgJDBC spells otherwise. */
  private static final Map<String, String> LIBPQ_NAMES =
      Map.of(
          "connect_timeout", "connectTimeout",
          "application_name", "ApplicationName",
          "target_session_attrs", "targetServerType",
          "channel_binding", "channelBinding",
          "gssencmode", "gssEncMode",
          "sslnegotiation", "sslNegotiation",
          "require_auth", "requireAuth");

  private static final Map<String, String> SERVER_TYPES =
      Map.of(
          "read-write", "primary",
          "read-only", "secondary",
          "standby", "secondary",
          "prefer-standby", "preferSecondary");

  private static final Map<String, String> FROM_ENVIRONMENT =
      Map.of(
          "PGUSER", "user",
          "PGPASSWORD", "password",
          "PGSSLMODE", "sslmode",
          "PGSSLROOTCERT", "sslrootcert",
          "PGSSLCERT", "sslcert",
          "PGSSLKEY", "sslkey");

  /**
   * Reads {@code user}, {@code user@host:port/db}, or a {@code postgresql://} or JDBC URL. What it
   * leaves out comes from libpq's variables in the environment.
   */
  public static Endpoint parse(
      String address, @Nullable String password, Map<String, String> environment) {
    Map<String, String> given = new HashMap<>();
    Matcher url = URL.matcher(address);
    Matcher plain = SHORT.matcher(address);
    if (url.matches()) {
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
    put(given, "password", password);
    FROM_ENVIRONMENT.forEach(
        (variable, property) ->
            put(given, property, given.getOrDefault(property, environment.get(variable))));
    String user = given.get("user");
    if (user == null) {
      throw malformed("it names no user");
    }
    String hosts =
        requireNonNullElse(given.remove("host"), environment.getOrDefault("PGHOST", "localhost"));
    String port =
        requireNonNullElse(given.remove("port"), environment.getOrDefault("PGPORT", "5432"));
    String database =
        requireNonNullElse(given.remove("dbname"), environment.getOrDefault("PGDATABASE", user));
    return new Endpoint(withPorts(hosts, port), database, driverProperties(given));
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

  private static Map<String, String> driverProperties(Map<String, String> given) {
    Map<String, String> properties = new HashMap<>();
    given.forEach(
        (name, value) -> {
          String property = LIBPQ_NAMES.getOrDefault(name, name);
          // A misspelt sslmode would otherwise mean a connection that is not verified.
          if (PGProperty.forName(property) == null) {
            List<String> known =
                Arrays.stream(PGProperty.values()).map(PGProperty::getName).toList();
            List<String> near = Spelling.nearMatches(name, known);
            throw malformed(
                "one of its options is unknown"
                    + (near.isEmpty() ? "" : " (did you mean " + near.get(0) + "?)"));
          }
          properties.put(property, value);
        });
    properties.computeIfPresent(
        "targetServerType", (name, type) -> SERVER_TYPES.getOrDefault(type, type));
    if (properties.remove("sslrootcert", "system")) {
      properties.put("sslfactory", "org.postgresql.ssl.DefaultJavaSSLFactory");
      properties.putIfAbsent("sslmode", "verify-full");
    }
    return Map.copyOf(properties);
  }

  private static String withPorts(String hosts, String defaultPort) {
    StringJoiner all = new StringJoiner(",");
    for (String host : hosts.split(",", -1)) {
      Matcher parts = HOST.matcher(host.matches(".*:\\d+") ? host : host + ":" + defaultPort);
      if (!parts.matches() || Integer.parseInt(parts.group(2)) > 65535) {
        throw malformed(
            "its host or port is not valid (the connection is by TCP, not by a socket directory)");
      }
      all.add(parts.group());
    }
    return all.toString();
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

  /** Never repeats the address, which may hold a password. */
  private static Fault malformed(String why) {
    return new Fault(
        Code.BAD_ADDRESS,
        "The database address cannot be used: " + why + ".",
        "Write user@host:port/db, or a URL such as postgresql://user@host:5432/db?sslmode=verify-full.");
  }

  /** The same login for other hosts; {@code serverType} is the driver's targetServerType. */
  Endpoint at(String otherHosts, String serverType) {
    return with(otherHosts, Map.of("targetServerType", serverType));
  }

  /** Returns the same login with three-second timeouts, for monitoring queries. */
  public Endpoint impatient() {
    return with(hosts, Map.of("connectTimeout", "3", "socketTimeout", "3"));
  }

  private Endpoint with(String otherHosts, Map<String, String> overrides) {
    Map<String, String> changed = new HashMap<>(properties);
    changed.putAll(overrides);
    return new Endpoint(otherHosts, database, changed);
  }

  /** The URL includes the password, so it must never be shown or logged. */
  public String url() {
    UnaryOperator<String> encode = text -> URLEncoder.encode(text, UTF_8).replace("+", "%20");
    return "postgresql://"
        + hosts
        + "/"
        + encode.apply(database)
        + properties.entrySet().stream()
            .map(property -> property.getKey() + "=" + encode.apply(property.getValue()))
            .collect(joining("&", "?", ""));
  }

  public String user() {
    return requireNonNull(properties.get("user"));
  }

  /** The role, as SQL for the operator to run. */
  public String role() {
    return Identifiers.display(user());
  }

  /** The text omits the password, so it is safe in any message. */
  @Override
  public String toString() {
    return user() + "@" + hosts + "/" + database;
  }
}
