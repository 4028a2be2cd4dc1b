package io.pgtrail.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.login.Address;
import io.pgtrail.postgres.login.LibpqOptions;
import io.pgtrail.postgres.login.ServerType;
import java.net.URLEncoder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A database and how to log in to it.
 *
 * @param hosts {@code host:port}, or several with commas between
 * @param properties PgJDBC's, user and password among them
 * @param store where the login is kept; null if it was given as it is
 */
public record Endpoint(
    String hosts, String database, Map<String, String> properties, @Nullable Store store) {
  /**
   * It is asked at each connection, so that a changed login takes no restart, and a password may be
   * short-lived.
   */
  public interface Store {
    /** Returns the login as it is now, with its password. */
    Endpoint read();

    /** Returns the store that this one only passes on. */
    default Store original() {
      return this;
    }
  }

  /** Passes a stored login on with other properties, and with other hosts unless those are null. */
  private record Overriding(Store store, @Nullable String hosts, Map<String, String> properties)
      implements Store {
    @Override
    public Endpoint read() {
      return store.read().with(hosts, properties);
    }

    @Override
    public Store original() {
      return store.original();
    }
  }

  /**
   * Reads an {@link Address}. What that leaves out comes from its service, and from libpq's
   * variables in the environment.
   */
  public static Endpoint parse(
      String address, @Nullable String password, Map<String, String> environment) {
    Map<String, String> given = Address.options(address);
    if (password != null && !password.isEmpty()) {
      given.put("password", password);
    }
    Map<String, String> properties = LibpqOptions.resolve(given, environment);
    String user = properties.get("user");
    if (user == null) {
      throw Address.malformed("it names no user");
    }
    String hosts =
        Address.withPorts(
            requireNonNullElse(properties.remove("host"), "localhost"),
            requireNonNullElse(properties.remove("port"), ""));
    String database = requireNonNullElse(properties.remove("dbname"), user);
    return new Endpoint(hosts, database, Map.copyOf(properties), null);
  }

  public Endpoint keptIn(Store other) {
    return new Endpoint(hosts, database, properties, other);
  }

  /** Returns the login that a connection is to use now. */
  public Endpoint current() {
    return store == null ? this : store.read();
  }

  /** Returns the same login for other hosts. */
  Endpoint at(String otherHosts, ServerType type) {
    return with(otherHosts, Map.of(LibpqOptions.SERVER_TYPE, type.property()));
  }

  /** Returns the same login with three-second timeouts, for monitoring queries. */
  public Endpoint impatient() {
    return with(null, Map.of("connectTimeout", "3", "socketTimeout", "3"));
  }

  private Endpoint with(@Nullable String otherHosts, Map<String, String> overrides) {
    Map<String, String> changed = new HashMap<>(properties);
    changed.putAll(overrides);
    return new Endpoint(
        requireNonNullElse(otherHosts, hosts),
        database,
        changed,
        store == null ? null : new Overriding(store, otherHosts, overrides));
  }

  /** Of several hosts, the primary is wanted unless the login says otherwise. */
  ServerType serverType() {
    return ServerType.named(
        properties.getOrDefault(LibpqOptions.SERVER_TYPE, hosts.contains(",") ? "primary" : "any"));
  }

  /** Returns libpq's variables for the hosts, the database and the user. */
  public Map<String, String> addressVariables() {
    List<String> all = List.of(hosts.split(","));
    return Map.of(
        "PGHOST",
        all.stream().map(Address::hostOf).collect(joining(",")),
        "PGPORT",
        all.stream().map(Address::portOf).collect(joining(",")),
        "PGDATABASE",
        database,
        "PGUSER",
        user());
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
