package io.pgtrail.extract.ddl;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.Renaming;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares the log's descriptions with the known ones, and brings those up to date. It lasts for
 * one source transaction, and leaves all that must outlive it to {@link KnownObjects}.
 */
final class Changes {
  private final KnownObjects known;
  private final Lsn commit;

  /** This transaction's own last descriptions of the objects that others have changed beside it. */
  private final Map<DbObject.Id, DbObject> unmerged = new HashMap<>();

  private final Set<DbObject.Id> seeded = new HashSet<>();
  private final List<Change> missed = new ArrayList<>();

  /** The changes of the command at hand. */
  private final Map<DbObject.Id, Change> changes = new LinkedHashMap<>();

  private long xid;

  Changes(KnownObjects known, Lsn commit) {
    this.known = known;
    this.commit = commit;
  }

  /** Takes a part of a seed for true, except for objects that have changed since it was read. */
  void seed(LogEntry.Descriptions entry) {
    XidSnapshot snapshot = XidSnapshot.parse(entry.snapshot());
    for (DbObject object : entry.objects()) {
      seeded.add(object.id());
      DbObject latest = known.get(object.id());
      boolean isDoubted =
          known.doubterOf(object.id().oid()) != 0 || known.doubterOf(object.tableOid()) != 0;
      if (snapshot.sees(known.lastToTouch(object)) && !object.equals(latest)) {
        known.put(object.id(), object, known.lastToTouch(object), commit);
        if (isDoubted) {
          missed.add(new Change(latest, object));
        }
      }
    }
  }

  /** Returns the changes that commands from old snapshots have made and could not describe. */
  List<Change> endSeed(XidSnapshot began) {
    for (DbObject.Id id : known.ids()) {
      if (!seeded.contains(id) && began.sees(known.writerOf(id))) {
        known.put(id, null, 0, commit);
      }
    }
    known.setComplete(true, commit);
    if (known.hasDoubts()) {
      known.setComplete(false, commit);
    }
    return missed;
  }

  /** Returns what a command has changed, with the tables that a rename has moved. */
  List<Change> of(
      LogEntry.Heading heading, LogEntry.Descriptions entry, List<LogEntry.Dropped> dropped) {
    changes.clear();
    xid = heading.xid();
    XidSnapshot snapshot = XidSnapshot.parse(entry.snapshot());
    Predicate<DbObject.Id> isSeen = id -> snapshot.sees(known.writerBesides(id, xid));
    List<DbObject> described = withNamesAsNow(withSchemasAsNow(entry, heading));
    Set<DbObject.Id> present = described.stream().map(DbObject::id).collect(toSet());
    Set<Long> whole =
        heading.relations().stream()
            .filter(oid -> known.has(DbObject.Id.ofRelation(oid)))
            .collect(toSet());
    List<DbObject> formerParts =
        known.referringTo(whole).stream().filter(part -> whole.contains(part.tableOid())).toList();
    if (!snapshot.sees(known.noteCommand(xid, commit)) && heading.hasOldSnapshot()) {
      doubtWhatItCannotSee(snapshot, described);
    }
    for (DbObject logged : described) {
      DbObject.Id id = logged.id();
      DbObject latest = known.get(id);
      if (Merge.hasUnread(logged)) {
        doubt(logged);
      }
      if (logged.is(DbObject.Kind.TABLE) && logged.owner().isEmpty()) {
        // The snapshot shows nothing of the table but the columns that this transaction has
        // altered.
        if (latest != null) {
          change(id, latest, Merge.ofColumns(logged, latest, droppedMembers(logged, dropped)));
          unmerged.put(id, logged);
        }
      } else if (isSeen.test(id) && !unmerged.containsKey(id)) {
        change(id, latest, Merge.withUnread(logged, latest));
      } else if (latest != null) {
        DbObject seen = unmerged.containsKey(id) ? unmerged.get(id) : known.asOf(id, snapshot);
        DbObject after = Merge.withUnread(logged, seen == null ? latest : seen);
        unmerged.put(id, after);
        change(id, latest, Merge.of(seen, after, latest, droppedMembers(after, dropped)));
      }
    }
    dropped.stream()
        .filter(gone -> gone.column() == 0)
        .flatMap(this::objectsOf)
        .forEach(gone -> change(gone.id(), gone, null));
    // No drop is reported for the sequence of a dropped identity, or an index that a constraint has
    // taken over.
    for (DbObject part : formerParts) {
      DbObject.Id table = DbObject.Id.ofRelation(part.tableOid());
      if (!present.contains(part.id())
          && isSeen.test(part.id())
          && known.has(part.id())
          && (!unmerged.containsKey(table)
              || described.stream().anyMatch(other -> isNamesake(other, part)))) {
        if (present.contains(table)) {
          change(part.id(), part, null);
        } else if (isSeen.test(table)) {
          known.put(part.id(), null, xid, commit);
        }
      }
    }
    // A table that has become unlogged is not described any more, and was not dropped.
    whole.stream()
        .map(DbObject.Id::ofRelation)
        .filter(id -> !present.contains(id) && isSeen.test(id) && known.has(id))
        .forEach(id -> known.put(id, null, xid, commit));
    followRenames();
    return List.copyOf(changes.values());
  }

