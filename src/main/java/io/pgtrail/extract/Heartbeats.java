package io.pgtrail.extract;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Micros;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Samples the source's clock together with the end of its WAL. Once decoding has passed that end,
 * the trail is complete up to that time, however quiet the captured tables are.
 */
final class Heartbeats {
  /** A standby that is behind or cut off vouches only for the last commit that it has replayed. */
  private static final String SAMPLE =
      """
      SELECT (extract(epoch FROM CASE
          WHEN NOT pg_is_in_recovery() OR (EXISTS (SELECT FROM pg_stat_wal_receiver) AND pg_last_wal_receive_lsn() <= pg_last_wal_replay_lsn()) THEN now()
          ELSE coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time()) END) * 1000000)::int8,
        %s, (extract(epoch FROM now()) * 1000000)::int8
      """
          .formatted(Slot.WAL_END);

  private final Connection connection;

  /** Under steady lag no latest sample would ever be passed, so the oldest one is kept as well. */
  private Event.@Nullable Heartbeat oldest;

  private Event.@Nullable Heartbeat latest;
  private Duration clockDifference = Duration.ZERO;

  Heartbeats(Connection connection) {
    this.connection = connection;
  }

  void sample() throws SQLException {
    Instant asked = Instant.now();
    latest =
        Sql.query(
                connection,
                SAMPLE,
                row -> {
                  clockDifference = Duration.between(Micros.toInstant(row.getLong(3)), asked);
                  Instant time = Micros.toInstant(row.getLong(1));
                  return new Event.Heartbeat(Lsn.parse(row.getString(2)), time, onOurClock(time));
                })
            .get(0);
    oldest = requireNonNullElse(oldest, latest);
  }

  /** The newest sample that decoding has passed, once. */
  Event.@Nullable Heartbeat takePassed(Lsn decoded) {
    if (oldest == null || latest == null || oldest.lsn().isAfter(decoded)) {
      return null;
    }
    boolean caughtUp = !latest.lsn().isAfter(decoded);
    Event.Heartbeat passed = caughtUp ? latest : oldest;
    oldest = caughtUp ? null : latest;
    return new Event.Heartbeat(decoded, passed.sourceTime(), passed.captureTime());
  }

  /** A time of the source's, by our clock. */
  Instant onOurClock(Instant sourceTime) {
    return sourceTime.plus(clockDifference);
  }
}
