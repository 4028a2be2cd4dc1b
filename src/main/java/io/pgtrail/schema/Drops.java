package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.DdlScript.Action;
import io.pgtrail.schema.DdlScript.Step;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The steps that remove what a command has removed, each before what it needs, since nothing
 * cascades here. Descriptions do not say which column needs what, so a step may still have to wait
 * for a later one.
 */
final class Drops {
  private final List<DbObject> dropped;
  private final List<Change> altered;
  private final Set<String> adoptedIndexes;
  private final Map<DbObject.Id, DbObject> byId = new HashMap<>();

  /** Whether a dropped function or type needs a dropped table, whose parts may need it in turn. */
  private final boolean isEntangled;

  /** {@code altered} has parents before their children. */
  Drops(List<DbObject> dropped, List<Change> altered, List<DbObject> created) {
    this.dropped = new ArrayList<>(Creation.inOrder(dropped));
    Collections.reverse(this.dropped);
    this.altered = altered;
    dropped.forEach(object -> byId.put(object.id(), object));
    adoptedIndexes =
        created.stream()
            .map(part -> part.fact(Fact.INDEX_ID))
            .filter(Objects::nonNull)
            .collect(toSet());
    isEntangled =
        dropped.stream()
            .filter(object -> object.lineage().isEmpty())
            .flatMap(this::droppedNeeds)
            .anyMatch(other -> !other.lineage().isEmpty());
  }

  private Stream<DbObject> droppedNeeds(DbObject object) {
    return object.needs().stream().map(other -> byId.get(other.id())).filter(Objects::nonNull);
  }

  private static Step step(DbObject object, String statement) {
    return new Step(Action.DROP, object, List.of(statement));
  }

  /** Returns the steps for the parts of tables, which go by the names that the tables had. */
  List<Step> ofParts() {
    Set<String> keptByChildren =
        altered.stream()
            .filter(
                change ->
                    change.object().isCheck()
                        && requireNonNull(change.before()).is(Fact.INHERITED)
                        && !change.object().is(Fact.INHERITED))
            .map(change -> change.object().name().name())
            .collect(toSet());
    List<Step> steps = new ArrayList<>();
    List<DbObject> parts =
        dropped.stream()
            .filter(part -> part.table() != null && !goesByItself(part))
            .sorted(
                Comparator.comparing((DbObject part) -> !part.is(ConstraintType.FOREIGN_KEY))
                    .thenComparing(part -> part.is(Fact.MERGED))
                    .thenComparing(part -> part.lineage().size()))
            .toList();
    for (DbObject part : parts) {
      if (part.isCheck() && keptByChildren.contains(part.name().name())) {
        steps.add(
            step(
                part,
                "ALTER TABLE ONLY "
                    + part.requireTable().sql()
                    + " DROP CONSTRAINT "
                    + part.quotedName()));
      } else if (part.is(Kind.CONSTRAINT)) {
        steps.add(step(part, Creation.dropConstraint(part)));
      } else if (part.is(Fact.IDENTITY)) {
        steps.add(step(part, Creation.alterColumn(part) + " DROP IDENTITY IF EXISTS"));
      } else if (!part.is(Kind.SEQUENCE)) {
        steps.add(step(part, "DROP " + part.sql()));
      }
    }
    return steps;
  }

  private boolean goesWithItsTable(DbObject part) {
    return byId.containsKey(DbObject.Id.ofRelation(part.tableOid()));
  }

  /**
   * Whether a part needs no statement: it goes with its table or its parent, or lives on in another
   * form.
   */
  private boolean goesByItself(DbObject part) {
    if (part.is(Fact.PARENT_ID) && (part.is(Kind.INDEX) || part.isIndexConstraint())) {
      // The target lacks a parent that is invalid, or whose table it does not get.
      DbObject parent =
          byId.get(
              new DbObject.Id(part.id().catalog(), Long.parseLong(part.require(Fact.PARENT_ID))));
      return goesWithItsTable(part) || (parent != null && !parent.is(Fact.INVALID));
    }
    boolean holdsUp =
        isEntangled
            && (part.is(ConstraintType.FOREIGN_KEY)
                || droppedNeeds(part).anyMatch(other -> other.id().oid() != part.tableOid()));
    return (goesWithItsTable(part) && !holdsUp)
        || part.is(Fact.INHERITED)
        || isValidated(part)
        || adoptedIndexes.contains(Long.toString(part.id().oid()));
  }

  private boolean isValidated(DbObject part) {
    return part.is(ConstraintType.NOT_NULL)
        && altered.stream()
            .filter(change -> change.relation() == part.tableOid())
            .flatMap(change -> change.object().members().stream())
            .anyMatch(column -> part.name().name().equals(column.fact(Fact.NOT_NULL_NAME)));
  }

