package io.pgtrail.target.postgres;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Applies a TRUNCATE by one statement for its tables, and never with CASCADE. */
record Truncation(ApplySession session) {
  void apply(TrailRecord record, List<TableDescription> emptied, boolean isPartial)
      throws SQLException {
    Map<TableName, TableDescription> tables = new LinkedHashMap<>();
    emptied.forEach(table -> tables.put(table.name(), table));
    // Only an owner may restart sequences, and the rows that follow bring their own values.
    boolean restart =
        ((Event.Truncate) record.event()).restartIdentity()
            && emptied.stream().allMatch(TableDescription::owned);
    try {
      String statement =
          "TRUNCATE "
              + tables.values().stream().map(TableDescription::only).collect(joining(", "))
              + (restart ? " RESTART IDENTITY" : "");
      if (session.isReplica() && (isPartial || onlyPartitionedTablesReferTo(tables.values()))) {
        truncateOrDelete(statement, tables.values());
        return;
      }
      // PostgreSQL refuses to truncate a table with pending deferred checks, so they run first.
      session.runOn(
          tables.keySet(),
          session.isReplica()
              ? statement
              : "SET CONSTRAINTS ALL IMMEDIATE; " + statement + "; SET CONSTRAINTS ALL DEFERRED");
    } catch (SQLException e) {
      // "In use" means pending trigger events here, which a second try would meet again.
      if (SqlFaults.isTransient(e) && !SqlFaults.is(e, SqlFaults.IN_USE)) {
        throw e;
      }
      boolean noRight = SqlFaults.is(e, SqlFaults.NO_RIGHT);
      String names = tables.keySet().stream().map(TableName::toString).collect(joining(", "));
      Fault fault =
          new Fault(
              noRight ? Code.RIGHT_MISSING : Code.ROW_REFUSED,
              "TRUNCATE of " + names + " failed: " + SqlFaults.message(e) + ".",
              "Mend what the server names, or put IGNORETRUNCATES before the MAP; then start the Replicat again.",
              e);
      ChangeFailure failure = new ChangeFailure(record, fault);
      List<String> allColumns =
          tables.values().stream().flatMap(table -> table.columns().keySet().stream()).toList();
      throw noRight
          ? new RightNeeded(failure, List.copyOf(tables.keySet()), List.of("TRUNCATE"), allColumns)
          : failure;
    }
  }

  /**
   * A partitioned table has no rows of its own, so the source does not list it among those that it
   * has truncated.
   */
  private boolean onlyPartitionedTablesReferTo(Collection<TableDescription> tables)
      throws SQLException {
    long[] oids = tables.stream().mapToLong(table -> Sql.oidParameter(table.oid())).toArray();
    return Sql.holds(
        session.connection(),
        """
        SELECT coalesce(bool_and(relkind = 'p'), false) FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
        WHERE confrelid = ANY (?::oid[]) AND conrelid <> ALL (?::oid[])
        """,
        oids,
        oids);
  }

  /** A table that a foreign key refers to cannot be truncated without the one that refers to it. */
  private void truncateOrDelete(String truncate, Collection<TableDescription> tables)
      throws SQLException {
    try {
      session.runGuarded(
          () -> session.runOn(tables.stream().map(TableDescription::name).toList(), truncate));
    } catch (SQLException e) {
      if (!SqlFaults.is(e, SqlFaults.NOT_SUPPORTED)) {
        throw e;
      }
      for (TableDescription table : tables) {
        session.runOn(List.of(table.name()), "DELETE FROM " + table.only());
      }
    }
  }
}