  /**
   * A change of type makes a table's keys and indexes anew under their names, and reports no drop.
   */
  private static boolean isNamesake(DbObject one, DbObject other) {
    return one.kind() == other.kind()
        && one.tableOid() == other.tableOid()
        && one.name().equals(other.name());
  }

  /**
   * A snapshot hides what others have made since, so a command that changes such an object may
   * describe only a part of that.
   */
  private void doubtWhatItCannotSee(XidSnapshot snapshot, List<DbObject> described) {
    List<DbObject> unseen =
        known.ids().stream()
            .filter(id -> !snapshot.sees(known.writerBesides(id, xid)))
            .flatMap(id -> Stream.ofNullable(known.get(id)))
            .toList();
    Stream.concat(unseen.stream(), described.stream()).forEach(this::doubt);
  }

  private void doubt(DbObject object) {
    known.doubt(object.table() == null ? object.id().oid() : object.tableOid(), xid, commit);
  }

  /** Takes the changes that a capture of version 1 has found itself. */
  void learn(List<Change> found, HiddenValues hidden) {
    changes.clear();
    List<DbObject> objects = hidden.removeFrom(found.stream().map(Change::object).toList());
    for (int i = 0; i < found.size(); i++) {
      change(
          objects.get(i).id(),
          found.get(i).before(),
          found.get(i).after() == null ? null : objects.get(i));
    }
    followRenames();
  }

  private void followRenames() {
    List.copyOf(changes.values()).stream()
        .filter(
            change ->
                change.renames()
                    && (change.object().table() == null
                        || change.object().is(DbObject.Kind.SEQUENCE)))
        .forEach(this::followRename);
  }

  /** Another transaction may have renamed a schema between this command and its commit. */
  private List<DbObject> withSchemasAsNow(LogEntry.Descriptions entry, LogEntry.Heading heading) {
    Map<String, String> renamed = new HashMap<>();
    entry
        .schemas()
        .forEach(
            (name, oid) -> {
              DbObject.Id id =
                  new DbObject.Id("pg_namespace", oid == null ? 0 : Long.parseLong(oid));
              KnownObjects.Known schema = known.known(id);
              boolean isSubject =
                  heading.tag().equals("ALTER SCHEMA")
                      && entry.objects().stream().anyMatch(object -> object.id().equals(id));
              if (schema.object() != null && schema.formerNames().contains(name) && !isSubject) {
                renamed.put(name, schema.object().name().name());
              }
            });
    return renamed.isEmpty()
        ? entry.objects()
        : entry.objects().stream().map(Renaming.ofSchemas(renamed)::apply).toList();
  }

