package io.pgtrail.admin.monitor;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.TargetType;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.WalRetention;
import io.pgtrail.manager.Manager;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Slot;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.Lag;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** What INFO and LAG show. It only reads, and works whether the groups run or not. */
public record Monitor(Admin admin, Home home) {
  /** Heartbeats come every second, so a trail that has been silent for this long has a cause. */
  private static final Duration STARVED = Duration.ofSeconds(4);

  private static final Duration LOG_END_TIMEOUT = Duration.ofSeconds(3);

  /** An Extract's slot; if the source could not be asked, {@code problem} says why. */
  public record SlotView(
      String name,
      String database,
      @Nullable Slot slot,
      long retainedBytes,
      @Nullable String warning,
      @Nullable String problem) {}

  /** A trail that a group writes, and its durable end. */
  public record TrailView(
      String path, boolean remote, GroupName writer, TrailPosition end, int megabytes) {}

  /** Where a group's files are. */
  public record Places(
      String home,
      String report,
      String parameters,
      String checkpoint,
      String process,
      String errorLog) {}

  public GroupView view(Group group) throws IOException {
    Observed seen = Observed.of(home, group.name());
    Instant now = Instant.now();
    Status status = seen.status();
    boolean starved =
        group.input() != null
            && seen.isAlive()
            && status != null
            && status.atEnd()
            && Lag.atLeast(home, group, seen, now).compareTo(STARVED) > 0;
    return GroupView.of(home, group, seen, starved ? whyStarved(group) : null, now);
  }

  private String whyStarved(Group group) throws IOException {
    Group writer = admin.groups().writerOf(group.inputTrail(home));
    String start = "More in trail " + group.input() + ", whose writer ";
    if (writer == null) {
      return start + "is in another home. Check its Extract and pump, and that Manager runs here.";
    }
    Observed seen = Observed.of(home, writer.name());
    if (!seen.isAlive()) {
      return start + writer.title() + " is " + seen.state() + ".";
    }
    if (seen.status() != null && seen.status().waitingFor() != null) {
      return start + writer.title() + " waits for: " + seen.status().waitingFor();
    }
    Duration lag = Lag.atLeast(home, writer, seen, Instant.now());
    return start + writer.title() + " lags by " + lag.toSeconds() + " seconds.";
  }

  /** Returns all groups, with Manager first. */
  public List<GroupView> all() throws IOException {
    List<GroupView> views = new ArrayList<>(List.of(view(Group.MANAGER)));
    for (Group group : admin.groups().all()) {
      views.add(view(group));
    }
    return views;
  }

  /** Returns the view of a group, and throws unless it runs. */
  public GroupView running(Group group) throws IOException {
    GroupView view = view(group);
    if (view.pid() == null) {
      throw new Fault(
          Code.GROUP_NOT_RUNNING,
          group.title() + " is not currently running.",
          "INFO " + group.title() + " shows where it stopped.");
    }
    return view;
  }

  /** While its file has an error, a running Manager keeps the port that it had. */
  public int managerPort() throws IOException {
    try {
      return Manager.parameters(home).port();
    } catch (Fault unreadable) {
      return Integer.parseInt(admin.processes().ask(Group.MANAGER, Mailbox.Action.PORT, "").text());
    }
  }

  /** Null for a group that is not registered. */
  public @Nullable SlotView slot(Group group) throws IOException {
    Registration registration = Registration.read(home, group.name());
    if (registration == null) {
      return null;
    }
    String name = registration.slot();
    String database = registration.source().database();
    try {
      ExtractParameters parameters =
          Files.exists(group.parameterPath(home)) ? group.extractParameters(home) : null;
      Endpoint endpoint =
          parameters != null ? Logins.resolve(home, parameters.common()) : admin.requireLogin();
      Slot slot =
          Admin.on(endpoint.impatient(), "read the slot", connection -> Slot.find(connection, name))
              .orElse(null);
      if (slot == null) {
        return new SlotView(
            name, database, null, 0, null, "It does not exist on " + endpoint.hosts() + ".");
      }
      String warning =
          parameters == null ? null : WalRetention.warning(slot, parameters.walWarningBytes());
      return new SlotView(name, database, slot, slot.retainedBytes(), warning, null);
    } catch (Fault fault) {
      return new SlotView(name, database, null, 0, null, fault.problem());
    }
  }

