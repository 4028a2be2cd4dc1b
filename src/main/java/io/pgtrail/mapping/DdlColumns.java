package io.pgtrail.mapping;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.RowRules;
import io.pgtrail.config.Toggles;
import io.pgtrail.config.syntax.Expression;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.mapping.expression.Formula;
import io.pgtrail.mapping.expression.ValueType;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.SqlText;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes the changes of tables through the column clauses of TABLE or MAP, so that DDL adds and
 * keeps only what rows would bring.
 */
public final class DdlColumns {
  private DdlColumns() {}

  /**
   * One table's change and those of its parts. Fails if the command takes away a column that the
   * rule names.
   */
  public static List<DdlCommand.Change> apply(
      List<DdlCommand.Change> family,
      RowRules rules,
      Toggles toggles,
      Location location,
      boolean ofMap) {
    if (rules.keepsColumns() && !toggles.writesHistory()) {
      return family;
    }
    DdlCommand.Change table =
        family.stream()
            .filter(change -> change.object().kind() == DbObject.Kind.TABLE)
            .findFirst()
            .orElse(null);
    Set<String> named =
        Stream.concat(
                Stream.concat(rules.only().stream(), rules.except().stream()), rules.expressions())
            .flatMap(DdlColumns::columnsIn)
            .collect(toSet());
    DbObject before = table == null ? null : asNamedNow(table, named, rules, location, ofMap);
    Reshaping old = before == null ? null : reshape(before, rules, toggles);
    Reshaping now =
        table == null || table.after() == null ? null : reshape(table.after(), rules, toggles);
    List<DdlCommand.Change> result = new ArrayList<>();
    for (DdlCommand.Change change : family) {
      if (change.equals(table)) {
        DbObject after = now == null ? null : now.table();
        result.add(
            new DdlCommand.Change(old == null ? null : old.table(), after, change.unmapped()));
      } else if ((change.after() == null || now == null)
          ? change.object().is(Fact.RESTRICTIVE)
              || fitsWithoutTable(change.object(), rules, toggles)
          : now.keeps(change.after())) {
        result.add(change);
      } else if (now != null
          && table != null
          && table.before() == null
          && change.object().is(ConstraintType.PRIMARY_KEY)) {
        Stream.ofNullable(now.keyInstead(change.object()))
            .forEach(key -> result.add(new DdlCommand.Change(null, key, change.unmapped())));
      }
    }
    return result;
  }

  /** Where the table itself is unchanged, only the rule tells which columns it has. */
  private static boolean fitsWithoutTable(DbObject part, RowRules rules, Toggles toggles) {
    RowRules.ColumnMap map = rules.map();
    Set<String> lost = new HashSet<>(rules.except().stream().map(Expression::text).toList());
    if (map != null) {
      map.assignments().forEach(assignment -> lost.add(assignment.name()));
    }
    boolean isUnique = part.is(Fact.UNIQUE) || part.isIndexConstraint();
    return rules.only().isEmpty()
        && (map == null || (map.useDefaults() && !isUnique))
        && !(toggles.writesHistory() && (isUnique || part.kind() != DbObject.Kind.INDEX))
        && !SqlText.mentions(part.fact(Fact.DEFINITION), lost);
  }

  private static Stream<String> columnsIn(Expression expression) {
    return expression.kind() == Expression.Kind.COLUMN
        ? Stream.of(expression.text())
        : expression.arguments().stream().flatMap(DdlColumns::columnsIn);
  }

  /** A column that the rule knows by its new name counts as having had it all along. */
  private static @Nullable DbObject asNamedNow(
      DdlCommand.Change table,
      Set<String> named,
      RowRules rules,
      Location location,
      boolean ofMap) {
    DbObject before = table.before();
    DbObject after = table.after();
    if (before == null || after == null) {
      return before;
    }
    Set<String> except = rules.except().stream().map(Expression::text).collect(toSet());
    List<DbObject.Member> members = new ArrayList<>();
    for (DbObject.Member old : before.members()) {
      DbObject.Member column = after.member(old.number());
      boolean isRenamed = column != null && !column.name().equals(old.name());
      boolean isKnown = isRenamed && named.contains(requireNonNull(column).name());

      if (named.contains(old.name())
          && !isKnown
          && (isRenamed || (column == null && !except.contains(old.name())))) {
        String done =
            column == null ? "dropped" : "renamed to " + Identifiers.display(column.name());
        throw new Fault(
            Code.DDL_FAILED,
            "%s names the column %s of %s, which the source has %s."
                .formatted(location, Identifiers.display(old.name()), before.name(), done),
            "Change that statement to fit, %sand start again: the group stands at this DDL."
                .formatted(ofMap ? "and the target's table if need be, " : ""));
      }
      members.add(
          isKnown
              ? new DbObject.Member(old.number(), requireNonNull(column).name(), old.facts())
              : old);
    }
    return before.withMembers(members);
  }

  private static Reshaping reshape(DbObject table, RowRules rules, Toggles toggles) {
    RowRules.ColumnMap map = rules.map();
    List<RowRules.Assignment> assignments = map == null ? List.of() : map.assignments();
    Set<String> sent =
        table.members().stream()
            .filter(column -> !column.is(Fact.GENERATED))
            .map(DbObject.Member::name)
            .collect(toSet());
    List<Column> columns = new ArrayList<>();
    List<@Nullable String> origins = new ArrayList<>();
    for (String name : sent) {
      if ((map == null || map.useDefaults())
          && (rules.only().isEmpty() || names(rules.only(), name))
          && !names(rules.except(), name)
          && assignments.stream().noneMatch(assignment -> assignment.name().equals(name))) {
        columns.add(new Column(name, false, ValueType.TEXT.columnType()));
        origins.add(name);
      }
    }
    for (RowRules.Assignment assignment : assignments) {
      Expression value = assignment.value();
      Formula formula = Formula.compile(value, ValueType.ANY, null, rules.environment());
      Set<Column.Trait> traits =
          formula.term().literal() == null ? Set.of() : Set.of(Column.Trait.CONSTANT);
      columns.add(new Column(assignment.name(), false, formula.term().type().columnType(), traits));
      origins.add(value.kind() == Expression.Kind.COLUMN ? value.text() : null);
    }
    return new Reshaping(table, columns, origins, sent, toggles.writesHistory());
  }

  private static boolean names(List<Expression> list, String column) {
    return list.stream().anyMatch(expression -> expression.text().equals(column));
  }
}
