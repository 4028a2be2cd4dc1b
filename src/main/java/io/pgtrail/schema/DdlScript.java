package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand.Change;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Derives from one command's changes the statements that do the same to a target, in an order that
 * works. Nothing here cascades.
 */
public final class DdlScript {
  /** What becomes of a table's rows while it is altered. */
  public enum Rows {
    /** The change itself gives them the source's values. */
    KEPT,
    EMPTIED,
    /** They stay until a load by difference, which brings all values that are the source's. */
    RELOADED,
    /** They stay, though the source has made other values. */
    STALE
  }

  /** The action decides whether a step is skipped when the target has its object, or lacks it. */
  public enum Action {
    CREATE,
    ALTER,
    DROP
  }

  /** {@code object} has the name that it has on the target when the step's turn comes. */
  public record Step(Action action, DbObject object, List<String> statements) {}

  private final Function<DbObject, Rows> rows;
  private final Map<Long, Change> tables = new HashMap<>();
  private final List<Step> steps = new ArrayList<>();
  private final List<DbObject> created;
  private final List<Change> altered;
  private final List<DbObject> dropped;

  private DdlScript(List<Change> given, Function<DbObject, Rows> rows) {
    List<Change> changes = withoutRebuilds(given);
    this.rows = rows;
    changes.stream()
        .filter(change -> change.object().is(Kind.TABLE))
        .forEach(change -> tables.put(change.relation(), change));
    created = created(changes);
    altered = altered(changes);
    dropped = dropped(changes);
  }

  public static List<Step> of(List<Change> changes, Function<DbObject, Rows> rows) {
    DdlScript script = new DdlScript(changes, rows);
    script.dropDependents();
    script.rename();
    script.createAndAlter();
    script.completeTables();
    script.dropTheRest();
    return script.steps;
  }

  /**
   * Leaves out the drop and creation of an index or constraint that only got a new OID, as from
   * ALTER TYPE or REINDEX. The target rebuilds its own.
   */
  private static List<Change> withoutRebuilds(List<Change> given) {
    Map<List<Object>, Long> counts =
        given.stream()
            .filter(DdlScript::isRebuildable)
            .collect(groupingBy(change -> signature(change.object()), counting()));
    Set<String> standalone =
        given.stream()
            .filter(change -> change.after() == null && change.object().is(Kind.INDEX))
            .map(change -> Long.toString(change.object().id().oid()))
            .collect(toSet());
    Set<List<Object>> adopting =
        given.stream()
            .map(Change::object)
            .filter(part -> standalone.contains(part.fact(Fact.INDEX_ID)))
            .map(DdlScript::signature)
            .collect(toSet());
    return given.stream()
        .filter(
            change ->
                !isRebuildable(change)
                    || counts.getOrDefault(signature(change.object()), 0L) < 2
                    || adopting.contains(signature(change.object())))
        .toList();
  }

  private static List<Object> signature(DbObject part) {
    String definition = String.valueOf(part.fact(Fact.DEFINITION));
    return List.of(
        part.kind(), part.tableOid(), part.name().name(), part.is(Fact.UNIQUE), definition);
  }

  private static boolean isRebuildable(Change change) {
    return (change.before() == null || change.after() == null)
        && (change.object().is(Kind.INDEX) || change.object().is(Kind.CONSTRAINT));
  }

  private void drop(DbObject object, String statement) {
    add(Action.DROP, object, List.of(statement));
  }

  private void add(Action action, DbObject object, List<String> statements) {
    if (!statements.isEmpty()) {
      steps.add(new Step(action, object, statements));
    }
  }

  /** Each object comes before those that it needs, since DROP does not cascade here. */
  private static List<DbObject> dropped(List<Change> changes) {
    List<DbObject> gone =
        changes.stream().filter(change -> change.after() == null).map(Change::object).toList();
    List<DbObject> ordered = new ArrayList<>(Creation.inOrder(gone));
    Collections.reverse(ordered);
    return ordered;
  }

