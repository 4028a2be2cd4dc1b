package io.pgtrail.extract.pgoutput;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads a backlog through the slot's SQL functions, a stretch of WAL at a time. That costs the
 * source less than half of what the stream does, whose walsender makes a system call for each
 * record and another for each row.
 *
 * <p>A batch is peeked at, and the slot is advanced only to what has been confirmed, so a crash
 * consumes nothing. Another session could move the slot between two calls, so a batch is used only
 * if confirmed_flush_lsn is still the end of the previous one.
 */
public final class SlotBatches implements ChangeFeed {
  private static final long MIN_BYTES = 16L << 20;
  private static final long MAX_BYTES = 256L << 20;

  /** Each call decodes again from restart_lsn. This bounds that work and its spill files. */
  private static final long MAX_REREAD_BYTES = 2 * MAX_BYTES;

  private final Connection connection;
  private final Connection catalog;
  private final String slotName;
  private final List<String> publications;
  private Lsn confirmed;
  private Lsn batchEnd;
  private @Nullable Peeked batch;
  private boolean isExhausted;

  /** {@code catalog} is a second session on the database, which the polling thread owns. */
  SlotBatches(
      Connection connection,
      Connection catalog,
      String slot,
      Lsn start,
      List<String> publications) {
    this.connection = connection;
    this.catalog = catalog;
    this.slotName = slot;
    this.publications = publications;
    this.confirmed = start;
    this.batchEnd = start;
  }

  /** Whether batches would read on from this position faster than the stream. */
  public static boolean areFaster(Slot slot, Lsn position) {
    return slot.walEnd().value() - position.value() >= MIN_BYTES
        && rereadBytes(slot, position) <= MAX_REREAD_BYTES;
  }

  private static long rereadBytes(Slot slot, Lsn position) {
    return position.value() - requireNonNullElse(slot.restartLsn(), Lsn.ZERO).value();
  }

  @Override
  public @Nullable SourceMessage poll(int waitMillis, boolean backlog) throws SQLException {
    if (batch == null && (isExhausted || !begin())) {
      isExhausted = true;
      return null;
    }
    Peeked open = requireNonNull(batch);
    boolean isFirst = open.messages() == 0;
    SourceMessage message = open.next();
    if (isFirst) {
      requireSlotAtConfirmed();
    }
    if (message != null) {
      return message;
    }
    batch = null;
    // An empty batch may lie inside a huge transaction, which every batch would decode again.
    isExhausted = isFirst;
    return new SourceMessage.Keepalive(batchEnd, true);
  }

  private boolean begin() throws SQLException {
    if (confirmed.isBefore(batchEnd)) {
      throw new IllegalStateException("the last batch was not confirmed");
    }
    Slot slot = slot();
    if (!areFaster(slot, confirmed)) {
      return false;
    }
    if (!confirmed.equals(slot.confirmedLsn())) {
      Sql.strings(
          connection,
          "SELECT pg_replication_slot_advance(?, ?::pg_lsn)",
          slotName,
          confirmed.toString());
      slot = slot();
    }
    // A batch is longer than the WAL that is decoded twice, so that rereading stays cheap.
    long bytes = Math.min(MAX_BYTES, Math.max(MIN_BYTES, 2 * rereadBytes(slot, confirmed)));
    boolean isLast = slot.walEnd().value() - confirmed.value() < bytes + MIN_BYTES;
    batchEnd = isLast ? slot.walEnd() : new Lsn(confirmed.value() + bytes);
    batch = new Peeked(connection, slotName, batchEnd, publications);
    return true;
  }

  private Slot slot() throws SQLException {
    return Slot.find(catalog, slotName)
        .orElseThrow(() -> new SQLException("the slot is gone", SqlFaults.IN_USE));
  }

  private void requireSlotAtConfirmed() throws SQLException {
    if (!confirmed.equals(slot().confirmedLsn())) {
      throw new SQLException("another session has moved the slot", SqlFaults.IN_USE);
    }
  }

  /** The slot is advanced before the next batch, or by the stream that follows. */
  @Override
  public void confirm(Lsn durable) {
    confirmed = durable;
  }

  /** No keepalive is needed, since wal_sender_timeout does not apply to SQL. */
  @Override
  public void sendKeepalive() {}

  @Override
  public List<SQLWarning> takeWarnings() throws SQLException {
    return Frames.takeWarnings(connection);
  }

  @Override
  public boolean isExhausted() {
    return isExhausted;
  }
}
