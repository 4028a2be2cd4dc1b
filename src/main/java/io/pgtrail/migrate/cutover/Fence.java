package io.pgtrail.migrate.cutover;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Memberships;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Makes a database read-only for its application. pgtrail's own sessions override the setting. */
record Fence(Connection connection, Endpoint endpoint) {
  private static final String NOTICE =
      """
      Database %1$s on %2$s is read-only now, and its sessions are ended so that they connect anew. To undo that, run there:
        BEGIN READ WRITE; ALTER DATABASE %1$s RESET default_transaction_read_only; COMMIT;
      and have the application connect anew.""";

  private static final String THIS_DATABASE =
      "(SELECT oid FROM pg_database WHERE datname = current_database())";

  /** ALTER DATABASE affects only new sessions, so these have to be ended. */
  private static final String SESSIONS =
      """
      SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL
        AND pid NOT IN (%s) AND pid NOT IN (SELECT pid FROM pg_stat_replication)
      """
          .formatted(Sessions.OURS);

  private static final String MAY_END =
      """
      ((SELECT rolsuper FROM pg_roles WHERE rolname = current_user)
        OR (NOT (SELECT rolsuper FROM pg_roles WHERE oid = usesysid) AND (pg_has_role(usesysid, 'USAGE') OR pg_has_role('pg_signal_backend', 'USAGE'))))
      """;

  private static final String EXEMPT_ROLES =
      """
      SELECT DISTINCT setrole::regrole::text FROM pg_db_role_setting, unnest(setconfig) setting
      WHERE setrole <> 0 AND setdatabase IN (0, %s) AND setting ~* '^default_transaction_read_only=(of|f|n|0)'
      """
          .formatted(THIS_DATABASE);

  boolean isUp() throws SQLException {
    return Sql.holds(
        connection,
        "SELECT true FROM pg_db_role_setting, unnest(setconfig) setting WHERE setrole = 0 AND setdatabase = "
            + THIS_DATABASE
            + " AND setting ~* '^default_transaction_read_only=(on|t|y|1)'");
  }

  /** Adds all that would keep it from holding. */
  void check(Findings findings) throws SQLException {
    checkOwner(findings);
    List<Integer> survivors = sessions("NOT " + MAY_END);
    if (!survivors.isEmpty()) {
      findings.error(cannotEnd(survivors));
    }
    for (String exempt : Sql.strings(connection, EXEMPT_ROLES)) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "Role " + exempt + " could still write, as it has a setting of its own.",
              "Run ALTER ROLE %s RESET default_transaction_read_only; with IN DATABASE if it was set so."
                  .formatted(exempt)));
    }
  }

  void checkOwner(Findings findings) throws SQLException {
    Sql.first(
            connection,
            "SELECT pg_get_userbyid(datdba), "
                + Memberships.isSuperuser("datdba")
                + " FROM pg_database WHERE datname = current_database() AND NOT pg_has_role(datdba, 'USAGE')",
            row ->
                Memberships.toActAsOwner(
                    endpoint, "DATABASE " + database(), row.getString(1), row.getBoolean(2)))
        .ifPresent(
            grant ->
                findings.error(
                    SqlFaults.rightMissing(
                        "Only the owner of database "
                            + database()
                            + " can make it read-only or writable.",
                        endpoint,
                        grant)));
  }

  private Fault cannotEnd(List<Integer> survivors) throws SQLException {
    return SqlFaults.rightMissing(
        "The source could still be written by %s, which %s may not end."
            .formatted(Sessions.describe(connection, survivors), endpoint.role()),
        endpoint,
        "GRANT pg_signal_backend TO %s; (a superuser's session has to be ended by a superuser)"
            .formatted(endpoint.role()));
  }

  /** When it returns, every session of the application has begun since, and is read-only. */
  void raise(Instant deadline) throws SQLException {
    set();
    // A session that is logging in may have read its settings, and not show yet. The second round
    // finds it.
    for (int round = 0; round < 2; round++) {
      List<Integer> survivors = sessions("NOT " + MAY_END);
      if (!survivors.isEmpty()) {
        throw cannotEnd(survivors);
      }
      List<Integer> ending = endSessions();
      do {
        LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
        ending = sessions("true").stream().filter(ending::contains).toList();
        if (!ending.isEmpty() && Instant.now().isAfter(deadline)) {
          throw new Fault(
              Code.UNSAFE,
              Sessions.describe(connection, ending) + " does not end.",
              "See what keeps it, and run CUTOVER again.");
        }
      } while (!ending.isEmpty());
    }
  }

  /** Changes only the setting. */
  void set() throws SQLException {
    Sql.execute(
        connection, "ALTER DATABASE " + database() + " SET default_transaction_read_only = on");
  }

  String notice() {
    return NOTICE.formatted(database(), endpoint.hosts());
  }

  /**
   * Ends the sessions that it may, too, since those that began behind the fence would stay
   * read-only.
   */
  void lift() throws SQLException {
    if (isUp()) {
      Sql.execute(
          connection, "ALTER DATABASE " + database() + " RESET default_transaction_read_only");
      endSessions();
    }
  }

  private List<Integer> endSessions() throws SQLException {
    List<Integer> pids = sessions(MAY_END);
    Sql.run(
        connection,
        "SELECT pg_terminate_backend(unnest(?::int[]))",
        (Object) pids.stream().mapToInt(Integer::intValue).toArray());
    return pids;
  }

  private List<Integer> sessions(String condition) throws SQLException {
    return Sql.query(connection, SESSIONS + " AND " + condition, row -> row.getInt(1));
  }

  private String database() {
    return Identifiers.display(endpoint.database());
  }
}
