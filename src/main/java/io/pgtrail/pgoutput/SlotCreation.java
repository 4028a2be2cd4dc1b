package io.pgtrail.pgoutput;

import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Notices;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.AtExit;
import io.pgtrail.process.Chore;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import org.postgresql.PGConnection;

/**
 * Creating a slot waits for the open transactions. This names them, bounds the wait, and leaves no
 * slot if it is interrupted.
 */
public final class SlotCreation {
  private static final Duration PATIENCE = Duration.ofMinutes(10);

  private SlotCreation() {}

  /** {@code create} runs the statement on this connection. */
  public static <T> T run(
      Connection connection, Endpoint endpoint, Notices notices, Sql.Work<T> create)
      throws SQLException {
    Sql.execute(connection, "SET lock_timeout = " + PATIENCE.toMillis());
    // If we are killed, the server must not go on and finish a slot that nobody reads.
    Connections.endWithClient(connection);
    PGConnection driver = connection.unwrap(PGConnection.class);
    int pid = driver.getBackendPID();
    Set<String> told = new HashSet<>();
    try (Chore watch =
            Chore.start(
                "slot-blockers",
                Duration.ofSeconds(2),
                () -> tellBlockers(endpoint, pid, notices, told));
        // A walsender does not look after its client while it waits.
        AtExit cancel = new AtExit(() -> cancel(driver))) {
      return create.run();
    } catch (SQLException e) {
      if (SqlFaults.is(e, "53400")) {
        throw noFreeSlot(endpoint);
      }
      if (SqlFaults.is(e, SqlFaults.LOCK_TIMEOUT)) {
        throw new Fault(
            Code.BLOCKED,
            "The slot was not created: a transaction stayed open for "
                + PATIENCE.toMinutes()
                + " minutes.",
            "End it, and try again.",
            e);
      }
      throw e;
    }
  }

  private static void cancel(PGConnection driver) {
    try {
      driver.cancelQuery();
    } catch (SQLException e) {
      // The server gives up by itself in the end.
    }
  }

  public static Fault noFreeSlot(Endpoint endpoint) {
    return new Fault(
        Code.SERVER_UNFIT,
        "All replication slots of " + endpoint.hosts() + " are in use.",
        "Drop one that nobody reads (see pg_replication_slots), or raise max_replication_slots and restart the server.");
  }

  private static void tellBlockers(Endpoint endpoint, int pid, Notices notices, Set<String> told) {
    try (Connection connection = Connections.open(endpoint, "slot blockers")) {
      String blockers = Sessions.blocking(connection, pid);
      if (blockers != null && told.add(blockers.replaceAll("\\(.*?\\)", ""))) {
        notices.tell(
            Code.WAITING,
            "A slot can begin only when the open transactions have ended. Waiting for "
                + blockers
                + ".");
      }
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "find what the new slot waits for");
    }
  }
}
