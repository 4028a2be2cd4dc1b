package io.pgtrail.postgres;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.login.ServerType;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;

/**
 * Takes the work that a standby cannot do to its primary. On any other server it stays in the
 * caller's session.
 */
public final class Primary {
  private static final Duration REPLAY_TIMEOUT = Duration.ofMinutes(2);
  private static final String SYSTEM = "SELECT system_identifier FROM pg_control_system()";
  private static final Pattern SAME_MACHINE = Pattern.compile("[/@].*|localhost|127\\..*|::1");

  /** Work in a session that may write. */
  @FunctionalInterface
  public interface Work<T> {
    T run(Connection primary) throws SQLException, IOException;
  }

  /** Work in a session that may write, without a result. */
  @FunctionalInterface
  public interface Job {
    void run(Connection primary) throws SQLException, IOException;
  }

  private Primary() {}

  public static boolean isStandby(Connection connection) throws SQLException {
    return Sql.holds(connection, "SELECT pg_is_in_recovery()");
  }

  /** Returns once {@code connection}, which is in autocommit, sees what the work has done. */
  public static <T> T run(Connection connection, Endpoint endpoint, Work<T> work)
      throws SQLException, IOException {
    if (!isStandby(connection)) {
      return work.run(connection);
    }
    try (Connection primary = open(connection, endpoint)) {
      // A synchronous commit puts the flush LSN, which the standby must replay, past the work.
      Sql.execute(primary, "SET synchronous_commit = local");
      T result = work.run(primary);
      awaitReplay(connection, endpoint, Slot.walEnd(primary));
      return result;
    }
  }

  public static void perform(Connection connection, Endpoint endpoint, Job job)
      throws SQLException, IOException {
    run(
        connection,
        endpoint,
        primary -> {
          job.run(primary);
          return true;
        });
  }

  /** The same login for the primary. */
  public static Endpoint behind(Connection connection, Endpoint endpoint) throws SQLException {
    if (!isStandby(connection)) {
      return endpoint;
    }
    try (Connection primary = open(connection, endpoint)) {
      return Connections.reached(primary, endpoint);
    }
  }

  /** Connects to the primary, found among the login's hosts or in pg_stat_wal_receiver. */
  public static Connection open(Connection standby, Endpoint endpoint) throws SQLException {
    String own = Connections.reached(standby, endpoint).hosts();
    List<String> hosts = new ArrayList<>(List.of(endpoint.hosts().split(",", -1)));
    hosts.remove(own);
    hosts.addAll(
        Sql.query(
            standby,
            "SELECT sender_host, sender_port FROM pg_stat_wal_receiver WHERE sender_host IS NOT NULL",
            row -> asSeenFromHere(row.getString(1), own) + ":" + row.getInt(2)));
    if (hosts.isEmpty()) {
      throw outOfReach(own, endpoint, "is not known");
    }
    String candidates = String.join(",", hosts);
    Connection primary;
    try {
      primary =
          Connections.open(
              endpoint.at(candidates, ServerType.PRIMARY), "for a standby", Connections.BOUNDED);
    } catch (Fault fault) {
      throw outOfReach(own, endpoint, "cannot be used (" + fault.problem() + ")");
    }
    try {
      if (!Sql.string(primary, SYSTEM).equals(Sql.string(standby, SYSTEM))) {
        throw outOfReach(own, endpoint, "is not the server at " + candidates);
      }
      return primary;
    } catch (SQLException | RuntimeException e) {
      Connections.discard(primary);
      throw e;
    }
  }

  private static String asSeenFromHere(String sender, String standby) {
    if (SAME_MACHINE.matcher(sender).matches()) {
      return standby.substring(0, standby.lastIndexOf(':'));
    }
    return sender.contains(":") ? "[" + sender + "]" : sender;
  }

  private static Outage outOfReach(String standby, Endpoint endpoint, String why) {
    return new Outage(
        Code.SERVER_UNFIT,
        standby + " is a standby, and its primary, which alone can be written, " + why + ".",
        "Write both in the login, as in postgresql://standby,primary/db?target_session_attrs=standby, or GRANT pg_read_all_stats TO %s; so that the standby tells. An Extract with publication_names and no DDL needs no primary."
            .formatted(endpoint.role()));
  }

  private static void awaitReplay(Connection standby, Endpoint endpoint, Lsn written)
      throws SQLException {
    Instant until = Instant.now().plus(REPLAY_TIMEOUT);
    while (Slot.walEnd(standby).isBefore(written)) {
      if (Instant.now().isAfter(until)) {
        throw new Outage(
            Code.BLOCKED,
            "The standby %s has not replayed its primary's WAL up to %s within %s minutes."
                .formatted(endpoint.hosts(), written, REPLAY_TIMEOUT.toMinutes()),
            "Check that it is connected, and not paused or delayed; then try again.");
      }
      LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
    }
  }
}
