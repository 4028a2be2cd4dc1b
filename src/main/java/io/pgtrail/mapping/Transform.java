package io.pgtrail.mapping;

import io.pgtrail.config.MapRule;
import io.pgtrail.config.RowRules;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.Toggles;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.mapping.expression.Compiler;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.Formula;
import io.pgtrail.mapping.expression.Scope;
import io.pgtrail.mapping.expression.Term;
import io.pgtrail.mapping.expression.ValueType;
import io.pgtrail.mapping.expression.Values;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.schema.TableDescription;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one TABLE or MAP statement does to the changes of one table. The stream, a load and a
 * comparison all go through it. Compiled once, immutable, and fit for any number of threads.
 */
public final class Transform {
  /** What TABLE and MAP have in common. */
  record Rule(
      Location location, RowRules rows, Toggles toggles, boolean ofMap, boolean hasWildcard) {}

  private final TableDefinition source;
  private final TableDefinition output;
  private final Toggles toggles;
  private final RowFilter filter;
  private final Formula[] formulas;
  private final List<String> leftOut;
  private final Map<RowChange.Kind, Fault> gaps = new EnumMap<>(RowChange.Kind.class);
  private final boolean changesNothing;

  private Transform(TableDefinition source, Rule rule, @Nullable TableDescription target) {
    this.source = source;
    toggles = rule.toggles();
    Projection projection = new Projection(source, rule, target);
    TableDefinition projected = projection.definition();
    TableDefinition made =
        rule.ofMap() ? projected : projected.after(RuleDigests.of(rule.rows(), toggles));
    output = made.equals(source) ? source : made;
    formulas = projection.formulas().toArray(Formula[]::new);
    leftOut = projection.leftOut();
    filter = new RowFilter(source, rule.rows(), !toggles.insertsUpdates());
    for (RowChange.Kind kind : List.of(RowChange.Kind.UPDATE, RowChange.Kind.DELETE)) {
      Stream.of(filter.gap(kind), projection.gap())
          .filter(gap -> gap != null && toggles.takes(kind))
          .findFirst()
          .ifPresent(gap -> gaps.put(kind, gap));
    }
    changesNothing =
        projected.equals(source)
            && rule.rows().isEmpty()
            && !toggles.writesHistory()
            && !toggles.has(Toggles.Toggle.UPDATEDELETES);
  }

  public static Transform of(TableDefinition source, TableRule rule) {
    return new Transform(
        source,
        new Rule(
            rule.location(),
            rule.rows(),
            rule.toggles(),
            false,
            rule.pattern().exactName() == null),
        null);
  }

  /** {@code target} is null while the table is yet to be created. */
  public static Transform of(
      TableDefinition source, MapRule rule, @Nullable TableDescription target) {
    return new Transform(
        source,
        new Rule(
            rule.location(), rule.rows(), rule.toggles(), true, rule.source().exactName() == null),
        target);
  }

  /**
   * Refuses what is wrong whatever the source's tables are: functions, their arguments, and a
   * target's columns.
   */
  public static void check(RowRules rules, @Nullable TableDescription target) {
    rules
        .expressions()
        .forEach(
            expression -> Formula.compile(expression, ValueType.ANY, null, rules.environment()));
    rules
        .filters()
        .forEach(
            filter ->
                Formula.compile(filter.condition(), ValueType.NUMBER, null, rules.environment()));
    if (target != null && rules.map() != null) {
      rules
          .map()
          .assignments()
          .forEach(
              assignment ->
                  requireFit(
                      assignment,
                      Formula.compile(assignment.value(), ValueType.ANY, null, rules.environment())
                          .term(),
                      target));
    }
  }

  static ColumnType requireFit(RowRules.Assignment assignment, Term term, TableDescription target) {
    String name = Identifiers.display(assignment.name());
    TableDescription.ColumnDescription column = target.columns().get(assignment.name());
    if (column == null || column.generated()) {
      throw assignment
          .value()
          .location()
          .error(
              column == null
                  ? "target table " + target.name() + " has no column " + name + "."
                  : "column " + name + " of " + target.name() + " is generated.",
              Spelling.suggestion(
                      assignment.name(), column == null ? target.columns().keySet() : List.of())
                  + "Correct the COLMAP, or the table.");
    }
    ValueType wanted = ValueType.of(column.type());
    if (!term.type().fits(wanted)) {
      throw assignment
          .value()
          .location()
          .error(
              "the value for "
                  + name
                  + " is "
                  + term.type()
                  + ", and that column of "
                  + target.name()
                  + " is "
                  + column.typeWithModifier()
                  + ".",
              "Convert it, for example with @DATE.");
    }
    if (term.literal() != null && wanted != ValueType.TIME) {
      Compiler.require(term, wanted, assignment.value());
    }
    return column.type();
  }

  /** {@code subject} is what needs the column. */
  public static Fault needs(String subject, String column, TableDefinition table) {
    return new Fault(
        Code.OLD_VALUE_NEEDED,
        subject
            + " needs the column "
            + Identifiers.display(column)
            + ", which the replica identity of "
            + table.name()
            + " does not carry.",
        "Run ADD TRANDATA "
            + table.name()
            + " ALLCOLS, or make a unique index that has the column its identity (ALTER TABLE ... REPLICA IDENTITY USING INDEX)."
            + " Changes that were made before that cannot be mapped: get past them with IGNOREUPDATES and IGNOREDELETES, then run VERIFY with REPAIR.");
  }

