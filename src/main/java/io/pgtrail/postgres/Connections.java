package io.pgtrail.postgres;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.login.ServerType;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.postgresql.PGConnection;
import org.postgresql.core.BaseConnection;

/** Opens connections, all with the same settings for everything that shapes a value's text. */
public final class Connections {
  /** After this long without a sign of life, a connection counts as lost. */
  public static final Duration SILENCE_LIMIT =
      Duration.ofSeconds(Math.max(4, Integer.getInteger("pgtrail.silenceSeconds", 120)));

  /** These driver properties time out a session that runs only short statements. */
  public static final Map<String, String> BOUNDED =
      Map.of("socketTimeout", Long.toString(SILENCE_LIMIT.toSeconds()));

  private static final int OLDEST_VERSION = 14;

  /**
   * Overrides role and database settings that would change a value's text or end a session. The
   * driver pins DateStyle and client_encoding. Settings that the server lacks are skipped.
   */
  private static final String PIN_SETTINGS =
      """
      SELECT pg_catalog.count(pg_catalog.set_config(name, value, false)) FROM (VALUES
        ('search_path', ''), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'),
        ('bytea_output', 'hex'), ('lc_monetary', 'C'), ('TimeZone', 'UTC'), ('xmloption', 'content'),
        ('array_nulls', 'on'), ('standard_conforming_strings', 'on'), ('quote_all_identifiers', 'off'),
        ('row_security', 'off'), ('client_min_messages', 'warning'), ('jit', 'off'),
        ('default_transaction_isolation', 'read committed'), ('default_transaction_read_only', 'off'),
        ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
        ('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'),
        ('tcp_keepalives_idle', '30'), ('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '3')
      ) pinned(name, value) WHERE pg_catalog.current_setting(name, true) IS NOT NULL
      """;

  private Connections() {}

  /** {@code purpose} shows in pg_stat_activity. */
  public static Connection open(Endpoint endpoint, String purpose) {
    return open(endpoint, purpose, Map.of());
  }

  /** {@code required} driver properties win over the endpoint's own. */
  public static Connection open(Endpoint stored, String purpose, Map<String, String> required) {
    Endpoint endpoint = stored.current();
    Properties properties = new Properties();
    properties.setProperty("ApplicationName", "pgtrail " + purpose);
    properties.setProperty("tcpKeepAlive", "true");
    properties.setProperty("assumeMinServerVersion", "9.4");
    properties.putAll(endpoint.properties());
    // The server's detail lines quote rows, and exceptions end up in logs.
    properties.setProperty("logServerErrorDetail", "false");
    properties.setProperty("autosave", "never");
    properties.setProperty("preferQueryMode", "extended");
    properties.putAll(required);
    // A login must not hang, whatever the session may do later.
    boolean isUnbounded = !properties.containsKey("socketTimeout");
    BOUNDED.forEach(properties::putIfAbsent);
    try {
      Connection connection = prepare(new Connector(endpoint, properties), purpose);
      if (isUnbounded) {
        connection.setNetworkTimeout(Runnable::run, 0);
      }
      return connection;
    } catch (SQLException e) {
      throw SqlFaults.ofLogin(e, endpoint, required.containsKey("replication"));
    }
  }

  private static Connection prepare(Connector connector, String purpose) throws SQLException {
    Connector.Reached reached = connector.connect();
    Connection connection = reached.connection();
    try {
      if (version(connection) < OLDEST_VERSION) {
        throw new Fault(
            Code.SERVER_UNFIT,
            "The server of " + connector.endpoint() + " is PostgreSQL " + version(connection) + ".",
            "pgtrail needs " + OLDEST_VERSION + " or later.");
      }
      // A proxy makes up the process id that the driver is told at the login.
      String isDirect =
          "pg_catalog.pg_backend_pid() = " + connection.unwrap(PGConnection.class).getBackendPID();
      if (!setUp(connection, purpose, isDirect)) {
        Poolers.requireOwnSession(connector, reached);
        setUp(connection, purpose, "true");
      }
      return connection;
    } catch (SQLException | RuntimeException e) {
      discard(connection);
      throw e;
    }
  }

  /**
   * Pins the settings and marks the session as ours, if the condition holds. Returns whether it
   * does.
   */
  private static boolean setUp(Connection connection, String purpose, String condition)
      throws SQLException {
    String sql =
        "SELECT (%s), %s WHERE %s".formatted(PIN_SETTINGS, Sessions.marking(purpose), condition);
    return !Sql.queryVerbatim(connection, sql, row -> true).isEmpty();
  }

  /**
   * Drops the session's settings, advisory locks and temporary tables. It fails inside a
   * transaction.
   */
  static void reset(Connection connection, String purpose) throws SQLException {
    Sql.execute(connection, "DISCARD ALL");
    setUp(connection, purpose, "true");
  }

  /**
   * Makes the server cancel a running statement when this client disconnects, if its platform can
   * detect that.
   */
  public static void endWithClient(Connection connection) throws SQLException {
    String invalidValue = "22023";
    Sql.succeeds(connection, "SET client_connection_check_interval = 500", invalidValue);
  }

  /** Narrows a multi-host login to the host that this connection has reached. */
  public static Endpoint reached(Connection connection, Endpoint endpoint) throws SQLException {
    return endpoint.at(
        connection.unwrap(BaseConnection.class).getQueryExecutor().getHostSpec().toString(),
        ServerType.ANY);
  }

  /**
   * Whether it is a minor release of May 2025 or later. Before, decoding could miss the first
   * changes of a newly published table.
   */
  public static boolean decodesSafely(Connection connection) throws SQLException {
    return connection.getMetaData().getDatabaseMinorVersion()
        >= Map.of(14, 18, 15, 13, 16, 9, 17, 5).getOrDefault(version(connection), 0);
  }

  public static int backendPid(Connection connection) throws SQLException {
    // The driver's getBackendPID is wrong behind a pooler such as PgBouncer.
    return Integer.parseInt(Sql.string(connection, "SELECT pg_backend_pid()"));
  }

  /** The major version. */
  public static int version(Connection connection) throws SQLException {
    return connection.getMetaData().getDatabaseMajorVersion();
  }

  /** Closes the socket at once, from any thread, whatever the connection is doing. */
  public static void discard(Connection connection) {
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      // It is being given up, and the server rolls back whatever it leaves open.
    }
  }

  /** Sends Terminate if it can, so that the server does not log an unexpected EOF. */
  public static void close(Connection connection) {
    try {
      connection.close();
    } catch (SQLException e) {
      discard(connection);
    }
  }
}
