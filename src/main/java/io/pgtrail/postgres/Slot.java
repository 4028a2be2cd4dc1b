package io.pgtrail.postgres;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A replication slot, as the server shows it.
 *
 * @param activePid zero if no session has it
 * @param invalidation why the server has given it up; null if it has not
 * @param walEnd how far the server has written
 * @param spareBytes how much more it may write before it gives the slot up; the greatest long if
 *     there is no limit
 * @param awaitsPromotion whether it is a standby's copy of its primary's slot
 */
public record Slot(
    String name,
    String database,
    int activePid,
    @Nullable Lsn restartLsn,
    @Nullable Lsn confirmedLsn,
    @Nullable String invalidation,
    Lsn walEnd,
    long spareBytes,
    boolean awaitsPromotion) {

  /** Matches the name of an Extract's slot. Its one group is the Extract's name, in lower case. */
  public static final String EXTRACT_NAME =
      "^pgtrail_([a-z0-9_]{1," + GroupName.MAX_CHARACTERS + "})_[0-9a-f]{8}$";

  /** The end of the WAL that a walsender of this server may read. */
  public static final String WAL_END =
      "CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END";

  /** It reads through JSON, since the columns about invalidation differ from version to version. */
  private static final String FIND =
      """
      SELECT coalesce(database, ''), active_pid, restart_lsn, confirmed_flush_lsn,
        coalesce(to_jsonb(s) ->> 'invalidation_reason', CASE WHEN wal_status = 'lost' THEN 'wal_removed' END),
        %s, coalesce(safe_wal_size, 9223372036854775807), pg_is_in_recovery() AND to_jsonb(s) ->> 'synced' = 'true'
      FROM pg_replication_slots s WHERE slot_name = ?
      """
          .formatted(WAL_END);

  /** Whether any Extract has a slot in this database. A load's slot is temporary. */
  public static boolean isCaptured(Connection connection) throws SQLException {
    return Sql.holds(
        connection,
        "SELECT true FROM pg_replication_slots WHERE database = current_database() AND slot_name ~ ? AND NOT temporary",
        EXTRACT_NAME);
  }

  public static Optional<Slot> find(Connection connection, String name) throws SQLException {
    return Sql.first(
        connection,
        FIND,
        row ->
            new Slot(
                name,
                row.getString(1),
                row.getInt(2),
                lsn(row.getString(3)),
                lsn(row.getString(4)),
                row.getString(5),
                Lsn.parse(row.getString(6)),
                row.getLong(7),
                row.getBoolean(8)),
        name);
  }

  public static Lsn walEnd(Connection connection) throws SQLException {
    return Lsn.parse(Sql.string(connection, "SELECT " + WAL_END));
  }

  private static @Nullable Lsn lsn(@Nullable String text) {
    return text == null ? null : Lsn.parse(text);
  }

  /** How much WAL the server keeps for this slot. */
  public long retainedBytes() {
    return restartLsn == null ? 0 : Math.max(0, walEnd.value() - restartLsn.value());
  }
}