  /** The same holds for the types and functions that it names, and for a partition's parents. */
  private List<DbObject> withNamesAsNow(List<DbObject> described) {
    Set<DbObject.Id> done = new HashSet<>(described.stream().map(DbObject::id).toList());
    Map<Map.Entry<String, TableName>, TableName> renamed = new HashMap<>();
    for (DbObject object : described) {
      for (DbObject.Reference other :
          Stream.concat(object.parents().stream(), object.needs().stream()).toList()) {
        DbObject now = done.add(other.id()) ? known.get(other.id()) : null;
        if (now == null) {
          continue;
        }
        if (!now.name().equals(other.name()) && known.wasCalled(now.id(), other.name())) {
          renamed.put(Map.entry(now.id().catalog(), other.name()), now.name());
        }
        if (object.is(Fact.BOUND)
            && object.parents().contains(other)
            && object.lineage().size() == now.lineage().size() + 1) {
          for (int level = 1; level < now.lineage().size(); level++) {
            renamed.put(
                Map.entry("pg_class", object.lineage().get(level + 1)), now.lineage().get(level));
          }
        }
      }
    }
    renamed.entrySet().removeIf(each -> each.getKey().getValue().equals(each.getValue()));
    return renamed.isEmpty()
        ? described
        : described.stream().map(Renaming.ofObjects(renamed)::apply).toList();
  }

  private static Set<Long> droppedMembers(DbObject object, List<LogEntry.Dropped> dropped) {
    return dropped.stream()
        .filter(
            gone ->
                gone.column() == 0
                    ? object.is(DbObject.Kind.DOMAIN)
                    : gone.id().equals(object.id()) || object.is(DbObject.Kind.COMPOSITE))
        .map(gone -> gone.column() == 0 ? gone.id().oid() : (long) gone.column())
        .collect(toSet());
  }

  /**
   * Before version 17, REINDEX CONCURRENTLY gives an index another OID unseen, so that one is found
   * by its name.
   */
  private Stream<DbObject> objectsOf(LogEntry.Dropped gone) {
    return known.has(gone.id()) || !gone.id().catalog().equals("pg_class")
        ? Stream.ofNullable(known.get(gone.id()))
        : known.naming(List.of(gone.name().name())).stream()
            .filter(
                index ->
                    index.is(DbObject.Kind.INDEX)
                        && index.name().equals(gone.name())
                        && !changes.containsKey(index.id()));
  }

  private void change(DbObject.Id id, @Nullable DbObject before, @Nullable DbObject after) {
    if (!Objects.equals(before, after)) {
      known.put(id, after, xid, commit);
      changes.put(id, new Change(before, after));
    }
  }

  /**
   * A rename changes the descriptions of all that name the object, which the command did not lock
   * and so did not log.
   */
  private void followRename(Change rename) {
    TableName old = requireNonNull(rename.before()).name();
    DbObject renamed = rename.object();
    if (!renamed.is(DbObject.Kind.SCHEMA)) {
      Renaming renaming =
          Renaming.ofObjects(Map.of(Map.entry(renamed.id().catalog(), old), renamed.name()));
      Set<DbObject.Id> done = new HashSet<>(changes.keySet());
      for (List<Long> level = List.of(renamed.id().oid()); !level.isEmpty(); ) {
        List<DbObject> others =
            known.referringTo(level).stream().filter(other -> done.add(other.id())).toList();
        others.forEach(other -> follow(other, renaming));
        level =
            others.stream()
                .filter(other -> other.is(DbObject.Kind.TABLE) && other.lineage().contains(old))
                .map(other -> other.id().oid())
                .toList();
      }
      return;
    }
    Renaming renaming = Renaming.ofSchemas(Map.of(old.name(), renamed.name().name()));
    for (DbObject other : known.naming(List.of(old.name()))) {
      if (!changes.containsKey(other.id())) {
        follow(other, renaming);
      }
    }
    known.addFormerName(renamed.id(), old.name(), commit);
  }

  private void follow(DbObject before, Renaming renaming) {
    DbObject after = renaming.apply(before);
    if (!after.equals(before)) {
      known.put(after.id(), after, xid, commit);
    }
    if (!after.lineage().equals(before.lineage())) {
      changes.put(after.id(), new Change(before, after));
    }
  }
}
