package io.pgtrail.postgres;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Tells pgtrail's sessions from others, and names those that something waits for. It never shows
 * their statements, which may hold values.
 */
public final class Sessions {
  /**
   * Each session of ours holds a shared advisory lock with this first key, "pgtr". A login may set
   * application_name, so that proves nothing.
   */
  private static final int MARK = 0x70677472;

  /** A query for the process ids of pgtrail's sessions in this database. */
  public static final String OURS =
      "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid = "
          + MARK
          + " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

  private Sessions() {}

  /**
   * Returns the expressions that mark a session as ours, for other sessions and for the capture of
   * DDL.
   */
  static String marking(String purpose) {
    return "pg_catalog.pg_try_advisory_lock_shared(%s, %s), pg_catalog.set_config('pgtrail.is_ours', 'on', false)"
        .formatted(MARK, keyOf(purpose));
  }

  private static int keyOf(String purpose) {
    return purpose.hashCode() & Integer.MAX_VALUE;
  }

  /** Whether a session of ours has been opened in this database for exactly this purpose. */
  public static boolean isOpenFor(Connection connection, String purpose) throws SQLException {
    return Sql.holds(connection, "SELECT EXISTS (" + OURS + " AND objid = ?::oid)", keyOf(purpose));
  }

  /** Who keeps the given backend waiting; null if nobody does. */
  public static @Nullable String blocking(Connection connection, int pid) throws SQLException {
    List<Integer> blockers =
        Sql.query(
            connection, "SELECT DISTINCT unnest(pg_blocking_pids(?))", row -> row.getInt(1), pid);
    return blockers.isEmpty() ? null : describe(connection, blockers);
  }

  /** The transactions of this database that have written and not ended, oldest first. */
  public static List<String> openTransactions(Connection connection) throws SQLException {
    return Sql.query(
        connection,
        """
        SELECT pid FROM (SELECT pid, backend_xid FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND datname = current_database()
          UNION ALL SELECT 0, transaction FROM pg_prepared_xacts WHERE database = current_database()) open
        ORDER BY age(backend_xid) DESC LIMIT 100
        """,
        row -> describe(connection, List.of(row.getInt(1))));
  }

  /**
   * The sessions whose open transaction has written to any of these tables, or to a partition of
   * one.
   */
  public static List<Integer> writing(Connection connection, List<Integer> tables)
      throws SQLException {
    return Sql.query(
        connection,
        """
      SELECT DISTINCT coalesce(pid, 0) FROM pg_locks
      WHERE granted AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND (relation = ANY (?::oid[]) OR EXISTS (SELECT FROM pg_partition_ancestors(relation) WHERE relid = ANY (?::oid[])))
        AND (pid IS NULL OR pid IN (SELECT pid FROM pg_stat_activity WHERE usesysid IS NOT NULL))
      """,
        row -> row.getInt(1),
        Sql.oidsParameter(tables),
        Sql.oidsParameter(tables));
  }

  /** Process id 0 stands for a prepared transaction, as in pg_blocking_pids. */
  public static String describe(Connection connection, List<Integer> pids) throws SQLException {
    List<String> sessions =
        Sql.strings(
            connection,
            """
        SELECT CASE WHEN wanted = 0 THEN 'a prepared transaction (' || coalesce((SELECT 'the oldest is ' || quote_literal(gid) || ' in ' || database || '; '
                FROM pg_prepared_xacts ORDER BY prepared LIMIT 1), '') || 'see pg_prepared_xacts)' ELSE
          'session ' || wanted || ' (' || concat_ws(', ', 'user ' || usename, nullif(application_name, ''), state,
            'in its transaction for ' || date_trunc('second', clock_timestamp() - xact_start)) || ')' END
        FROM unnest(?::int[]) wanted LEFT JOIN pg_stat_activity ON pid = wanted LIMIT 5
        """,
            (Object) pids.stream().mapToInt(Integer::intValue).toArray());
    return sessions.isEmpty() ? "other sessions" : String.join(" and ", sessions);
  }
}