  /** Returns the steps for members and whole objects, which follow the renames. */
  List<Step> ofTheRest() {
    List<Step> steps = new ArrayList<>();
    dropped.stream()
        .filter(object -> object.is(Kind.VIEW))
        .forEach(view -> steps.add(step(view, "DROP " + view.sql())));
    for (Change change : altered) {
      DbObject before = requireNonNull(change.before());
      expressions(before, change.object())
          .forEach(statement -> steps.add(step(change.object(), statement)));
      members(before, change.object())
          .forEach(statement -> steps.add(step(change.object(), statement)));
    }
    for (DbObject object : dropped) {
      if (droppedNeeds(object).anyMatch(other -> other.is(Kind.FUNCTION))
          && (isEntangled || object.is(Kind.DOMAIN))) {
        // The function may need this object in turn.
        DbObject bare =
            object.withMembers(
                object.is(Kind.DOMAIN)
                    ? List.of()
                    : object.members().stream()
                        .map(column -> column.without(Fact.DEFAULT))
                        .toList());
        expressions(object, bare).forEach(statement -> steps.add(step(object, statement)));
      }
    }
    List<DbObject> tables = dropped.stream().filter(object -> object.is(Kind.TABLE)).toList();
    if (!tables.isEmpty() && !isEntangled) {
      // One statement drops all tables, as their foreign keys may refer to each other.
      steps.add(
          step(
              tables.get(0),
              tables.stream()
                  .map(table -> table.name().sql())
                  .collect(joining(", ", "DROP TABLE ", ""))));
    }
    for (DbObject object : dropped) {
      if (object.is(Kind.SEQUENCE)) {
        if (!object.is(Fact.IDENTITY) && !goesWithItsTable(object)) {
          steps.add(step(object, "DROP SEQUENCE IF EXISTS " + object.name().sql()));
        }
      } else if (object.table() == null
          && !object.is(Kind.VIEW)
          && (isEntangled || !object.is(Kind.TABLE))) {
        steps.add(step(object, "DROP " + object.sql()));
      }
    }
    return steps;
  }

  /** Drops the defaults of columns that stay, and the constraints of a domain. */
  private static List<String> expressions(DbObject before, DbObject after) {
    List<String> statements = new ArrayList<>();
    for (DbObject.Member old : before.members()) {
      DbObject.Member member = after.member(old.number());
      if (member == null && after.is(Kind.DOMAIN)) {
        statements.add("ALTER " + after.sql() + " DROP CONSTRAINT IF EXISTS " + old.quotedName());
      } else if (old.is(Fact.DEFAULT)
          && !old.is(Fact.GENERATED)
          // A child's default may need the sequence that goes with its parent's column.
          && (member == null
              ? old.is(Fact.INHERITED) && !before.is(Fact.BOUND)
              : !member.is(Fact.DEFAULT))) {
        statements.add(
            "ALTER TABLE ONLY "
                + after.name().sql()
                + " ALTER "
                + (member == null ? old : member).quotedName()
                + " DROP DEFAULT");
      }
    }
    return statements;
  }

  /** A generated column is dropped first, as it depends on others. */
  private Stream<String> members(DbObject before, DbObject after) {
    if (!after.is(Kind.TABLE) && !after.is(Kind.COMPOSITE)) {
      return Stream.of();
    }
    return before.members().stream()
        .filter(old -> after.member(old.number()) == null)
        .filter(old -> !(old.is(Fact.INHERITED) && before.is(Fact.BOUND)))
        .sorted(Comparator.comparing(old -> !old.is(Fact.GENERATED)))
        .map(
            old ->
                (after.is(Kind.COMPOSITE)
                        ? "ALTER " + after.sql() + " DROP ATTRIBUTE "
                        : dropColumn(after, old))
                    + old.quotedName());
  }

  /**
   * Takes ONLY, since an inheriting table may keep the column. A partitioned table refuses that,
   * and it would make the column local in a child that has it from a second parent.
   */
  private String dropColumn(DbObject table, DbObject.Member column) {
    boolean recurses =
        table.is(Fact.PARTITION_KEY)
            || (table.is(Fact.HAS_CHILDREN)
                && altered.stream().anyMatch(child -> stillInherits(child, table, column.name())));
    return "ALTER TABLE "
        + (recurses ? "" : "ONLY ")
        + table.name().sql()
        + " DROP COLUMN "
        + (column.is(Fact.INHERITED) ? "IF EXISTS " : "");
  }

  private static boolean stillInherits(Change child, DbObject parent, String column) {
    return child.object().parents().stream().anyMatch(other -> other.id().equals(parent.id()))
        && child.object().members().stream()
            .anyMatch(
                kept ->
                    kept.name().equals(column)
                        && !kept.is(Fact.LOCAL)
                        && requireNonNull(child.before()).member(kept.number()) != null);
  }
}
