package io.pgtrail.extract;

import static java.util.Objects.requireNonNull;

import io.pgtrail.mapping.Distributor;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.trail.TrailSet;
import io.pgtrail.trail.WriteCheckpoint;
import java.io.IOException;
import java.time.Instant;
import java.util.List;

/**
 * Writes what a trail has to know before the first change from a slot that was adopted, reset or
 * moved. It becomes durable in one step, so after a crash it is there whole or is written again.
 */
record Beginning(Registration registration, TrailSet trails, int outputs) {
  /**
   * Returns the LSN of trails that have no checkpoint yet. Zero shows that their beginning is still
   * to be written.
   */
  static Lsn firstLsn(Registration registration) {
    return registration.succession() == null
        ? requireNonNull(registration.consistentPoint())
        : Lsn.ZERO;
  }

  boolean isDue() {
    return registration.succession() != null
        && (trails.durable().lsn().equals(Lsn.ZERO)
            || trails.epoch() < registration.epoch().number());
  }

  /** Returns the checkpoint from which the slot goes on. */
  WriteCheckpoint checkpoint() {
    return isDue() ? registration.beginning() : trails.durable();
  }

  /**
   * {@code tables} are the captured ones. A reader that has not got as far as the slot's start
   * needs a load of each.
   */
  void write(Distributor distributor, List<TableDefinition> tables) throws IOException {
    Registration.Succession succession = requireNonNull(registration.succession());
    Lsn start = requireNonNull(registration.consistentPoint());
    Lsn justBefore = new Lsn(start.value() - 1);
    if (succession.cause() == Registration.Succession.Cause.ADOPTION) {
      joinEpoch();
    } else {
      distributor.accept(
          new Event.NewSource(registration.epoch(), justBefore, succession.keepsOids()));
    }
    if (succession.cause() != Registration.Succession.Cause.CUTOVER) {
      distributor.accept(Event.Begin.ofGap(justBefore, Instant.EPOCH));
      for (TableDefinition table : tables) {
        distributor.accept(new Event.NeedsLoad(table));
      }
      distributor.accept(new Event.Commit(start));
      // This tells an adopting Replicat where the trail begins, also if no table is listed for it.
      distributor.accept(new Event.Heartbeat(start, Instant.EPOCH, Instant.EPOCH));
    }
    trails.makeDurable(start, registration.timeline());
  }

  /** Tells the trails that have been begun since the source changed. */
  void joinEpoch() throws IOException {
    for (int output = 0; output < outputs; output++) {
      trails.append(output, Event.NewSource.earlier(registration.epoch()));
    }
  }
}