  /** An invalid index is never made on the target, so it counts as new once it is valid. */
  private static List<DbObject> created(List<Change> changes) {
    return Creation.inOrder(
        changes.stream()
            .filter(change -> change.before() == null || change.before().is(Fact.INVALID))
            .map(Change::after)
            .filter(object -> object != null && !object.is(Fact.INVALID))
            .toList());
  }

  private boolean goesWithItsTable(DbObject part) {
    Change table = tables.get(part.tableOid());
    return table != null && table.after() == null;
  }

  private void dropDependents() {
    Set<String> adopted =
        created.stream()
            .map(part -> part.fact(Fact.INDEX_ID))
            .filter(Objects::nonNull)
            .collect(toSet());
    Comparator<DbObject> viewsAndKeysFirst =
        Comparator.comparing(
            object -> !object.is(Kind.VIEW) && !object.is(ConstraintType.FOREIGN_KEY));
    for (DbObject object : dropped.stream().sorted(viewsAndKeysFirst).toList()) {
      if (goesWithItsTable(object)
          || object.is(Fact.INHERITED)
          || object.is(Fact.PARENT_ID)
          || object.is(Fact.INVALID)
          || adopted.contains(Long.toString(object.id().oid()))) {
        continue;
      }
      if (object.is(Kind.CONSTRAINT)) {
        drop(object, Creation.dropConstraint(object));
      } else if (Set.of(Kind.VIEW, Kind.INDEX, Kind.TRIGGER, Kind.POLICY).contains(object.kind())) {
        drop(object, "DROP " + object.sql());
      } else if (object.is(Fact.IDENTITY)) {
        drop(object, Creation.alterColumn(object) + " DROP IDENTITY IF EXISTS");
      }
    }
  }

  private List<Change> altered(List<Change> changes) {
    return changes.stream()
        .filter(change -> change.after() != null)
        .filter(change -> change.before() != null && !change.before().is(Fact.INVALID))
        .sorted(
            Comparator.comparing((Change change) -> change.object().table() != null)
                .thenComparing(change -> change.object().kind())
                .thenComparing(this::depth))
        .toList();
  }

  private int depth(Change change) {
    Change table = tables.get(change.relation());
    return table == null
        ? change.object().lineage().size()
        : 1
            + table.object().parents().stream()
                .map(parent -> tables.get(parent.id().oid()))
                .filter(Objects::nonNull)
                .mapToInt(this::depth)
                .max()
                .orElse(table.object().lineage().size() - 1);
  }

  private void rename() {
    for (Change change : altered) {
      DbObject before = requireNonNull(change.before());
      DbObject after = change.object();
      DbObject subject = after.table() == null ? before : before.movedTo(after);
      add(Action.ALTER, subject, Alteration.rename(before, after));
    }
  }

  private void createAndAlter() {
    for (DbObject object : created) {
      if (object.table() == null || object.is(Kind.SEQUENCE)) {
        add(Action.CREATE, object, Creation.of(object));
      }
    }
    for (Change change : altered) {
      DbObject after = change.object();
      if (after.is(Kind.TABLE)) {
        DbObject before = requireNonNull(change.before());
        add(Action.ALTER, after, leave(before, after));
        boolean parentChanges =
            after.parents().stream().anyMatch(parent -> tables.containsKey(parent.id().oid()));
        add(Action.ALTER, after, ColumnChanges.of(before, after, rows.apply(after), parentChanges));
      }
    }
  }

  /** Returns the quoted names of the parents that {@code table} has and {@code other} lacks. */
  private static Stream<String> extraParents(DbObject table, DbObject other) {
    return table.parents().stream()
        .filter(one -> other.parents().stream().noneMatch(each -> each.id().equals(one.id())))
        .map(parent -> parent.name().sql());
  }

