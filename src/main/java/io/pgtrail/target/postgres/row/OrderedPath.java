package io.pgtrail.target.postgres.row;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.batch.BoundStatement;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Applies one change by one statement. It defines the right result, and names a row that fails. */
public record OrderedPath(Connection connection) {

  /**
   * Applies the change as it is.
   *
   * @throws ChangeFailure if this change is at fault
   * @throws SQLException if the connection or another session is
   */
  public void apply(TablePlan plan, MappedChange mapped) throws SQLException {
    apply(plan, mapped, Set.of());
  }

  /** {@code deltas} are the columns to which an update adds its difference. */
  void apply(TablePlan plan, MappedChange mapped, Set<Field> deltas) throws SQLException {
    RowChange change = mapped.change();
    if (!plan.isComplete(change)) {
      throw new RowFailures(plan, mapped).incomplete();
    }
    long found;
    try {
      found = plan.searchPath().within(connection, () -> run(plan, change, deltas));
    } catch (SQLException e) {
      throw new RowFailures(plan, mapped).refused(e);
    }
    // A trigger or a rule that the DBA enabled for replicas may well send an insert elsewhere.
    if (found != 1 && change.kind() != RowChange.Kind.INSERT) {
      RowFailures failures = new RowFailures(plan, mapped);
      throw found == 0 ? failures.missing() : failures.ambiguous(found);
    }
  }

  private long run(TablePlan plan, RowChange change, Set<Field> deltas) throws SQLException {
    long found = statement(plan, change, deltas).run(connection);
    boolean mayChangeIdentity =
        found == 0
            && change.kind() == RowChange.Kind.UPDATE
            && plan.written().stream()
                .anyMatch(
                    field ->
                        field.column().alwaysIdentity()
                            && !change.newRow().isUnchanged(field.index()));
    return mayChangeIdentity ? replace(plan, change.oldRow(), change.newRow()) : found;
  }

  /**
   * Returns the statement for a complete change. If that finds exactly one row, it has done all
   * that {@link #apply} would.
   */
  public static BoundStatement statementFor(TablePlan plan, RowChange change) {
    return statement(plan, change, Set.of()).bound();
  }

  private static RowStatement statement(TablePlan plan, RowChange change, Set<Field> deltas) {
    return switch (change.kind()) {
      case INSERT -> insert(plan, change.newRow());
      case UPDATE -> update(plan, change.oldRow(), change.newRow(), deltas);
      case DELETE ->
          where(
              new RowStatement().sql("DELETE FROM " + plan.target().only() + " t"),
              plan,
              change.oldRow());
    };
  }

  private static RowStatement insert(TablePlan plan, Row row) {
    RowStatement insert = new RowStatement().sql("INSERT INTO " + plan.target().name().sql());
    if (plan.written().isEmpty()) {
      return insert.sql(" DEFAULT VALUES");
    }
    return insert
        .sql(" (")
        .each(plan.written(), ", ", field -> insert.sql(field.name()))
        .sql(") OVERRIDING SYSTEM VALUE VALUES (")
        .each(plan.written(), ", ", field -> insert.value(row, field, field::cast))
        .sql(")");
  }

  private static RowStatement update(TablePlan plan, Row old, Row row, Set<Field> deltas) {
    List<Field> assigned = new ArrayList<>();
    List<Field> identities = new ArrayList<>();
    for (Field field : plan.written()) {
      if (!row.isUnchanged(field.index())) {
        (field.column().alwaysIdentity() ? identities : assigned).add(field);
      }
    }
    RowStatement update = new RowStatement();
    if (assigned.isEmpty()) {
      update.sql("SELECT pg_catalog.count(*) FROM " + plan.target().only() + " t");
    } else {
      update
          .sql("UPDATE " + plan.target().only() + " t SET ")
          .each(assigned, ", ", field -> assign(update, field, old, row, deltas));
    }
    where(update, plan, old);
    identities.forEach(field -> update.sql(" AND ").value(row, field, field::equalTo));
    return update;
  }

  private static void assign(
      RowStatement update, Field field, Row old, Row row, Set<Field> deltas) {
    update.sql(field.name() + " = ");
    if (deltas.contains(field) && row.hasValue(field.index()) && old.hasValue(field.index())) {
      update.sql("t." + field.name() + " OPERATOR(pg_catalog.+) (").value(row, field, field::cast);
      update.sql(" OPERATOR(pg_catalog.-) ").value(old, field, field::cast).sql(")");
    } else {
      update.value(row, field, field::cast);
    }
  }

  /** Deletes and inserts the row, since UPDATE cannot set a GENERATED ALWAYS identity column. */
  private long replace(TablePlan plan, Row old, Row row) throws SQLException {
    Map<String, Field> sent = new HashMap<>();
    plan.written().stream()
        .filter(field -> !row.isUnchanged(field.index()))
        .forEach(field -> sent.put(field.column().name(), field));
    List<String> columns =
        plan.target().columns().values().stream()
            .filter(column -> !column.generated())
            .map(TableDescription.ColumnDescription::name)
            .toList();
    RowStatement replace =
        new RowStatement().sql("WITH gone AS (DELETE FROM " + plan.target().only() + " t");
    Consumer<String> value =
        column -> {
          Field field = sent.get(column);
          if (field == null) {
            replace.sql("gone." + Identifiers.quote(column));
          } else {
            replace.value(row, field, field::cast);
          }
        };
    return where(replace, plan, old)
        .sql(" RETURNING t.*) INSERT INTO " + plan.target().name().sql() + " (")
        .each(columns, ", ", column -> replace.sql(Identifiers.quote(column)))
        .sql(") OVERRIDING SYSTEM VALUE SELECT ")
        .each(columns, ", ", value)
        .sql(" FROM gone")
        .run(connection);
  }

  static RowStatement where(RowStatement statement, TablePlan plan, Row old) {
    if (plan.lookup() != TablePlan.Lookup.WHOLE_ROW) {
      Consumer<Field> match =
          field -> statement.value(old, field, text -> plan.matches(field, text));
      return statement.sql(" WHERE ").each(plan.key(), " AND ", match);
    }
    statement.sql(
        " WHERE (t.tableoid, t.ctid) = (SELECT t.tableoid, t.ctid FROM "
            + plan.target().only()
            + " t WHERE true");
    for (Field field : plan.key()) {
      if (field.equality() != null && old.hasValue(field.index())) {
        statement.sql(" AND ").value(old, field, field::equalTo);
      }
      statement.sql(" AND ").value(old, field, field::readsAs);
    }
    return statement.sql(" LIMIT 1)");
  }
}
