package io.pgtrail.admin.setup;

import static java.util.Objects.requireNonNull;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.slot.Registrar;
import io.pgtrail.extract.slot.Reset;
import io.pgtrail.extract.slot.SlotComment;
import io.pgtrail.extract.slot.Takeover;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Sets Extracts and pumps up, and takes them down. */
public record ExtractAdmin(Admin admin, Home home, Groups groups) {
  /** The slot that REGISTER made. */
  public record Registered(GroupName group, String slot, String database, Lsn lsn) {}

  /** Where REGISTER gets the slot from. */
  public enum SlotOrigin {
    NEW,
    ADOPT,
    RESET
  }

  /**
   * The group need not exist yet, nor its parameter file. {@code database} is checked if given.
   * Null for a group that reads no slot, which then gets none.
   */
  public @Nullable Registered register(GroupName name, @Nullable String database, SlotOrigin origin)
      throws IOException {
    try (ExclusiveLock lock = groups.lock(name)) {
      Group group = groups.find(name);
      ExtractParameters parameters = parameters(name);
      if (group != null
          ? !groups.require(GroupKind.EXTRACT, name).captures()
          : parameters != null && (parameters.host() != null || parameters.loads())) {
        return null;
      }
      // The Extract will read what its own login names, wherever the shell is logged in.
      Endpoint endpoint =
          (admin.login() == null || origin == SlotOrigin.RESET) && parameters != null
              ? Logins.resolve(home, parameters.common())
              : admin.requireLogin();
      requireDatabase(endpoint, database);
      Registrar registrar = registrar(name, endpoint);
      Registration made =
          switch (origin) {
            case NEW -> registrar.register(parameters);
            case ADOPT -> new Takeover(registrar).adopt(parameters);
            case RESET ->
                new Reset(registrar)
                    .run(groups.require(GroupKind.EXTRACT, name).extractParameters(home));
          };
      return new Registered(
          name, made.slot(), endpoint.database(), requireNonNull(made.consistentPoint()));
    }
  }

  /** False if it was not registered. */
  public boolean unregister(GroupName name, @Nullable String database) throws IOException {
    try (ExclusiveLock lock = groups.lock(name)) {
      Registration registration = Registration.read(home, name);
      if (registration != null) {
        Endpoint source = ownSource(name, registration);
        requireDatabase(source, database);
        registrar(name, source).unregister(registration);
      }
      return registration != null;
    }
  }

  public Group add(NewGroup request, Role role) throws IOException {
    GroupName name = request.name();
    try (ExclusiveLock lock = groups.lock(name)) {
      admin.requireNew(name);
      Group group = request.as(role);
      Registration registration = Registration.read(home, name);
      if (!group.captures() && registration != null) {
        if (admin.login() == null) {
          throw new Fault(
              Code.NO_LOGIN,
              "REGISTER made a slot for %s, which reads none. Dropping it takes a login."
                  .formatted(group.title()),
              "Run DBLOGIN to the source, and then this command again.");
        }
        registrar(name, admin.requireLogin()).unregister(registration);
        admin.tell(
            Code.PARAMETER_UNNEEDED,
            group.title() + " reads no slot, so the one that REGISTER made for it was dropped.");
      }
      return admin.positions().saveNew(group);
    }
  }

  /**
   * Unregisters it too, as its slot would keep WAL for ever. The trail's files stay for their
   * readers.
   *
   * @param force go on even if the source cannot be cleaned
   */
  public void delete(Group group, boolean force) throws IOException {
    GroupName name = group.name();
    try (ExclusiveLock lock = groups.lock(name)) {
      Registration registration = Registration.read(home, name);
      if (registration != null) {
        try {
          registrar(name, ownSource(name, registration)).unregister(registration);
        } catch (Fault fault) {
          if (!force) {
            throw new Fault(
                fault.code(),
                "%s So the slot is still there, and %s was not deleted."
                    .formatted(fault.problem(), group.title()),
                fault.remedy() + " DELETE " + group.title() + " ! deletes it all the same.");
          }
          admin.tell(
              Code.LEFT_BEHIND,
              "%s If that database still exists, run there: %s"
                  .formatted(fault.problem(), registration.removalSql()));
        }
      }
      tellOfReaders(group);
      Registrar.forget(home, name);
      Status.delete(home, name);
      groups.delete(name);
      if (group.isPump()) {
        new RetentionMark(home, group).remove();
      }
    }
  }

  private void tellOfReaders(Group group) throws IOException {
    for (Group.Output output : group.outputs()) {
      Set<String> readers =
          output.remote() ? Set.of() : TrailReaders.groups(home.trail(output.path()));
      if (!readers.isEmpty()) {
        admin.tell(
            Code.LEFT_BEHIND,
            "Trail %s gets no more changes, and is still read by %s. Once they have finished it, DELETE them."
                .formatted(output.path(), Listing.of(readers)));
      }
    }
  }

  /** Whether another host has adopted the Extract's slot. */
  public boolean isTakenOver(GroupName name) throws IOException {
    Registration registration = Registration.read(home, name);
    return registration != null
        && Admin.on(
            ownSource(name, registration),
            "look for the slot",
            connection -> SlotComment.hasPassedOn(connection, registration));
  }

  private Registrar registrar(GroupName name, Endpoint source) throws IOException {
    return new Registrar(home, name, source, admin.notices());
  }

  private static void requireDatabase(Endpoint endpoint, @Nullable String database) {
    if (database != null && !database.equalsIgnoreCase(endpoint.database())) {
      throw new Fault(
          Code.BAD_COMMAND,
          "The command names the database " + database + ", and the login is to " + endpoint + ".",
          "DBLOGIN to " + database + " first.");
    }
  }

  /** A script that deletes both ends may well be logged in to the target. */
  private Endpoint ownSource(GroupName name, Registration registration) throws IOException {
    Endpoint login = admin.login();
    boolean isSource =
        login != null
            && Admin.on(
                login,
                "look for the slot",
                connection -> Slot.find(connection, registration.slot()).isPresent())
            && login.database().equals(registration.source().database());
    ExtractParameters parameters = isSource ? null : parameters(name);
    return parameters == null ? admin.requireLogin() : Logins.resolve(home, parameters.common());
  }

  /** Returns null if the file does not exist. */
  private @Nullable ExtractParameters parameters(GroupName name) throws IOException {
    Path file = groups.parameterPath(name);
    return Files.exists(file)
        ? ExtractParameters.read(home.parameterFile(file), name.value())
        : null;
  }
}
