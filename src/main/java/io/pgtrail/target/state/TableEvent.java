package io.pgtrail.target.state;

import io.pgtrail.model.Lsn;
import org.jspecify.annotations.Nullable;

/** Something that happens to a target table, and may change its state. */
public sealed interface TableEvent {
  /** A load takes the table from the Replicat, before it has a snapshot. */
  record Claimed() implements TableEvent {}

  /** The load has taken its snapshot. */
  record SnapshotTaken(Lsn snapshot) implements TableEvent {}

  /** The table has all rows of that snapshot. */
  record Copied(Lsn snapshot) implements TableEvent {}

  /** The load's cursor has applied all that committed before this. */
  record Advanced(Lsn lsn) implements TableEvent {}

  /** The load gives the table back to a Replicat that stands at this checkpoint. */
  record Merged(Lsn checkpoint) implements TableEvent {}

  /** The load has failed or died. */
  record Abandoned() implements TableEvent {}

  /** A commit shows that the table lacks rows or values which the stream will not bring. */
  record RowsMissing(Lsn commit, TableState.Cause cause) implements TableEvent {}

  /** DDL has made or emptied the table, and brings all its rows. */
  record Refilled() implements TableEvent {}

  /** DDL has given the table another name, under which a load or a VERIFY does not know it. */
  record Renamed(Lsn commit) implements TableEvent {}

  /** A change of this commit was skipped, or the table's filters or mapping changed there. */
  record Doubted(Lsn commit) implements TableEvent {}

  /** VERIFY has found it equal to the source's snapshot at this LSN. */
  record Verified(Lsn snapshot) implements TableEvent {}

  /** An operator vouches for it. */
  record Declared() implements TableEvent {}

  /** Files have brought the rows of a snapshot, while the Replicat stands at this checkpoint. */
  record LoadedFromFiles(Lsn snapshot, Lsn checkpoint) implements TableEvent {}

  /** No source table was mapped into it at this LSN, so no load will come for it. */
  record Unmapped(Lsn lsn) implements TableEvent {}

  /** It comes with its rows from another Replicat, which had got to this checkpoint. */
  record Adopted(Lsn checkpoint) implements TableEvent {}

  /** The trail goes on from another slot, whose LSNs have nothing to do with the earlier ones. */
  record SourceChanged() implements TableEvent {}

  /** A cutover ends its link; or, if there is a {@code successor}, that Replicat takes it over. */
  record Retire(@Nullable String successor) implements TableEvent {}
}
