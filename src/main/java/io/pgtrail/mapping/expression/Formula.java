package io.pgtrail.mapping.expression;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableDefinition;
import java.math.RoundingMode;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * A compiled expression of a rule, with what it depends on.
 *
 * @param copied the column's index if the expression is a bare column; otherwise -1
 * @param inputs the indexes of the columns that it reads
 * @param oldInputs the indexes of the columns whose old value it reads
 * @param repeatable whether the same row always gives the same result
 */
public record Formula(
    Term term, int copied, BitSet inputs, BitSet oldInputs, boolean repeatable, Location location) {
  public static Formula compile(
      Expression expression,
      ValueType type,
      @Nullable TableDefinition table,
      RowRules.Environment environment) {
    Compiler compiler = new Compiler(table, environment);
    Term term = compiler.compile(expression, type);
    boolean isColumn = expression.kind() == Expression.Kind.COLUMN;
    return compiler.formula(term, isColumn ? compiler.firstInput() : -1, expression.location());
  }

  public static Formula copyOf(
      int place, TableDefinition table, RowRules.Environment environment, Location location) {
    Compiler compiler = new Compiler(table, environment);
    return compiler.formula(compiler.read(place), place, location);
  }

  /** Rounds the result for an integer column, which would refuse a fraction given as text. */
  public Formula rounded() {
    Call.Body round = values -> Values.number(values[0]).setScale(0, RoundingMode.HALF_UP);
    Term whole = Call.strict(ValueType.NUMBER, new Term[] {term}, round);
    return new Formula(whole, -1, inputs, oldInputs, repeatable, location);
  }

  public @Nullable Object on(Scope scope) {
    try {
      return term.on(scope);
    } catch (IllegalArgumentException e) {
      throw new RowRejected(
          "22000", // data_exception
          "%s: the expression fails for a row of %s, since %s."
              .formatted(location, scope.change().table().name(), e.getMessage()),
          "Guard it with @IF, and start again. In a Replicat, REPERROR (22000, DISCARD) puts such rows aside.");
    }
  }

  /** Returns the first of these columns whose old value changes do not carry, or else -1. */
  public static int firstUncarried(BitSet columns, TableDefinition table) {
    int place = columns.nextSetBit(0);
    while (place >= 0 && Scope.hasOldValue(table.columns().get(place))) {
      place = columns.nextSetBit(place + 1);
    }
    return place;
  }

  public Fault needs(int column, TableDefinition table) {
    return Transform.needs(location + ": this", table.columns().get(column).name(), table);
  }
}
