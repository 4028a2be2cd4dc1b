package io.pgtrail.mapping.expression;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableDefinition;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Compiles one expression for one table, checks its types, and notes what it depends on. */
public final class Compiler {
  /** This is null while only the parameter file is checked, and any column name then passes. */
  private final @Nullable TableDefinition table;

  private final RowRules.Environment environment;
  private final BitSet inputs = new BitSet();
  private final BitSet oldInputs = new BitSet();
  private boolean repeatable = true;

  Compiler(@Nullable TableDefinition table, RowRules.Environment environment) {
    this.table = table;
    this.environment = environment;
  }

  /** Completes the compilation: pairs the term with all that was found to feed it. */
  Formula formula(Term term, int copied, Location location) {
    return new Formula(term, copied, inputs, oldInputs, repeatable, location);
  }

  int firstInput() {
    return inputs.nextSetBit(0);
  }

  void dependsOnMoreThanTheRow() {
    repeatable = false;
  }

  RowRules.Environment environment() {
    return environment;
  }

  @Nullable TableDefinition table() {
    return table;
  }

  Term compile(Expression expression) {
    return switch (expression.kind()) {
      case NUMBER -> Term.constant(ValueType.NUMBER, expression.text());
      case STRING -> Term.constant(ValueType.TEXT, expression.text());
      case COLUMN ->
          isBareNull(expression) ? Term.constant(ValueType.ANY, null) : read(place(expression));
      case CALL ->
          expression.text().startsWith("@")
              ? Functions.compile(new Call(this, expression))
              : Operators.compile(new Call(this, expression));
    };
  }

  private boolean isBareNull(Expression column) {
    return column.text().equals("null") && (table == null || find(table, "null", false) < 0);
  }

  /** Compiles and checks the type. A literal of another type passes if it parses as this one. */
  Term compile(Expression expression, ValueType wanted) {
    return require(compile(expression), wanted, expression);
  }

  public static Term require(Term term, ValueType wanted, Expression written) {
    ValueType found = term.type();
    if (found == wanted
        || found == ValueType.ANY
        || wanted == ValueType.ANY
        || Set.of(ValueType.NUMBER, ValueType.BOOLEAN).containsAll(List.of(found, wanted))) {
      return term;
    }
    String literal = term.literal();
    try {
      if (literal != null) {
        int unused = Values.order(wanted).compare(literal, literal);
        return Term.constant(wanted, literal);
      }
    } catch (IllegalArgumentException unreadable) {
      // The type error below reports this too.
    }
    String subject =
        written.kind() == Expression.Kind.COLUMN ? Identifiers.display(written.text()) : "a value";
    throw written
        .location()
        .error(
            subject + " is " + found + ", and " + wanted + " is needed here.",
            "@NUMSTR makes a number of text, @STRNUM text of a number, and @DATE reads dates.");
  }

  /** Returns a column's index in the table's rows, or -1 while there is no table. */
  int place(Expression column) {
    if (column.kind() != Expression.Kind.COLUMN) {
      throw column
          .location()
          .error("a column's name is needed here.", "Write it without single quotes.");
    }
    return table == null ? -1 : place(table, column);
  }

  public static int place(TableDefinition table, Expression column) {
    int place = find(table, column.text(), false);
    if (place < 0) {
      String name = Identifiers.display(column.text());
      List<String> known = table.columns().stream().map(Column::name).toList();
      throw column
          .location()
          .error(
              table.name() + " has no column " + name + ", or it is left out before it gets here.",
              Spelling.suggestion(column.text(), known)
                  + "A string takes single quotes, and a name with capitals double ones.");
    }
    return place;
  }

  static int find(TableDefinition table, String name, boolean token) {
    for (int place = 0; place < table.columns().size(); place++) {
      Column column = table.columns().get(place);
      if (column.name().equals(name) && column.is(Column.Trait.TOKEN) == token) {
        return place;
      }
    }
    return -1;
  }

  Term read(int place) {
    return read(place, inputs, scope -> scope.rowWith(place, scope.ofOldRow()));
  }

  Term readOld(int place) {
    dependsOnMoreThanTheRow();
    return read(
        place,
        oldInputs,
        scope ->
            scope.change().kind() == RowChange.Kind.INSERT ? null : scope.rowWith(place, true));
  }

  Term readNew(int place) {
    dependsOnMoreThanTheRow();
    return read(
        place,
        new BitSet(),
        scope ->
            scope.change().kind() == RowChange.Kind.DELETE ? null : scope.rowWith(place, false));
  }

  private Term read(int place, BitSet noted, Function<Scope, @Nullable Row> row) {
    if (table == null) {
      return Term.constant(ValueType.ANY, null);
    }
    Column column = table.columns().get(place);
    noted.set(place);
    repeatable &= !column.is(Column.Trait.UNREPEATABLE);
    // The blanks that fill a char(n) are no part of its value, as in SQL.
    boolean padded = column.type().name().equals("bpchar");
    return new Term(
        ValueType.of(column.type()),
        scope -> {
          Row values = row.apply(scope);
          String text = values == null ? null : values.text(place);
          return padded && text != null ? StringUtils.stripEnd(text, " ") : text;
        });
  }
}
