package io.pgtrail.verify;

import io.pgtrail.apply.Control;
import io.pgtrail.change.Lsn;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Snapshot;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Slot;
import io.pgtrail.process.AtExit;
import io.pgtrail.process.Every;
import io.pgtrail.process.Status;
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
  private static final Duration LONGEST_HOLD = Duration.ofSeconds(32);
  private static final Duration STALLED = Duration.ofSeconds(60);

  static Alignment take(Link link, Connection source) throws SQLException, IOException {
    String purpose = "verify " + link.replicat().name();
    try (Connection connection = Connections.open(link.target(), purpose + " hold")) {
      Control control = link.control(connection);
      try (AtExit release = new AtExit(() -> release(control))) {
        if (link.replicatRuns()) {
          // A snapshot waits for the open transactions. This one does so while the Replicat goes
          // on.
          Snapshot.atKnownLsn(link.source(), purpose, link.notices()).close();
        }
        for (Duration bound = FIRST_HOLD;
            bound.compareTo(LONGEST_HOLD) <= 0;
            bound = bound.multipliedBy(2)) {
          Alignment alignment = attempt(link, source, control, bound, purpose);
          if (alignment != null) {
            return alignment;
          }
        }
        throw new Fault(
            Code.BLOCKED,
            "The source always has a transaction that stays open for more than "
                + LONGEST_HOLD.toSeconds()
                + " s, and "
                + link.replicat().title()
                + " is not held for longer than that.",
            "Try again when its transactions are shorter.");
      } finally {
        release(control);
      }
    }
  }

  /** Null if the hold has run out, so that the Replicat may have passed the snapshot. */
  private static @Nullable Alignment attempt(
      Link link, Connection source, Control control, Duration bound, String purpose)
      throws SQLException, IOException {
    boolean held = false;
    // One that is just starting has no checkpoint yet.
    for (Instant until = Instant.now().plus(STALLED);
        link.replicatRuns() && !held && Instant.now().isBefore(until);
        pause()) {
      held = control.hold(Slot.walEnd(source), bound);
    }
    Snapshot snapshot = Snapshot.atKnownLsn(link.source(), purpose, link.notices());
    Alignment alignment = null;
    try {
      if (!held) {
        alignment = new Alignment(snapshot, Snapshot.now(link.target(), purpose), false);
      } else if (control.renew(snapshot.lsn(), HOLD)) {
        alignment = align(link, source, control, snapshot, purpose);
      }
      return alignment;
    } finally {
      if (alignment == null) {
        snapshot.close();
      }
    }
  }

  private static @Nullable Alignment align(
      Link link, Connection source, Control control, Snapshot snapshot, String purpose)
      throws SQLException, IOException {
    boolean isExact = reach(link, source, control, snapshot.lsn());
    Snapshot target = Snapshot.now(link.target(), purpose);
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
  private static boolean reach(Link link, Connection source, Control control, Lsn lsn)
      throws SQLException, IOException {
    // A transaction past the limit makes the Replicat say at once that it has reached it.
    link.nudge(source);
    Every renewal = new Every(HOLD.dividedBy(5));
    Lsn last = Lsn.ZERO;
    Instant moved = Instant.now();
    for (Lsn applied = control.applied(); applied.isBefore(lsn); applied = control.applied()) {
      if (renewal.isDue()) {
        control.renew(lsn, HOLD);
      }
      Status status = Status.read(link.home(), link.replicat().name());
      if (!link.replicatRuns() || status == null) {
        return false;
      }
      if (!applied.equals(last) || !status.atEnd()) {
        last = applied;
        moved = Instant.now();
      } else if (moved.plus(STALLED).isBefore(Instant.now())) {
        throw new Fault(
            Code.NO_FEED,
            link.replicat().title()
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
