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
  /** From which commit on the target gets this source's changes; null if it gets none. */
  @Nullable Lsn appliesFrom(TableDefinition source, TableName target);

  /** The route's target lacks rows that the stream will not bring. */
  void miss(int sourceOid, TableMap.Route route, Lsn commit, TableState.Cause cause);

  /** At the start of a session. */
  default void resume(Lsn checkpoint) {}

  /** At the start of each batch. Returns what has to wait; null if nothing. */
  default @Nullable Hold begin(Lsn checkpoint, boolean hasReloaded) {
    return null;
  }

  /** Comes before a source table's changes are routed. */
  default void meet(TableDefinition source, Lsn commit) {}

  /** Comes before a route's first change. {@code scope} is that of {@link TableSink#scopeOf}. */
  default void feed(TableDefinition source, TableMap.Route route, String scope, Lsn commit) {}

  /**
   * Comes before a command is applied.
   *
   * @throws Postponed if it has to wait for a load
   */
  default void admit(DdlCommand command, Lsn commit) {}

  /** Stores what {@link #feed} has been told. */
  default void store() {}

  /**
   * For an event that has failed: whether the next batch passes its table over, and may therefore
   * work.
   */
  default boolean givesUpOn(Event event) {
    return false;
  }

  /** After a commit. */
  default void committed() {}

  /** For the report, which gets each text once. */
  default void tell(String text) {}
}
