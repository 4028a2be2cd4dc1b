package io.pgtrail.target;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.status.ChangeCounters;

/** Pairs a target table with the counter of the changes that one source table sends it. */
public record Destination(TableSink table, ChangeCounters.Counter counter) {
  public TableMap.Route route() {
    return table.route();
  }

  public TableName name() {
    return route().target();
  }
}
