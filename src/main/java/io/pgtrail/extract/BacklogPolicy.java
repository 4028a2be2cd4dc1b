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
  private static final Duration REST = Duration.ofMinutes(1);

  private volatile Instant notBefore = Instant.MIN;
  private volatile boolean isDue;

  boolean begins(Connection catalog, Slot slot, Lsn position) throws SQLException {
    isDue = false;
    return slot.activePid() == 0 && pays(catalog, slot, position);
  }

  /** From the thread that watches the slot. */
  void observe(Connection connection, Slot slot) throws SQLException {
    Lsn position = requireNonNullElse(slot.confirmedLsn(), slot.walEnd());
    isDue =
        slot.walEnd().value() - position.value() >= FAR_BEHIND_BYTES
            && pays(connection, slot, position);
  }

  /** Whether the stream should end at its next commit. */
  boolean isDue() {
    return isDue;
  }

  private boolean pays(Connection connection, Slot slot, Lsn position) throws SQLException {
    return Instant.now().isAfter(notBefore)
        && Connections.decodesSafely(connection)
        && SlotBatches.pay(slot, position)
        // A batch would wait for it, and hear no stop.
        && SourceReadiness.absentStandbys(connection).isEmpty();
  }

  void ended() {
    notBefore = Instant.now().plus(REST);
    isDue = false;
  }

  /** The session is given up, and the next one streams. */
  Outage failed(SQLException failure, Endpoint endpoint) {
    ended();
    if (!SqlFaults.isTransient(failure)) {
      notBefore = Instant.MAX;
    }
    return new Outage(
        Code.UNREACHABLE,
        "Could not read the backlog of "
            + endpoint
            + " in batches: "
            + SqlFaults.message(failure)
            + ". It will be streamed.",
        "",
        failure);
  }
}
