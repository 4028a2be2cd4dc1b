package io.pgtrail.extract;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.Micros;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;

/**
 * The end of the source's WAL and the source's clock, read at one moment.
 *
 * @param completeThrough every transaction that committed by this time lies before {@code walEnd}
 * @param sourceNow the source's clock, which is later than {@code completeThrough} on a lagging
 *     standby
 */
record WalSample(Lsn walEnd, Instant completeThrough, Instant sourceNow) {
  /**
   * A standby that lags or is disconnected reports its last replayed commit, so that its lag is not
   * shown as zero.
   */
  private static final String SAMPLE =
      """
      SELECT (extract(epoch FROM CASE
          WHEN NOT pg_is_in_recovery() OR (EXISTS (SELECT FROM pg_stat_wal_receiver) AND pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn()) THEN now()
          ELSE coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time()) END) * 1000000)::int8,
        %s, (extract(epoch FROM now()) * 1000000)::int8
      """
          .formatted(Slot.WAL_END);

  static WalSample read(Connection connection) throws SQLException {
    return Sql.one(
        connection,
        SAMPLE,
        row ->
            new WalSample(
                Lsn.parse(row.getString(2)),
                Micros.toInstant(row.getLong(1)),
                Micros.toInstant(row.getLong(3))));
  }
}
