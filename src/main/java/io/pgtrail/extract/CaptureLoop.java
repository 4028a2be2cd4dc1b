package io.pgtrail.extract;

import io.pgtrail.extract.pgoutput.ChangeFeed;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.trail.TrailSet;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Moves one connection's stream into the trails.
 *
 * <p>The order is always: append, make durable, and only then confirm to the slot. So the slot is
 * never ahead of the checkpoint, and whatever a crash cuts from the trail is sent again. One sync
 * covers all that has arrived: it comes as soon as the source pauses, and under a backlog after a
 * bounded time. Positions that pass with nothing to capture are confirmed too, at a limited rate,
 * or the source would keep its WAL. The Extract's own thread runs it.
 */
final class CaptureLoop {
  private static final Duration HEARTBEAT_INTERVAL = Duration.ofSeconds(1);
  private static final long LONGEST_UNSYNCED_NANOS = Duration.ofMillis(100).toNanos();
  private static final Duration BACKLOG_AGE = Duration.ofMillis(250);
  private static final int IDLE_WAIT_MILLIS = 100;
  private static final int MESSAGES_PER_ROUND = 256;

  private final GroupRun run;
  private final ChangeFeed feed;
  private final TrailSet trails;
  private final Transcriber transcriber;
  private final Heartbeats heartbeats;
  private final SequenceWatch sequences;
  private final Timeline timeline;
  private final Interval beat = new Interval(HEARTBEAT_INTERVAL);

  /** Every commit before this has been appended. */
  private Lsn decoded;

  private Instant completeThrough = Instant.EPOCH;
  private boolean unsynced;
  private long unsyncedSince;
  private boolean backlog;
  private int messagesInTransaction;

  CaptureLoop(
      GroupRun run,
      ChangeFeed feed,
      TrailSet trails,
      Transcriber transcriber,
      Heartbeats heartbeats,
      SequenceWatch sequences,
      Timeline timeline) {
    this.sequences = sequences;
    this.run = run;
    this.feed = feed;
    this.trails = trails;
    this.transcriber = transcriber;
    this.heartbeats = heartbeats;
    this.timeline = timeline;
    this.decoded = trails.durable().lsn();
  }

  /**
   * Reads until the source pauses, or for a bounded while, and does what has become due.
   *
   * @param toCommit whether to go no further than the next commit
   */
  void step(boolean toCommit) throws IOException, SQLException {
    boolean paused = !readRound(toCommit);
    if (beat.isDue()) {
      heartbeats.sample();
      if (decoded.isAfter(trails.durable().lsn())) {
        markUnsynced();
      }
    }
    Event.Heartbeat heartbeat = transcriber.inTransaction() ? null : heartbeats.takePassed(decoded);
    if (heartbeat != null) {
      transcriber.heartbeat(heartbeat);
      List<SequenceValue> moved = sequences.take(decoded);
      if (!moved.isEmpty()) {
        transcriber.sequences(moved, heartbeat);
      }
      completeThrough = heartbeat.captureTime();
      markUnsynced();
    }
    if (unsynced && (paused || System.nanoTime() - unsyncedSince > LONGEST_UNSYNCED_NANOS)) {
      sync();
    }
    run.progress().atEnd(paused && !backlog && !transcriber.inTransaction());
  }

  /** False if the source had no more. */
  private boolean readRound(boolean toCommit) throws IOException, SQLException {
    for (int i = 0; i < MESSAGES_PER_ROUND; i++) {
      // Having caught up shows in a keepalive; a mere gap in a backlog is not worth a sync.
      int waitMillis = unsynced ? (backlog ? IDLE_WAIT_MILLIS / 10 : 0) : IDLE_WAIT_MILLIS;
      SourceMessage message = feed.poll(waitMillis, backlog);
      if (message == null) {
        backlog = false;
        return false;
      }
      take(message);
      if (message instanceof SourceMessage.Keepalive
          || (toCommit && !transcriber.inTransaction())) {
        // Keepalives may trickle in for ever, and a heartbeat may be waiting for this one.
        break;
      }
    }
    return true;
  }

  private void take(SourceMessage message) throws IOException, SQLException {
    if (message instanceof SourceMessage.Keepalive keepalive) {
      keepalive(keepalive);
    } else if (message instanceof SourceMessage.Begin begin) {
      transcriber.begin(begin);
      messagesInTransaction = 0;
      backlog = heartbeats.onOurClock(begin.commitTime()).plus(BACKLOG_AGE).isBefore(Instant.now());
    } else if (message instanceof SourceMessage.Commit commit) {
      if (transcriber.commit(commit)) {
        markUnsynced();
      }
      decoded = commit.endLsn();
      completeThrough = heartbeats.onOurClock(commit.commitTime());
    } else {
      try {
        transcriber.content(message);
      } catch (Fault fault) {
        // So that it stands right at this transaction, and other parameters never meet earlier
        // ones.
        sync();
        throw fault;
      }
      backlog |= ++messagesInTransaction == MESSAGES_PER_ROUND;
    }
  }

  private void keepalive(SourceMessage.Keepalive keepalive) throws IOException, SQLException {
    // After a reconnect the server first reads again up to our position, and reports that too.
    if (!transcriber.inTransaction() && keepalive.lsn().isAfter(decoded)) {
      decoded = keepalive.lsn();
    }
    if (keepalive.wantsReply()) {
      // A server that is shutting down waits until we confirm the very end of its WAL.
      sync();
    }
  }

  private void markUnsynced() {
    if (!unsynced) {
      unsynced = true;
      unsyncedSince = System.nanoTime();
    }
  }

  /** Makes all whole transactions durable, and confirms them. */
  void sync() throws IOException, SQLException {
    for (SQLWarning warning : feed.takeWarnings()) {
      // PostgreSQL 18 only warns of a missing publication, and leaves its changes out.
      if (SqlFaults.is(warning, SqlFaults.WRONG_STATE)
          && !SqlFaults.isAboutAbsentStandby(warning)) {
        throw new SQLException(warning.getMessage(), SqlFaults.UNDEFINED_OBJECT);
      }
    }
    if (unsynced || decoded.isAfter(trails.durable().lsn())) {
      trails.makeDurable(decoded, timeline.current());
      unsynced = false;
      if (!transcriber.inTransaction()) {
        run.progress().changeCounters().commit();
      }
      run.progress().checkpointed(decoded, null);
      run.progress().completeThrough(completeThrough);
    }
    feed.confirm(decoded);
  }
}
