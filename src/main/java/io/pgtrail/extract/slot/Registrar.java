package io.pgtrail.extract.slot;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.extract.KnownTables;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.SourceHistory;
import io.pgtrail.extract.SourceReadiness;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.extract.ddl.KnownObjects;
import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.pgoutput.SlotCreation;
import io.pgtrail.extract.publication.Coverage;
import io.pgtrail.extract.publication.OwnPublications;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Puts an Extract's publications and slot on its source, and takes them off again.
 *
 * <p>A failure removes what was made. A crash leaves a registration without a consistent point,
 * which the next REGISTER, UNREGISTER or start clears away. The caller holds the group's lock.
 */
public record Registrar(Home home, GroupName group, Endpoint endpoint, Notices notices) {

  /**
   * Creates the publications and the slot. Without parameters, the publications stay empty until
   * the first start.
   */
  public Registration register(@Nullable ExtractParameters parameters) throws IOException {
    return register(parameters, null);
  }

  /**
   * Registers an Extract that is to go on writing the trails of another, from a copy of that one's
   * source.
   */
  public Registration registerAfter(Registration predecessor, ExtractParameters parameters)
      throws IOException {
    return register(
        parameters,
        new Registration.Succession(
            Registration.Succession.Cause.CUTOVER,
            predecessor.trailSource(),
            predecessor.epoch().number() + 1,
            0,
            false,
            null));
  }

