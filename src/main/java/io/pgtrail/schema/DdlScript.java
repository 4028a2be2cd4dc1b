package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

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

  /**
   * What a step does to its object, which decides what it means if the target has it or lacks it.
   */
  public enum Action {
    CREATE,
    ALTER,
    DROP
  }

  /** {@code object} has the name that it has on the target when the step's turn comes. */
  public record Step(Action action, DbObject object, List<String> statements) {}

  private final List<DdlCommand.Change> changes;
  private final Function<DbObject, Rows> rows;
  private final Map<Long, DdlCommand.Change> tables = new HashMap<>();
  private final List<Step> steps = new ArrayList<>();

  private DdlScript(List<DdlCommand.Change> given, Function<DbObject, Rows> rows) {
    this.changes = withoutRebuilds(given);
    this.rows = rows;
    changes.stream()
        .filter(change -> change.object().kind() == DbObject.Kind.TABLE)
        .forEach(change -> tables.put(change.relation(), change));
  }

  public static List<Step> of(List<DdlCommand.Change> changes, Function<DbObject, Rows> rows) {
    DdlScript script = new DdlScript(changes, rows);
    script.dropDependents();
    script.rename();
    script.createAndAlter();
    script.completeTables();
    script.dropTheRest();
    return script.steps;
  }

  /** A changed type or a REINDEX gives an index or a constraint a new OID, and no more. */
  private static List<DdlCommand.Change> withoutRebuilds(List<DdlCommand.Change> given) {
    Function<DbObject, List<Object>> essence =
        part ->
            List.of(
                part.kind(),
                part.tableOid(),
                part.name().name(),
                part.is("unique"),
                String.valueOf(part.fact("definition")));
    Map<List<Object>, Long> counts =
        given.stream()
            .filter(DdlScript::isRebuildable)
            .collect(
                Collectors.groupingBy(
                    change -> essence.apply(change.object()), Collectors.counting()));
    Set<String> standalone =
        given.stream()
            .filter(
                change -> change.after() == null && change.object().kind() == DbObject.Kind.INDEX)
            .map(change -> Long.toString(change.object().id().oid()))
            .collect(toSet());
    Set<List<Object>> adopting =
        given.stream()
            .map(DdlCommand.Change::object)
            .filter(part -> standalone.contains(part.fact("indexId")))
            .map(essence)
            .collect(toSet());
    return given.stream()
        .filter(
            change ->
                !isRebuildable(change)
                    || counts.getOrDefault(essence.apply(change.object()), 0L) < 2
                    || adopting.contains(essence.apply(change.object())))
        .toList();
  }

  private static boolean isRebuildable(DdlCommand.Change change) {
    return (change.before() == null || change.after() == null)
        && Set.of(DbObject.Kind.INDEX, DbObject.Kind.CONSTRAINT).contains(change.object().kind());
  }

  private void add(Action action, DbObject object, List<String> statements) {
    if (!statements.isEmpty()) {
      steps.add(new Step(action, object, statements));
    }
  }

  /** Last what the others need. */
  private List<DbObject> dropped() {
    List<DbObject> dropped =
        new ArrayList<>(
            Creation.inOrder(
                changes.stream()
                    .filter(change -> change.after() == null)
                    .map(DdlCommand.Change::object)
                    .toList()));
    Collections.reverse(dropped);
    return dropped;
  }

  private List<DbObject> created() {
    // An index that was invalid was never made there.
    return Creation.inOrder(
        changes.stream()
            .filter(
                change ->
                    change.after() != null
                        && (change.before() == null || change.before().is("invalid")))
            .map(DdlCommand.Change::object)
            .filter(object -> !object.is("invalid"))
            .toList());
  }

  private boolean goesWithItsTable(DbObject part) {
    DdlCommand.Change table = tables.get(part.tableOid());
    return table != null && table.after() == null;
  }

  private void dropDependents() {
    Set<String> adopted =
        created().stream()
            .map(object -> object.fact("indexId"))
            .filter(Objects::nonNull)
            .collect(toSet());
    for (DbObject object :
        dropped().stream()
            .sorted(
                Comparator.comparing(
                    object -> object.kind() != DbObject.Kind.VIEW && !object.isConstraint("f")))
            .toList()) {
      if (goesWithItsTable(object)
          || object.is("inherited")
          || object.is("parentId")
          || object.is("invalid")
          || adopted.contains(Long.toString(object.id().oid()))) {
        continue;
      }
      add(
          Action.DROP,
          object,
          switch (object.kind()) {
            case CONSTRAINT ->
                List.of(
                    "ALTER TABLE "
                        + object.requireTable().sql()
                        + " DROP CONSTRAINT "
                        + Identifiers.quote(object.name().name()));
            case VIEW, INDEX, TRIGGER -> List.of("DROP " + object.sql());
            default ->
                object.is("identity")
                    ? List.of(Creation.alterColumn(object) + " DROP IDENTITY IF EXISTS")
                    : List.of();
          });
    }
  }

  private List<DdlCommand.Change> altered() {
    return changes.stream()
        .filter(
            change ->
                change.before() != null && change.after() != null && !change.before().is("invalid"))
        .sorted(
            Comparator.comparing((DdlCommand.Change change) -> change.object().table() != null)
                .thenComparing(change -> change.object().kind())
                .thenComparing(this::depth))
        .toList();
  }

  private int depth(DdlCommand.Change change) {
    DdlCommand.Change table = tables.get(change.relation());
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
    for (DdlCommand.Change change : altered()) {
      DbObject before = requireNonNull(change.before());
      DbObject after = change.object();
      add(
          Action.ALTER,
          after.table() == null
              ? before
              : before.with(
                  new TableName(after.name().schema(), before.name().name()),
                  after.table(),
                  before.facts(),
                  List.of(),
                  List.of()),
          Alteration.rename(before, after));
    }
  }

  private void createAndAlter() {
    for (DbObject object : created()) {
      if (object.table() == null || object.kind() == DbObject.Kind.SEQUENCE) {
        add(Action.CREATE, object, Creation.of(object));
      }
    }
    for (DdlCommand.Change change : altered()) {
      DbObject after = change.object();
      if (after.kind() == DbObject.Kind.TABLE) {
        add(Action.ALTER, after, leave(requireNonNull(change.before()), after));
        boolean parentChanges =
            after.parents().stream().anyMatch(parent -> tables.containsKey(parent.id().oid()));
        add(
            Action.ALTER,
            after,
            ColumnChanges.of(change.before(), after, rows.apply(after), parentChanges));
      }
    }
  }

  private static List<DbObject.Reference> less(
      List<DbObject.Reference> these, List<DbObject.Reference> those) {
    return these.stream()
        .filter(one -> those.stream().noneMatch(other -> other.id().equals(one.id())))
        .toList();
  }

  private static List<String> leave(DbObject before, DbObject after) {
    return less(before.parents(), after.parents()).stream()
        .map(
            parent ->
                before.is("bound")
                    ? "ALTER TABLE "
                        + parent.name().sql()
                        + " DETACH PARTITION "
                        + after.name().sql()
                    : "ALTER TABLE " + after.name().sql() + " NO INHERIT " + parent.name().sql())
        .toList();
  }

  /**
   * Partitions get their indexes before they are attached, and before their parent gets its own,
   * which then takes them over.
   */
  private void completeTables() {
    List<DbObject> parts =
        created().stream()
            .filter(object -> object.table() != null)
            .sorted(
                Comparator.comparing((DbObject part) -> part.isConstraint("f"))
                    .thenComparing(part -> -part.lineage().size()))
            .toList();
    for (DbObject part : parts) {
      DdlCommand.Change table = tables.get(part.tableOid());
      boolean isNewPartition =
          table != null && table.before() == null && table.object().is("bound");
      if (part.kind() == DbObject.Kind.SEQUENCE) {
        add(part.is("identity") ? Action.CREATE : Action.ALTER, part, Creation.tie(part));
      } else if (!part.is("inherited")
          || part.is("indexId")
          || (isNewPartition && part.isConstraint("c"))) {
        add(Action.CREATE, part, create(part));
      }
    }
    for (DdlCommand.Change table :
        tables.values().stream()
            .filter(change -> change.after() != null)
            .sorted(Comparator.comparing(this::depth))
            .toList()) {
      DbObject after = table.object();
      List<DbObject.Reference> joined =
          table.before() == null
              ? after.is("bound") ? after.parents() : List.of()
              : less(after.parents(), table.before().parents());
      add(
          Action.ALTER,
          after,
          joined.stream()
              .map(
                  parent ->
                      after.is("bound")
                          ? Creation.attach(after)
                          : "ALTER TABLE " + after.name().sql() + " INHERIT " + parent.name().sql())
              .toList());
    }
    altered()
        .forEach(
            change ->
                add(
                    Action.ALTER,
                    change.object(),
                    Alteration.of(requireNonNull(change.before()), change.object())));
  }

  private List<String> create(DbObject part) {
    DbObject index =
        dropped().stream()
            .filter(
                object ->
                    object.kind() == DbObject.Kind.INDEX
                        && Long.toString(object.id().oid()).equals(part.fact("indexId")))
            .findFirst()
            .orElse(null);
    return index == null
        ? Creation.of(part)
        : List.of(
            "ALTER TABLE "
                + part.requireTable().sql()
                + " ADD CONSTRAINT "
                + Identifiers.quote(part.name().name())
                + (part.isConstraint("p") ? " PRIMARY KEY" : " UNIQUE")
                + " USING INDEX "
                + Identifiers.quote(index.name().name())
                + " "
                + requireNonNullElse(part.fact("deferral"), ""));
  }

  private void dropTheRest() {
    List<DbObject> dropped = dropped();
    List<DbObject> goneTables =
        dropped.stream().filter(object -> object.kind() == DbObject.Kind.TABLE).toList();
    if (!goneTables.isEmpty()) {
      // Together, as their foreign keys may refer to each other.
      add(
          Action.DROP,
          goneTables.get(0),
          List.of(
              "DROP TABLE "
                  + goneTables.stream().map(table -> table.name().sql()).collect(joining(", "))));
    }
    for (DbObject object : dropped) {
      if (object.kind() == DbObject.Kind.SEQUENCE
          && !object.is("identity")
          && !goesWithItsTable(object)) {
        add(Action.DROP, object, List.of("DROP SEQUENCE IF EXISTS " + object.name().sql()));
      } else if (object.table() == null
          && !Set.of(DbObject.Kind.TABLE, DbObject.Kind.VIEW, DbObject.Kind.SEQUENCE)
              .contains(object.kind())) {
        add(Action.DROP, object, List.of("DROP " + object.sql()));
      }
    }
  }
}
