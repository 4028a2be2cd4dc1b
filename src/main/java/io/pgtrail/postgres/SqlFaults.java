package io.pgtrail.postgres;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.login.PemKeyTls;
import java.io.FileNotFoundException;
import java.security.cert.CertificateException;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.PSQLWarning;
import org.postgresql.util.ServerErrorMessage;

/** Classifies database errors as transient or fatal, and words the advice for each. */
public final class SqlFaults {
  public static final String NO_RIGHT = "42501";
  public static final String NOT_SUPPORTED = "0A000";
  public static final String UNDEFINED_OBJECT = "42704";
  public static final String UNDEFINED_TABLE = "42P01";
  public static final String UNDEFINED_COLUMN = "42703";
  public static final String WRONG_STATE = "55000";
  public static final String IN_USE = "55006";
  public static final String LOCK_TIMEOUT = "55P03";
  public static final String DEADLOCK = "40P01";
  public static final String CONFIGURATION_LIMIT = "53400";
  public static final String INTERNAL_ERROR = "XX000";
  static final String INVALID_COLUMN_REFERENCE = "42P10";
  private static final String UNKNOWN_DATABASE = "3D000";
  private static final String CONNECTION_REJECTED = "08004";

  /** These SQLSTATEs are transient, like class 08 (connection_exception). */
  private static final Set<String> TRANSIENT =
      Set.of(
          "25006", // read_only_sql_transaction: a primary has become a standby
          "25P03", // idle_in_transaction_session_timeout
          "25P04", // transaction_timeout
          "40001", // serialization_failure
          DEADLOCK,
          "53100", // disk_full
          "53300", // too_many_connections
          IN_USE,
          LOCK_TIMEOUT,
          "57014", // query_canceled
          "57P01", // admin_shutdown
          "57P02", // crash_shutdown
          "57P03", // cannot_connect_now
          "57P05"); // idle_session_timeout

  private SqlFaults() {}

  public static String state(SQLException failure) {
    return requireNonNullElse(failure.getSQLState(), "");
  }

  public static boolean is(SQLException failure, String... anyOf) {
    return List.of(anyOf).contains(state(failure));
  }

  /** Whether the same work may succeed later with nothing changed. */
  public static boolean isTransient(SQLException failure) {
    return state(failure).startsWith("08")
        || TRANSIENT.contains(state(failure))
        || isAboutAbsentStandby(failure);
  }

  /**
   * Whether a standby in synchronized_standby_slots is down. The routine name decides, because
   * fatal errors share the SQLSTATE.
   */
  public static boolean isAboutAbsentStandby(SQLException report) {
    ServerErrorMessage server = serverMessage(report);
    return server != null && "StandbySlotsHaveCaughtup".equals(server.getRoutine());
  }

  /** Whether it arose inside something that the statement has called. */
  static boolean hasContext(SQLException failure) {
    ServerErrorMessage server = serverMessage(failure);
    return server != null && server.getWhere() != null;
  }

  private static @Nullable ServerErrorMessage serverMessage(SQLException report) {
    return report instanceof PSQLWarning warning
        ? warning.getServerErrorMessage()
        : report instanceof PSQLException error ? error.getServerErrorMessage() : null;
  }

  /** Whether bytes were no character, or a character has no place in another encoding. */
  public static boolean isAboutEncoding(SQLException failure) {
    return is(failure, "22021", "22P05");
  }

  /** Returns the primary message without DETAIL or quoted values, to keep row data out of logs. */
  public static String message(SQLException failure) {
    ServerErrorMessage server = serverMessage(failure);
    String message = String.valueOf(server != null ? server.getMessage() : failure.getMessage());
    if (state(failure).startsWith("22") && !isAboutEncoding(failure)) {
      message = message.replaceFirst("(?s)\".*\"", "\"...\"");
    }
    return message.replaceAll("(\\w+\\.)+\\w+Exception: ", "").replaceFirst("\\.$", "");
  }

