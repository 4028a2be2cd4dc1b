package io.pgtrail.verify;

import static java.util.Objects.requireNonNull;

import io.pgtrail.apply.Control;
import io.pgtrail.change.Lsn;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Snapshot;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.pgoutput.Messages;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Primary;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.AtExit;
import io.pgtrail.process.Chore;
import io.pgtrail.process.Status;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Snapshots of source and target that have the same commits. The Replicat is held before the
 * source's is taken, then let run to exactly its LSN. The hold expires by itself, so a crash here
 * stops the Replicat only briefly.
 *
 * @param isExact false if the Replicat does not run, and the target is as it was left
 */
record Alignment(Snapshot source, Snapshot target, boolean isExact) implements AutoCloseable {
  private static final Duration HOLD = Duration.ofSeconds(20);
  private static final Duration STALLED = Duration.ofSeconds(60);

  static Alignment take(Link link, Connection source) throws SQLException, IOException {
    String purpose = "verify " + link.replicat().name();
    try (Connection connection = Connections.open(link.target(), purpose + " hold")) {
      Control control = link.control(connection);
      boolean held = false;
      // One that is just starting has no checkpoint yet.
      for (Instant until = Instant.now().plus(STALLED);
          link.replicatRuns() && !held && Instant.now().isBefore(until);
          pause()) {
        held = control.hold(Lsn.ZERO, HOLD);
      }
      AtomicReference<Lsn> limit = new AtomicReference<>(Lsn.ZERO);
      try (AtExit release = new AtExit(() -> release(control));
          Chore renewal =
              Chore.start("hold", HOLD.dividedBy(5), () -> renew(link, control, limit, null))) {
        Snapshot snapshot = Snapshot.atKnownLsn(link.source(), purpose, link.notices());
        try {
          boolean isExact = held && reach(link, source, control, limit, snapshot.lsn());
          Snapshot target = Snapshot.now(link.target(), purpose);
          if (isExact && !renew(link, control, limit, null)) {
            target.close();
            throw new Fault(
                Code.BLOCKED,
                "The hold on "
                    + link.replicat().title()
                    + " ran out before the target could be looked at.",
                "Try again.");
          }
          return new Alignment(snapshot, target, isExact);
        } catch (SQLException | IOException | RuntimeException e) {
          snapshot.close();
          throw e;
        }
      } finally {
        release(control);
      }
    }
  }

  /** False if the Replicat ends before it gets there. */
  private static boolean reach(
      Link link, Connection source, Control control, AtomicReference<Lsn> limit, Lsn lsn)
      throws SQLException, IOException {
    renew(link, control, limit, lsn);
    // A transaction past the limit makes the Replicat say at once that it has reached it.
    // Behind a standby, a heartbeat does so a little later.
    if (!Primary.isStandby(source)) {
      Messages.emitMarker(source, false);
    }
    Lsn last = Lsn.ZERO;
    Instant moved = Instant.now();
    for (Lsn applied = control.applied(); applied.isBefore(lsn); applied = control.applied()) {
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

  /** One at a time, or an older limit might overwrite a newer. */
  private static boolean renew(
      Link link, Control control, AtomicReference<Lsn> limit, @Nullable Lsn newLimit) {
    synchronized (limit) {
      try {
        if (newLimit != null) {
          limit.set(newLimit);
        }
        return control.renew(requireNonNull(limit.get()), HOLD);
      } catch (SQLException e) {
        throw SqlFaults.of(e, link.target(), "hold the Replicat");
      }
    }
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
