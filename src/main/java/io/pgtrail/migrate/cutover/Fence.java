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

/** Makes a source read-only for its application. pgtrail's own sessions set that aside. */
final class Fence {
  private static final String SETTING = "default_transaction_read_only";

  /** A setting of the database holds only for sessions that begin after it. */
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
    if (!Sql.succeeds(
        source, "ALTER DATABASE " + database + " SET " + SETTING + " = on", SqlFaults.NO_RIGHT)) {
      throw SqlFaults.rightMissing(
          "Only the owner of database " + database + " can make it read-only.",
          endpoint,
          "GRANT "
              + Sql.string(
                  source,
                  "SELECT datdba::regrole::text FROM pg_database WHERE datname = current_database()")
              + ", pg_signal_backend TO "
              + endpoint.role()
              + ";");
    }
    notices.tell(
        Code.FENCED,
        "Database "
            + database
            + " on "
            + endpoint.hosts()
            + " is read-only now, and its sessions are ended so that they connect anew. To undo that, run there:\n"
            + "SET "
            + SETTING
            + " = off;\nALTER DATABASE "
            + database
            + " RESET "
            + SETTING
            + ";\nand have the application connect anew.");
    List<Integer> survivors = new ArrayList<>();
    for (int pid : Sql.query(source, OLDER_SESSIONS, row -> row.getInt(1))) {
      if (!Sql.succeeds(source, "SELECT pg_terminate_backend(" + pid + ")", SqlFaults.NO_RIGHT)) {
        survivors.add(pid);
      }
    }
    if (!survivors.isEmpty()) {
      findings.error(
          SqlFaults.rightMissing(
              "The source can still be written by "
                  + Sessions.describe(source, survivors)
                  + ", which "
                  + endpoint.role()
                  + " may not end.",
              endpoint,
              "GRANT pg_signal_backend TO "
                  + endpoint.role()
                  + "; (a superuser's session takes a superuser to end it)"));
    }
    for (String role : Sql.strings(source, EXEMPT_ROLES)) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "Role " + role + " can still write, as it has a setting of its own.",
              "Run ALTER ROLE "
                  + role
                  + " RESET "
                  + SETTING
                  + "; with IN DATABASE if it was set so."));
    }
  }
}
