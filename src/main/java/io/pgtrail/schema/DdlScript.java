package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand.Change;
import java.util.ArrayList;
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
    /** Attaches a table to a partitioned one, or has it inherit. */
    JOIN,
    /** Drops the object, or a member of it. */
    DROP,
    /** Changes {@link Settings}, each of which the target may refuse. */
    SET,
    /** Changes a replica identity, which a table that the target publishes must keep. */
    SET_IDENTITY;

    public boolean alters() {
      return this == ALTER || this == JOIN;
    }
  }

  /** {@code object} has the name that it has on the target when the step's turn comes. */
  public record Step(Action action, DbObject object, List<String> statements) {
    /**
     * Returns the statements for a sequence whose value on the target is outside its new bounds.
     */
    public List<String> restarting() {
      String options = Creation.sequenceOptions(object);
      return statements.stream()
          .map(statement -> statement.endsWith(options) ? statement + " RESTART" : statement)
          .toList();
    }
  }

  private final Function<DbObject, Rows> rows;
  private final Map<Long, Change> tables = new HashMap<>();
  private final List<Step> steps = new ArrayList<>();
  private final List<DbObject> created;
  private final List<Change> altered;
  private final List<DbObject> dropped;
  private final Map<Long, List<Change>> children = new HashMap<>();

  private DdlScript(List<Change> given, Function<DbObject, Rows> rows) {
    List<Change> changes =
        withoutRebuilds(given.stream().flatMap(DdlScript::anewIfEnforcementChanges).toList());
    this.rows = rows;
    changes.stream()
        .filter(change -> change.object().is(Kind.TABLE))
        .forEach(change -> tables.put(change.relation(), change));
    for (Change table : tables.values()) {
      table
          .object()
          .parents()
          .forEach(
              parent ->
                  children
                      .computeIfAbsent(parent.id().oid(), unused -> new ArrayList<>())
                      .add(table));
    }
    created = created(changes);
    altered = altered(changes);
    dropped =
        changes.stream().filter(change -> change.after() == null).map(Change::object).toList();
  }

  public static List<Step> of(List<Change> changes, Function<DbObject, Rows> rows) {
    DdlScript script = new DdlScript(changes, rows);
    Drops drops = new Drops(script.dropped, script.altered, script.created);
    script.altered.forEach(
        change ->
            script.steps.addAll(Settings.first(requireNonNull(change.before()), change.object())));
    script.steps.addAll(drops.ofParts());
    script.rename();
    script.steps.addAll(drops.ofTheRest());
    script.createAndAlter();
    script.completeTables();
    script.altered.forEach(
        change -> script.steps.addAll(Settings.of(change.before(), change.object())));
    script.created.forEach(object -> script.steps.addAll(Settings.of(null, object)));
    return script.steps;
  }

  /** A foreign key that becomes ENFORCED checks the rows, so it is added as any new one is. */
  private static Stream<Change> anewIfEnforcementChanges(Change change) {
    DbObject before = change.before();
    DbObject after = change.after();
    return before != null && after != null && before.isNotEnforced() != after.isNotEnforced()
        ? Stream.of(new Change(before, null), new Change(null, after))
        : Stream.of(change);
  }

  /**
   * Makes one change of the drop and creation of a part that only got a new OID, as from ALTER TYPE
   * or REINDEX. The target rebuilds its own.
   */
  private static List<Change> withoutRebuilds(List<Change> given) {
    Map<List<Object>, List<Change>> alike =
        given.stream()
            .filter(DdlScript::isRebuildable)
            .collect(groupingBy(change -> signature(change.object())));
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
    List<Change> changes = new ArrayList<>();
    for (Change change : given) {
      List<Object> signature = isRebuildable(change) ? signature(change.object()) : List.of();
      List<Change> pair = alike.getOrDefault(signature, List.of());
      if (pair.size() < 2 || adopting.contains(signature)) {
        changes.add(change);
      } else if (change.after() != null) {
        pair.stream()
            .filter(other -> other.after() == null)
            .forEach(other -> changes.add(new Change(other.before(), change.after())));
      }
    }
    return changes;
  }

  private static List<Object> signature(DbObject part) {
    String definition = String.valueOf(part.fact(Fact.DEFINITION));
    return List.of(
        part.kind(), part.tableOid(), part.name().name(), part.is(Fact.UNIQUE), definition);
  }

  private static boolean isRebuildable(Change change) {
    return (change.before() == null || change.after() == null)
        && Set.of(Kind.INDEX, Kind.CONSTRAINT, Kind.STATISTICS).contains(change.object().kind());
  }

  private void add(Action action, DbObject object, List<String> statements) {
    if (!statements.isEmpty()) {
      steps.add(new Step(action, object, statements));
    }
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
      DbObject subject =
          Alteration.movesWithItsTable(before, after) ? before.movedTo(after) : before;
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
        NotNulls notNulls =
            new NotNulls(after, children.getOrDefault(change.relation(), List.of()), dropped);
        add(Action.ALTER, after, ColumnChanges.of(before, after, rows.apply(after), notNulls));
      } else if (after.table() != null
          && requireNonNull(change.before()).differs(after, Fact.COLUMN_ID)) {
        // No MAP may have taken the sequence while it stood alone.
        add(Action.CREATE, after, Creation.of(after));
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
          || (isNewPartition && part.isCheck())) {
        add(Action.CREATE, part, create(part));
      }
    }
    tables.values().stream()
        .filter(table -> table.after() != null)
        .sorted(Comparator.comparing(this::depth))
        .forEach(table -> add(Action.JOIN, table.object(), join(table.before(), table.object())));
    for (Change change : altered) {
      DbObject after = change.object();
      add(Action.ALTER, after, Alteration.of(requireNonNull(change.before()), after));
    }
  }

  /** A constraint that has taken over an index on the source does so on the target too. */
  private List<String> create(DbObject part) {
    for (DbObject index : dropped) {
      if (index.is(Kind.INDEX)
          && !index.is(Fact.INVALID)
          && Long.toString(index.id().oid()).equals(part.fact(Fact.INDEX_ID))) {
        String type = part.is(ConstraintType.PRIMARY_KEY) ? "PRIMARY KEY" : "UNIQUE";
        String deferral = requireNonNullElse(part.fact(Fact.DEFERRAL), "");
        String definition = type + " USING INDEX " + index.quotedName() + " " + deferral;
        return List.of(Creation.addConstraint(part, definition));
      }
    }
    return Creation.of(part);
  }
}
