package io.pgtrail.schema;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Sql;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;

/**
 * The statements that give a table the columns that it has now. What it inherits comes from its
 * parent's statements.
 */
final class ColumnChanges {
  private final DbObject before;
  private final DbObject after;
  private final DdlScript.Rows rows;
  private final boolean parentChanges;
  private final List<String> statements = new ArrayList<>();
  private final List<String> retyped = new ArrayList<>();
  private final List<String> afterTypes = new ArrayList<>();

  private ColumnChanges(
      DbObject before, DbObject after, DdlScript.Rows rows, boolean parentChanges) {
    this.before = before;
    this.after = after;
    this.rows = rows;
    this.parentChanges = parentChanges;
  }

  static List<String> of(
      DbObject before, DbObject after, DdlScript.Rows rows, boolean parentChanges) {
    ColumnChanges changes = new ColumnChanges(before, after, rows, parentChanges);
    changes.derive();
    return changes.statements;
  }

  private String alter(boolean only) {
    return "ALTER TABLE " + (only ? "ONLY " : "") + after.name().sql();
  }

  private void derive() {
    // A generated column goes before those that it is made of. An heir may keep what its parent
    // drops, so each drops its own.
    before.members().stream()
        .filter(
            old ->
                after.member(old.number()) == null && !(old.is("inherited") && before.is("bound")))
        .sorted(Comparator.comparing(old -> !old.is("generated")))
        .forEach(
            old ->
                statements.add(
                    alter(!before.is("partitionKey"))
                        + " DROP COLUMN "
                        + Identifiers.quote(old.name())));
    for (DbObject.Member column : after.members()) {
      DbObject.Member old = before.member(column.number());
      if (old != null) {
        change(old, column);
      }
    }
    if (!retyped.isEmpty()) {
      // In one statement, which rewrites the table once.
      statements.add(alter(false) + String.join(",", retyped));
    }
    statements.addAll(afterTypes);
    after.members().stream()
        .filter(column -> before.member(column.number()) == null && !column.is("inherited"))
        .forEach(this::add);
  }

  /**
   * The rows that are there get the source's own value, whatever its default was and would give
   * now.
   */
  private void add(DbObject.Member column) {
    String add = alter(false) + " ADD COLUMN ";
    // An identity gets its values by the load that follows.
    boolean awaitsValues =
        rows.compareTo(DdlScript.Rows.EMPTIED) > 0
            && column.is("notNull")
            && !column.is("default")
            && String.valueOf(column.fact("type")).matches("smallint|integer|bigint");
    String missing = awaitsValues ? "0" : column.fact("missing");
    String alterColumn = alter(false) + " ALTER " + Identifiers.quote(column.name());
    // A row that the source no longer has gets NULL where it can, and no value that the target
    // makes up.
    boolean staysNull = rows == DdlScript.Rows.STALE && !column.is("notNull");
    if (column.is("generated") || (missing == null && rows != DdlScript.Rows.KEPT && !staysNull)) {
      statements.add(add + Creation.column(column));
    } else {
      statements.add(
          add
              + Creation.typed(column)
              + (missing == null ? "" : " DEFAULT " + Sql.literal(missing)));
      if (missing != null || column.is("default")) {
        statements.add(alterColumn + Creation.defaultOf(column.facts()));
      }
      if (column.is("notNull")) {
        statements.add(alterColumn + " SET NOT NULL");
      }
    }
    if (column.is("storage")) {
      statements.add(alterColumn + " SET STORAGE " + column.fact("storage"));
    }
  }

  private void change(DbObject.Member old, DbObject.Member column) {
    String value = Identifiers.quote(column.name());
    String name = " ALTER " + value;
    Predicate<String> changed = fact -> !Objects.equals(old.fact(fact), column.fact(fact));
    boolean isGenerated = column.is("generated");
    if (old.is("generated") && !isGenerated) {
      if (!column.is("inherited")) {
        statements.add(alter(false) + name + " DROP EXPRESSION");
      }
    } else if (isGenerated
        && changed.test("defaultId")
        && changed.test("default")
        && !changed.test("typeId")
        && !column.is("inherited")) {
      afterTypes.add(alter(false) + name + " SET EXPRESSION AS (" + column.fact("default") + ")");
    }
    if (changed.test("typeId") && !column.is("inherited")) {
      if (old.is("default") && !isGenerated) {
        statements.add(alter(false) + name + " DROP DEFAULT");
      }
      retyped.add(
          name
              + " TYPE "
              + Creation.type(column)
              + (isGenerated
                  ? ""
                  : switch (rows) {
                    case KEPT ->
                        String.valueOf(column.fact("type")).matches("(character|bit).*")
                            ? ""
                            : " USING " + value + "::" + column.fact("type");
                    case EMPTIED -> " USING NULL";
                    case RELOADED, STALE ->
                        rows == DdlScript.Rows.RELOADED && !old.is("notNull")
                            ? " USING NULL"
                            : " USING " + value + "::text::" + column.fact("type");
                  }));
    }
    if (!isGenerated
        && (changed.test("defaultId") || (changed.test("typeId") && column.is("default")))
        && !(old.is("generated") && !column.is("default"))) {
      afterTypes.add(alter(true) + name + Creation.defaultOf(column.facts()));
    }
    if (changed.test("notNull") && !(column.is("inherited") && parentChanges)) {
      afterTypes.add(alter(false) + name + (column.is("notNull") ? " SET" : " DROP") + " NOT NULL");
    }
    if (changed.test("storage") && !changed.test("typeId")) {
      afterTypes.add(
          alter(true)
              + name
              + " SET STORAGE "
              + requireNonNullElse(column.fact("storage"), "EXTENDED"));
    }
  }
}
