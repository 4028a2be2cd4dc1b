package io.pgtrail.migrate;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.commons.lang3.function.Failable;
import org.jspecify.annotations.Nullable;

/**
 * The last outcome of each kind of task of a group, and the tables that tasks have left undone.
 * Each step is on disk before it is taken, so after a kill the record says where the task stood.
 * Only the holder of the group's task lock writes it.
 */
public final class TaskLog {
  private static final int VERSION = 1;

  public enum Kind {
    SETUP,
    LOAD,
    VERIFY,
    REPAIR,
    CUTOVER;

    /** Returns the word for the task in messages and in pg_stat_activity. */
    public String verb() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public enum Status {
    RUNNING,
    DONE,
    FAILED
  }

  /** The last task of a kind, and the command that runs it again. */
  public record Outcome(
      Kind kind,
      String command,
      Status status,
      Instant began,
      @Nullable Instant ended,
      String step,
      @Nullable String failure) {
    Outcome interrupted() {
      String where = step.isEmpty() ? "" : " at this step: " + step;
      String why = "It was interrupted" + where + ". Run " + command + " again.";
      return status == Status.RUNNING ? with(Status.FAILED, null, why) : this;
    }

    Outcome with(Status result, @Nullable Instant end, @Nullable String why) {
      return new Outcome(kind, command, result, began, end, step, why);
    }

    Outcome at(String next) {
      return new Outcome(kind, command, status, began, ended, next, failure);
    }
  }

  /**
   * What a task was to load or to find equal, and has not.
   *
   * @param tables null if it ended before it knew which they are
   * @param failure null while it runs
   */
  public record Undone(
      Kind kind, String command, @Nullable List<TableName> tables, @Nullable String failure) {
    Undone failing(@Nullable String why) {
      return failure != null ? this : new Undone(kind, command, tables, why);
    }

    Undone keeping(Predicate<TableName> test) {
      return tables == null
          ? this
          : new Undone(kind, command, tables.stream().filter(test).toList(), failure);
    }

    String warning() {
      String subject =
          tables == null
              ? "did not finish"
              : (kind == Kind.VERIFY ? "has not found equal: " : "has not loaded: ")
                  + Listing.of(tables);
      return "The last " + kind + " " + subject + ". " + failure;
    }
  }

  public record Stored(int version, List<Outcome> outcomes, List<Undone> undone) {
    /** Reports each RUNNING task as interrupted. The caller knows that no task holds the lock. */
    Stored interrupted() {
      String why =
          outcomes.stream()
              .filter(outcome -> outcome.status() == Status.RUNNING)
              .map(outcome -> outcome.interrupted().failure())
              .findFirst()
              .orElse("");
      return new Stored(
          VERSION,
          outcomes.stream().map(Outcome::interrupted).toList(),
          undone.stream().map(each -> each.failing(why)).toList());
    }

    public List<String> warnings() {
      return undone.stream().filter(each -> each.failure() != null).map(Undone::warning).toList();
    }
  }

  private final @Nullable Path file;
  private final Map<Kind, Outcome> outcomes = new EnumMap<>(Kind.class);
  private final List<Undone> undone = new ArrayList<>();
  private @Nullable Kind running;
  private String command = "";

  /** The caller holds the group's task lock. */
  public TaskLog(Home home, GroupName group) throws IOException {
    file = home.checkpointFile(group, Groups.TASKS);
    Stored stored = stored(file).interrupted();
    stored.outcomes().forEach(outcome -> outcomes.put(outcome.kind(), outcome));
    undone.addAll(stored.undone());
  }

  private TaskLog() {
    file = null;
  }

  /** Returns a log that stores nothing. The table states alone record a Replicat's own loads. */
  public static TaskLog unrecorded() {
    return new TaskLog();
  }

  public static Stored read(Home home, GroupName group) throws IOException {
    // The lock is checked before and after the read, since a task may begin or end meanwhile.
    Path lock = home.processFile(group, Groups.TASK_LOCK);
    boolean ran = ExclusiveLock.holder(lock).isPresent();
    Stored stored = stored(home.checkpointFile(group, Groups.TASKS));
    return ran || ExclusiveLock.holder(lock).isPresent() ? stored : stored.interrupted();
  }

  private static Stored stored(Path file) throws IOException {
    return requireNonNullElse(
        Json.read(file, Stored.class, VERSION), new Stored(VERSION, List.of(), List.of()));
  }

  public synchronized void begin(Kind kind, String newCommand) {
    running = kind;
    command = newCommand;
    outcomes.put(kind, new Outcome(kind, command, Status.RUNNING, Instant.now(), null, "", null));
    if (kind == Kind.LOAD || kind == Kind.SETUP) {
      undone.removeIf(each -> each.tables() == null && each.command().equals(command));
      undone.add(new Undone(kind, command, null, null));
    }
    save();
  }

  public synchronized void step(String step) {
    if (running != null) {
      outcomes.computeIfPresent(running, (kind, outcome) -> outcome.at(step));
      save();
    }
  }

  /** INFO warns of these tables if the task fails before it calls {@link #settle} for them. */
  public synchronized void expect(Collection<TableName> tables) {
    if (running != null) {
      undone.removeIf(each -> each.tables() == null && each.kind() == running);
      settle(tables);
      if (!tables.isEmpty()) {
        undone.add(new Undone(running, command, List.copyOf(tables), null));
      }
      save();
    }
  }

  /** Ends the warning for tables that are correct, or whose states now say what they need. */
  public synchronized void settle(Collection<TableName> tables) {
    Set<TableName> settled = Set.copyOf(tables);
    undone.removeIf(each -> each.tables() == null && each.failure() != null && !settled.isEmpty());
    retain(table -> !settled.contains(table));
  }

  /** Keeps the warnings only for these tables, so that none stays for a table that was dropped. */
  public synchronized void retain(Predicate<TableName> tables) {
    undone.replaceAll(each -> each.keeping(tables));
    undone.removeIf(each -> List.of().equals(each.tables()));
    save();
  }

  /** Ends all warnings, once every table of the group is known to be correct. */
  public synchronized void settleAll() {
    undone.clear();
    save();
  }

  /** Records the outcome. A null fault means success. */
  public synchronized void end(@Nullable Fault fault) {
    if (running == null) {
      return;
    }
    String failure = fault == null ? null : fault.code().id() + " " + fault.text();
    Status status = fault == null ? Status.DONE : Status.FAILED;
    outcomes.computeIfPresent(
        running, (kind, outcome) -> outcome.with(status, Instant.now(), failure));
    // A command that matched no table, or was refused as such, leaves no work to warn of.
    boolean leavesWork =
        fault != null && fault.code() != Code.TABLE_UNKNOWN && fault.code() != Code.BAD_COMMAND;
    if (leavesWork || fault == null) {
      undone.removeIf(
          each -> each.tables() == null && each.kind() == running && each.failure() != null);
    }
    undone.removeIf(each -> each.failure() == null && !leavesWork);
    undone.replaceAll(each -> each.failing(failure));
    running = null;
    save();
  }

  private void save() {
    if (file != null) {
      Stored stored = new Stored(VERSION, List.copyOf(outcomes.values()), undone);
      Failable.run(() -> DurableFiles.publish(file, Json.encode(stored)));
    }
  }
}
