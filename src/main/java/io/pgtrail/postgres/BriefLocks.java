package io.pgtrail.postgres;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs work that locks an application's table. While it waits for the lock, the application queues
 * up behind it, so it waits only briefly, lets the queue pass, and tries again.
 */
public final class BriefLocks {
  private static final Duration TIMEOUT = Duration.ofSeconds(30);
  private static final int BRIEF_MILLIS = 200;

  /** Autovacuum gives way only to a session that has waited for a whole deadlock_timeout. */
  private static final int OUTLASTS_AUTOVACUUM_MILLIS = 1200;

  private BriefLocks() {}

  /** The work gets a transaction of its own for each try. */
  public static <T> T run(Connection connection, TableName table, Sql.Work<T> work)
      throws SQLException {
    long deadline = System.nanoTime() + TIMEOUT.toNanos();
    boolean vacuumHoldsIt = false;
    boolean hasOutwaitedVacuum = false;
    Duration pause = Duration.ofMillis(2 * BRIEF_MILLIS);
    while (true) {
      int waitMillis = vacuumHoldsIt ? OUTLASTS_AUTOVACUUM_MILLIS : BRIEF_MILLIS;
      try {
        return Sql.inTransaction(
            connection,
            () -> {
              Sql.execute(connection, "SET LOCAL lock_timeout = " + waitMillis);
              return work.run();
            });
      } catch (SQLException e) {
        if (!SqlFaults.is(e, SqlFaults.LOCK_TIMEOUT, SqlFaults.DEADLOCK)) {
          throw e;
        }
      }
      List<Integer> holders = holders(connection, table, "true");
      if (System.nanoTime() - deadline > 0) {
        throw new Fault(
            Code.BLOCKED,
            "Table %s stayed locked for %s s, by %s."
                .formatted(table, TIMEOUT.toSeconds(), Sessions.describe(connection, holders)),
            "Try again when that has ended.");
      }
      // The long wait is tried once: index builds and anti-wraparound vacuums never cancel.
      hasOutwaitedVacuum |= vacuumHoldsIt;
      vacuumHoldsIt =
          !hasOutwaitedVacuum
              && !holders.isEmpty()
              && holders.equals(holders(connection, table, "mode = 'ShareUpdateExclusiveLock'"));
      LockSupport.parkNanos(pause.toNanos());
      pause = pause.plusMillis(2 * BRIEF_MILLIS);
    }
  }

  private static List<Integer> holders(Connection connection, TableName table, String condition)
      throws SQLException {
    return Sql.query(
        connection,
        """
        SELECT DISTINCT coalesce(pid, 0) FROM pg_locks WHERE granted AND relation = to_regclass(?)
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND %s ORDER BY 1
        """
            .formatted(condition),
        row -> row.getInt(1),
        table.sql());
  }
}
