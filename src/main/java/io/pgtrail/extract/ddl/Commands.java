package io.pgtrail.extract.ddl;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.extract.Definitions;
import io.pgtrail.mapping.Selection;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.Fact;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Makes the trail's DDL command of a command's changes: it decides which tables need their rows
 * sent or loaded, and adds the older objects that a target may lack.
 */
final class Commands {
  private static final Set<Long> NUMBER_TYPES = Set.of(20L, 21L, 23L, 700L, 701L, 1700L);
  private static final Set<Long> TEXT_TYPES = Set.of(25L, 1042L, 1043L);

  private final KnownObjects known;
  private final Selection selection;
  private final Definitions definitions;
  private final String slot;

  Commands(KnownObjects known, Selection selection, Definitions definitions, String slot) {
    this.known = known;
    this.selection = selection;
    this.definitions = definitions;
    this.slot = slot;
  }

  DdlCommand of(
      LogEntry.Heading heading,
      List<DbObject> described,
      List<Change> given,
      LogEntry.Effects effects)
      throws SQLException {
    Map<DbObject.Id, Change> changes = new LinkedHashMap<>();
    given.forEach(change -> changes.put(change.object().id(), change));
    Map<Long, DdlCommand.Refill> refills = new LinkedHashMap<>();
    for (LogEntry.Image image : effects.images()) {
      DbObject.Id id = DbObject.Id.ofRelation(image.oid());
      DbObject table = known.get(id);
      if (table != null && image.isFor(slot)) {
        Change change = changes.getOrDefault(id, new Change(table, table));
        boolean makesValues =
            image.isRewritten() && (effects.mayHaveUsing() || makesValues(change));
        if (makesValues
            || enters(change)
            || image.joined().contains(slot)
            || (image.listed().contains(slot) && moves(change))) {
          refills.put(image.oid(), new DdlCommand.Refill(image.oid(), !makesValues));
          known.setAwaitsJoin(id, false, definitions.commit());
        }
      }
    }
    List<Change> unsent =
        given.stream()
            .filter(change -> enters(change) && !refills.containsKey(change.relation()))
            .toList();
    Set<Long> published =
        definitions.published(
            unsent.stream()
                .filter(change -> change.before() != null)
                .map(Change::relation)
                .toList());
    Set<DbObject.Id> logged = described.stream().map(DbObject::id).collect(toSet());
    Set<Long> heldBack = new HashSet<>();
    for (Change table : unsent) {
      known.setAwaitsJoin(table.object().id(), true, definitions.commit());
      if (published.contains(table.relation())) {
        refills.put(table.relation(), new DdlCommand.Refill(table.relation(), true));
      } else if (!logged.contains(table.object().id())) {
        // The rename of its schema or parent could not publish it, so a target hears of it once it
        // has joined.
        heldBack.add(table.relation());
      }
    }
    changes.values().removeIf(change -> heldBack.contains(change.relation()));
    List<String> subjects =
        heading.tag().matches("GRANT|REVOKE") && !described.isEmpty()
            ? described.stream().limit(20).map(DbObject::toString).toList()
            : heading.subjects();
    return command(
        heading.tag(),
        heading.role(),
        heading.statement(),
        subjects,
        changes,
        List.copyOf(refills.values()));
  }

  /** Returns a command that has a target take a table as a new one, whose rows are to come. */
  DdlCommand refilling(DbObject table) throws SQLException {
    known.setAwaitsJoin(table.id(), false, definitions.commit());
    return command(
        "ALTER TABLE",
        table.owner(),
        "",
        List.of(table.toString()),
        new LinkedHashMap<>(),
        List.of(new DdlCommand.Refill(table.id().oid(), true)));
  }

  /** Returns the command for changes that only a seed has shown. */
  DdlCommand catchingUp(List<Change> missed) throws SQLException {
    Map<DbObject.Id, Change> changes = new LinkedHashMap<>();
    missed.forEach(change -> changes.put(change.object().id(), change));
    DbObject first = missed.get(0).object();
    List<String> subjects =
        missed.stream().limit(20).map(change -> change.object().toString()).toList();
    return command("ALTER " + first.keyword(), first.owner(), "", subjects, changes, List.of());
  }

