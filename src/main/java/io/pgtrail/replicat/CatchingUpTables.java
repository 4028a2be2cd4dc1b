package io.pgtrail.replicat;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableState;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The tables of a load's cursor: those that are CATCHING_UP, each from its own position. */
record CatchingUpTables(TableRecords records) implements ServedTables {
  @Override
  public @Nullable Lsn appliesFrom(TableDefinition source, TableName target) {
    return records.states().stateOf(target) instanceof TableState.CatchingUp state
        ? state.from()
        : null;
  }

  /** The cursor applies no DDL and no refill, so the load has to copy such a table again. */
  @Override
  public void markRowsMissing(
      int sourceOid, TableMap.Route route, Lsn commit, TableState.Cause cause) {
    records.update(
        List.of(route.target()),
        record -> record.after(new TableEvent.RowsMissing(commit, TableState.Cause.LOAD_FAILED)));
  }

  @Override
  public void beginSource(boolean keepsOids) {
    throw new Fault(
        Code.SOURCE_CHANGED,
        "The trail has gone on to another source since the load's snapshot.",
        "Run the load again.");
  }
}