  public TableDefinition output() {
    return output;
  }

  /** The source's column that this one of the output is, and no more; -1 if it is computed. */
  public int copied(int column) {
    return formulas[column].copied();
  }

  public boolean filters() {
    return !filter.isEmpty();
  }

  /** The source's columns that a COLMAP does not use. */
  public List<String> leftOut() {
    return leftOut;
  }

  /** What the first update or delete would fail with. */
  public Collection<Fault> gaps() {
    return gaps.values();
  }

  /** Null if the change is dropped. */
  public @Nullable RowChange apply(RowChange given, EvalContext evalContext) {
    if (!toggles.takes(given.kind())) {
      return null;
    }
    if (changesNothing) {
      return output.equals(source)
          ? given
          : new RowChange(given.kind(), output, given.before(), given.after());
    }
    Fault gap = gaps.get(given.kind());
    if (gap != null) {
      throw gap;
    }
    RowChange change = given.completed();
    RowChange.Kind kind = filter.isEmpty() ? change.kind() : filter.judge(change, evalContext);
    if (kind == null || !toggles.takes(kind)) {
      return null;
    }
    Scope scope = new Scope(change, kind, kind == RowChange.Kind.DELETE, evalContext);
    if (kind == RowChange.Kind.INSERT
        || (kind == RowChange.Kind.UPDATE ? toggles.insertsUpdates() : toggles.insertsDeletes())) {
      return new RowChange(RowChange.Kind.INSERT, output, null, row(scope, true));
    }
    if (kind == RowChange.Kind.UPDATE) {
      return new RowChange(
          kind, output, change.before() == null ? null : oldRow(scope), row(scope, false));
    }
    return toggles.has(Toggles.Toggle.UPDATEDELETES)
        ? new RowChange(RowChange.Kind.UPDATE, output, oldRow(scope), row(scope, false))
        : new RowChange(kind, output, oldRow(scope), null);
  }

  /**
   * The row that an update's old values make in a history; null unless GETUPDATEBEFORES asks for
   * it.
   */
  public @Nullable RowChange beforeImage(RowChange change, EvalContext evalContext) {
    return change.kind() == RowChange.Kind.UPDATE
            && toggles.insertsUpdates()
            && toggles.has(Toggles.Toggle.GETUPDATEBEFORES)
        ? new RowChange(
            RowChange.Kind.INSERT,
            output,
            null,
            row(new Scope(change, change.kind(), true, evalContext), true))
        : null;
  }

  /**
   * The mapped values of a row that failed, for an exception table, where what was not sent is
   * NULL.
   */
  public RowChange asException(RowChange change, EvalContext evalContext) {
    Scope scope =
        new Scope(
            change.completed(), change.kind(), change.kind() == RowChange.Kind.DELETE, evalContext);
    return new RowChange(RowChange.Kind.INSERT, output, null, known(scope, column -> true));
  }

  /**
   * A row that has only the columns that are the same in every row. {@code input} is such a row of
   * the group before, if there is one.
   */
  public Row constants(@Nullable Row input, EvalContext evalContext) {
    Row.Builder nulls = new Row.Builder(source.columns().size());
    source.columns().forEach(column -> nulls.nullValue());
    RowChange insert =
        new RowChange(RowChange.Kind.INSERT, source, null, input != null ? input : nulls.build());
    return known(
        new Scope(insert, insert.kind(), false, evalContext),
        column -> column.is(Column.Trait.CONSTANT));
  }

  private Row oldRow(Scope scope) {
    return known(
        new Scope(scope.change(), scope.kind(), true, scope.evalContext()),
        column -> column.key() || column.is(Column.Trait.TOKEN));
  }

  private Row known(Scope scope, Predicate<Column> wanted) {
    Row.Builder row = new Row.Builder(formulas.length);
    for (int column = 0; column < formulas.length; column++) {
      try {
        if (wanted.test(output.columns().get(column))) {
          put(row, formulas[column], scope);
          continue;
        }
      } catch (Scope.Unsent unsent) {
        // NULL, as the source leaves the old values that it does not know.
      }
      row.nullValue();
    }
    return row.build();
  }

  /** {@code whole} if it is to be inserted, and can have no column that is left alone. */
  private Row row(Scope scope, boolean whole) {
    Row.Builder row = new Row.Builder(formulas.length);
    for (Formula formula : formulas) {
      try {
        put(row, formula, scope);
      } catch (Scope.Unsent unsent) {
        boolean harmless =
            unsent.column == Scope.Unsent.ON_PURPOSE
                || scope.ofOldRow()
                || (!whole
                    && formula.repeatable()
                    && formula.inputs().stream()
                        .noneMatch(
                            input ->
                                scope.isSent(input, false)
                                    && !source.columns().get(input).is(Column.Trait.CONSTANT)));
        if (!harmless) {
          throw formula.needs(unsent.column, source);
        }
        if (whole) {
          row.nullValue();
        } else {
          row.unchanged();
        }
      }
    }
    return row.build();
  }

  private static void put(Row.Builder row, Formula formula, Scope scope) {
    if (formula.copied() >= 0) {
      row.copy(scope.rowWith(formula.copied(), scope.ofOldRow()), formula.copied());
    } else {
      Object value = formula.on(scope);
      row.text(value == null ? null : Values.text(value));
    }
  }
}