  private DdlCommand command(
      String tag,
      String role,
      String statement,
      List<String> subjects,
      Map<DbObject.Id, Change> changes,
      List<DdlCommand.Refill> refills)
      throws SQLException {
    // A target may have to create a table whose rows it gets anew, so the command has all of it.
    Set<Long> whole = refills.stream().map(DdlCommand.Refill::oid).collect(toSet());
    Set<Long> older =
        whole.stream()
            .filter(
                oid ->
                    !changes.containsKey(DbObject.Id.ofRelation(oid))
                        || requireNonNull(changes.get(DbObject.Id.ofRelation(oid))).before()
                            != null)
            .collect(toSet());
    Stream.concat(
            older.stream().map(oid -> requireNonNull(known.get(DbObject.Id.ofRelation(oid)))),
            known.referringTo(older).stream().filter(part -> older.contains(part.tableOid())))
        .forEach(object -> changes.putIfAbsent(object.id(), new Change(object, object)));
    DdlCommand command =
        new DdlCommand(
            DdlCommand.VERSION,
            tag,
            role,
            statement,
            subjects,
            List.copyOf(changes.values()),
            refills,
            null,
            needed(changes, whole),
            null);
    return command.withDepartures(definitions.departures(command));
  }

  private boolean enters(Change change) {
    DbObject after = change.after();
    return after != null
        && after.is(Kind.TABLE)
        && !after.is(Fact.PARTITION_KEY)
        && selection.takes(after.lineage())
        && (change.before() == null || !selection.takes(change.before().lineage()));
  }

  private static boolean moves(Change change) {
    return change.both().map(DbObject::lineage).distinct().count() > 1;
  }

  /**
   * Whether a rewrite without USING may have made values that the same change on a target would
   * not.
   */
  private static boolean makesValues(Change change) {
    for (DbObject.Member column : change.object().members()) {
      DbObject.Member old =
          change.before() == null ? null : change.before().member(column.number());
      if (!column.is(Fact.GENERATED)
          && (old == null || (old.differs(column, Fact.TYPE_ID) && !convertsAlike(old, column)))) {
        return true;
      }
    }
    return false;
  }

  private static boolean convertsAlike(DbObject.Member old, DbObject.Member column) {
    List<Long> types =
        Stream.of(old, column)
            .map(each -> Long.valueOf(each.require(Fact.TYPE_ID).split(" ", 2)[0]))
            .toList();
    return NUMBER_TYPES.containsAll(types) || TEXT_TYPES.containsAll(types);
  }

  /** Returns all that the changed objects have come to need, directly or not, except tables. */
  private List<DbObject> needed(Map<DbObject.Id, Change> changes, Set<Long> whole) {
    Deque<DbObject.Id> waiting = new ArrayDeque<>();
    for (Change change : changes.values()) {
      DbObject before = change.before();
      if (change.after() != null) {
        Set<DbObject.Id> old =
            before == null || whole.contains(change.relation()) || moves(change)
                ? Set.of()
                : before.needs().stream().map(DbObject.Reference::id).collect(toSet());
        needsOf(change.after()).filter(id -> !old.contains(id)).forEach(waiting::add);
      }
    }
    Set<DbObject.Id> seen = new HashSet<>(changes.keySet());
    List<DbObject> needed = new ArrayList<>();
    while (!waiting.isEmpty()) {
      DbObject object = seen.add(waiting.element()) ? known.get(waiting.element()) : null;
      waiting.remove();
      if (object != null && !object.is(Kind.TABLE) && object.table() == null) {
        needed.add(object);
        needsOf(object).forEach(waiting::add);
      }
    }
    return needed;
  }

  private Stream<DbObject.Id> needsOf(DbObject object) {
    Set<String> called = object.calls();
    return Stream.concat(
        object.needs().stream().map(DbObject.Reference::id),
        known.naming(called).stream()
            .filter(other -> other.is(Kind.FUNCTION) && called.contains(other.name().name()))
            .map(DbObject::id));
  }
}