  private Registration register(
      @Nullable ExtractParameters parameters, Registration.@Nullable Succession succession)
      throws IOException {
    Registration earlier = Registration.read(home, group);
    if (earlier != null && earlier.consistentPoint() != null) {
      throw new Fault(
          Code.REGISTRATION,
          "EXTRACT " + group + " is registered already, with slot " + earlier.slot() + ".",
          "Go on with ADD EXTRACT or START. To begin anew, UNREGISTER EXTRACT %s first."
              .formatted(group));
    }
    if (Files.exists(Registration.checkpointFile(home, group))) {
      throw new Fault(
          Code.REGISTRATION,
          "EXTRACT %s has written a trail from a slot that is gone. A new slot would leave a gap in it."
              .formatted(group),
          SourceHistory.reset(group));
    }
    try (Connection connection = Connections.open(endpoint, "register " + group)) {
      SourceReadiness.require(connection, endpoint);
      SourceReadiness.requireFitIfStandby(connection, endpoint);
      SourceReadiness.reportRisks(
          connection, (problem, remedy) -> notices.tell(Code.SERVER_RISK, problem + "\n" + remedy));
      ReplicationConnection.Identity identity = identify();
      if (earlier != null) {
        requireSource(earlier, identity.source());
        remove(connection, earlier);
      }
      for (Slot slot : OurSlots.of(connection, group)) {
        if (slot.activePid() == 0) {
          notices.tell(
              Code.SLOT_UNREAD,
              "Nobody reads slot %s, which an EXTRACT %s of another home has made. To take it over instead, UNREGISTER EXTRACT %2$s, and REGISTER EXTRACT %2$s, ADOPT."
                  .formatted(slot.name(), group));
        }
      }
      return create(connection, identity, parameters, succession);
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "register EXTRACT " + group);
    }
  }

  private Registration create(
      Connection connection,
      ReplicationConnection.Identity identity,
      @Nullable ExtractParameters parameters,
      Registration.@Nullable Succession succession)
      throws SQLException, IOException {
    String key = UUID.randomUUID().toString();
    String slot = OurSlots.newName(group);
    boolean onlyReads =
        parameters != null
            && !parameters.publications().isEmpty()
            && !parameters.common().ddl().isOn()
            && Primary.isStandby(connection);
    if (!onlyReads) {
      // An unreachable primary fails the command here, before anything has been created that
      // would need removing.
      Primary.behind(connection, endpoint);
    }
    List<String> publications = onlyReads ? List.of() : OwnPublications.names(slot);
    Registration registration =
        new Registration(
                Registration.VERSION,
                slot,
                publications,
                identity.source(),
                identity.timeline(),
                key,
                null,
                Instant.now(),
                false,
                succession)
            .save(home, group);
    try {
      // The publications come before the slot: pgoutput looks them up in a historic snapshot, and
      // fails for good on changes that are older than they are.
      if (!onlyReads
          && !Primary.run(
              connection, endpoint, primary -> OwnPublications.create(primary, publications))) {
        registration = withoutOwnPublications(registration, parameters);
      }
      if (succession != null) {
        SlotComment.of(registration).write(connection, endpoint, registration.publications());
      }
      Coverage coverage =
          parameters == null
              ? null
              : new Coverage(home, group, endpoint, parameters, registration, notices);
      if (coverage != null) {
        coverage.reconcile(connection, Coverage.Occasion.REGISTER);
      }
      Lsn consistentPoint = createSlot(connection, slot);
      if (coverage != null) {
        coverage.seed(connection);
      }
      registration = registration.withSlotAt(consistentPoint).save(home, group);
    } catch (SQLException | IOException | RuntimeException e) {
      cleanUp(connection, registration);
      throw e;
    }
    notices.tell(
        Code.SLOT_CREATED,
        "Created replication slot %s in database %s at LSN %s. The server keeps WAL for it until EXTRACT %s reads it."
            .formatted(slot, endpoint.database(), registration.consistentPoint(), group));
    return registration;
  }

  private Registration withoutOwnPublications(
      Registration registration, @Nullable ExtractParameters parameters) {
    if (parameters == null || parameters.publications().isEmpty()) {
      throw SqlFaults.rightMissing(
          "Role %s may not create publications, and the parameter file names none by publication_names."
              .formatted(endpoint.role()),
          endpoint,
          OwnPublications.grant(endpoint));
    }
    return registration.withPublications(List.of());
  }

  Lsn createSlot(Connection connection, String slot) throws SQLException {
    // A failover slot is copied to the standbys that ask for it, and costs nothing where none does.
    boolean failover =
        Connections.version(connection) >= SourceReadiness.SYNCHRONIZES_SLOTS
            && !Primary.isStandby(connection);
    String create =
        "SELECT lsn FROM pg_create_logical_replication_slot(?, 'pgoutput'"
            + (failover ? ", failover => true)" : ")");
    return SlotCreation.run(
        connection, endpoint, notices, () -> Lsn.parse(Sql.string(connection, create, slot)));
  }

  private void cleanUp(Connection connection, Registration registration) throws IOException {
    try {
      remove(connection, registration);
    } catch (SQLException | Outage e) {
      String why =
          e instanceof SQLException failure
              ? SqlFaults.message(failure) + "."
              : Fault.of(e).problem();
      notices.tell(
          Code.LEFT_BEHIND,
          "The unfinished registration could not be removed: %s Run UNREGISTER EXTRACT %s."
              .formatted(why, group));
    }
  }

  /** Drops the slot and our publications. */
  public void unregister(Registration registration) throws IOException {
    try (Connection connection = Connections.open(endpoint, "unregister " + group)) {
      requireSource(registration, identify().source());
      if (SlotComment.hasPassedOn(connection, registration)) {
        notices.tell(
            Code.LEFT_BEHIND,
            "Slot " + registration.slot() + " stays, since another host has adopted it.");
        forget(home, group);
        return;
      }
      if (registration.consistentPoint() != null
          && Slot.find(connection, registration.slot()).isEmpty()) {
        notices.tell(
            Code.LEFT_BEHIND,
            "Slot %s was not on %s. If that is a copy or a successor of the source, the slot may still be on the original."
                .formatted(registration.slot(), endpoint.hosts()));
      }
      remove(connection, registration);
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "unregister EXTRACT " + group);
    }
  }

  private void requireSource(Registration registration, SourceId found) {
    if (!found.equals(registration.source())) {
      throw new Fault(
          Code.SOURCE_CHANGED,
          "EXTRACT %s is registered with %s (system/database), but %s is %s."
              .formatted(group, registration.source(), endpoint, found),
          "DBLOGIN to its source. If that is gone for good, DELETE EXTRACT %s ! forgets it."
              .formatted(group));
    }
  }

  /** Removes the Extract's files in dirchk, and nothing on its source. */
  public static void forget(Home home, GroupName group) throws IOException {
    Registration.delete(home, group);
    KnownTables.delete(home, group);
    DurableFiles.delete(KnownObjects.file(home, group));
    DurableFiles.delete(Registration.checkpointFile(home, group));
  }

  /**
   * The caller holds the group's lock, so a session that has the slot is what is left of a dead
   * process.
   */
  void dropSlot(Connection connection, String slot) throws SQLException {
    Sql.strings(
        connection,
        "SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE slot_name = ? AND active",
        slot);
    try (ReplicationConnection replication =
        ReplicationConnection.open(
            Connections.reached(connection, endpoint), "unregister " + group)) {
      replication.dropSlot(slot);
    }
  }

  void remove(Connection connection, Registration registration) throws SQLException, IOException {
    dropSlot(connection, registration.slot());
    if (!registration.publications().isEmpty()) {
      String ownSchema = home.globals().schema();
      Primary.perform(
          connection,
          endpoint,
          primary -> {
            new DdlCapture(primary, endpoint, ownSchema).unsubscribe(registration);
            OwnPublications.drop(primary, registration.publications());
          });
    }
    KnownTables.delete(home, group);
    DurableFiles.delete(KnownObjects.file(home, group));
    Registration.delete(home, group);
  }

  ReplicationConnection.Identity identify() throws SQLException {
    try (ReplicationConnection replication =
        ReplicationConnection.open(endpoint, "register " + group)) {
      return replication.identify();
    }
  }
}
