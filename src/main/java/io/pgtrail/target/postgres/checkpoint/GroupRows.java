package io.pgtrail.target.postgres.checkpoint;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.SourceId;

/** Names one group's rows in a checkpoint table, and in the table of states beside it. */
public record GroupRows(CheckpointTable table, String source, String group) {
  public GroupRows(CheckpointTable table, SourceId source, GroupName group) {
    this(table, source.toString(), group.value());
  }

  /** Returns the checkpoint table's name, quoted for SQL. */
  public String checkpoints() {
    return table.name().sql();
  }
}
