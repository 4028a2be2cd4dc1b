package io.pgtrail.extract.slot;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.SourceReadiness;
import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.publication.Coverage;
import io.pgtrail.extract.publication.OwnPublications;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * REGISTER with ADOPT: takes over the slot and the publications that an Extract of the same name
 * has left. The source learns of it first, which shuts the old host out, so a crash leaves only the
 * command to repeat. The caller holds the group's lock.
 */
public record Takeover(Registrar registrar) {
  /** A walsender lets go of its slot a moment after its client has died. */
  private static final Duration RELEASE_TIMEOUT = Duration.ofSeconds(3);

  public Registration adopt(@Nullable ExtractParameters parameters) throws IOException {
    Home home = registrar.home();
    GroupName group = registrar.group();
    Endpoint endpoint = registrar.endpoint();
    if (Registration.read(home, group) != null
        || Files.exists(Registration.checkpointFile(home, group))) {
      throw new Fault(
          Code.REGISTRATION,
          "EXTRACT " + group + " has been registered in this home already.",
          "START it. To adopt another slot instead, DELETE or UNREGISTER it first.");
    }
    try (Connection connection = Connections.open(endpoint, "register " + group)) {
      SourceReadiness.require(connection, endpoint);
      Slot slot = idleSlot(connection);
      Registration registration = left(connection, slot);
      if (slot.invalidation() != null) {
        throw new Fault(
            Code.SLOT_LOST,
            "Slot %s was invalidated by the server (%s)."
                .formatted(slot.name(), slot.invalidation()),
            "Run there: " + registration.removalSql() + " Then " + withoutSlot());
      }
      SlotComment.of(registration).write(connection, endpoint, registration.publications());
      // The old host may have read on until now, so the slot's position is final only here.
      registration =
          registration
              .withSlotAt(requireNonNull(idleSlot(connection).confirmedLsn()))
              .takenOverAt(Slot.walEnd(connection))
              .save(home, group);
      if (parameters != null) {
        new Coverage(home, group, endpoint, parameters, registration, registrar.notices())
            .seed(connection);
      }
      return registration;
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "adopt the slot of EXTRACT " + group);
    }
  }

  /** Removes from the source what an Extract of a lost home has left, and returns that. */
  public Registration remove() throws IOException {
    try (Connection connection =
        Connections.open(registrar.endpoint(), "unregister " + registrar.group())) {
      Registration left = left(connection, idleSlot(connection));
      registrar.remove(connection, left);
      return left;
    } catch (SQLException e) {
      throw SqlFaults.of(
          e, registrar.endpoint(), "remove the slot of EXTRACT " + registrar.group());
    }
  }

  /** Returns what {@link #adopt} or {@link #remove} would take, and changes nothing. */
  public Registration find() {
    try (Connection connection =
        Connections.open(registrar.endpoint(), "check " + registrar.group())) {
      return left(connection, idleSlot(connection));
    } catch (SQLException e) {
      throw SqlFaults.of(e, registrar.endpoint(), "find the slot of EXTRACT " + registrar.group());
    }
  }

  private Registration left(Connection connection, Slot slot) throws SQLException {
    ReplicationConnection.Identity identity = registrar.identify();
    List<String> own = OwnPublications.names(slot.name());
    List<String> publications =
        Sql.holds(connection, "SELECT true FROM pg_publication WHERE pubname = ?", own.get(0))
            ? own
            : List.of();
    SlotComment last = SlotComment.read(connection, publications);
    SourceId trailSource = last == null ? identity.source() : last.trailSource();
    Registration.Succession succession =
        new Registration.Succession(
            Registration.Succession.Cause.ADOPTION,
            trailSource,
            last == null ? 0 : last.epoch(),
            last == null ? 1 : last.takeovers() + 1,
            true,
            null);
    return new Registration(
        Registration.VERSION,
        slot.name(),
        publications,
        identity.source(),
        identity.timeline(),
        UUID.randomUUID().toString(),
        null,
        Instant.now(),
        false,
        succession);
  }

  private Slot idleSlot(Connection connection) throws SQLException {
    GroupName group = registrar.group();
    Instant deadline = Instant.now().plus(RELEASE_TIMEOUT);
    while (true) {
      List<Slot> slots = OurSlots.of(connection, group);
      List<Slot> idle = slots.stream().filter(slot -> slot.activePid() == 0).toList();
      if (slots.isEmpty()) {
        throw new Fault(
            Code.SLOT_LOST,
            registrar.endpoint() + " has no slot of an EXTRACT " + group + ".",
            "CHECK EXTRACT lists the slots that nobody reads. If it is gone, " + withoutSlot());
      }
      if (idle.size() > 1) {
        throw new Fault(
            Code.REGISTRATION,
            "Several Extracts called %s have left slots: %s."
                .formatted(group, Listing.of(idle.stream().map(Slot::name).toList())),
            "Drop those that are not wanted with pg_drop_replication_slot, and try again.");
      }
      if (slots.size() == 1 && idle.size() == 1) {
        return idle.get(0);
      }
      if (Instant.now().isAfter(deadline)) {
        if (!idle.isEmpty()) {
          return idle.get(0);
        }
        throw new Fault(
            Code.REGISTRATION,
            "Slot %s is being read by %s."
                .formatted(
                    slots.get(0).name(),
                    Sessions.describe(connection, List.of(slots.get(0).activePid()))),
            "STOP that Extract. If its host is dead, the server frees the slot within a minute.");
      }
      LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
    }
  }

  private static String withoutSlot() {
    return "REGISTER the Extract without ADOPT, add its Replicats with ADOPT, and have VERIFY with REPAIR make up the gap.";
  }
}
