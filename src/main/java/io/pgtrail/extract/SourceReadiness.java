package io.pgtrail.extract;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.function.BiConsumer;

/** The server settings that capture depends on. */
public final class SourceReadiness {
  private static final int DECODES_ON_STANDBY = 16;
  public static final int SYNCHRONIZES_SLOTS = 17;

  /** From this version, a logical slot raises the WAL level by itself. */
  private static final int RAISES_WAL_LEVEL = 19;

  private SourceReadiness() {}

  /**
   * Gives the problem and remedy of each setting that can lose changes or delay the application.
   */
  public static void reportRisks(Connection connection, BiConsumer<String, String> warn)
      throws SQLException {
    if (setting(connection, "synchronous_standby_names").contains("*")) {
      warn.accept(
          "synchronous_standby_names has a *, so the server may take Extract for a synchronous standby, and make commits wait for it.",
          "List the real standbys by name.");
    }
    for (String limit :
        Sql.strings(
            connection,
            "SELECT current_setting(name) FROM pg_settings WHERE name = 'idle_replication_slot_timeout' AND setting <> '0'")) {
      warn.accept(
          "idle_replication_slot_timeout is %s, so the server invalidates the slot of an Extract that is stopped for that long. The target then needs a repair."
              .formatted(limit),
          "Set it to 0, or to more than your longest outage.");
    }
    String keptWal = setting(connection, "max_slot_wal_keep_size");
    if (!keptWal.equals("-1")) {
      warn.accept(
          "max_slot_wal_keep_size is %s, so the server invalidates the slot of an Extract that falls further behind. That protects its disk, and the target then needs a repair."
              .formatted(keptWal),
          "Make sure that it holds the WAL of your longest outage and of your largest transaction.");
    }
    if (!Connections.decodesSafely(connection)) {
      warn.accept(
          "PostgreSQL %s can lose changes of a table that is published while it is being written."
              .formatted(setting(connection, "server_version")),
          "Update the server to a current minor release.");
    }
    if (setting(connection, "server_encoding").equals("SQL_ASCII")) {
      warn.accept(
          "The database's encoding is SQL_ASCII, which takes any bytes. A value that is not valid UTF-8 stops the Extract for good.",
          "Make sure that the application writes UTF-8 alone.");
    }
    if (Primary.isStandby(connection)) {
      if (setting(connection, "primary_slot_name").isEmpty()) {
        warn.accept(
            "The standby has no primary_slot_name, so while it is away its primary may remove catalog rows that the Extract's slot needs.",
            "Create a physical slot on the primary, and name it in the standby's primary_slot_name.");
      }
    } else if (Sql.holds(
        connection,
        "SELECT true FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT temporary")) {
      if (Connections.version(connection) < SYNCHRONIZES_SLOTS) {
        warn.accept(
            "The server has standbys, and before PostgreSQL 17 a slot does not survive a failover to one.",
            "Plan for a new LOAD after a failover, or upgrade.");
      } else if (setting(connection, "synchronized_standby_slots").isEmpty()) {
        warn.accept(
            "synchronized_standby_slots is empty, so Extract may read what no standby has, and would have to stop after a failover.",
            "List there the physical slots of the standbys that may be promoted, and set sync_replication_slots = on and hot_standby_feedback = on in those.");
      }
    }
  }

  /**
   * Returns a warning for each standby in synchronized_standby_slots that is not connected, since a
   * failover slot waits for it.
   */
  static List<String> absentStandbys(Connection connection) throws SQLException {
    return Sql.strings(
        connection,
        """
        SELECT 'The source holds changes back until the standby with slot ' || name || ' has them (synchronized_standby_slots), and that is not connected.'
        FROM regexp_split_to_table(current_setting('synchronized_standby_slots', true), '[\\s,"]+') name
        WHERE name <> '' AND NOT pg_is_in_recovery() AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = lower(name) AND active)
        """);
  }

  public static void require(Connection connection, Endpoint endpoint) throws SQLException {
    String level = setting(connection, "wal_level");
    if (!level.equals("logical")
        && !(level.equals("replica") && Connections.version(connection) >= RAISES_WAL_LEVEL)) {
      throw new Fault(
          Code.SERVER_UNFIT,
          "wal_level is " + level + " on " + endpoint.hosts() + ", and capture needs logical.",
          "Run ALTER SYSTEM SET wal_level = logical; and restart the server. A standby's primary needs the same. A managed service has a setting of its own for this.");
    }
    for (String name : List.of("max_wal_senders", "max_replication_slots")) {
      if (setting(connection, name).equals("0")) {
        throw new Fault(
            Code.SERVER_UNFIT,
            name + " is 0 on " + endpoint.hosts() + ", and each Extract needs one.",
            "Run ALTER SYSTEM SET " + name + " = 10; and restart the server.");
      }
    }
  }

  /**
   * Refuses a standby that is unfit for a new slot. An existing slot is not checked, since reading
   * it for as long as it is valid loses less than stopping.
   */
  public static void requireFitIfStandby(Connection connection, Endpoint endpoint)
      throws SQLException {
    if (!Primary.isStandby(connection)) {
      return;
    }
    if (Connections.version(connection) < DECODES_ON_STANDBY) {
      throw new Fault(
          Code.SERVER_UNFIT,
          endpoint.hosts() + " is a standby, which can be captured from only as of PostgreSQL 16.",
          "Point the login at the primary.");
    }
    if (setting(connection, "hot_standby_feedback").equals("off")) {
      throw new Fault(
          Code.SERVER_UNFIT,
          "hot_standby_feedback is off on the standby %s, so a vacuum on its primary would invalidate the slot."
              .formatted(endpoint.hosts()),
          "Run there: ALTER SYSTEM SET hot_standby_feedback = on; SELECT pg_reload_conf();");
    }
  }

  private static String setting(Connection connection, String name) throws SQLException {
    return Sql.string(connection, "SELECT current_setting(?)", name);
  }
}
