package io.pgtrail.migrate.cutover;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Notices;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Makes a source read-only for its application. pgtrail's own sessions override the setting. */
final class Fence {
  private static final String NOTICE =
      """
      Database %1$s on %2$s is read-only now, and its sessions are ended so that they connect anew. To undo that, run there:
      SET default_transaction_read_only = off;
      ALTER DATABASE %1$s RESET default_transaction_read_only;
      and have the application connect anew.""";

  /** ALTER DATABASE affects only new sessions, so these have to be terminated. */
  private static final String OLDER_SESSIONS =
      """
      SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid()
        AND application_name !~ '^pgtrail ' AND pid NOT IN (SELECT pid FROM pg_stat_replication)
      """;

  private static final String EXEMPT_ROLES =
      """
      SELECT DISTINCT setrole::regrole::text FROM pg_db_role_setting, unnest(setconfig) setting
      WHERE setrole <> 0 AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
        AND setting ~* '^default_transaction_read_only=(of|f|n|0)'
      """;

  private Fence() {}

  static void raise(Connection source, Endpoint endpoint, Notices notices, Findings findings)
      throws SQLException {
    String database = Identifiers.display(endpoint.database());
    String role = endpoint.role();
    String alter = "ALTER DATABASE " + database + " SET default_transaction_read_only = on";
    if (!Sql.succeeds(source, alter, SqlFaults.NO_RIGHT)) {
      String owner =
          "SELECT datdba::regrole::text FROM pg_database WHERE datname = current_database()";
      throw SqlFaults.rightMissing(
          "Only the owner of database " + database + " can make it read-only.",
          endpoint,
          "GRANT " + Sql.string(source, owner) + ", pg_signal_backend TO " + role + ";");
    }
    notices.tell(Code.FENCED, NOTICE.formatted(database, endpoint.hosts()));
    List<Integer> survivors = new ArrayList<>();
    for (int pid : Sql.query(source, OLDER_SESSIONS, row -> row.getInt(1))) {
      if (!Sql.succeeds(source, "SELECT pg_terminate_backend(" + pid + ")", SqlFaults.NO_RIGHT)) {
        survivors.add(pid);
      }
    }
    if (!survivors.isEmpty()) {
      String sessions = Sessions.describe(source, survivors);
      findings.error(
          SqlFaults.rightMissing(
              "The source can still be written by %s, which %s may not end."
                  .formatted(sessions, role),
              endpoint,
              "GRANT pg_signal_backend TO %s; (a superuser's session takes a superuser to end it)"
                  .formatted(role)));
    }
    for (String exempt : Sql.strings(source, EXEMPT_ROLES)) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "Role " + exempt + " can still write, as it has a setting of its own.",
              "Run ALTER ROLE %s RESET default_transaction_read_only; with IN DATABASE if it was set so."
                  .formatted(exempt)));
    }
  }
}
