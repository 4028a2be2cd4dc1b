package io.pgtrail.target;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.status.ChangeCounters;

/** A target table that a source table's changes go to, and their counts. */
public record Destination(TableSink table, ChangeCounters.Counter counter) {
  public TableMap.Route route() {
    return table.route();
  }

  public TableName name() {
    return route().target();
  }
}
