package io.pgtrail.extract;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.extract.pgoutput.SlotBatches;
import io.pgtrail.model.Code;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;

/**
 * Decides when an Extract reads in {@link SlotBatches}: after it connects to a backlog, and when
 * the stream has fallen far behind. Whatever goes wrong with them, the stream takes over.
 */
final class BacklogPolicy {
  private static final long FAR_BEHIND_BYTES = 256L << 20;
  private static final Duration COOLDOWN = Duration.ofMinutes(1);

  private volatile Instant notBefore = Instant.MIN;
  private volatile boolean isDue;

  boolean startsInBatches(Connection catalog, Slot slot, Lsn position) throws SQLException {
    isDue = false;
    return slot.activePid() == 0 && batchesAreFaster(catalog, slot, position);
  }

  /** Notes whether the stream has fallen far behind. The thread that watches the slot calls it. */
  void observe(Connection connection, Slot slot) throws SQLException {
    Lsn position = requireNonNullElse(slot.confirmedLsn(), slot.walEnd());
    isDue =
        slot.walEnd().value() - position.value() >= FAR_BEHIND_BYTES
            && batchesAreFaster(connection, slot, position);
  }

  /** Returns whether the stream should end at its next commit, so that batches can take over. */
  boolean isDue() {
    return isDue;
  }

  private boolean batchesAreFaster(Connection connection, Slot slot, Lsn position)
      throws SQLException {
    return Instant.now().isAfter(notBefore)
        && Connections.decodesSafely(connection)
        && SlotBatches.areFaster(slot, position)
        // A batch would block until an absent standby returns, and the Extract could not be
        // stopped meanwhile.
        && SourceReadiness.absentStandbys(connection).isEmpty();
  }

  void ended() {
    notBefore = Instant.now().plus(COOLDOWN);
    isDue = false;
  }

  /**
   * Ends the session, and makes the next one stream, so that a failing batch is not retried in a
   * loop.
   */
  Outage failed(SQLException failure, Endpoint endpoint) {
    ended();
    if (!SqlFaults.isTransient(failure)) {
      notBefore = Instant.MAX;
    }
    return new Outage(
        Code.UNREACHABLE,
        "Could not read the backlog of %s in batches: %s. It will be streamed."
            .formatted(endpoint, SqlFaults.message(failure)),
        "",
        failure);
  }
}
