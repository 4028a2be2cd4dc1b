package io.pgtrail.mapping.expression;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Column;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableDefinition;
import java.math.RoundingMode;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * A compiled expression of a rule, with what it depends on.
 *
 * @param copied the column that it is, and no more; -1 if it computes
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
    int copied = expression.kind() == Expression.Kind.COLUMN ? compiler.inputs().nextSetBit(0) : -1;
    return new Formula(
        term,
        copied,
        compiler.inputs(),
        compiler.oldInputs(),
        compiler.isRepeatable(),
        expression.location());
  }

  public static Formula copyOf(
      int place, TableDefinition table, RowRules.Environment environment, Location location) {
    Compiler compiler = new Compiler(table, environment);
    return new Formula(
        compiler.read(place),
        place,
        compiler.inputs(),
        compiler.oldInputs(),
        compiler.isRepeatable(),
        location);
  }

  /** For an integer column, which would refuse a fraction that is given as text. */
  public Formula rounded() {
    return new Formula(
        Call.strict(
            ValueType.NUMBER,
            new Term[] {term},
            values -> Values.number(values[0]).setScale(0, RoundingMode.HALF_UP)),
        -1,
        inputs,
        oldInputs,
        repeatable,
        location);
  }

  public @Nullable Object on(Scope scope) {
    try {
      return term.on(scope);
    } catch (IllegalArgumentException e) {
      throw new RowRejected(
          "22000",
          location
              + ": the expression fails for a row of "
              + scope.change().table().name()
              + ", since "
              + e.getMessage()
              + ".",
          "Guard it with @IF, and start again. In a Replicat, REPERROR (22000, DISCARD) puts such rows aside.");
    }
  }

  /**
   * The first of these columns whose old value the table's changes do not carry; -1 if they carry
   * all.
   */
  public static int firstUncarried(BitSet columns, TableDefinition table) {
    return columns.stream()
        .filter(
            place ->
                !table.columns().get(place).key()
                    && !table.columns().get(place).is(Column.Trait.TOKEN))
        .findFirst()
        .orElse(-1);
  }

  public Fault needs(int column, TableDefinition table) {
    return Transform.needs(location + ": this", table.columns().get(column).name(), table);
  }
}
