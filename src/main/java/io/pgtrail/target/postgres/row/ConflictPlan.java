package io.pgtrail.target.postgres.row;

import io.pgtrail.config.ConflictRules;
import io.pgtrail.config.ConflictRules.Comparison;
import io.pgtrail.config.ConflictRules.Conflict;
import io.pgtrail.config.ConflictRules.Scope;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.mapping.Transform;
import io.pgtrail.mapping.expression.ValueType;
import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.Field;
import io.pgtrail.target.postgres.TablePlan;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** COMPARECOLS and RESOLVECONFLICT, with their columns looked up in one table. */
public final class ConflictPlan {
  /** A resolution, and the columns that it settles. */
  record Settlement(ConflictRules.Method method, @Nullable Field deciding, List<Field> fields) {}

  private final MapRule rule;
  private final TableDefinition source;
  private final List<Field> written;
  private final Map<Conflict, List<Settlement>> settlements = new EnumMap<>(Conflict.class);
  private final Map<RowChange.Kind, List<Field>> compared = new EnumMap<>(RowChange.Kind.class);

  public ConflictPlan(
      MapRule rule,
      TableDefinition source,
      List<Field> written,
      List<Field> key,
      TablePlan.Lookup lookup) {
    this.rule = rule;
    this.source = source;
    this.written = written;
    if (lookup == TablePlan.Lookup.WHOLE_ROW || key.isEmpty()) {
      String problem =
          "conflicts of " + source.name() + " can only be found by a key, and its target has none.";
      throw rule.location().error(problem, "Give it a primary key, or name one with KEYCOLS.");
    }
    rule.conflicts()
        .resolutions()
        .forEach((conflict, resolutions) -> settlements.put(conflict, settle(resolutions)));
    compare(RowChange.Kind.UPDATE, Conflict.UPDATEROWEXISTS, key);
    compare(RowChange.Kind.DELETE, Conflict.DELETEROWEXISTS, key);
  }

  private List<Settlement> settle(List<ConflictRules.Resolution> resolutions) {
    List<Field> rest = new ArrayList<>(written);
    resolutions.forEach(resolution -> rest.removeAll(fields(resolution.columns())));
    List<Settlement> all = new ArrayList<>();
    for (ConflictRules.Resolution resolution : resolutions) {
      List<Field> fields = resolution.columns().isEmpty() ? rest : fields(resolution.columns());
      if (resolution.method() == ConflictRules.Method.USEDELTA) {
        for (Field field : fields) {
          requireOldValue(field);
          requireNumber(field, resolution);
        }
      }
      Field deciding = resolution.deciding() == null ? null : field(resolution.deciding());
      all.add(new Settlement(resolution.method(), deciding, fields));
    }
    return all;
  }

  /**
   * A resolution for changed rows compares all columns unless told otherwise, or it would never be
   * needed.
   */
  private void compare(RowChange.Kind kind, Conflict conflict, List<Field> key) {
    Scope byDefault = settlements.containsKey(conflict) ? Scope.ALL : Scope.KEY;
    Comparison comparison =
        rule.conflicts().compared().getOrDefault(kind, new Comparison(byDefault, List.of()));
    List<Field> named = fields(comparison.columns());
    List<Field> fields =
        written.stream()
            .filter(field -> !key.contains(field))
            .filter(field -> !source.columns().get(field.index()).is(Column.Trait.UNREPEATABLE))
            .filter(
                field ->
                    switch (comparison.scope()) {
                      case KEY -> false;
                      case KEYINCLUDING -> named.contains(field);
                      case ALL, KEYANDMOD, ALLEXCLUDING -> !named.contains(field);
                    })
            .toList();
    fields.forEach(this::requireOldValue);
    compared.put(kind, fields);
  }

  private static void requireNumber(Field field, ConflictRules.Resolution resolution) {
    TableDescription.ColumnDescription column = field.column();
    if (ValueType.of(column.type()) != ValueType.NUMBER && !column.type().name().equals("money")) {
      String problem =
          "USEDELTA adds up numbers, and %s is %s."
              .formatted(column.name(), column.typeWithModifier());
      throw resolution.columns().get(0).location().error(problem, "Take it out of COLS.");
    }
  }

  private void requireOldValue(Field field) {
    if (!source.columns().get(field.index()).key()) {
      throw Transform.needs(
          rule.location() + ": finding or settling conflicts", field.column().name(), source);
    }
  }

  private List<Field> fields(List<Expression> columns) {
    return columns.stream().map(this::field).toList();
  }

  private Field field(Expression column) {
    List<String> names = Field.columnNames(written);
    if (!names.contains(column.text())) {
      throw column
          .location()
          .error(
              "the MAP writes no column " + Identifiers.display(column.text()) + ".",
              Spelling.suggestion(column.text(), names) + "Name a column of the target.");
    }
    return written.get(names.indexOf(column.text()));
  }

  List<Settlement> settlementsOf(Conflict conflict) {
    return settlements.getOrDefault(conflict, List.of());
  }

  /** The columns that must be as the source had them. */
  List<Field> comparedFor(RowChange change) {
    List<Field> fields = compared.getOrDefault(change.kind(), List.of());
    Comparison comparison = rule.conflicts().compared().get(change.kind());
    return comparison == null || comparison.scope() != Scope.KEYANDMOD
        ? fields
        : fields.stream()
            .filter(
                field ->
                    change.after() != null
                        && !change.newRow().sameAt(field.index(), change.oldRow()))
            .toList();
  }
}
