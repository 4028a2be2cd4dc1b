package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.DdlRules;
import io.pgtrail.model.Event;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.schema.DbObject.Kind;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one command has done to the source's objects. It is the content of a DDL record.
 *
 * @param statement the client's text, for the record only; empty where it might show what TABLE
 *     leaves out
 * @param subjects what the server says that it was run on
 * @param refills the tables whose rows follow it, in place of all that they had
 * @param departures for the tables of which the publication or a TABLE withholds changes, how their
 *     targets differ from a mirror. It is null in version 1
 * @param needed the older objects that the changed ones have come to need, which a target may lack
 * @param failure why the source could not describe the command, which then has no changes
 */
public record DdlCommand(
    int version,
    String tag,
    String role,
    String statement,
    List<String> subjects,
    List<Change> changes,
    List<Refill> refills,
    @Nullable List<Departures> departures,
    @Nullable List<DbObject> needed,
    @Nullable String failure) {
  public static final int VERSION = 3;

  /** A table, and the names of the ways in which its targets differ from it. */
  public record Departures(long oid, List<String> names) {}

  /**
   * An object before and after; null where it did not exist.
   *
   * @param unmapped whether a TABLE on the way does not take it, so that its rows do not come
   */
  public record Change(
      @Nullable DbObject before, @Nullable DbObject after, @Nullable Boolean unmapped) {
    public Change(@Nullable DbObject before, @Nullable DbObject after) {
      this(before, after, null);
    }

    /** Returns the object as it is after the command, or as it was before a drop. */
    public DbObject object() {
      return after != null ? after : requireNonNull(before);
    }

    /** The table that it is or belongs to; 0 if none. */
    public long relation() {
      return object().is(Kind.TABLE) ? object().id().oid() : object().tableOid();
    }

    public boolean renames() {
      return before != null && after != null && !before.name().equals(after.name());
    }

    /** Applies a function to the object before and after. The result has no {@code unmapped}. */
    public Change map(UnaryOperator<DbObject> function) {
      return new Change(
          before == null ? null : function.apply(before),
          after == null ? null : function.apply(after));
    }

    public Stream<DbObject> both() {
      return Stream.concat(Stream.ofNullable(before), Stream.ofNullable(after));
    }
  }

  /**
   * A table whose rows follow the command: because it has {@code entered} the capture, or else
   * because the command has computed new values.
   */
  public record Refill(long oid, boolean entered) {}

  public static DdlCommand undescribed(
      String tag, String role, String statement, List<String> subjects, String failure) {
    return new DdlCommand(
        VERSION, tag, role, statement, subjects, List.of(), List.of(), null, null, failure);
  }

  /** Returns what the history says of a command that has no changes. */
  public String whyUnchanged() {
    return failure == null
        ? DdlHistory.OUT_OF_SCOPE
        : "It could not be captured: "
            + failure
            + ". Make the same change on the target. The Replicat stops at rows that do not fit until then.";
  }

  public static DdlCommand of(Event.Ddl event) {
    return Json.decode(event.content(), DdlCommand.class, VERSION, "A DDL record");
  }

  public Event.Ddl asEvent() {
    try {
      return new Event.Ddl(Json.line(this));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public @Nullable Refill refillOf(long oid) {
    return refills.stream().filter(refill -> refill.oid() == oid).findFirst().orElse(null);
  }

  public DdlCommand with(String newStatement, List<Change> newChanges, List<Refill> newRefills) {
    return new DdlCommand(
        version,
        tag,
        role,
        newStatement,
        subjects,
        newChanges,
        newRefills,
        departures,
        needed,
        failure);
  }

  public List<DbObject> olderObjects() {
    return requireNonNullElse(needed, List.of());
  }

  public DdlCommand needing(List<DbObject> objects) {
    return new DdlCommand(
        version,
        tag,
        role,
        statement,
        subjects,
        changes,
        refills,
        departures,
        objects.isEmpty() ? null : objects,
        failure);
  }

  public List<String> departuresOf(long oid) {
    return requireNonNullElse(departures, List.<Departures>of()).stream()
        .filter(each -> each.oid() == oid)
        .flatMap(each -> each.names().stream())
        .toList();
  }

  /** A command of version 1 without departures stays so, and older readers still take it. */
  public DdlCommand withDepartures(List<Departures> more) {
    List<Departures> all =
        Stream.concat(requireNonNullElse(departures, List.<Departures>of()).stream(), more.stream())
            .filter(
                each ->
                    !each.names().isEmpty()
                        && changes.stream().anyMatch(change -> change.relation() == each.oid()))
            .toList();
    return new DdlCommand(
        all.isEmpty() ? version : Math.max(2, version),
        tag,
        role,
        statement,
        subjects,
        changes,
        refills,
        all.isEmpty() ? null : all,
        needed,
        failure);
  }

  /**
   * A partitioned table has no rows, so only its partitions say what a new column holds in the old
   * ones.
   */
  public Change withMissingValues(Change change) {
    DbObject table = change.after();
    if (table == null || !table.is(Fact.PARTITION_KEY)) {
      return change;
    }
    Map<String, String> missing = new HashMap<>();
    changes.stream()
        .map(Change::object)
        .filter(other -> other.lineage().contains(table.name()))
        .flatMap(other -> other.members().stream())
        .filter(column -> column.is(Fact.MISSING))
        .forEach(column -> missing.put(column.name(), column.require(Fact.MISSING)));
    List<DbObject.Member> columns = new ArrayList<>();
    for (DbObject.Member column : table.members()) {
      String value = missing.get(column.name());
      columns.add(value == null ? column : column.with(Fact.MISSING, value));
    }
    return new Change(change.before(), table.withMembers(columns), change.unmapped());
  }

  /** What INCLUDE and EXCLUDE see of one of its changes. */
  public DdlRules.Subject subject(Change change, DdlRules.Scope scope) {
    String[] words =
        tag.replace("SELECT INTO", "CREATE TABLE").replace("TABLE AS", "TABLE").split(" ", 2);
    String type = change.object().is(Kind.CONSTRAINT) ? "TABLE" : change.object().keyword();
    boolean renames = changes.stream().anyMatch(Change::renames);
    return new DdlRules.Subject(
        scope,
        renames ? Set.of(words[0], "RENAME") : Set.of(words[0]),
        words.length == 2 ? words[1] : type,
        change
            .both()
            .flatMap(object -> Stream.concat(Stream.of(object.name()), object.lineage().stream()))
            .toList());
  }

  /** Returns the name under which the statistics count this command. */
  public TableName countedAs() {
    return changes.stream()
        .map(Change::object)
        .min(Comparator.comparing(object -> !object.is(Kind.TABLE)))
        .map(object -> requireNonNullElse(object.table(), object.name()))
        .orElseThrow();
  }

  /** Returns the names of the tables and other whole objects that it has dropped or renamed. */
  public List<TableName> namesGone() {
    return changes.stream()
        .filter(change -> change.after() == null || change.renames())
        .map(change -> requireNonNull(change.before()))
        .filter(object -> object.table() == null)
        .map(DbObject::name)
        .toList();
  }

  /** Returns the tag and the objects, as messages show them. */
  public String summary() {
    List<String> objects =
        !subjects.isEmpty()
            ? subjects
            : changes.stream()
                .map(Change::object)
                .filter(object -> object.table() == null || changes.size() == 1)
                .map(DbObject::toString)
                .toList();
    return tag + (objects.isEmpty() ? "" : " (" + Listing.of(objects) + ")");
  }

  /** The tables that it changes, by their names alone: as they were, and then as they are. */
  public List<TableDefinition> tables() {
    return changes.stream()
        .filter(change -> change.relation() != 0)
        .flatMap(
            change ->
                change
                    .both()
                    .filter(
                        object -> object.is(Kind.TABLE) || object.tableOid() == change.relation())
                    .map(
                        object -> TableDefinition.named((int) change.relation(), object.lineage())))
        .distinct()
        .toList();
  }
}
