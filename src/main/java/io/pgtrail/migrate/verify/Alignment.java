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
 * Snapshots of source and target that contain the same commits. The Replicat is held before the
 * source's snapshot is taken, and then runs to exactly its LSN. The hold expires by itself, so
 * neither a crash here nor a long source transaction stops the Replicat for long.
 *
 * @param isExact false if the Replicat does not run, and the target is as it was left
 */
record Alignment(Snapshot source, Snapshot target, boolean isExact) implements AutoCloseable {
  private static final Duration HOLD = Duration.ofSeconds(20);
  private static final int FIRST_HOLD_SECONDS = 2;
  private static final int MAX_HOLD_SECONDS = 32;
  private static final Duration STALL_TIMEOUT = Duration.ofSeconds(60);

  static Alignment take(PipelineSpec spec, Connection source) throws SQLException, IOException {
    String purpose = "verify " + spec.replicat().name();
    try (Connection connection = Connections.open(spec.target(), purpose + " hold")) {
      Control control = spec.control(connection);
      try (AtExit release = new AtExit(() -> release(control))) {
        if (spec.replicatRuns()) {
          spec.requireShortDelay("The comparison");
          // A snapshot waits for open transactions. This spare one waits them out before the hold.
          Snapshot.atKnownLsn(spec.source(), purpose, spec.notices()).close();
        }
        for (int seconds = FIRST_HOLD_SECONDS; seconds <= MAX_HOLD_SECONDS; seconds *= 2) {
          Alignment alignment =
              attempt(spec, source, control, Duration.ofSeconds(seconds), purpose);
          if (alignment != null) {
            return alignment;
          }
        }
        throw new Fault(
            Code.BLOCKED,
            "The source always has a transaction that stays open for more than %s s, and %s is not held for longer than that."
                .formatted(MAX_HOLD_SECONDS, spec.replicat().title()),
            "Try again when its transactions are shorter.");
      } finally {
        release(control);
      }
    }
  }

  /** Returns null if the hold has expired, since the Replicat may then have passed the snapshot. */
  private static @Nullable Alignment attempt(
      PipelineSpec spec, Connection source, Control control, Duration bound, String purpose)
      throws SQLException, IOException {
    boolean held = false;
    // A Replicat that is just starting has no checkpoint row to hold yet, so the hold is retried.
    for (Instant until = Instant.now().plus(STALL_TIMEOUT);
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

  /** Waits for the Replicat to reach the LSN, and returns false if it stops before that. */
  private static boolean reach(PipelineSpec spec, Connection source, Control control, Lsn lsn)
      throws SQLException, IOException {
    // A marker past the hold's LSN makes the Replicat checkpoint at that LSN without delay.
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
      } else if (moved.plus(STALL_TIMEOUT).isBefore(Instant.now())) {
        throw new Fault(
            Code.NO_FEED,
            "%s stands at LSN %s, short of the source's %s, and its trail brings nothing."
                .formatted(spec.replicat().title(), applied, lsn),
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
      // The hold expires by itself.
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
