package io.pgtrail.target.postgres;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Notices;
import io.pgtrail.postgres.ConnectionPools;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.target.postgres.parallel.ParallelApply;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Reports, from a second connection, whose lock the apply session waits for. It aborts the session
 * if its backend is gone, or if backend and client wait for each other, which TCP may never detect.
 */
final class StallWatch implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  /** Connection errors have this SQLSTATE class. */
  private static final String CONNECTION_EXCEPTION = "08";

  /** The result stays the same only while every backend waits for its client in vain. */
  private static final String STANDING =
      """
      SELECT CASE WHEN bool_and(wait_event_type IS NOT DISTINCT FROM 'Client')
        THEN string_agg(concat(state_change, bytes_processed), ' ' ORDER BY pid) ELSE clock_timestamp()::text END
      FROM pg_stat_activity LEFT JOIN pg_stat_progress_copy USING (pid) WHERE pid = ? OR pid = ANY (?::int[])
      """;

  private final ApplySession session;
  private final Endpoint endpoint;
  private final int backendPid;
  private final GroupName group;
  private final Progress progress;
  private final Notices notices;
  private final PeriodicTask periodicTask;

  /** Rises at each start and end of work, so it is odd while the session is busy. */
  private final AtomicLong turn = new AtomicLong();

  private volatile int[] workerPids = {};
  private volatile Runnable abortWorkers = () -> {};
  private @Nullable String standing;
  private long turnSeen;
  private long turnTold;
  private Instant lastSignOfLife = Instant.now();

  StallWatch(ApplySession session, GroupName group, Progress progress, Notices notices)
      throws SQLException {
    this.session = session;
    this.endpoint = session.endpoint().impatient();
    this.backendPid = Connections.backendPid(session.connection());
    session.connection().commit();
    this.group = group;
    this.progress = progress;
    this.notices = notices;
    this.periodicTask = PeriodicTask.start("stalls", INTERVAL, this::look);
  }

  /** The parallel workers are watched and aborted together with this session. */
  void include(ParallelApply others) {
    workerPids = others.backendPids();
    abortWorkers = others::discard;
  }

  private void abort() {
    Connections.discard(session.connection());
    abortWorkers.run();
  }

  private boolean isSilent() {
    return lastSignOfLife.plus(Connections.SILENCE_LIMIT).isBefore(Instant.now());
  }

  /** Does work in the session. {@code doing} completes "Could not ...". */
  <T> T watching(String doing, Sql.Work<T> work) {
    periodicTask.check();
    turn.incrementAndGet();
    try {
      return work.run();
    } catch (SQLException e) {
      throw SqlFaults.of(e, session.endpoint(), doing);
    } finally {
      idle();
    }
  }

  private synchronized void idle() {
    turn.incrementAndGet();
    progress.waitingFor(null);
  }

  private void look() {
    long current = turn.get();
    boolean stalled = current % 2 == 1 && current == turnSeen;
    turnSeen = current;
    if (stalled) {
      show(current, obstacle());
    } else {
      lastSignOfLife = Instant.now();
    }
  }

  private @Nullable String obstacle() {
    try (ConnectionPools.Lease lease =
        ConnectionPools.borrow(endpoint, "replicat " + group + " locks")) {
      Connection connection = lease.connection();
      String now = Sql.string(connection, STANDING, backendPid, workerPids);
      if (!Objects.equals(now, standing)) {
        standing = now;
        lastSignOfLife = Instant.now();
      }
      if (isSilent()) {
        abort();
        // The backends would keep their locks until the server notices the dead connections.
        Sql.strings(
            connection,
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = ANY (?::int[] || ?) AND usename = current_user AND pid IN ("
                + Sessions.OURS
                + ")",
            workerPids,
            backendPid);
      } else if (!Sql.holds(
          connection, "SELECT true FROM pg_stat_activity WHERE pid = ?", backendPid)) {
        abort();
      }
      String blockers = Sessions.blocking(connection, backendPid);
      return blockers == null ? null : "A lock on the target, held by " + blockers + ".";
    } catch (SQLException | Fault unanswered) {
      boolean isNetwork =
          unanswered.getCause() instanceof SQLException cause
              && SqlFaults.state(cause).startsWith(CONNECTION_EXCEPTION);
      if (isNetwork && isSilent()) {
        abort();
      }
      return "An answer from the target " + endpoint + ".";
    }
  }

  private synchronized void show(long stalledTurn, @Nullable String obstacle) {
    if (turn.get() == stalledTurn) {
      progress.waitingFor(obstacle);
      if (obstacle != null && turnTold != stalledTurn) {
        turnTold = stalledTurn;
        notices.tell(Code.WAITING, "Waiting for: " + obstacle);
      }
    }
  }

  @Override
  public void close() {
    periodicTask.close();
  }
}
