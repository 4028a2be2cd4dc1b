package io.pgtrail.schema;

import io.pgtrail.model.Identifiers;
import io.pgtrail.schema.DdlCommand.Change;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The statements for NOT NULL on a table's columns, which is a named constraint from PostgreSQL 18
 * on.
 */
public final class NotNulls {
  private static final int FIRST_VERSION_WITH_NAMES = 18;

  private final DbObject table;
  private final List<Change> children;
  private final List<DbObject> dropped;

  /**
   * Takes the table as it is after a command, and what that has done to its children and has
   * dropped.
   */
  NotNulls(DbObject table, List<Change> children, List<DbObject> dropped) {
    this.table = table;
    this.children = children;
    this.dropped = dropped;
  }

  /**
   * Whether a server can have this object. The constraints that an older one cannot have promise
   * nothing of the rows.
   */
  public static boolean isKnownTo(DbObject object, int serverVersion) {
    return serverVersion >= FIRST_VERSION_WITH_NAMES
        || !(object.is(ConstraintType.NOT_NULL) || object.isNotEnforced());
  }

  /** Returns the object without the facts that the server has no syntax for. */
  public static DbObject forServer(DbObject object, int serverVersion) {
    return serverVersion >= FIRST_VERSION_WITH_NAMES
        ? object
        : object
            .without(Fact.NOT_NULL_NAME, Fact.NOT_NULL_COMMENT)
            .withMembers(
                object.members().stream()
                    .map(
                        column ->
                            column.without(
                                Fact.NOT_NULL_NAME,
                                Fact.NOT_NULL_NO_INHERIT,
                                Fact.NOT_NULL_INHERITED,
                                Fact.NOT_NULL_COMMENT))
                    .toList());
  }

  /** Returns what is left of a change for this server, or null if nothing is. */
  public static @Nullable Change forServer(Change change, int serverVersion) {
    Change known = change.map(object -> forServer(object, serverVersion));
    DbObject before =
        known.before() != null && isKnownTo(known.before(), serverVersion) ? known.before() : null;
    DbObject after =
        known.after() != null && isKnownTo(known.after(), serverVersion) ? known.after() : null;
    return before == null && after == null ? null : new Change(before, after);
  }

  /** Returns the clause in the definition of a column or a domain. */
  static String clause(Described column) {
    String name = column.is(Fact.NOT_NULL_NAME) ? " CONSTRAINT " + name(column) : "";
    return column.is(Fact.NOT_NULL) ? name + " NOT NULL" + noInherit(column) : "";
  }

  /** Returns the constraint as an element of a table. */
  static String constraint(DbObject.Member column) {
    return "CONSTRAINT " + name(column) + " NOT NULL " + column.quotedName() + noInherit(column);
  }

  static String name(Described column) {
    return Identifiers.quote(column.require(Fact.NOT_NULL_NAME));
  }

  private static String noInherit(Described column) {
    return column.is(Fact.NOT_NULL_NO_INHERIT) ? " NO INHERIT" : "";
  }

  private String alter(boolean only) {
    return "ALTER TABLE " + (only ? "ONLY " : "") + table.name().sql();
  }

  /**
   * Makes a column NOT NULL. Unlike ADD CONSTRAINT, SET NOT NULL also works if the target's is so
   * already.
   */
  String add(DbObject.Member column) {
    String name = column.fact(Fact.NOT_NULL_NAME);
    boolean isPlain =
        name == null
            || (!column.is(Fact.NOT_NULL_NO_INHERIT)
                && name.equals(table.lineage().get(0).name() + "_" + column.name() + "_not_null"));
    return isPlain
        ? alter(name == null && sparesChildren(column))
            + " ALTER "
            + column.quotedName()
            + " SET NOT NULL"
        : alter(false) + " ADD " + constraint(column);
  }

  List<String> change(DbObject.Member old, DbObject.Member column) {
    if (!column.is(Fact.NOT_NULL)) {
      // An inherited constraint goes with its parent's, or becomes NOT VALID with it.
      return old.is(Fact.NOT_NULL) && !old.is(Fact.NOT_NULL_INHERITED)
          ? List.of(
              alter(sparesChildren(column)) + " ALTER " + column.quotedName() + " DROP NOT NULL")
          : List.of();
    }
    if (!old.is(Fact.NOT_NULL)) {
      if (dropped.stream()
          .anyMatch(
              part ->
                  part.tableOid() == table.id().oid()
                      && part.name().name().equals(column.fact(Fact.NOT_NULL_NAME)))) {
        return List.of(alter(false) + " VALIDATE CONSTRAINT " + name(column));
      }
      return column.is(Fact.NOT_NULL_INHERITED) ? List.of() : List.of(add(column));
    }
    if (old.differs(column, Fact.NOT_NULL_NO_INHERIT) && column.is(Fact.NOT_NULL_NAME)) {
      return List.of(
          alter(false)
              + " ALTER CONSTRAINT "
              + name(column)
              + (column.is(Fact.NOT_NULL_NO_INHERIT) ? " NO INHERIT" : " INHERIT"));
    }
    boolean becomesLocal = old.is(Fact.NOT_NULL_INHERITED) && !column.is(Fact.NOT_NULL_INHERITED);
    return becomesLocal
        ? List.of(alter(false) + " ALTER " + column.quotedName() + " SET NOT NULL")
        : List.of();
  }

  /** Whether the command has left the column alone in all the table's children, as ONLY does. */
  private boolean sparesChildren(DbObject.Member column) {
    // From version 18 on, partitions can keep the NOT NULL that their parent drops.
    boolean partitionsMay =
        table.is(Fact.PARTITION_KEY)
            && children.stream().anyMatch(child -> isNamedNotNull(child.after(), column));
    return (table.is(Fact.HAS_CHILDREN) || partitionsMay)
        && children.stream()
            .allMatch(
                child -> isNotNull(child.before(), column) == isNotNull(child.after(), column));
  }

  private static boolean isNotNull(@Nullable DbObject child, DbObject.Member column) {
    return child != null
        && child.members().stream()
            .anyMatch(other -> other.name().equals(column.name()) && other.is(Fact.NOT_NULL));
  }

  private static boolean isNamedNotNull(@Nullable DbObject child, DbObject.Member column) {
    return child != null
        && child.members().stream()
            .anyMatch(other -> other.name().equals(column.name()) && other.is(Fact.NOT_NULL_NAME));
  }
}
