package io.pgtrail.migrate.load;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.Snapshot;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.Catalog;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;

/**
 * What CREATETABLES does before, between and after the rows. Each step makes only what is missing,
 * so any can be repeated.
 */
interface SchemaWork extends Closeable {
  SchemaWork NONE =
      new SchemaWork() {
        @Override
        public boolean describesSource() {
          return false;
        }
      };

  /** What this order asks for, and what an earlier one has left unfinished. */
  static SchemaWork prepare(
      PipelineSpec spec,
      LoadOrder order,
      Connection source,
      ApplySession session,
      TableStates states,
      List<TargetTable> all,
      List<TargetTable> selected)
      throws SQLException, IOException {
    if (order.creating() == TableRecord.Creating.ALL
        || states.all().stream()
            .anyMatch(record -> record.unfinished() == TableRecord.Creating.ALL)) {
      return new WholeSchema(spec, order, source, session, all);
    }
    Set<TableName> existing =
        new Catalog(session.connection()).existing(all.stream().map(TargetTable::target).toList());
    Set<TableName> asked =
        order.creating() == TableRecord.Creating.TABLES
            ? selected.stream().map(TargetTable::target).collect(toSet())
            : Set.of();

    List<TargetTable> created =
        all.stream()
            .filter(
                targetTable ->
                    targetTable.recordNames().stream()
                            .anyMatch(name -> states.get(name).isUnfinished())
                        || (asked.contains(targetTable.target())
                            && !existing.contains(targetTable.target())))
            .toList();
    boolean wholeSchemas =
        order.creating() == TableRecord.Creating.TABLES && order.tables() == null;
    return created.isEmpty() && !wholeSchemas
        ? NONE
        : new NeededObjects(spec, source, session, created, wholeSchemas);
  }

  /** Whether it has read definitions, which later DDL may have outdated. */
  default boolean describesSource() {
    return true;
  }

  default boolean creates(TargetTable targetTable) {
    return false;
  }

  default void create() throws SQLException, IOException {}

  /** Copies what belongs to no table, before the tables' rows and from their snapshot. */
  default void copyLargeObjects(Snapshot snapshot) throws SQLException {}

  /** Runs on a copy worker, so that one table's indexes are built while others are copied. */
  default void addIndexes(TargetTable targetTable, ApplySession worker) throws SQLException {}

  /**
   * Adds the rest after the rows, and returns whether it could. Only the last try reports errors.
   */
  default boolean finish(boolean isLastTry) throws SQLException, IOException {
    return true;
  }

  @Override
  default void close() throws IOException {}
}