  /** Whether the group has dealt with all that there was when it was asked. */
  public boolean isAtLogEnd(Group group) throws IOException {
    running(group);
    Lsn walEnd =
        group.captures()
            ? Admin.on(Logins.ofExtract(home, group), "read the end of the WAL", Slot::walEnd)
            : null;
    DurableEnd trailEnd = group.input() == null ? null : DurableEnd.read(group.inputTrail(home));
    for (Instant deadline = Instant.now().plus(LOG_END_TIMEOUT);
        Instant.now().isBefore(deadline);
        LockSupport.parkNanos(Duration.ofMillis(50).toNanos())) {
      GroupView view = running(group);
      // Heartbeats alone move a Replicat's checkpoint only now and then, so its own word counts
      // too.
      if (walEnd != null
          ? view.lsn() != null && !view.lsn().isBefore(walEnd)
          : trailEnd != null
              && view.position() != null
              && (!view.position().isBefore(trailEnd.position())
                  || (view.atEnd() && Instant.now().plusSeconds(2).isAfter(deadline)))) {
        return true;
      }
    }
    return false;
  }

  /** The source's transactions that have written, which Extract gets only when they commit. */
  public List<String> openTransactions(Group group) throws IOException {
    if (!group.captures()) {
      throw new Fault(
          Code.BAD_COMMAND,
          group.title() + " does not read a database.",
          "Ask the Extract that does.");
    }
    List<String> open =
        new ArrayList<>(
            Admin.on(
                Logins.ofExtract(home, group),
                "list the open transactions",
                Sessions::openTransactions));
    if (group.extractParameters(home).streaming() != ExtractParameters.Streaming.OFF) {
      new Mailbox(home, group).ask(Mailbox.Action.SPOOLED, "").text().lines().forEach(open::add);
    }
    return open;
  }

  public List<TrailView> trails(Group group) throws IOException {
    Status status = Status.read(home, group.name());
    List<TrailView> trails = new ArrayList<>();
    for (Group.Output output : group.outputs()) {
      DurableEnd here = DurableEnd.read(home.trail(output.path()));
      TrailPosition end = new TrailPosition(output.firstSequence(), 0);
      if (here != null && here.incarnation().equals(output.incarnation())) {
        end = here.position();
      } else if (status != null && status.trailEnds().size() == group.outputs().size()) {
        end = status.trailEnds().get(trails.size());
      }
      trails.add(
          new TrailView(output.path(), output.remote(), group.name(), end, output.megabytes()));
    }
    return trails;
  }

  /** Returns the trails of all groups whose path matches. */
  public List<TrailView> trails(String pattern) throws IOException {
    NamePattern glob =
        NamePattern.glob(pattern.startsWith("*") ? pattern : home.resolve(pattern).toString());
    List<TrailView> trails = new ArrayList<>();
    for (Group group : admin.groups().all()) {
      trails(group).stream()
          .filter(trail -> glob.matches(home.resolve(trail.path()).toString()))
          .forEach(trails::add);
    }
    return trails;
  }

  private String checkpointPlace(Group group) throws IOException {
    if (group.kind() != GroupKind.REPLICAT) {
      return group.captures()
          ? Registration.checkpointFile(home, group.name()).toString()
          : "beside each trail that it writes";
    }
    try {
      TargetType.Parameters target =
          Files.exists(group.parameterPath(home)) ? group.replicatParameters(home).target() : null;
      return target != null
          ? "with " + target.describe()
          : "table " + group.checkpointTable() + " of the target";
    } catch (Fault unreadable) {
      return "with the target";
    }
  }

  public Places files(Group group) throws IOException {
    return new Places(
        home.toString(),
        home.reportFile(group.name(), "rpt").toString(),
        group.parameterPath(home).toString(),
        checkpointPlace(group),
        home.processFile(group.name(), "status").toString(),
        home.errorLog().toString());
  }
}
