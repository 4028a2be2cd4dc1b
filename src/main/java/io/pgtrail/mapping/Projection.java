package io.pgtrail.mapping;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.mapping.expression.Compiler;
import io.pgtrail.mapping.expression.Formula;
import io.pgtrail.mapping.expression.ValueType;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Column.Trait;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.schema.TableDescription;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Derives a rule's output columns, by COLS, COLSEXCEPT, COLMAP, TOKENS and KEYCOLS. */
final class Projection {
  private final TableDefinition source;
  private final Transform.Rule rule;
  private final List<Column> columns = new ArrayList<>();
  private final List<Formula> formulas = new ArrayList<>();
  private final List<String> leftOut = new ArrayList<>();

  /** {@code target} is the table of a MAP, or null if that is not known. */
  Projection(TableDefinition source, Transform.Rule rule, @Nullable TableDescription target) {
    this.source = source;
    this.rule = rule;
    RowRules rows = rule.rows();
    RowRules.ColumnMap map = rows.map();
    Map<String, RowRules.Assignment> assigned = new LinkedHashMap<>();
    (map == null ? List.<RowRules.Assignment>of() : map.assignments())
        .forEach(assignment -> assigned.put(assignment.name(), assignment));
    Set<String> only = named(rows.only(), false);
    Set<String> except = named(rows.except(), rule.hasWildcard());
    for (int place = 0; place < source.columns().size(); place++) {
      Column column = source.columns().get(place);
      String name = column.name();
      if (column.is(Trait.TOKEN)) {
        if (!rule.ofMap() && rows.tokens().stream().noneMatch(token -> token.name().equals(name))) {
          copy(place);
        }
      } else if (assigned.containsKey(name)) {
        assign(assigned.remove(name), target);
      } else if ((only.isEmpty() || only.contains(name)) && !except.contains(name)) {
        if (map == null
            || (map.useDefaults() && (target == null || target.columns().containsKey(name)))) {
          copy(place);
        } else {
          leftOut.add(name);
        }
      }
    }
    assigned.values().forEach(assignment -> assign(assignment, target));
    rows.tokens().forEach(token -> add(token.name(), compile(token), Trait.TOKEN));
    for (Formula formula : leftOut.isEmpty() ? List.<Formula>of() : formulas) {
      formula.inputs().stream()
          .forEach(place -> leftOut.remove(source.columns().get(place).name()));
    }
    declareKey(rows.keyColumns());
    if (!covers(column -> column.keyPart() != null)) {
      columns.replaceAll(column -> column.with(null));
    }
    if (!covers(column -> column.is(Trait.PRIMARY_KEY))) {
      columns.replaceAll(column -> withTrait(column, Trait.PRIMARY_KEY, false));
    }
  }

  private Set<String> named(List<Expression> list, boolean mayLack) {
    if (!mayLack) {
      list.forEach(column -> Compiler.place(source, column));
    }
    return list.stream().map(Expression::text).collect(toSet());
  }

  private void copy(int place) {
    columns.add(source.columns().get(place));
    formulas.add(Formula.copyOf(place, source, rule.rows().environment(), rule.location()));
  }

  private Formula compile(RowRules.Assignment assignment) {
    return Formula.compile(assignment.value(), ValueType.ANY, source, rule.rows().environment());
  }

  private void assign(RowRules.Assignment assignment, @Nullable TableDescription target) {
    Formula formula = compile(assignment);
    if (target != null) {
      ColumnType type = Transform.requireFit(assignment, formula.term(), target);
      boolean isInteger =
          formula.copied() >= 0
              && ValueType.isInteger(source.columns().get(formula.copied()).type());
      if (ValueType.isInteger(type)
          && !isInteger
          && Set.of(ValueType.NUMBER, ValueType.BOOLEAN).contains(formula.term().type())) {
        formula = formula.rounded();
      }
    }
    add(assignment.name(), formula, Trait.EXPLICIT);
  }

