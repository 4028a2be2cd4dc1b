package io.pgtrail.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.pgtrail.postgres.login.LibpqOptions;
import io.pgtrail.postgres.login.LoginFiles;
import io.pgtrail.postgres.login.PemKeyTls;
import io.pgtrail.postgres.login.ServerType;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;
import org.postgresql.Driver;

/**
 * Logs in to the first of a login's hosts that is fit. The hosts are tried here and not by the
 * driver, which takes a read-only primary for a standby, and finds no password in .pgpass for
 * several hosts.
 */
record Connector(Endpoint endpoint, Properties properties) {
  private static final String CANNOT_CONNECT = "08001";

  /** A connection, and the {@code host:port} that it has reached. */
  record Reached(Connection connection, String host) {}

  Reached connect() throws SQLException {
    List<String> hosts = new ArrayList<>(List.of(endpoint.hosts().split(",")));
    if (Boolean.parseBoolean(properties.getProperty("loadBalanceHosts"))) {
      Collections.shuffle(hosts);
    }
    SQLException failure = null;
    for (ServerType.Role role : endpoint.serverType().passes()) {
      for (String host : hosts) {
        try {
          return new Reached(connect(host, role), host);
        } catch (SQLException e) {
          // A refused password says more than a host that is down.
          failure = failure == null || SqlFaults.isTransient(failure) ? e : failure;
        }
      }
    }
    throw requireNonNull(failure);
  }

  private Connection connect(String host, ServerType.Role role) throws SQLException {
    Connection connection = connect(host);
    try {
      if (role == ServerType.Role.EITHER
          || Sql.queryVerbatim(
                      connection, "SELECT pg_catalog.pg_is_in_recovery()", row -> row.getBoolean(1))
                  .get(0)
              == (role == ServerType.Role.STANDBY)) {
        return connection;
      }
      throw new SQLException(
          "none of its hosts that answer is a " + role.name().toLowerCase(Locale.ROOT),
          CANNOT_CONNECT);
    } catch (SQLException e) {
      Connections.close(connection);
      throw e;
    }
  }

  Connection connect(String host) throws SQLException {
    Properties own = (Properties) properties.clone();
    own.remove(LibpqOptions.SERVER_TYPE);
    if (!own.containsKey("password")) {
      Stream.ofNullable(
              LoginFiles.password(
                  own.getProperty(LibpqOptions.PASSFILE),
                  host,
                  endpoint.database(),
                  endpoint.user()))
          .forEach(password -> own.setProperty("password", password));
    }
    Failable.run(() -> PemKeyTls.chooseIfNeeded(own));
    String url =
        "jdbc:postgresql://%s/%s".formatted(host, URLEncoder.encode(endpoint.database(), UTF_8));
    return requireNonNull(new Driver().connect(url, own));
  }
}
