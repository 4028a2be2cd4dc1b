package io.pgtrail.extract.pgoutput;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.ConnectionPools;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.AtExit;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/**
 * Watches the creation of a slot, which waits for all open transactions. It reports the blockers,
 * bounds the wait, and cancels on exit.
 *
 * <p>A permanent slot is created by the SQL function. The driver's replication API cannot ask for
 * FAILOVER, and always exports a snapshot, which fails beside many subtransactions.
 * DriverContractIT shows both.
 */
public final class SlotCreation {
  private static final Duration TIMEOUT = Duration.ofMinutes(10);

  /** A busy primary logs its running transactions every 15 seconds, which ends the wait. */
  private static final Duration TIMEOUT_WITHOUT_PRIMARY = Duration.ofSeconds(45);

  private static final String SNAPSHOT = "SELECT pg_log_standby_snapshot()";

  private final Endpoint endpoint;
  private final Endpoint server;
  private final PGConnection driver;
  private final Notices notices;
  private final Set<String> told = new HashSet<>();
  private final Instant began = Instant.now();
  private final boolean isOnStandby;
  private Duration timeout = TIMEOUT;
  private String advice = "Check that it is connected, and try again.";
  private volatile @Nullable Fault givenUp;

  private SlotCreation(Connection connection, Endpoint endpoint, Notices notices)
      throws SQLException {
    this.endpoint = endpoint;
    this.server = Connections.reached(connection, endpoint);
    this.driver = connection.unwrap(PGConnection.class);
    this.notices = notices;
    this.isOnStandby = Primary.isStandby(connection);
  }

  /** {@code create} runs the statement on this connection. */
  public static <T> T run(
      Connection connection, Endpoint endpoint, Notices notices, Sql.Work<T> create)
      throws SQLException {
    Sql.execute(connection, "SET lock_timeout = " + TIMEOUT.toMillis());
    // If we are killed, the server must not go on and finish a slot that nobody reads.
    Connections.endWithClient(connection);
    SlotCreation creation = new SlotCreation(connection, endpoint, notices);
    try (PeriodicTask watch =
            PeriodicTask.start(
                "slot-blockers",
                Duration.ofSeconds(creation.isOnStandby ? 1 : 2),
                creation::checkWait);
        // A waiting walsender may not notice a lost client, so it is cancelled too.
        AtExit cancel = new AtExit(creation::cancel)) {
      return create.run();
    } catch (SQLException e) {
      Fault reason = creation.givenUp;
      if (reason != null) {
        throw reason;
      }
      if (SqlFaults.is(e, SqlFaults.CONFIGURATION_LIMIT)) {
        throw noFreeSlot(endpoint);
      }
      if (SqlFaults.is(e, SqlFaults.LOCK_TIMEOUT)) {
        throw new Fault(
            Code.BLOCKED,
            "The slot was not created: a transaction stayed open for %s minutes."
                .formatted(TIMEOUT.toMinutes()),
            "End it, and try again.",
            e);
      }
      throw e;
    }
  }

  private void cancel() {
    try {
      driver.cancelQuery();
    } catch (SQLException e) {
      // lock_timeout ends the wait if the cancel request is lost.
    }
  }

  public static Fault noFreeSlot(Endpoint endpoint) {
    return new Fault(
        Code.SERVER_UNFIT,
        "All replication slots of " + endpoint.hosts() + " are in use.",
        "Drop one that nobody reads (see pg_replication_slots), or raise max_replication_slots and restart the server.");
  }

  /**
   * Makes the primary log its running transactions. A slot on a standby cannot become consistent
   * without that record, and an idle primary never writes it.
   */
  private void logStandbySnapshot(Connection standby) throws SQLException {
    timeout = TIMEOUT;
    advice = "End the transactions that are open there, and try again.";
    try (Connection primary = Primary.open(standby, endpoint)) {
      if (!Sql.succeeds(primary, SNAPSHOT, SqlFaults.NO_RIGHT)) {
        // After any commit, the background writer logs the record by itself.
        Sql.execute(primary, "SELECT pg_current_xact_id()");
      }
    } catch (Outage noPrimary) {
      timeout = TIMEOUT_WITHOUT_PRIMARY;
      advice = "Run " + SNAPSHOT + "; on the primary while the slot is being created.";
      if (told.add(advice)) {
        notices.tell(
            Code.WAITING,
            "A slot on a standby can begin only at a record that an idle primary does not write. "
                + advice);
      }
    }
  }

  private void checkWait() {
    try (ConnectionPools.Lease lease = ConnectionPools.borrow(server, "slot blockers")) {
      Connection connection = lease.connection();
      if (isOnStandby) {
        logStandbySnapshot(connection);
      }
      String blockers = Sessions.blocking(connection, driver.getBackendPID());
      if (blockers != null && told.add(blockers.replaceAll("\\(.*?\\)", ""))) {
        notices.tell(
            Code.WAITING,
            "A slot can begin only when the open transactions have ended. Waiting for %s."
                .formatted(blockers));
      }
    } catch (SQLException | Fault e) {
      // The next check tries again, and the creation itself reports a lost server.
    }
    if (isOnStandby && began.plus(timeout).isBefore(Instant.now())) {
      givenUp =
          new Fault(
              Code.BLOCKED,
              "The slot was not created: the standby has waited for its primary for %s s."
                  .formatted(timeout.toSeconds()),
              advice);
      cancel();
    }
  }
}
