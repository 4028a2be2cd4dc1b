package io.pgtrail.target.postgres;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Says which target tables a session applies changes to, and hears of those that get some. */
@FunctionalInterface
interface ServedTables {
  /** From which commit on the target gets this source's changes; null if it gets none. */
  @Nullable Lsn appliesFrom(TableDefinition source, TableName target);

  /** Comes before a source table's changes are routed. */
  default void meet(TableDefinition source, Lsn commit) throws SQLException {}

  /** Comes before a route gets changes. */
  default void feed(TableDefinition source, Planner.Planned planned, Lsn commit) {}

  default void learnScope(TableDefinition source, TableMap.Route route, RowScope scope) {}

  /** Stores what it has heard. It comes before rows are written. */
  default void store() throws SQLException {}

  default void tell(String text) {}
}
