package io.pgtrail.apply;

import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.process.Chore;
import io.pgtrail.process.GroupRun;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Finds out, from a connection of its own, whose lock the apply session has been waiting for. It
 * cuts a session whose server has lost it or has vanished, which TCP alone would take hours to
 * notice.
 */
final class StallWatch implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(1);

  private static final Duration UNREACHABLE_LIMIT = Duration.ofMinutes(1);

  private final ApplySession session;
  private final Endpoint endpoint;
  private final int backendPid;
  private final GroupRun run;
  private final Chore chore;

  /** Rises at each start and end of work, so it is odd while the session is busy. */
  private final AtomicLong turn = new AtomicLong();

  private volatile Runnable alsoCut = () -> {};

  private long turnSeen;
  private long turnTold;

  private Instant lastSignOfLife = Instant.now();

  StallWatch(ApplySession session, int backendPid, GroupRun run) {
    this.session = session;
    this.endpoint = session.endpoint().impatient();
    this.backendPid = backendPid;
    this.run = run;
    this.chore = Chore.start("stalls", INTERVAL, this::look);
  }

  /** For the sessions that share this one's fate. */
  void onCut(Runnable cut) {
    alsoCut = cut;
  }

  private void cut() {
    Connections.discard(session.connection());
    alsoCut.run();
  }

  void busy() {
    chore.check();
    turn.incrementAndGet();
  }

  synchronized void idle() {
    turn.incrementAndGet();
    run.progress().waitingFor(null);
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
    try (Connection connection =
        Connections.open(endpoint, "replicat " + run.group().name() + " locks")) {
      lastSignOfLife = Instant.now();
      if (!Sql.holds(connection, "SELECT true FROM pg_stat_activity WHERE pid = ?", backendPid)) {
        cut();
      }
      String blockers = Sessions.blocking(connection, backendPid);
      return blockers == null ? null : "A lock on the target, held by " + blockers + ".";
    } catch (SQLException | Fault unanswered) {
      boolean isNetwork =
          unanswered.getCause() instanceof SQLException cause
              && SqlFaults.state(cause).startsWith("08");
      if (isNetwork && lastSignOfLife.plus(UNREACHABLE_LIMIT).isBefore(Instant.now())) {
        cut();
      }
      return "An answer from the target " + endpoint + ".";
    }
  }

  private synchronized void show(long stalledTurn, @Nullable String obstacle) {
    if (turn.get() == stalledTurn) {
      run.progress().waitingFor(obstacle);
      if (obstacle != null && turnTold != stalledTurn) {
        turnTold = stalledTurn;
        run.notices().tell(Code.WAITING, "Waiting for: " + obstacle);
      }
    }
  }

  @Override
  public void close() {
    chore.close();
  }
}
