package io.pgtrail.change;

import java.time.Instant;
import java.util.List;
import java.util.Locale;

/**
 * One element of a change stream. A stream is committed transactions in commit order, each a {@link
 * Begin}, changes and a {@link Commit}, with heartbeats between them.
 */
public sealed interface Event
    permits Event.Begin, Event.Commit, Event.Heartbeat, Event.Truncate, Event.NeedsLoad, RowChange {

  List<String> TYPE_NAMES =
      List.of(
          "BEGIN", "COMMIT", "HEARTBEAT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "NEEDSLOAD");

  /** One of {@link #TYPE_NAMES}. */
  default String typeName() {
    return this instanceof RowChange change
        ? change.kind().name()
        : getClass().getSimpleName().toUpperCase(Locale.ROOT);
  }

  /** The tables that it is about. */
  default List<TableDefinition> tables() {
    if (this instanceof RowChange change) {
      return List.of(change.table());
    }
    return this instanceof NeedsLoad marker ? List.of(marker.table()) : List.of();
  }

  /** Whether the stream is between transactions after this event. */
  default boolean endsAtBoundary() {
    return this instanceof Commit || this instanceof Heartbeat;
  }

  /**
   * Opens a transaction.
   *
   * @param commitLsn where the commit record starts; GoldenGate's CSN
   * @param origin the replication origin that made it, or empty
   */
  record Begin(int xid, Lsn commitLsn, Instant commitTime, String origin) implements Event {}

  /**
   * Closes a transaction.
   *
   * @param endLsn where the commit record ends, which is where decoding resumes
   */
  record Commit(Lsn endLsn) implements Event {}

  /**
   * Says that every transaction that committed before {@code lsn}, or before {@code sourceTime},
   * has come before this event.
   *
   * @param captureTime the same moment by Extract's clock, which tells how far the two clocks
   *     differ
   */
  record Heartbeat(Lsn lsn, Instant sourceTime, Instant captureTime) implements Event {}

  /**
   * Empties tables in one statement.
   *
   * @param wholeAncestors the partitioned tables all of whose partitions are among them
   */
  record Truncate(
      List<TableDefinition> tables, List<TableName> wholeAncestors, boolean restartIdentity)
      implements Event {}

  /** Says that a table had rows when its capture began here, so the stream alone cannot copy it. */
  record NeedsLoad(TableDefinition table) implements Event {}
}