  private void add(String name, Formula formula, Trait origin) {
    Set<Trait> traits = EnumSet.of(origin);
    List<Column> inputs = formula.inputs().stream().mapToObj(source.columns()::get).toList();
    if (!formula.repeatable()) {
      traits.add(Trait.UNREPEATABLE);
    } else if (inputs.stream().allMatch(input -> input.is(Trait.CONSTANT))) {
      traits.add(Trait.CONSTANT);
    }
    if (formula.copied() >= 0 && origin != Trait.TOKEN && inputs.get(0).is(Trait.DECLARED_KEY)) {
      traits.add(Trait.DECLARED_KEY);
    }
    if (origin != Trait.TOKEN
        && formula.repeatable()
        && !inputs.isEmpty()
        && inputs.stream().allMatch(input -> input.is(Trait.PRIMARY_KEY))) {
      traits.add(Trait.PRIMARY_KEY);
    }
    Column original =
        formula.copied() >= 0
            ? inputs.get(0)
            : new Column(name, false, formula.term().type().columnType());
    boolean isKey = formula.repeatable() && inputs.stream().allMatch(Column::key);
    columns.add(
        new Column(
            name,
            isKey,
            original.type(),
            traits,
            original.declaredType(),
            origin == Trait.TOKEN ? null : original.keyPart()));
    formulas.add(formula);
  }

  /** Applies KEYCOLS. Without it, an earlier group's KEYCOLS holds if all its columns are kept. */
  private void declareKey(List<Expression> declared) {
    if (declared.isEmpty() && covers(column -> column.is(Trait.DECLARED_KEY))) {
      return;
    }
    TableDefinition made = definition();
    Set<Integer> places =
        declared.stream().map(column -> Compiler.place(made, column)).collect(toSet());
    for (int place = 0; place < columns.size(); place++) {
      columns.set(place, withTrait(columns.get(place), Trait.DECLARED_KEY, places.contains(place)));
    }
  }

  private static Column withTrait(Column column, Trait trait, boolean has) {
    Set<Trait> traits = new HashSet<>(column.traits());
    if (has) {
      traits.add(trait);
    } else {
      traits.remove(trait);
    }
    return new Column(
        column.name(),
        column.key(),
        column.type(),
        traits,
        column.declaredType(),
        column.keyPart());
  }

  /** Returns whether each source column of a sort feeds an output column of that sort. */
  private boolean covers(Predicate<Column> sort) {
    return firstLost(sort) == null;
  }

  private @Nullable Column firstLost(Predicate<Column> sort) {
    BitSet used = new BitSet();
    for (int place = 0; place < columns.size(); place++) {
      if (sort.test(columns.get(place)) && !columns.get(place).is(Trait.TOKEN)) {
        used.or(formulas.get(place).inputs());
      }
    }
    for (int place = used.nextClearBit(0);
        place < source.columns().size();
        place = used.nextClearBit(place + 1)) {
      Column column = source.columns().get(place);
      if (sort.test(column) && !column.is(Trait.TOKEN) && !column.is(Trait.CONSTANT)) {
        return column;
      }
    }
    return null;
  }

  /** The replica identity becomes NOTHING if the remaining old values may match several rows. */
  TableDefinition definition() {
    boolean identifies = source.identity() == ReplicaIdentity.FULL || covers(Column::key);
    return new TableDefinition(
        source.oid(),
        source.name(),
        source.ancestors(),
        identifies ? source.identity() : ReplicaIdentity.NOTHING,
        List.copyOf(columns),
        source.rules());
  }

  List<Formula> formulas() {
    return formulas;
  }

  /** Returns the source's columns that a COLMAP does not use. */
  List<String> leftOut() {
    return leftOut;
  }

  /** Returns the fault if updates and deletes lack an old value that the mapping needs. */
  @Nullable Fault gap() {
    boolean declared = false;
    for (int place = 0; place < columns.size(); place++) {
      Formula formula = formulas.get(place);
      boolean isKey = columns.get(place).is(Trait.DECLARED_KEY);
      declared |= isKey;
      boolean findsRows = isKey && !rule.toggles().writesHistory();
      int column =
          Formula.firstUncarried(findsRows ? formula.inputs() : formula.oldInputs(), source);
      if (column >= 0) {
        return formula.needs(column, source);
      }
    }
    Column lost =
        declared || rule.ofMap() || source.identity() == ReplicaIdentity.FULL
            ? null
            : firstLost(Column::key);
    return lost == null
        ? null
        : new Fault(
            Code.OLD_VALUE_NEEDED,
            "%s: %s is left out, and updates and deletes of %s are found by it."
                .formatted(rule.location(), Identifiers.display(lost.name()), source.name()),
            "Keep it, replace it by @HASH of it, or name another key with KEYCOLS after ADD TRANDATA %s ALLCOLS."
                .formatted(source.name()));
  }
}
