package io.pgtrail.load;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.TableStates;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Unit;
import io.pgtrail.schema.Catalog;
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
  SchemaWork NONE = new SchemaWork() {};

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
    if (order.creating() == LoadOrder.Creating.ALL
        || states.all().stream()
            .anyMatch(entry -> entry.unfinished().equals(LoadOrder.Creating.ALL.name()))) {
      return new WholeSchema(link, order.lanes(), source, session, all);
    }
    Set<TableName> existing =
        new Catalog(session.connection()).existing(all.stream().map(Unit::target).toList());
    Set<TableName> asked =
        order.creating() == LoadOrder.Creating.TABLES
            ? selected.stream().map(Unit::target).collect(toSet())
            : Set.of();
    Set<TableName> unfinished =
        states.all().stream()
            .filter(entry -> !entry.unfinished().isEmpty())
            .map(TableStates.Entry::target)
            .collect(toSet());
    List<Unit> created =
        all.stream()
            .filter(
                unit ->
                    unfinished.contains(unit.target())
                        || (asked.contains(unit.target()) && !existing.contains(unit.target())))
            .toList();
    boolean wholeSchemas = order.creating() == LoadOrder.Creating.TABLES && order.tables() == null;
    return created.isEmpty() && !wholeSchemas
        ? NONE
        : new NeededObjects(link, source, session, created, wholeSchemas);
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
