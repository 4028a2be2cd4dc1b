package io.pgtrail.migrate.verify;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.Snapshot;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Slot;
import io.pgtrail.runtime.concurrent.AtExit;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.target.postgres.checkpoint.Control;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Snapshots of source and target that have the same commits. The Replicat is held before the
 * source's is taken, then let run to exactly its LSN. The hold expires by itself, so neither a
 * crash here nor a long transaction of the source stops the Replicat for long.
 *
 * @param isExact false if the Replicat does not run, and the target is as it was left
 */
record Alignment(Snapshot source, Snapshot target, boolean isExact) implements AutoCloseable {
  private static final Duration HOLD = Duration.ofSeconds(20);
  private static final Duration FIRST_HOLD = Duration.ofSeconds(2);
  private static final Duration MAX_HOLD = Duration.ofSeconds(32);
  private static final Duration STALLED = Duration.ofSeconds(60);

  static Alignment take(PipelineSpec spec, Connection source) throws SQLException, IOException {
    String purpose = "verify " + spec.replicat().name();
    try (Connection connection = Connections.open(spec.target(), purpose + " hold")) {
      Control control = spec.control(connection);
      try (AtExit release = new AtExit(() -> release(control))) {
        if (spec.replicatRuns()) {
          // A snapshot waits for the open transactions. This one does so while the Replicat goes
          // on.
          Snapshot.atKnownLsn(spec.source(), purpose, spec.notices()).close();
        }
        for (Duration bound = FIRST_HOLD;
            bound.compareTo(MAX_HOLD) <= 0;
            bound = bound.multipliedBy(2)) {
          Alignment alignment = attempt(spec, source, control, bound, purpose);
          if (alignment != null) {
            return alignment;
          }
        }
        throw new Fault(
            Code.BLOCKED,
            "The source always has a transaction that stays open for more than "
                + MAX_HOLD.toSeconds()
                + " s, and "
                + spec.replicat().title()
                + " is not held for longer than that.",
            "Try again when its transactions are shorter.");
      } finally {
        release(control);
      }
    }
  }

  /** Null if the hold has run out, so that the Replicat may have passed the snapshot. */
  private static @Nullable Alignment attempt(
      PipelineSpec spec, Connection source, Control control, Duration bound, String purpose)
      throws SQLException, IOException {
    boolean held = false;
    // One that is just starting has no checkpoint yet.
    for (Instant until = Instant.now().plus(STALLED);
        spec.replicatRuns() && !held && Instant.now().isBefore(until);
        pause()) {
      held = control.hold(Slot.walEnd(source), bound);
    }
    Snapshot snapshot = Snapshot.atKnownLsn(spec.source(), purpose, spec.notices());
    Alignment alignment = null;
    try {
      if (!held) {
        alignment = new Alignment(snapshot, Snapshot.now(spec.target(), purpose), false);
      } else if (control.renew(snapshot.lsn(), HOLD)) {
        alignment = align(spec, source, control, snapshot, purpose);
      }
      return alignment;
    } finally {
      if (alignment == null) {
        snapshot.close();
      }
    }
  }

  private static @Nullable Alignment align(
      PipelineSpec spec, Connection source, Control control, Snapshot snapshot, String purpose)
      throws SQLException, IOException {
    boolean isExact = reach(spec, source, control, snapshot.lsn());
    Snapshot target = Snapshot.now(spec.target(), purpose);
    boolean holds = false;
    try {
      holds = !isExact || control.renew(snapshot.lsn(), HOLD);
      return holds ? new Alignment(snapshot, target, isExact) : null;
    } finally {
      if (!holds) {
        target.close();
      }
    }
  }

  /** False if the Replicat ends before it gets there. */
  private static boolean reach(PipelineSpec spec, Connection source, Control control, Lsn lsn)
      throws SQLException, IOException {
    // A transaction past the limit makes the Replicat say at once that it has reached it.
    spec.nudge(source);
    Interval renewal = new Interval(HOLD.dividedBy(5));
    Lsn last = Lsn.ZERO;
    Instant moved = Instant.now();
    for (Lsn applied = control.applied(); applied.isBefore(lsn); applied = control.applied()) {
      if (renewal.isDue()) {
        control.renew(lsn, HOLD);
      }
      Status status = Status.read(spec.home(), spec.replicat().name());
      if (!spec.replicatRuns() || status == null) {
        return false;
      }
      if (!applied.equals(last) || !status.atEnd()) {
        last = applied;
        moved = Instant.now();
      } else if (moved.plus(STALLED).isBefore(Instant.now())) {
        throw new Fault(
            Code.NO_FEED,
            spec.replicat().title()
                + " stands at LSN "
                + applied
                + ", short of the source's "
                + lsn
                + ", and its trail brings nothing.",
            "INFO ALL shows whether the Extract and any pump run.");
      }
      pause();
    }
    return true;
  }

  private static void release(Control control) {
    try {
      control.release();
    } catch (SQLException e) {
      // It expires.
    }
  }

  private static void pause() {
    LockSupport.parkNanos(Duration.ofMillis(15).toNanos());
  }

  @Override
  public void close() {
    source.close();
    target.close();
  }
}
