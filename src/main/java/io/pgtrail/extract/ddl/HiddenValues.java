package io.pgtrail.extract.ddl;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.mapping.Selection;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.SqlText;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Takes the constants of the columns that TABLE hides from all trails out of a description, so that
 * no file of the home gets them.
 */
record HiddenValues(Selection selection) {
  private static final Pattern LITERAL = Pattern.compile("'(?:[^']++|'')*+'");

  List<DbObject> removeFrom(List<DbObject> objects) {
    Map<Long, List<String>> hidden = new HashMap<>();
    for (DbObject table : objects) {
      List<TableRule> rules =
          table.is(DbObject.Kind.TABLE) ? selection.rulesFor(table.lineage()) : List.of();
      if (!rules.isEmpty()) {
        hidden.put(
            table.id().oid(),
            table.members().stream()
                .map(DbObject.Member::name)
                .filter(column -> rules.stream().allMatch(rule -> hides(rule.rows(), column)))
                .toList());
      }
    }
    return objects.stream()
        .map(
            object ->
                without(
                    object,
                    hidden.getOrDefault(
                        object.is(DbObject.Kind.TABLE) ? object.id().oid() : object.tableOid(),
                        List.of())))
        .toList();
  }

  private static boolean hides(RowRules rules, String column) {
    Predicate<List<Expression>> names =
        list -> list.stream().anyMatch(each -> each.text().equals(column));
    RowRules.ColumnMap map = rules.map();
    if (map != null
        && map.assignments().stream()
            .map(RowRules.Assignment::value)
            .anyMatch(
                value -> value.kind() == Expression.Kind.COLUMN && value.text().equals(column))) {
      return false;
    }
    return names.test(rules.except())
        || (!rules.only().isEmpty() && !names.test(rules.only()))
        || (map != null
            && (!map.useDefaults()
                || map.assignments().stream()
                    .anyMatch(assignment -> assignment.name().equals(column))));
  }

  private static DbObject without(DbObject object, List<String> hidden) {
    if (hidden.isEmpty()) {
      return object;
    }
    return SqlText.mentions(object.fact(Fact.DEFINITION), hidden)
        ? object.with(Fact.DEFINITION, LITERAL.matcher(object.definition()).replaceAll("''"))
        : object.withMembers(
            object.members().stream()
                .map(
                    column ->
                        hidden.contains(column.name())
                            ? column.without(Fact.DEFAULT, Fact.MISSING, Fact.COMMENT)
                            : column)
                .toList());
  }
}
