package io.pgtrail.load;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Unit;
import io.pgtrail.schema.Catalog;
import io.pgtrail.state.TableRecord;
import io.pgtrail.state.TableStates;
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
      Link link,
      LoadOrder order,
      Connection source,
      ApplySession session,
      TableStates states,
      List<Unit> all,
      List<Unit> selected)
      throws SQLException, IOException {
    if (order.creating() == TableRecord.Creating.ALL
        || states.all().stream()
            .anyMatch(record -> record.unfinished() == TableRecord.Creating.ALL)) {
      return new WholeSchema(link, order.lanes(), source, session, all);
    }
    Set<TableName> existing =
        new Catalog(session.connection()).existing(all.stream().map(Unit::target).toList());
    Set<TableName> asked =
        order.creating() == TableRecord.Creating.TABLES
            ? selected.stream().map(Unit::target).collect(toSet())
            : Set.of();

    List<Unit> created =
        all.stream()
            .filter(
                unit ->
                    unit.recordNames().stream().anyMatch(name -> states.get(name).isUnfinished())
                        || (asked.contains(unit.target()) && !existing.contains(unit.target())))
            .toList();
    boolean wholeSchemas =
        order.creating() == TableRecord.Creating.TABLES && order.tables() == null;
    return created.isEmpty() && !wholeSchemas
        ? NONE
        : new NeededObjects(link, source, session, created, wholeSchemas);
  }

  /** Whether it has read definitions, which later DDL may have outdated. */
  default boolean describesSource() {
    return true;
  }

  default boolean creates(Unit unit) {
    return false;
  }

  default void create() throws SQLException, IOException {}

  /** On a lane, once a table has its rows. */
  default void addIndexes(Unit unit, ApplySession lane) throws SQLException {}

  /** Once all have. Returns whether all is done; only the last try says what is not. */
  default boolean finish(boolean isLastTry) throws SQLException, IOException {
    return true;
  }

  @Override
  default void close() throws IOException {}
}
