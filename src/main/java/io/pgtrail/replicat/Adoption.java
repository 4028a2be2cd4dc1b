package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.InputTrail;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Takes over the checkpoint that a namesake has left in another trail of the same source, and finds
 * its LSN in this one. Nothing is stored before the caller's commit, which also shuts the namesake
 * out.
 */
record Adoption(InputTrail input, Applier applier) {
  /** Returns the checkpoint from which the trail is searched. */
  static Checkpoint origin(
      Group group, @Nullable Checkpoint stored, StartPoint order, TrailHeader header) {
    if (stored == null) {
      throw new Fault(
          Code.CHECKPOINT_TABLE,
          "%s has no checkpoint of %s for the source %s, so there is nothing to adopt."
              .formatted(group.checkpointTable(), group.title(), header.source()),
          "INFO CHECKPOINTTABLE lists those that it has. Or DELETE %1$s, add it without ADOPT, and run LOAD %1$s, REPLACE."
              .formatted(group.title()));
    }
    return new Checkpoint(
        header.incarnation(), requireNonNull(order.position()), stored.lsn(), null);
  }

  /** Returns the LSN of a record that follows the end of a transaction. */
  static Lsn lsnOf(Event first) {
    if (first instanceof Event.Begin begin) {
      return begin.commitLsn();
    }
    return first instanceof Event.Heartbeat beat ? beat.lsn() : ((Event.NewSource) first).lsn();
  }

  /**
   * Passes over all that committed before {@code applied}, and marks the tables if the trail begins
   * later. Returns false if the group is stopped first.
   */
  boolean skipApplied(TrailReader reader, Lsn applied) throws IOException {
    boolean beginsInTime = false;
    while (true) {
      TrailReader.Mark before = reader.mark();
      TrailRecord record =
          input.await(
              "The trail to reach LSN " + applied + ", where the checkpoint stands.", reader::next);
      if (record == null) {
        return false;
      }
      Event event = record.event();
      boolean isPlace =
          event instanceof Event.NewSource source
              ? !source.isEarlier()
              : event instanceof Event.Begin || event instanceof Event.Heartbeat;
      if (isPlace && (event instanceof Event.NewSource || !lsnOf(event).isBefore(applied))) {
        reader.reset(before);
        // A gap that the Extract has recorded is applied like any transaction.
        boolean isRecorded = event instanceof Event.Begin begin && begin.isOfGap();
        boolean hasGap = !beginsInTime && !isRecorded && !lsnOf(event).equals(applied);
        if (applier.adopt() || hasGap) {
          applier.missAll(lsnOf(event).max(applied));
        }
        return true;
      }
      beginsInTime |= isPlace;
    }
  }
}
