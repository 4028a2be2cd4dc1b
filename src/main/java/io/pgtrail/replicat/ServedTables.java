package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.Hold;
import io.pgtrail.target.TableSink;
import io.pgtrail.target.state.TableState;
import org.jspecify.annotations.Nullable;

/** Says which target tables a session applies changes to, and keeps their records up to date. */
interface ServedTables {
  /** Returns the commit LSN from which the target gets this source's changes, or null for none. */
  @Nullable Lsn appliesFrom(TableDefinition source, TableName target);

  /** Records that the route's target lacks rows which the stream will not bring. */
  void markRowsMissing(int sourceOid, TableMap.Route route, Lsn commit, TableState.Cause cause);

  default void resume(Lsn checkpoint) {}

  /**
   * Drops the last source's LSNs from the records, and its OIDs too unless the new one has them.
   */
  void beginSource(boolean keepsOids);

  /** Tells the operator that the trail has a gap before this LSN. */
  default void tellOfGap(Lsn lsn) {}

  /** Runs at the start of each batch, and returns a hold or null. */
  default @Nullable Hold begin(Lsn checkpoint, boolean hasReloaded) {
    return null;
  }

  /** Runs before a source table is routed, and may mark its targets as NEEDS_LOAD. */
  default void checkSource(TableDefinition source, Lsn commit) {}

  /** Buffers a source for its target's record. {@link TableSink#scopeOf} gives the scope. */
  default void addSource(TableDefinition source, TableMap.Route route, String scope, Lsn commit) {}

  /** Throws {@link Postponed} if the command has to wait for a load. */
  default void admitDdl(DdlCommand command, Lsn commit) {}

  /** Stores the buffered sources in the open batch. */
  default void storeSources() {}

  /** Returns true if the next batch will skip the failed event's table, so a retry may work. */
  default boolean givesUpOn(Event event) {
    return false;
  }

  default void committed() {}

  /** Writes a line on a table's mapping to the report. */
  default void tell(String text) {}
}
