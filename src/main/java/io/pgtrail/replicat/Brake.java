package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.DdlRules;
import io.pgtrail.config.StopRule;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * STOPBEFORE: refuses a transaction that does too much to the target, until an operator lets that
 * one through. A file in the home names the transaction, so no crash lets another through in its
 * place.
 */
public final class Brake {
  private static final int VERSION = 1;

  /** The file. */
  public record Stored(int version, Lsn commitLsn, Instant commitTime, boolean released) {}

  private final StopRule rule;
  private final DdlRules ddl;
  private final Path file;
  private final GroupName group;
  private final @Nullable Stored stored;
  private Event.@Nullable Begin transaction;
  private @Nullable TrailPosition counted;
  private long deletes;
  private long updates;

  Brake(Home home, GroupName group, StopRule rule, DdlRules ddl) throws IOException {
    this.rule = rule;
    this.ddl = ddl;
    this.group = group;
    this.file = home.checkpointFile(group, Groups.BRAKE);
    this.stored = Json.read(file, Stored.class, VERSION);
  }

  /** Lets through the transaction before which the group has last been stopped. */
  public static void release(Home home, Group group) throws IOException {
    Path file = home.checkpointFile(group.name(), Groups.BRAKE);
    Stored stopped = Json.read(file, Stored.class, VERSION);
    if (stopped == null) {
      throw new Fault(
          Code.BAD_POSITION,
          "STOPBEFORE has not stopped " + group.title() + ".",
          "START it without APPLYTRANSACTION.");
    }
    DurableFiles.publish(
        file, Json.encode(new Stored(VERSION, stopped.commitLsn(), stopped.commitTime(), true)));
  }

  void begin(Event.Begin begin) {
    transaction = begin;
    counted = null;
    deletes = 0;
    updates = 0;
  }

  /** A row that goes to several tables counts once. */
  void count(MappedChange change) throws IOException {
    RowChange.Kind kind = change.change().kind();
    if (kind == RowChange.Kind.INSERT || change.position().equals(counted)) {
      return;
    }
    counted = change.position();
    if (kind == RowChange.Kind.DELETE ? ++deletes == rule.deletes() : ++updates == rule.updates()) {
      long limit = kind == RowChange.Kind.DELETE ? rule.deletes() : rule.updates();
      stop(
          change.original(),
          kind + "S " + limit,
          "%ss at least %s rows, among them some of %s"
              .formatted(kind.name().toLowerCase(Locale.ROOT), limit, change.destination().name()),
          undo());
    }
  }

  void truncate(TrailRecord record, TableName table) throws IOException {
    if (rule.truncate()) {
      stop(record, "TRUNCATE", "truncates " + table, undo());
    }
  }

  void ddl(TrailRecord record, DdlCommand command, TableMap map, TableStates states)
      throws IOException {
    for (DdlCommand.Change change :
        rule.drop() ? command.changes() : List.<DdlCommand.Change>of()) {
      String dropped = droppedBy(change);
      if (dropped != null
          && change
              .both()
              .flatMap(table -> table.lineage().stream())
              .anyMatch(name -> map.routeOf(name) != null)
          && ddl.takes(command.subject(change, DdlRules.Scope.MAPPED), true)
          && states.whyCovered(change, requireNonNull(transaction).commitLsn(), map) == null) {
        stop(
            record,
            "DROP",
            "drops " + dropped,
            change.after() == null
                ? undo()
                : "the target still has the values: copy them back first");
      }
    }
  }

  /** Returns the table or the column that a change drops, or null. */
  private static @Nullable String droppedBy(DdlCommand.Change change) {
    DbObject before = change.before();
    DbObject after = change.after();
    if (before == null || !before.is(DbObject.Kind.TABLE)) {
      return null;
    }
    return after == null
        ? before.name().toString()
        : before.members().stream()
            .filter(column -> after.member(column.number()) == null)
            .map(
                column ->
                    "the column " + Identifiers.display(column.name()) + " of " + before.name())
            .findFirst()
            .orElse(null);
  }

  private String undo() {
    return "pgtrail undo "
        + group
        + " prints the SQL that reverses it on the source: run that first";
  }

  private void stop(TrailRecord record, String condition, String deed, String otherwise)
      throws IOException {
    Event.Begin open = requireNonNull(transaction);
    if (new Stored(VERSION, open.commitLsn(), open.commitTime(), true).equals(stored)) {
      return;
    }
    DurableFiles.publish(
        file, Json.encode(new Stored(VERSION, open.commitLsn(), open.commitTime(), false)));
    throw new ChangeFailure(
        record,
        new Fault(
            Code.BRAKED,
            "STOPBEFORE " + condition + ": the next transaction " + deed + ".",
            "If that was meant, run START REPLICAT %s, APPLYTRANSACTION. If not, %s, and then the same START."
                .formatted(group, otherwise)));
  }
}
