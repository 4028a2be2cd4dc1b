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
import io.pgtrail.model.RowChange.Kind;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.schema.TableDescription;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/**
 * Applies one TABLE or MAP statement to the changes of one table. The stream, LOAD and VERIFY all
 * use it, so they agree on every value. It is immutable, and any thread may call it.
 */
public final class Transform {
  /** The clauses that TABLE and MAP have in common. */
  record Rule(
      Location location, RowRules rows, Toggles toggles, boolean ofMap, boolean hasWildcard) {}

  private final TableDefinition source;
  private final TableDefinition output;
  private final Toggles toggles;
  private final RowFilter filter;
  private final Formula[] formulas;
  private final List<String> leftOut;
  private final Map<Kind, Fault> gaps = new EnumMap<>(Kind.class);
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
    Fault ofColumns = projection.gap();
    for (Kind kind : List.of(Kind.UPDATE, Kind.DELETE)) {
      Fault gap = ObjectUtils.firstNonNull(filter.gap(kind), ofColumns);
      if (gap != null && toggles.takes(kind)) {
        gaps.put(kind, gap);
      }
    }
    changesNothing =
        projected.equals(source)
            && rule.rows().isEmpty()
            && !toggles.writesHistory()
            && !toggles.has(Toggles.Toggle.UPDATEDELETES);
  }

  public static Transform of(TableDefinition source, TableRule rule) {
    boolean hasWildcard = rule.pattern().exactName() == null;
    return new Transform(
        source, new Rule(rule.location(), rule.rows(), rule.toggles(), false, hasWildcard), null);
  }

  /** {@code target} is null while the table is yet to be created. */
  public static Transform of(
      TableDefinition source, MapRule rule, @Nullable TableDescription target) {
    boolean hasWildcard = rule.source().exactName() == null;
    return new Transform(
        source, new Rule(rule.location(), rule.rows(), rule.toggles(), true, hasWildcard), target);
  }

  /** Checks what needs no source table: functions, their arguments, and the target's columns. */
  public static void check(RowRules rules, @Nullable TableDescription target) {
    RowRules.Environment environment = rules.environment();
    rules.expressions().forEach(each -> Formula.compile(each, ValueType.ANY, null, environment));
    for (RowRules.Filter filter : rules.filters()) {
      Formula.compile(filter.condition(), ValueType.NUMBER, null, environment);
    }
    if (target != null && rules.map() != null) {
      for (RowRules.Assignment assignment : rules.map().assignments()) {
        Formula formula = Formula.compile(assignment.value(), ValueType.ANY, null, environment);
        requireFit(assignment, formula.term(), target);
      }
    }
  }

  static ColumnType requireFit(RowRules.Assignment assignment, Term term, TableDescription target) {
    String name = Identifiers.display(assignment.name());
    TableDescription.ColumnDescription column = target.columns().get(assignment.name());
    Location location = assignment.value().location();
    String remedy = "Correct the COLMAP, or the table.";
    if (column == null) {
      throw location.error(
          "target table " + target.name() + " has no column " + name + ".",
          Spelling.suggestion(assignment.name(), target.columns().keySet()) + remedy);
    }
    if (column.generated()) {
      throw location.error("column " + name + " of " + target.name() + " is generated.", remedy);
    }
    ValueType wanted = ValueType.of(column.type());
    if (!term.type().fits(wanted)) {
      throw location.error(
          "the value for %s is %s, and that column of %s is %s."
              .formatted(name, term.type(), target.name(), column.typeWithModifier()),
          "Convert it, for example with @DATE.");
    }
    if (term.literal() != null && wanted != ValueType.TIME) {
      Compiler.require(term, wanted, assignment.value());
    }
    return column.type();
  }

  /** Builds the fault for a {@code subject} that needs an old value which changes do not carry. */
  public static Fault needs(String subject, String column, TableDefinition table) {
    return new Fault(
        Code.OLD_VALUE_NEEDED,
        "%s needs the column %s, which the replica identity of %s does not carry."
            .formatted(subject, Identifiers.display(column), table.name()),
        """
        Run ADD TRANDATA %s ALLCOLS, or make a unique index that has the column its identity (ALTER TABLE ... REPLICA IDENTITY USING INDEX). \
        Changes that were made before that cannot be mapped: get past them with IGNOREUPDATES and IGNOREDELETES, then run VERIFY with REPAIR."""
            .formatted(table.name()));
  }

  public TableDefinition output() {
    return output;
  }

  /** Returns the index of the source column that an output column copies; -1 if it is computed. */
  public int copied(int column) {
    return formulas[column].copied();
  }

  public boolean filters() {
    return !filter.isEmpty();
  }

  /** Returns the source's columns that a COLMAP does not use. */
  public List<String> leftOut() {
    return leftOut;
  }

  /** Returns the faults that the first update or delete would raise. */
  public Collection<Fault> gaps() {
    return gaps.values();
  }

  /** Returns the mapped change, or null if it is dropped. */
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
    Kind kind = filter.isEmpty() ? change.kind() : filter.judge(change, evalContext);
    if (kind == null || !toggles.takes(kind)) {
      return null;
    }
    Scope scope = Scope.of(change, kind, evalContext);
    if (kind == Kind.INSERT
        || (kind == Kind.UPDATE ? toggles.insertsUpdates() : toggles.insertsDeletes())) {
      return insertOf(row(scope, true));
    }
    if (kind == Kind.UPDATE) {
      return new RowChange(
          kind, output, change.before() == null ? null : oldRow(scope), row(scope, false));
    }
    return toggles.has(Toggles.Toggle.UPDATEDELETES)
        ? new RowChange(Kind.UPDATE, output, oldRow(scope), row(scope, false))
        : new RowChange(kind, output, oldRow(scope), null);
  }

  /** Returns the history row of an update's old values, or null without GETUPDATEBEFORES. */
  public @Nullable RowChange beforeImage(RowChange change, EvalContext evalContext) {
    if (change.kind() != Kind.UPDATE
        || !toggles.insertsUpdates()
        || !toggles.has(Toggles.Toggle.GETUPDATEBEFORES)) {
      return null;
    }
    return insertOf(row(new Scope(change, change.kind(), true, evalContext), true));
  }

  /** Maps a failed change for an exception table. A value that was not sent becomes NULL. */
  public RowChange asException(RowChange change, EvalContext evalContext) {
    Scope scope = Scope.of(change.completed(), change.kind(), evalContext);
    return insertOf(known(scope, column -> true));
  }

  private RowChange insertOf(Row row) {
    return new RowChange(Kind.INSERT, output, null, row);
  }

  /**
   * Returns a row that has only the constant columns. {@code input} is the same row of the group
   * before, or null for the first group.
   */
  public Row constants(@Nullable Row input, EvalContext evalContext) {
    Row.Builder nulls = new Row.Builder(source.columns().size());
    source.columns().forEach(column -> nulls.nullValue());
    RowChange insert =
        new RowChange(Kind.INSERT, source, null, input != null ? input : nulls.build());
    Scope scope = Scope.of(insert, insert.kind(), evalContext);
    return known(scope, column -> column.is(Column.Trait.CONSTANT));
  }

  private Row oldRow(Scope scope) {
    Scope old = new Scope(scope.change(), scope.kind(), true, scope.evalContext());
    return known(old, Scope::hasOldValue);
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
        // The column becomes NULL, as in an old row that the source has sent.
      }
      row.nullValue();
    }
    return row.build();
  }

  /** Maps a row. A {@code whole} row is for an insert, which cannot leave a column unchanged. */
  private Row row(Scope scope, boolean whole) {
    Row.Builder row = new Row.Builder(formulas.length);
    for (Formula formula : formulas) {
      try {
        put(row, formula, scope);
      } catch (Scope.Unsent unsent) {
        boolean harmless =
            unsent.column == Scope.Unsent.ON_PURPOSE
                || scope.ofOldRow()
                || (!whole && isUnaffected(formula, scope));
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

  /** Returns whether an update has left all inputs of the formula, and so its result, unchanged. */
  private boolean isUnaffected(Formula formula, Scope scope) {
    return formula.repeatable()
        && formula.inputs().stream()
            .filter(input -> scope.isSent(input, false))
            .allMatch(input -> source.columns().get(input).is(Column.Trait.CONSTANT));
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