  /** {@code doing} completes "Could not ...". */
  public static Fault of(SQLException failure, Endpoint endpoint, String doing) {
    String problem =
        "Could not %s (%s): %s (SQLSTATE %s)."
            .formatted(doing, endpoint, message(failure), state(failure));
    if (isTransient(failure)) {
      return new Outage(
          Code.UNREACHABLE, problem, "Check the server and the network, and try again.", failure);
    }
    if (isAboutEncoding(failure)) {
      return new Fault(
          Code.ENCODING,
          problem,
          "No character is ever replaced. Mend the value, or use a database whose encoding has it.",
          failure);
    }
    if (is(failure, NO_RIGHT)) {
      return new Fault(
          Code.RIGHT_MISSING,
          problem,
          "Grant %s the right that the server names; docs/operations.md lists them all."
              .formatted(endpoint.role()),
          failure);
    }
    return new Fault(
        Code.SQL_FAILED,
        problem,
        "Mend what the server names, and try again. The server's log has the details.",
        failure);
  }

  /** A missing right, with the statements that give it. */
  public static Fault rightMissing(String problem, Endpoint endpoint, String grants) {
    return new Fault(
        Code.RIGHT_MISSING,
        problem,
        "Have an administrator run, in database %s on %s: %s"
            .formatted(endpoint.database(), endpoint.hosts(), grants));
  }

  static Fault ofLogin(SQLException failure, Endpoint endpoint, boolean replication) {
    String problem = "Could not log in as " + endpoint + ": " + message(failure) + ".";
    if (replication && is(failure, NO_RIGHT) && !message(failure).contains("database")) {
      return rightMissing(
          "Role " + endpoint.role() + " has no replication right on " + endpoint.hosts() + ".",
          endpoint,
          "ALTER ROLE %s REPLICATION; (on Amazon RDS: GRANT rds_replication TO %s;)"
              .formatted(endpoint.role(), endpoint.role()));
    }
    if (replication && message(failure).contains("unsupported startup parameter")) {
      return new Fault(
          Code.SERVER_UNFIT,
          endpoint.hosts() + " is a pooler, which does not pass replication on.",
          "Log in to the server itself, on its own port.",
          failure);
    }
    if (is(failure, NO_RIGHT)) {
      return rightMissing(
          problem,
          endpoint,
          "GRANT CONNECT ON DATABASE %s TO %s;"
              .formatted(Identifiers.display(endpoint.database()), endpoint.role()));
    }
    if (message(failure).contains(PemKeyTls.class.getName())) {
      Fault ofKey = ExceptionUtils.throwableOfType(failure, Fault.class);
      return ofKey != null
          ? ofKey
          : new Fault(
              Code.TLS_FAILED,
              "Could not log in as "
                  + endpoint
                  + ": "
                  + ExceptionUtils.getRootCauseMessage(failure)
                  + ".",
              "Check the files that sslkey, sslcert and sslrootcert name.",
              failure);
    }
    if (isAboutTls(failure)) {
      return new Fault(
          Code.TLS_FAILED,
          problem,
          "Check sslmode and sslrootcert in the address, and that the certificate names this host.",
          failure);
    }
    if (is(failure, UNKNOWN_DATABASE)) {
      return new Fault(
          Code.LOGIN_REFUSED,
          problem,
          "Correct the database's name in the address, or create the database.",
          failure);
    }
    if (state(failure).startsWith("28") || is(failure, CONNECTION_REJECTED)) {
      return new Fault(
          Code.LOGIN_REFUSED,
          problem,
          "Check the user, the password and the server's pg_hba.conf. A password may come from the address, PGPASSWORD or .pgpass; ALTER CREDENTIALSTORE REPLACE USER changes a stored one.",
          failure);
    }
    return isTransient(failure)
        ? new Outage(
            Code.UNREACHABLE,
            problem,
            "Check the host and the port, and that the server is up and takes connections from here.",
            failure)
        : of(failure, endpoint, "log in");
  }

  /** The driver reports TLS errors as connection failures, but a retry cannot fix them. */
  private static boolean isAboutTls(SQLException failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof CertificateException || cause instanceof FileNotFoundException) {
        return true;
      }
    }
    return message(failure)
        .matches(
            "(?s).*(could not be verified|does not support SSL|SSL root certificate|sslmode|private key file).*");
  }
}