  private static List<String> leave(DbObject before, DbObject after) {
    String table = after.name().sql();
    return extraParents(before, after)
        .map(
            parent ->
                before.is(Fact.BOUND)
                    ? "ALTER TABLE " + parent + " DETACH PARTITION " + table
                    : "ALTER TABLE " + table + " NO INHERIT " + parent)
        .toList();
  }

  /** A new table that is no partition has named its parents in CREATE TABLE. */
  private static List<String> join(@Nullable DbObject before, DbObject after) {
    if (before == null) {
      return after.is(Fact.BOUND) && !after.parents().isEmpty()
          ? List.of(Creation.attach(after))
          : List.of();
    }
    String inherit = "ALTER TABLE " + after.name().sql() + " INHERIT ";
    return extraParents(after, before)
        .map(parent -> after.is(Fact.BOUND) ? Creation.attach(after) : inherit + parent)
        .toList();
  }

  /**
   * Partitions get their indexes before they are attached, and before their parent gets its own,
   * which then takes them over.
   */
  private void completeTables() {
    List<DbObject> parts =
        created.stream()
            .filter(object -> object.table() != null)
            .sorted(
                Comparator.comparing((DbObject part) -> part.is(ConstraintType.FOREIGN_KEY))
                    .thenComparing(part -> -part.lineage().size()))
            .toList();
    for (DbObject part : parts) {
      Change table = tables.get(part.tableOid());
      boolean isNewPartition =
          table != null && table.before() == null && table.object().is(Fact.BOUND);
      if (part.is(Kind.SEQUENCE)) {
        add(part.is(Fact.IDENTITY) ? Action.CREATE : Action.ALTER, part, Creation.tie(part));
      } else if (!part.is(Fact.INHERITED)
          || part.is(Fact.INDEX_ID)
          || (isNewPartition && part.is(ConstraintType.CHECK))) {
        add(Action.CREATE, part, create(part));
      }
    }
    tables.values().stream()
        .filter(table -> table.after() != null)
        .sorted(Comparator.comparing(this::depth))
        .forEach(table -> add(Action.ALTER, table.object(), join(table.before(), table.object())));
    for (Change change : altered) {
      DbObject after = change.object();
      add(Action.ALTER, after, Alteration.of(requireNonNull(change.before()), after));
    }
  }

  /** A constraint that has taken over an index on the source does so on the target too. */
  private List<String> create(DbObject part) {
    for (DbObject index : dropped) {
      if (index.is(Kind.INDEX)
          && Long.toString(index.id().oid()).equals(part.fact(Fact.INDEX_ID))) {
        String type = part.is(ConstraintType.PRIMARY_KEY) ? "PRIMARY KEY" : "UNIQUE";
        String deferral = requireNonNullElse(part.fact(Fact.DEFERRAL), "");
        String definition = type + " USING INDEX " + index.quotedName() + " " + deferral;
        return List.of(Creation.addConstraint(part, definition));
      }
    }
    return Creation.of(part);
  }

  private void dropTheRest() {
    List<DbObject> goneTables = dropped.stream().filter(object -> object.is(Kind.TABLE)).toList();
    if (!goneTables.isEmpty()) {
      // One statement drops all tables, as their foreign keys may refer to each other.
      String names = goneTables.stream().map(table -> table.name().sql()).collect(joining(", "));
      drop(goneTables.get(0), "DROP TABLE " + names);
    }
    for (DbObject object : dropped) {
      if (object.is(Kind.SEQUENCE) && !object.is(Fact.IDENTITY) && !goesWithItsTable(object)) {
        drop(object, "DROP SEQUENCE IF EXISTS " + object.name().sql());
      } else if (object.table() == null
          && !Set.of(Kind.TABLE, Kind.VIEW, Kind.SEQUENCE).contains(object.kind())) {
        drop(object, "DROP " + object.sql());
      }
    }
  }
}
