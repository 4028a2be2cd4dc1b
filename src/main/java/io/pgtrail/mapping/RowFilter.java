package io.pgtrail.mapping;

import io.pgtrail.config.RowRules;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.Formula;
import io.pgtrail.mapping.expression.RowRejected;
import io.pgtrail.mapping.expression.Scope;
import io.pgtrail.mapping.expression.ValueType;
import io.pgtrail.mapping.expression.Values;
import io.pgtrail.model.Fault;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The WHERE and FILTER clauses of a rule, for one table.
 *
 * <p>A condition on the row alone decides which rows the target has, so it is tested on both images
 * of an update. A condition that has ON, or asks about the change, only passes or drops changes.
 */
final class RowFilter {
  private record Condition(Formula formula, RowRules.Filter written, boolean choosesRows) {}

  private final TableDefinition table;
  private final List<Condition> conditions = new ArrayList<>();
  private final boolean followsRows;

  /** {@code followsRows} is false for a history, which has no earlier row to insert or delete. */
  RowFilter(TableDefinition table, RowRules rules, boolean followsRows) {
    this.table = table;
    this.followsRows = followsRows;
    for (RowRules.Filter filter : rules.filters()) {
      Formula formula =
          Formula.compile(filter.condition(), ValueType.NUMBER, table, rules.environment());
      boolean isOnAll = filter.kinds().size() == RowChange.Kind.values().length;
      boolean choosesRows = formula.repeatable() && filter.raises() == null && isOnAll;
      conditions.add(new Condition(formula, filter, choosesRows));
    }
  }

  boolean isEmpty() {
    return conditions.isEmpty();
  }

  /** Returns the fault if changes of this kind lack an old value that a condition reads. */
  @Nullable Fault gap(RowChange.Kind kind) {
    for (Condition condition : conditions) {
      Formula formula = condition.formula();
      int column = Formula.firstUncarried(formula.oldInputs(), table);
      if (column < 0
          && (kind == RowChange.Kind.DELETE || (condition.choosesRows() && followsRows))) {
        column = Formula.firstUncarried(formula.inputs(), table);
      }
      if (column >= 0
          && kind != RowChange.Kind.INSERT
          && condition.written().kinds().contains(kind)) {
        return formula.needs(column, table);
      }
    }
    return null;
  }

  /** Returns the change's kind after filtering, or null if it is dropped. */
  RowChange.@Nullable Kind judge(RowChange change, EvalContext evalContext) {
    RowChange.Kind kind = change.kind();
    Scope scope = Scope.of(change, kind, evalContext);
    if (!passes(scope, false)) {
      return null;
    }
    boolean isIn = passes(scope, true);
    boolean wasIn =
        (kind == RowChange.Kind.UPDATE && followsRows && change.before() != null)
            ? passes(new Scope(change, kind, true, evalContext), true)
            : isIn;
    if (isIn == wasIn) {
      return isIn ? kind : null;
    }
    return isIn ? RowChange.Kind.INSERT : RowChange.Kind.DELETE;
  }

  private boolean passes(Scope scope, boolean choosingRows) {
    for (Condition condition : conditions) {
      if (condition.choosesRows() == choosingRows
          && condition.written().kinds().contains(scope.kind())
          && !holds(condition.formula(), scope)) {
        String raises = condition.written().raises();
        if (raises != null) {
          throw new RowRejected(
              raises,
              "%s: a change of %s does not pass the filter, which raises the error %s."
                  .formatted(condition.formula().location(), table.name(), raises),
              "Say what is to happen with REPERROR (" + raises + ", DISCARD) or another action.");
        }
        return false;
      }
    }
    return true;
  }

  private boolean holds(Formula formula, Scope scope) {
    try {
      return Values.isTrue(formula.on(scope));
    } catch (Scope.Unsent unsent) {
      if (unsent.column == Scope.Unsent.ON_PURPOSE) {
        return false;
      }
      throw formula.needs(unsent.column, table);
    }
  }
}
