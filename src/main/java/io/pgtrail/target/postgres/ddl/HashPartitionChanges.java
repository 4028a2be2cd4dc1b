package io.pgtrail.target.postgres.ddl;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.HashPartitions;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.TableEvent;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Notices when one of the {@link HashPartitions} is dropped or detached with the wrong rows. */
record HashPartitionChanges(Connection connection, StateTable records) {
  /** Makes the tables concerned UNPROVEN, and returns what the history says of them. */
  List<String> doubt(List<Change> changes, Lsn commit) throws SQLException {
    Set<TableName> dropped =
        changes.stream()
            .filter(change -> change.after() == null)
            .map(change -> change.object().name())
            .collect(toSet());
    List<TableName> leaving =
        changes.stream()
            .filter(change -> change.after() == null || !change.after().is(Fact.BOUND))
            .flatMap(change -> Stream.ofNullable(change.before()))
            .filter(table -> table.is(Fact.BOUND))
            .map(DbObject::name)
            .toList();
    List<String> remarks = new ArrayList<>();
    for (TableName parent : Set.copyOf(HashPartitions.parentsOf(connection, leaving).values())) {
      if (!dropped.contains(parent)) {
        Set<TableName> tree = new Catalog(connection).withPartitions(List.of(parent));
        records.apply(
            tree.stream().filter(records.states()::has).toList(), new TableEvent.Doubted(commit));
        remarks.add(
            "The partitions of "
                + parent
                + " hold other rows than the source's, since the servers hash its key differently. Run VERIFY with REPAIR once it has all its partitions.");
      }
    }
    return remarks;
  }
}
