package io.pgtrail.admin.monitor;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.CommonParameters;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.migrate.Task;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.FinalCounts;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.State;
import io.pgtrail.runtime.status.Statistics;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.trail.Trail;
import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.FailableSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The figures that metrics, health and the console show. What takes a database or another process
 * is fetched by a thread of its own every few seconds, so a reading only ever costs some small
 * files, however often it is taken.
 */
public final class Readings implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(1);
  private static final Duration COUNTS_KEPT = Duration.ofSeconds(3);
  private static final Duration SLOTS_KEPT = Duration.ofSeconds(10);
  private static final long MAX_WAIT_SECONDS = 10;
  private static final long STALLED_SECONDS = 60;

  /**
   * A group, and what it is joined to.
   *
   * @param database the one that it reads or writes, or the other target; null for a pump, or if
   *     its parameters do not say
   * @param writes its trails
   * @param task how far its LOAD, VERIFY or CUTOVER has got
   * @param hasOldParameters whether it runs with other parameters than its file has now
   * @param discardedAt when it last wrote to its discard file; null if that is empty
   */
  public record Station(
      GroupView group,
      long operations,
      @Nullable String database,
      List<String> writes,
      Monitor.@Nullable SlotView slot,
      TaskProgress.@Nullable Reading task,
      boolean hasOldParameters,
      @Nullable Instant discardedAt) {}

  /** A trail of this host, and its file system. */
  public record Disk(String trail, long bytes, long freeBytes, long sizeBytes) {}

  /** {@code problems} make it unhealthy, and {@code warnings} do not. */
  public record Health(boolean healthy, List<String> problems, List<String> warnings) {}

  private final Admin admin;
  private final Home home;
  private final @Nullable GroupName only;
  private final Map<GroupName, Monitor.SlotView> slots = new ConcurrentHashMap<>();
  private final Map<GroupName, String> databases = new ConcurrentHashMap<>();
  private final Map<GroupName, List<Statistics.Entry>> counts = new ConcurrentHashMap<>();
  private final Map<GroupName, List<Statistics.Entry>> lastCounts = new ConcurrentHashMap<>();
  private final Map<GroupName, Long> pidsWithOldParameters = new ConcurrentHashMap<>();
  private final Map<GroupName, Instant> discards = new ConcurrentHashMap<>();
  private final Interval countsDue = new Interval(COUNTS_KEPT);
  private final Interval slotsDue = new Interval(SLOTS_KEPT);
  private final PeriodicTask periodicTask;
  private List<GroupName> known = List.of();

  /** Watches one group, or all groups if {@code only} is null. */
  public Readings(Admin admin, @Nullable GroupName only) {
    this.admin = admin;
    this.home = admin.home();
    this.only = only;
    periodicTask = PeriodicTask.start("readings", INTERVAL, this::fetch);
  }

  private List<Group> groups() throws IOException {
    return admin.groups().all().stream()
        .filter(group -> only == null || group.name().equals(only))
        .toList();
  }

  private void fetch() {
    try {
      List<Group> groups = groups();
      List<GroupName> names = groups.stream().map(Group::name).toList();
      boolean asksServers = slotsDue.isDue() || !names.equals(known);
      boolean asksGroups = countsDue.isDue();
      known = names;
      lastCounts.keySet().retainAll(names);
      for (Group group : groups) {
        if (asksServers) {
          keep(databases, group, () -> database(group));
          keep(slots, group, () -> admin.monitor().slot(group));
        }
        if (asksGroups) {
          keep(counts, group, () -> admin.processes().totals(group));
          lastCounts.compute(group.name(), (name, earlier) -> counts.getOrDefault(name, earlier));
        }
        if (asksGroups && only == null) {
          keep(pidsWithOldParameters, group, () -> pidWithOldParameters(group));
          keep(discards, group, () -> admin.files().lastDiscard(group));
        }
      }
    } catch (IOException | Fault e) {
      // The next reading meets the same failure, and reports it to its caller.
    }
  }

  private static <T> void keep(
      Map<GroupName, T> kept, Group group, FailableSupplier<@Nullable T, IOException> fetch) {
    try {
      T found = fetch.get();
      kept.compute(group.name(), (name, earlier) -> found);
    } catch (IOException | Fault notNow) {
      kept.remove(group.name());
    }
  }

  private @Nullable Long pidWithOldParameters(Group group) throws IOException {
    long pid = Observed.of(home, group.name()).pid();
    String running = admin.processes().ask(group, Mailbox.Action.PARAMETERS, "").text();
    try {
      CommonParameters saved =
          group.kind() == GroupKind.REPLICAT
              ? group.replicatParameters(home).common()
              : group.extractParameters(home).common();
      return running.equals(GroupRun.fingerprint(saved)) ? null : pid;
    } catch (Fault unreadable) {
      return pid;
    }
  }

  private @Nullable String database(Group group) throws IOException {
    if (group.kind() == GroupKind.EXTRACT) {
      return group.isPump() ? null : Logins.ofExtract(home, group).toString();
    }
    ReplicatParameters parameters = group.replicatParameters(home);
    return parameters.target() != null
        ? parameters.target().describe()
        : Logins.resolve(home, parameters.common()).toString();
  }

  public List<Station> stations() throws IOException {
    periodicTask.check();
    List<Station> stations = new ArrayList<>();
    for (Group group : groups()) {
      Status status = Status.read(home, group.name());
      GroupView view = admin.monitor().view(group);
      stations.add(
          new Station(
              view,
              status == null ? 0 : status.operations(),
              databases.get(group.name()),
              group.outputs().stream().map(Group.Output::path).toList(),
              slots.get(group.name()),
              Task.progress(home, group.name()),
              view.pid() != null && view.pid().equals(pidsWithOldParameters.get(group.name())),
              discards.get(group.name())));
    }
    return stations;
  }

  /** Returns the counts by table since the process began, or none unless it runs. */
  public List<Statistics.Entry> counts(GroupName group) {
    return counts.getOrDefault(group, List.of());
  }

  /**
   * Returns the counts of the running process, or else of the last one as far as they are known.
   */
  public List<Statistics.Entry> latestCounts(GroupName group) throws IOException {
    List<Statistics.Entry> atEnd = FinalCounts.read(home, group);
    return atEnd != null ? atEnd : lastCounts.getOrDefault(group, List.of());
  }

  public List<Disk> disks() throws IOException {
    Set<Trail> trails = new LinkedHashSet<>();
    for (Group group : groups()) {
      group.outputs().stream()
          .filter(output -> !output.remote())
          .forEach(output -> trails.add(home.trail(output.path())));
      Stream.ofNullable(group.input()).map(home::trail).forEach(trails::add);
    }
    List<Disk> disks = new ArrayList<>();
    for (Trail trail : trails) {
      File directory = trail.directory().toFile();
      // A file that a purge has just taken has the length 0.
      long bytes =
          trail.sequences().stream()
              .mapToLong(number -> trail.file(number).toFile().length())
              .sum();
      String name = home.shorten(trail.prefix());
      disks.add(new Disk(name, bytes, directory.getUsableSpace(), directory.getTotalSpace()));
    }
    return disks;
  }

  /** A group that was stopped on purpose is no problem. One that runs and gets nowhere is. */
  public Health health() throws IOException {
    List<String> problems = new ArrayList<>();
    List<String> warnings = new ArrayList<>();
    for (Station station : stations()) {
      GroupView group = station.group();
      if (group.state() == State.ABENDED) {
        problems.add(group.title() + " has abended.");
      } else if (group.pid() == null) {
        warnings.add(group.title() + " is stopped.");
      } else if (group.waitingFor() != null && group.lagSeconds() >= MAX_WAIT_SECONDS) {
        problems.add(group.title() + " waits for: " + group.waitingFor());
      } else if (Math.min(group.lagSeconds(), group.secondsSinceCheckpoint()) >= STALLED_SECONDS) {
        problems.add(
            "%s has not moved its checkpoint for %s seconds."
                .formatted(group.title(), group.secondsSinceCheckpoint()));
      }
      group.warnings().forEach(warning -> warnings.add(group.title() + ": " + warning));
    }
    return new Health(problems.isEmpty(), problems, warnings);
  }

  @Override
  public void close() {
    periodicTask.close();
  }
}
