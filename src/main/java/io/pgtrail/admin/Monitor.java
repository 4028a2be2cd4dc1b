package io.pgtrail.admin;

import static java.util.Objects.requireNonNull;

import io.pgtrail.extract.Extract;
import io.pgtrail.extract.Registration;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.Group;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.process.Observed;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What INFO and LAG show. It only reads, and works whether the groups run or not. */
public final class Monitor {
  /** An Extract's slot; if the source could not be asked, {@code problem} says why. */
  public record SlotView(
      String name,
      String database,
      @Nullable Slot slot,
      long retainedBytes,
      @Nullable String problem) {}

  /** A trail that a group writes, and its durable end. */
  public record TrailView(String path, GroupName writer, TrailPosition end, int megabytes) {}

  private final Admin admin;
  private final Home home;

  Monitor(Admin admin) {
    this.admin = admin;
    this.home = admin.home();
  }

  public GroupView view(Group group) throws IOException {
    return GroupView.of(group, Observed.of(home, group.name()), Instant.now());
  }

  public List<GroupView> all() throws IOException {
    List<GroupView> views = new ArrayList<>();
    for (Group group : admin.groups().all()) {
      views.add(view(group));
    }
    return views;
  }

  /** Of a running group only: that of a stopped one says nothing about now. */
  public GroupView lag(Group group) throws IOException {
    GroupView view = view(group);
    if (view.pid() == null) {
      throw new Fault(
          Code.GROUP_NOT_RUNNING,
          group.title() + " is not currently running.",
          "INFO " + group.title() + " shows where it stopped.");
    }
    return view;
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
      Endpoint endpoint =
          Files.exists(group.parameterPath(home))
              ? Logins.resolve(home, Extract.parameters(home, group).common())
              : admin.requireLogin();
      Slot slot =
          Admin.on(endpoint.impatient(), "read the slot", connection -> Slot.find(connection, name))
              .orElse(null);
      return new SlotView(
          name,
          database,
          slot,
          slot == null ? 0 : slot.retainedBytes(),
          slot == null ? "It does not exist on " + endpoint.hosts() + "." : null);
    } catch (Fault fault) {
      return new SlotView(name, database, null, 0, fault.problem());
    }
  }

  public List<TrailView> trails(Group group) throws IOException {
    List<TrailView> trails = new ArrayList<>();
    for (Group.Output output : group.outputs()) {
      DurableEnd end = DurableEnd.read(home.trail(output.path()));
      boolean isOurs = end != null && end.incarnation().equals(output.incarnation());
      trails.add(
          new TrailView(
              output.path(),
              group.name(),
              isOurs ? requireNonNull(end).position() : TrailPosition.START,
              output.megabytes()));
    }
    return trails;
  }
}
