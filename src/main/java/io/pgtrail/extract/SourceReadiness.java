package io.pgtrail.extract;

import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** The server settings that capture depends on. */
public final class SourceReadiness {
  /** From this version, a logical slot raises the WAL level by itself. */
  private static final int RAISES_WAL_LEVEL = 19;

  private SourceReadiness() {}

  /** What does not keep capture from working, and can do harm. */
  static List<Fault> risks(Connection connection) throws SQLException {
    List<Fault> risks = new ArrayList<>();
    if (Sql.string(connection, "SHOW synchronous_standby_names").contains("*")) {
      risks.add(
          new Fault(
              Code.SERVER_RISK,
              "synchronous_standby_names has a *, so the server may take Extract for a synchronous standby, and make commits wait for it.",
              "List the real standbys by name."));
    }
    return risks;
  }

  public static void require(Connection connection, Endpoint endpoint) throws SQLException {
    String level = Sql.string(connection, "SHOW wal_level");
    if (!level.equals("logical")
        && !(level.equals("replica") && Connections.version(connection) >= RAISES_WAL_LEVEL)) {
      throw new Fault(
          Code.SERVER_UNFIT,
          "wal_level is " + level + " on " + endpoint.hosts() + ", and capture needs logical.",
          "Run ALTER SYSTEM SET wal_level = logical; and restart the server. A managed service has a setting of its own for this.");
    }
    for (String setting : List.of("max_wal_senders", "max_replication_slots")) {
      if (Sql.string(connection, "SELECT current_setting(?)", setting).equals("0")) {
        throw new Fault(
            Code.SERVER_UNFIT,
            setting + " is 0 on " + endpoint.hosts() + ", and each Extract needs one.",
            "Run ALTER SYSTEM SET " + setting + " = 10; and restart the server.");
      }
    }
    if (Sql.holds(connection, "SELECT pg_is_in_recovery()")) {
      throw new Fault(
          Code.SERVER_UNFIT,
          endpoint.hosts() + " is a standby.",
          "Point the login at the primary.");
    }
  }
}
