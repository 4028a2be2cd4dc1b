package io.pgtrail.target.postgres.row;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.ConflictRules.Conflict;
import io.pgtrail.config.ConflictRules.Method;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.row.ConflictPlan.Settlement;
import java.sql.SQLException;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Locks and reads the target's row before it applies a change, and resolves any conflict. */
public record ConflictPath(OrderedPath ordered, Rejections rejections) {
  void apply(TablePlan plan, ConflictPlan rules, MappedChange mapped) throws SQLException {
    RowChange change = mapped.change().completed();
    boolean inserts = change.kind() == RowChange.Kind.INSERT;
    List<Settlement> ifChanged = rules.settlementsOf(Conflict.valueOf(change.kind() + "ROWEXISTS"));
    List<Settlement> ifMissing =
        inserts ? List.of() : rules.settlementsOf(Conflict.valueOf(change.kind() + "ROWMISSING"));
    BitSet found =
        plan.isComplete(change)
            ? look(plan, mapped, change, rules.comparedFor(change), ifChanged)
            : null;
    if (found == null
        ? ifMissing.isEmpty() || !plan.isComplete(change)
        : inserts ? ifChanged.isEmpty() : found.get(0)) {
      // USEDELTA applies without a conflict too, since its column may not have been compared.
      ordered.apply(plan, mapped, deltas(ifChanged));
      return;
    }
    List<Settlement> settlements = found == null ? ifMissing : ifChanged;
    if (settlements.isEmpty()) {
      throw new RowFailures(plan, mapped).conflict();
    }
    RowChange winner = winner(change, settlements, found);
    if (winner != null) {
      ordered.apply(plan, mapped.with(winner), deltas(settlements));
    }
    mapped.destination().counter().count(ChangeCounters.Measure.COLLISIONS);
    if (settlements.stream().anyMatch(settlement -> settlement.method() == Method.DISCARD)) {
      rejections.discard(
          mapped,
          "RESOLVECONFLICT (" + change.kind() + (found == null ? "ROWMISSING" : "ROWEXISTS") + ")");
    }
  }

  /**
   * Locks the row, or returns null if there is none. Bit 0 says that it is as the source had it,
   * and bit i + 1 that the incoming value wins settlement i.
   */
  private @Nullable BitSet look(
      TablePlan plan,
      MappedChange mapped,
      RowChange change,
      List<Field> compared,
      List<Settlement> settlements)
      throws SQLException {
    RowStatement look = new RowStatement().sql("SELECT true");
    compared.forEach(field -> look.sql(" AND ").value(change.oldRow(), field, field::readsAs));
    for (Settlement settlement : settlements) {
      Field deciding = settlement.deciding();
      Method method = settlement.method();
      if (deciding == null) {
        look.sql(", " + (method == Method.OVERWRITE || method == Method.USEDELTA));
      } else {
        // Any value beats NULL, on both sides alike.
        look.sql(", coalesce(")
            .value(change.newRow(), deciding, deciding::asStored)
            .sql(" OPERATOR(pg_catalog." + method.operator() + ") t." + deciding.name())
            .sql(", " + change.newRow().hasValue(deciding.index()) + ")");
      }
    }
    look.sql(" FROM " + plan.target().only() + " t");
    OrderedPath.where(look, plan, change.oldRow()).sql(" FOR UPDATE");
    try {
      plan.searchPath().enter(ordered.connection());
      BitSet found = look.ask(ordered.connection());
      plan.searchPath().leave(ordered.connection());
      return found;
    } catch (SQLException e) {
      throw new RowFailures(plan, mapped).refused(e);
    }
  }

  /** Returns the part of the change that wins the conflict, or null if none does. */
  private static @Nullable RowChange winner(
      RowChange change, List<Settlement> settlements, @Nullable BitSet found) {
    if (found == null || change.kind() == RowChange.Kind.DELETE) {
      if (settlements.stream().noneMatch(settlement -> settlement.method() == Method.OVERWRITE)) {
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

  private static Set<Field> deltas(List<Settlement> settlements) {
    return settlements.stream()
        .filter(settlement -> settlement.method() == Method.USEDELTA)
        .flatMap(settlement -> settlement.fields().stream())
        .collect(toSet());
  }
}
