package io.pgtrail.runtime.home;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Spelling;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.Trail;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The groups of a home: a file for each in dirchk, replaced whole at every change. */
public record Groups(Home home) {
  /** The extensions of the files in dirchk that last as long as their group. */
  public static final String RULED_TABLES = "ruled";

  public static final String VARIABLES = "vars";
  public static final String TASKS = "tasks";

  /** The extensions of the files that say what is left to a cutover, and how far one has got. */
  public static final String LEFT_TO_CUTOVER = "left";

  public static final String CUTOVER = "cutover";

  /** The extension of the file that lets a load resume inside a table. */
  public static final String BEGUN_COPIES = "copies";

  /** The extension of the file that names the transaction before which STOPBEFORE has stopped. */
  public static final String BRAKE = "brake";

  /** The lock in dirpcs of whoever moves a Replicat's checkpoint. */
  public static final String TARGET_LOCK = "target";

  /** The lock in dirpcs that allows a Replicat one task at a time. */
  public static final String TASK_LOCK = "task";

  private static final String EXTENSION = "grp";

  /** A change to a group, which may be refused. */
  @FunctionalInterface
  public interface Edit {
    Group apply(Group group) throws IOException;
  }

  public @Nullable Group find(GroupName name) throws IOException {
    return name.equals(GroupName.MANAGER)
        ? Group.MANAGER
        : read(home.checkpointFile(name, EXTENSION));
  }

  private static @Nullable Group read(Path file) throws IOException {
    StoredGroup stored = Json.read(file, StoredGroup.class, StoredGroup.VERSION);
    return stored == null ? null : stored.toGroup();
  }

  /** The group of this home that writes a trail; null if none does. */
  public @Nullable Group writerOf(Trail trail) throws IOException {
    DurableEnd end = DurableEnd.read(trail);
    for (Group group : all()) {
      for (Group.Output output : group.outputs()) {
        // A remote trail is here only if the pump's Manager is ours, which its incarnation shows.
        if (home.trail(output.path()).equals(trail)
            && (!output.remote()
                || end == null
                || output.incarnation().equals(end.incarnation()))) {
          return group;
        }
      }
    }
    return null;
  }

  /** The group, which must be of this kind if one is given. */
  public Group require(@Nullable GroupKind kind, GroupName name) throws IOException {
    Group group = find(name);
    if (group == null) {
      List<String> known = all().stream().map(other -> other.name().value()).toList();
      throw new Fault(
          Code.GROUP_UNKNOWN,
          (kind == null ? "Group" : kind) + " " + name + " does not exist in " + home + ".",
          Spelling.suggestion(name.value(), known)
              + "Create it with ADD %s, or name the right home by --home or PGTRAIL_HOME."
                  .formatted(kind == null ? "EXTRACT or ADD REPLICAT" : kind));
    }
    if (kind != null && group.kind() != kind) {
      throw new Fault(
          Code.GROUP_UNKNOWN,
          name + " is not of the kind " + kind + ".",
          "Name it as " + group.title() + ".");
    }
    return group;
  }

  /**
   * Returns the groups of this home through which changes reach a reader, and last the reader
   * itself.
   */
  public List<Group> wayTo(Group reader) throws IOException {
    List<Group> way = new ArrayList<>();
    for (Group group = reader;
        group != null && !way.contains(group);
        group = group.input() == null ? null : writerOf(group.inputTrail(home))) {
      way.add(0, group);
    }
    return way;
  }

  /** Extracts first, then by name. Manager is not among them. */
  public List<Group> all() throws IOException {
    List<Group> groups = new ArrayList<>();
    for (Path file : Home.list(home.resolve("dirchk"))) {
      Group group = file.toString().endsWith("." + EXTENSION) ? read(file) : null;
      if (group != null) {
        groups.add(group);
      }
    }
    groups.sort(Comparator.comparing(Group::kind).thenComparing(Group::name));
    return groups;
  }

  /** The caller holds the group's lock. */
  public void save(Group group) throws IOException {
    DurableFiles.publish(home.checkpointFile(group.name(), EXTENSION), Json.encode(group));
  }

  /**
   * Takes the lock of a stopped group, and saves what {@code edit} makes of it, if that differs.
   */
  public Group change(GroupKind kind, GroupName name, Edit edit) throws IOException {
    try (ExclusiveLock lock = lock(name)) {
      Group group = require(kind, name);
      Group changed = edit.apply(group);
      if (!changed.equals(group)) {
        save(changed);
      }
      return changed;
    }
  }

  /** The group need not exist yet. */
  public Path parameterPath(GroupName name) throws IOException {
    Group group = find(name);
    return group == null ? home.parameterPath(name) : group.parameterPath(home);
  }

  /** The caller holds the group's lock. */
  public void clearStart(GroupName name) throws IOException {
    save(require(null, name).withStart(null));
  }

  public void delete(GroupName name) throws IOException {
    for (String extension :
        List.of(
            EXTENSION,
            RULED_TABLES,
            VARIABLES,
            TASKS,
            LEFT_TO_CUTOVER,
            CUTOVER,
            BEGUN_COPIES,
            BRAKE)) {
      DurableFiles.delete(home.checkpointFile(name, extension));
    }
  }

  /** Keeps other processes from running or changing the group. */
  public ExclusiveLock lock(GroupName name) throws IOException {
    ExclusiveLock lock = ExclusiveLock.tryAcquire(lockFile(name));
    if (lock == null) {
      throw new Fault(
          Code.GROUP_RUNNING,
          name + " is already running, as process " + runningPid(name).orElse(0) + ".",
          "A group has one process. Stop that one first: STOP " + name + ".");
    }
    return lock;
  }

  /** The process that holds the group's lock. */
  public OptionalLong runningPid(GroupName name) throws IOException {
    return ExclusiveLock.holder(lockFile(name));
  }

  private Path lockFile(GroupName name) {
    return home.processFile(name, "lock");
  }
}
