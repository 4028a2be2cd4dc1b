package io.pgtrail.target.postgres.row;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.ConflictRules;
import io.pgtrail.model.Code;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.TablePlan;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Applies a change after looking at the target's row, which it locks, and settles what it finds.
 */
final class ConflictPath {
  private final Connection connection;
  private final OrderedPath ordered;
  private final Rejections rejections;

  ConflictPath(Connection connection, OrderedPath ordered, Rejections rejections) {
    this.connection = connection;
    this.ordered = ordered;
    this.rejections = rejections;
  }

  void apply(TablePlan plan, ConflictPlan rules, MappedChange mapped) throws SQLException {
    RowChange change = mapped.change().completed();
    boolean inserts = change.kind() == RowChange.Kind.INSERT;
    List<ConflictPlan.Settlement> ifChanged =
        rules.settlementsOf(ConflictRules.Conflict.valueOf(change.kind() + "ROWEXISTS"));
    List<ConflictPlan.Settlement> ifMissing =
        inserts
            ? List.of()
            : rules.settlementsOf(ConflictRules.Conflict.valueOf(change.kind() + "ROWMISSING"));
    BitSet found =
        plan.isComplete(change)
            ? look(plan, mapped, change, rules.comparedFor(change), ifChanged)
            : null;
    if (found == null
        ? ifMissing.isEmpty() || !plan.isComplete(change)
        : inserts ? ifChanged.isEmpty() : found.get(0)) {
      // A row that is as expected gives the same result with a delta, and one whose delta was not
      // compared needs it.
      ordered.apply(plan, mapped, deltas(ifChanged));
      return;
    }
    List<ConflictPlan.Settlement> settlements = found == null ? ifMissing : ifChanged;
    if (settlements.isEmpty()) {
      throw OrderedPath.failure(
          plan,
          mapped,
          Code.CONFLICT,
          "the target's row is not as the source had it",
          "Add RESOLVECONFLICT ("
              + change.kind()
              + "ROWEXISTS, ...) to the MAP, or run VERIFY with REPAIR; then start the Replicat again.",
          null);
    }
    RowChange winner = winner(change, settlements, found);
    if (winner != null) {
      ordered.apply(plan, mapped.with(winner), deltas(settlements));
    }
    mapped.destination().counter().count(ChangeCounters.Measure.COLLISIONS);
    if (settlements.stream()
        .anyMatch(settlement -> settlement.method() == ConflictRules.Method.DISCARD)) {
      rejections.discard(
          mapped,
          "RESOLVECONFLICT (" + change.kind() + (found == null ? "ROWMISSING" : "ROWEXISTS") + ")");
    }
  }

  /**
   * Whether the row is as expected, and then whether each settlement's incoming value wins. Null if
   * there is no row.
   */
  private @Nullable BitSet look(
      TablePlan plan,
      MappedChange mapped,
      RowChange change,
      List<Field> compared,
      List<ConflictPlan.Settlement> settlements)
      throws SQLException {
    RowStatement look = new RowStatement().sql("SELECT true");
    compared.forEach(field -> look.sql(" AND ").value(change.oldRow(), field, field::readsAs));
    for (ConflictPlan.Settlement settlement : settlements) {
      Field deciding = settlement.deciding();
      if (deciding == null) {
        look.sql(
            ", "
                + (settlement.method() == ConflictRules.Method.OVERWRITE
                    || settlement.method() == ConflictRules.Method.USEDELTA));
      } else {
        // Any value beats NULL, on both sides alike.
        look.sql(", coalesce(")
            .value(change.newRow(), deciding, deciding::asStored)
            .sql(
                " "
                    + settlement.method().operator()
                    + " t."
                    + deciding.name()
                    + ", "
                    + change.newRow().hasValue(deciding.index())
                    + ")");
      }
    }
    try {
      return OrderedPath.where(
              look.sql(" FROM " + plan.target().only() + " t"), plan, change.oldRow())
          .sql(" FOR UPDATE")
          .ask(connection);
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e)) {
        throw e;
      }
      throw OrderedPath.refused(plan, mapped, e);
    }
  }

  /** What is left of the change; null if it loses whole. */
  private static @Nullable RowChange winner(
      RowChange change, List<ConflictPlan.Settlement> settlements, @Nullable BitSet found) {
    if (found == null || change.kind() == RowChange.Kind.DELETE) {
      if (settlements.stream()
          .noneMatch(settlement -> settlement.method() == ConflictRules.Method.OVERWRITE)) {
        return null;
      }
      return found == null
          ? new RowChange(RowChange.Kind.INSERT, change.table(), null, change.newRow())
          : change;
    }
    BitSet won = new BitSet();
    IntStream.range(0, settlements.size())
        .filter(i -> found.get(i + 1))
        .forEach(i -> settlements.get(i).fields().forEach(field -> won.set(field.index())));
    Row.Builder row = new Row.Builder(change.newRow().size());
    for (int column = 0; column < change.newRow().size(); column++) {
      if (won.get(column)) {
        row.copy(change.newRow(), column);
      } else {
        row.unchanged();
      }
    }
    return won.isEmpty()
        ? null
        : new RowChange(RowChange.Kind.UPDATE, change.table(), change.oldRow(), row.build());
  }

  private static Set<Field> deltas(List<ConflictPlan.Settlement> settlements) {
    return settlements.stream()
        .filter(settlement -> settlement.method() == ConflictRules.Method.USEDELTA)
        .flatMap(settlement -> settlement.fields().stream())
        .collect(toSet());
  }
}
