package io.pgtrail.model;

import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.UUID;

/**
 * One element of a change stream. A stream is committed transactions in commit order, each a {@link
 * Begin}, changes and a {@link Commit}, with heartbeats between them. Its LSNs only rise, except at
 * a {@link NewSource}.
 */
public sealed interface Event
    permits Event.Begin,
        Event.Commit,
        Event.Heartbeat,
        Event.NewSource,
        Event.Truncate,
        Event.NeedsLoad,
        Event.Snapshot,
        Event.Sequences,
        Event.Marker,
        Event.Ddl,
        RowChange {

  List<String> TYPE_NAMES =
      List.of(
          "BEGIN",
          "COMMIT",
          "HEARTBEAT",
          "INSERT",
          "UPDATE",
          "DELETE",
          "TRUNCATE",
          "NEEDSLOAD",
          "SNAPSHOT",
          "SEQUENCES",
          "MARKER",
          "DDL",
          "NEWSOURCE");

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
    if (this instanceof Snapshot snapshot) {
      return List.of(snapshot.table());
    }
    return this instanceof NeedsLoad marker ? List.of(marker.table()) : List.of();
  }

  /** Whether the stream is between transactions after this event. */
  default boolean endsAtBoundary() {
    return this instanceof Commit || standsAlone();
  }

  /** Whether it belongs to no transaction. */
  default boolean standsAlone() {
    return this instanceof Heartbeat || this instanceof NewSource;
  }

  /**
   * Opens a transaction.
   *
   * @param commitLsn where the commit record starts; GoldenGate's CSN
   * @param origin the replication origin that made it, or empty
   */
  record Begin(int xid, Lsn commitLsn, Instant commitTime, String origin) implements Event {
    private static final String SNAPSHOT = "snapshot";
    private static final String GAP = "gap";

    /** For rows that a load has read as they were at this LSN. No real transaction has the id 0. */
    public static Begin ofSnapshot(Lsn lsn, Instant time) {
      return new Begin(0, lsn, time, SNAPSHOT);
    }

    /** For the {@link NeedsLoad} of each table whose changes up to this LSN the trail lacks. */
    public static Begin ofGap(Lsn lsn, Instant time) {
      return new Begin(0, lsn, time, GAP);
    }

    /** Whether the Extract has made it up, so that the source never ran it. */
    public boolean isExtractsOwn() {
      return xid == 0;
    }

    public boolean isOfSnapshot() {
      return isExtractsOwn() && origin.equals(SNAPSHOT);
    }

    public boolean isOfGap() {
      return isExtractsOwn() && origin.equals(GAP);
    }
  }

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
   * Says that what follows comes from another slot, and perhaps from another server.
   *
   * @param lsn where it begins; zero if that was before this trail's first change
   * @param keepsOids whether the tables have the OIDs that they had before
   */
  record NewSource(SourceId.Epoch epoch, Lsn lsn, boolean keepsOids) implements Event {
    /** For a trail that begins in the middle of an epoch. */
    public static NewSource earlier(SourceId.Epoch epoch) {
      return new NewSource(epoch, Lsn.ZERO, false);
    }

    public boolean isEarlier() {
      return lsn.equals(Lsn.ZERO);
    }
  }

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

  /**
   * Stands before and, {@code complete}, after all of a table's rows: in the files of a load, or
   * after DDL that has made them.
   */
  record Snapshot(TableDefinition table, boolean complete) implements Event {}

  /** Where sequences stood, at about this point of the stream. */
  record Sequences(List<SequenceValue> values) implements Event {}

  /**
   * A mark that a command has put in the source's WAL, to see it arrive.
   *
   * @param selections if it asks for them, the parameters of each group that it has passed
   */
  record Marker(UUID id, boolean asksForSelections, List<String> selections) implements Event {}

  /** What a command has done to the source's objects, as JSON. */
  record Ddl(String content) implements Event {}
}
