package io.pgtrail.schema;

import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.DdlScript.Rows;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * The statements that give a table its new columns. Inherited columns are left to the parent's
 * statements, which recurse.
 */
final class ColumnChanges {
  private final DbObject before;
  private final DbObject after;
  private final Rows rows;
  private final NotNulls notNulls;
  private final List<String> statements = new ArrayList<>();
  private final List<String> retyped = new ArrayList<>();
  private final List<String> afterTypes = new ArrayList<>();

  private ColumnChanges(DbObject before, DbObject after, Rows rows, NotNulls notNulls) {
    this.before = before;
    this.after = after;
    this.rows = rows;
    this.notNulls = notNulls;
  }

  static List<String> of(DbObject before, DbObject after, Rows rows, NotNulls notNulls) {
    ColumnChanges changes = new ColumnChanges(before, after, rows, notNulls);
    changes.derive();
    return changes.statements;
  }

  private String alter(boolean only) {
    return "ALTER TABLE " + (only ? "ONLY " : "") + after.name().sql();
  }

  private void derive() {
    for (DbObject.Member column : after.members()) {
      DbObject.Member old = before.member(column.number());
      if (old != null) {
        change(old, column);
      }
    }
    if (!retyped.isEmpty()) {
      // All types change in one statement, so that the table is rewritten only once.
      statements.add(alter(false) + String.join(",", retyped));
    }
    statements.addAll(afterTypes);
    for (DbObject.Member column : after.members()) {
      if (before.member(column.number()) == null) {
        if (!column.is(Fact.INHERITED)) {
          add(column);
        } else if (!after.is(Fact.BOUND)
            && !column.is(Fact.GENERATED)
            && (column.is(Fact.DEFAULT) || column.is(Fact.MISSING))) {
          statements.add(
              alter(true) + " ALTER " + column.quotedName() + Creation.defaultOf(column));
        }
      }
    }
  }

  /** Existing rows get the source's stored value, since the default may now give another. */
  private void add(DbObject.Member column) {
    String add = alter(false) + " ADD COLUMN ";
    // A new identity column holds 0 until the load, since NOT NULL would refuse existing rows.
    boolean awaitsValues =
        rows.compareTo(Rows.EMPTIED) > 0
            && column.is(Fact.NOT_NULL)
            && !column.is(Fact.DEFAULT)
            && String.valueOf(column.fact(Fact.TYPE)).matches("smallint|integer|bigint");
    String missing = awaitsValues ? "0" : column.fact(Fact.MISSING);
    // A child that has such a column already keeps its own default.
    String alterColumn = alter(after.is(Fact.HAS_CHILDREN)) + " ALTER " + column.quotedName();
    // Rows that the source no longer has get NULL, lest the default make up values for them.
    boolean staysNull = rows == Rows.STALE && !column.is(Fact.NOT_NULL);
    if (column.is(Fact.GENERATED) || (missing == null && rows != Rows.KEPT && !staysNull)) {
      statements.add(add + Creation.column(column));
    } else {
      String value = missing == null ? "" : " DEFAULT " + Sql.literal(missing);
      statements.add(add + Creation.typed(column) + value);
      if (missing != null || column.is(Fact.DEFAULT)) {
        statements.add(alterColumn + Creation.defaultOf(column));
      }
      if (column.is(Fact.NOT_NULL)) {
        statements.add(notNulls.add(column));
      }
    }
  }

  private void change(DbObject.Member old, DbObject.Member column) {
    String name = " ALTER " + column.quotedName();
    Predicate<Fact> changed = fact -> old.differs(column, fact);
    boolean isGenerated = column.is(Fact.GENERATED);
    if (old.is(Fact.GENERATED) && !isGenerated) {
      if (!column.is(Fact.INHERITED)) {
        statements.add(alter(false) + name + " DROP EXPRESSION");
      }
    } else if (isGenerated
        && changed.test(Fact.DEFAULT_ID)
        && changed.test(Fact.DEFAULT)
        && !changed.test(Fact.TYPE_ID)) {
      // A child may have an expression of its own, so this is not left to its parent.
      afterTypes.add(
          alter(false) + name + " SET EXPRESSION AS (" + column.fact(Fact.DEFAULT) + ")");
    }
    if (changed.test(Fact.TYPE_ID) && !column.is(Fact.INHERITED)) {
      if (old.is(Fact.DEFAULT) && !isGenerated) {
        statements.add(alter(false) + name + " DROP DEFAULT");
      }
      retyped.add(
          name + " TYPE " + Creation.type(column) + (isGenerated ? "" : using(old, column)));
    }
    if (!isGenerated
        && column.is(Fact.DEFAULT)
        && (changed.test(Fact.DEFAULT_ID) || changed.test(Fact.TYPE_ID))) {
      afterTypes.add(alter(true) + name + Creation.defaultOf(column));
    }
    afterTypes.addAll(notNulls.change(old, column));
  }

  /** A string type gets no explicit cast, which would cut long values without an error. */
  private String using(DbObject.Member old, DbObject.Member column) {
    String type = String.valueOf(column.fact(Fact.TYPE));
    String cast = " USING " + column.quotedName() + "::";
    return switch (rows) {
      case KEPT -> type.matches("(character|bit).*") ? "" : cast + type;
      case EMPTIED -> " USING NULL";
      case RELOADED -> old.is(Fact.NOT_NULL) ? cast + "text::" + type : " USING NULL";
      case STALE -> cast + "text::" + type;
    };
  }
}
