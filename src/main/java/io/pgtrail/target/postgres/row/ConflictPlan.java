package io.pgtrail.target.postgres.row;

import io.pgtrail.config.ConflictRules;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.mapping.Transform;
import io.pgtrail.mapping.expression.ValueType;
import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableDefinition;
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
  private final Map<ConflictRules.Conflict, List<Settlement>> settlements =
      new EnumMap<>(ConflictRules.Conflict.class);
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
      throw rule.location()
          .error(
              "conflicts of "
                  + source.name()
                  + " can only be found by a key, and its target has none.",
              "Give it a primary key, or name one with KEYCOLS.");
    }
    rule.conflicts()
        .resolutions()
        .forEach((conflict, resolutions) -> settlements.put(conflict, settle(resolutions)));
    compare(RowChange.Kind.UPDATE, ConflictRules.Conflict.UPDATEROWEXISTS, key);
    compare(RowChange.Kind.DELETE, ConflictRules.Conflict.DELETEROWEXISTS, key);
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
          if (ValueType.of(field.column().type()) != ValueType.NUMBER
              && !field.column().type().name().equals("money")) {
            throw resolution
                .columns()
                .get(0)
                .location()
                .error(
                    "USEDELTA adds up numbers, and "
                        + field.column().name()
                        + " is "
                        + field.column().typeWithModifier()
                        + ".",
                    "Take it out of COLS.");
          }
        }
      }
      all.add(
          new Settlement(
              resolution.method(),
              resolution.deciding() == null ? null : fields(List.of(resolution.deciding())).get(0),
              fields));
    }
    return all;
  }

  /**
   * A resolution for changed rows compares all columns unless told otherwise, or it would never be
   * needed.
   */
  private void compare(RowChange.Kind kind, ConflictRules.Conflict conflict, List<Field> key) {
    ConflictRules.Comparison comparison =
        rule.conflicts()
            .compared()
            .getOrDefault(
                kind,
                new ConflictRules.Comparison(
                    settlements.containsKey(conflict)
                        ? ConflictRules.Scope.ALL
                        : ConflictRules.Scope.KEY,
                    List.of()));
    List<Field> named = fields(comparison.columns());
    List<Field> fields =
        written.stream()
            .filter(
                field ->
                    !key.contains(field)
                        && !source.columns().get(field.index()).is(Column.Trait.UNREPEATABLE))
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

  private void requireOldValue(Field field) {
    if (!source.columns().get(field.index()).key()) {
      throw Transform.needs(
          rule.location() + ": finding or settling conflicts", field.column().name(), source);
    }
  }

  private List<Field> fields(List<Expression> columns) {
    return columns.stream()
        .map(
            column ->
                written.stream()
                    .filter(field -> field.column().name().equals(column.text()))
                    .findFirst()
                    .orElseThrow(
                        () ->
                            column
                                .location()
                                .error(
                                    "the MAP writes no column "
                                        + Identifiers.display(column.text())
                                        + ".",
                                    Spelling.suggestion(
                                            column.text(),
                                            written.stream()
                                                .map(field -> field.column().name())
                                                .toList())
                                        + "Name a column of the target.")))
        .toList();
  }

  List<Settlement> settlementsOf(ConflictRules.Conflict conflict) {
    return settlements.getOrDefault(conflict, List.of());
  }

  /** The columns that must be as the source had them. */
  List<Field> comparedFor(RowChange change) {
    List<Field> fields = compared.getOrDefault(change.kind(), List.of());
    ConflictRules.Comparison comparison = rule.conflicts().compared().get(change.kind());
    return comparison == null || comparison.scope() != ConflictRules.Scope.KEYANDMOD
        ? fields
        : fields.stream()
            .filter(
                field ->
                    change.after() != null
                        && !change.newRow().sameAt(field.index(), change.oldRow()))
            .toList();
  }
}
