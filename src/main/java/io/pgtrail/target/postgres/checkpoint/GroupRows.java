package io.pgtrail.target.postgres.checkpoint;

import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;

/** Names one group's rows in a checkpoint table, and in the table of states beside it. */
public record GroupRows(CheckpointTable table, String source, String group) {
  public GroupRows(CheckpointTable table, SourceId source, GroupName group) {
    this(table, source.toString(), group.value());
  }

  /** Returns the checkpoint table's name, quoted for SQL. */
  public String checkpoints() {
    return table.name().sql();
  }

  /**
   * Returns the LSN before which the group has applied every transaction, if it has a checkpoint.
   */
  public Optional<Lsn> checkpointLsn(Connection connection) throws SQLException {
    return Sql.first(
        connection,
        "SELECT end_lsn::text FROM " + checkpoints() + Control.ROW,
        row -> Lsn.parse(row.getString(1)),
        source,
        group);
  }
}
