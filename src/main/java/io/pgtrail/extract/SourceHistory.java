package io.pgtrail.extract;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.slot.SlotComment;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.Slot;
import io.pgtrail.trail.WriteCheckpoint;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;

/**
 * Makes sure that a source can go on exactly where the trail ends. The server would not say: asked
 * for a position that it has passed, or never had, it streams from wherever it can.
 */
public record SourceHistory(
    GroupName group, Endpoint endpoint, Registration registration, WriteCheckpoint checkpoint) {

  public static String beginAnew(GroupName group) {
    return "Let the Replicats finish the trail, then DELETE EXTRACT %s, set it and them up again with a new trail, and copy the tables afresh by LOAD REPLICAT name, REPLACE."
        .formatted(group);
  }

  /** Returns the steps after a slot that cannot go on. */
  public static String reset(GroupName group) {
    return "REGISTER EXTRACT %1$s, RESET gives it a new slot. START it, and then run VERIFY with REPAIR for each Replicat, which makes up what is missing."
        .formatted(group);
  }

  /** Returns the timeline that the source is on now. */
  int requireSameHistory(ReplicationConnection replication, Connection catalog)
      throws SQLException {
    ReplicationConnection.Identity found = replication.identify();
    if (!found.source().equals(registration.source())) {
      throw changed(
          "is %s (system/database), and EXTRACT %s was registered with %s"
              .formatted(found.source(), group, registration.source()));
    }
    SlotComment.require(catalog, group, registration);
    if (Primary.isStandby(catalog)
        && found.timeline() <= checkpoint.timeline()
        && found.walEnd().isBefore(checkpoint.lsn())) {
      throw new Outage(
          Code.UNREACHABLE,
          "The standby %s has WAL only up to %s so far, and the trail reaches %s."
              .formatted(endpoint.hosts(), found.walEnd(), checkpoint.lsn()),
          "Let it catch up with its primary.");
    }
    if (found.timeline() != checkpoint.timeline()) {
      Lsn fork =
          found.timeline() > checkpoint.timeline()
              ? replication.switchPoint(found.timeline(), checkpoint.timeline())
              : null;
      if (fork == null || fork.isBefore(checkpoint.lsn())) {
        String descent = fork == null ? "does not descend from" : "forked at " + fork + " from";
        throw changed(
            "is on timeline %s, which %s timeline %s. The trail holds that one up to %s, so it may have commits that this server never had"
                .formatted(found.timeline(), descent, checkpoint.timeline(), checkpoint.lsn()));
      }
    }
    if (found.walEnd().isBefore(checkpoint.lsn())) {
      throw changed(
          "has WAL only up to %s, and the trail reaches %s: it was restored to an earlier point"
              .formatted(found.walEnd(), checkpoint.lsn()));
    }
    return found.timeline();
  }

  /**
   * Fails unless the slot can continue from the checkpoint. The answer is final only while we hold
   * the slot, since another session can advance a free one.
   */
  Slot requireUsableSlot(Connection connection) throws SQLException {
    Optional<Slot> found = Slot.find(connection, registration.slot());
    if (found.isEmpty() && Primary.isStandby(connection)) {
      throw new Fault(
          Code.SLOT_LOST,
          "The standby %s has no replication slot %s. Each server has slots of its own."
              .formatted(endpoint.hosts(), registration.slot()),
          "If EXTRACT %s was registered on another, name that one in the login, and no other standby. If the slot was here: %s"
              .formatted(group, reset(group)));
    }
    return requireUsable(found);
  }

  Slot requireUsable(Optional<Slot> found) {
    Slot slot =
        found.orElseThrow(
            () -> lost("does not exist: it was dropped, or lost in a failover or an upgrade"));
    Lsn confirmed = slot.confirmedLsn();
    if (slot.invalidation() != null || confirmed == null) {
      String reason = requireNonNullElse(slot.invalidation(), "it is not a logical slot");
      throw lost("was invalidated by the server (" + reason + ")");
    }
    if (slot.awaitsPromotion()) {
      throw new Outage(
          Code.UNREACHABLE,
          "The source %s is a standby, whose copy of the slot can be read only after a promotion."
              .formatted(endpoint.hosts()),
          "Name the primary in the login too.");
    }
    if (confirmed.isAfter(checkpoint.lsn())) {
      throw new Fault(
          Code.SLOT_MOVED,
          "Replication slot %s on %s is at %s, but the trail ends at %s. Something else has read, advanced or recreated the slot, and the changes in between are gone."
              .formatted(slot.name(), endpoint.hosts(), confirmed, checkpoint.lsn()),
          reset(group));
    }
    return slot;
  }

  private Fault lost(String how) {
    return new Fault(
        Code.SLOT_LOST,
        "Replication slot %s on %s %s. The changes after %s cannot be read any more."
            .formatted(registration.slot(), endpoint.hosts(), how, checkpoint.lsn()),
        reset(group));
  }

  private Fault changed(String how) {
    return new Fault(
        Code.SOURCE_CHANGED,
        "The source " + endpoint + " " + how + ".",
        "Point the login at the right database. If this is it: " + reset(group));
  }
}
