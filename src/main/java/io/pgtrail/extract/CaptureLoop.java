package io.pgtrail.extract;

import io.pgtrail.extract.pgoutput.ChangeFeed;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.extract.slot.Confirmation;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.trail.TrailSet;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.function.LongSupplier;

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
  private static final long HEARTBEAT_INTERVAL_NANOS = Duration.ofSeconds(1).toNanos();
  private static final long MAX_UNSYNCED_NANOS = Duration.ofMillis(100).toNanos();
  private static final Duration BACKLOG_AGE = Duration.ofMillis(250);
  private static final int IDLE_WAIT_MILLIS = 350;
  private static final int SHORT_WAIT_MILLIS = 10;
  private static final int MESSAGES_PER_ROUND = 256;

  /**
   * A transaction of this many messages takes so long to arrive that the pauses of a backlog add
   * little to it.
   */
  private static final int LARGE_TRANSACTION = 50_000;

  private final ChangeFeed feed;
  private final TrailSet trails;
  private final TransactionWriter writer;
  private final Heartbeats heartbeats;
  private final Confirmation confirmation;
  private final Function<Lsn, List<SequenceValue>> movedSequences;
  private final Sql.Work<Integer> timeline;
  private final Progress progress;
  private final LongSupplier nanoTime;

  /** Every transaction that committed before this LSN has been appended. */
  private Lsn decoded;

  private Instant completeThrough = Instant.EPOCH;
  private boolean unsynced;
  private long unsyncedSince;
  private long sampledAt;
  private boolean backlog;
  private int messagesInTransaction;

  /**
   * Continues from the trails' checkpoint, which is where {@code feed} must start.
   *
   * @param movedSequences returns the sequence values that have changed, as sampled before an LSN
   * @param timeline names the source timeline whose history has all WAL that is decoded so far
   * @param nanoTime measures intervals. It is monotonic, since a wall clock that is set back would
   *     suspend heartbeats and fsyncs
   */
  CaptureLoop(
      ChangeFeed feed,
      TrailSet trails,
      TransactionWriter writer,
      Heartbeats heartbeats,
      Confirmation confirmation,
      Function<Lsn, List<SequenceValue>> movedSequences,
      Sql.Work<Integer> timeline,
      Progress progress,
      LongSupplier nanoTime) {
    this.feed = feed;
    this.trails = trails;
    this.writer = writer;
    this.heartbeats = heartbeats;
    this.confirmation = confirmation;
    this.movedSequences = movedSequences;
    this.timeline = timeline;
    this.progress = progress;
    this.nanoTime = nanoTime;
    this.decoded = trails.durable().lsn();
    this.sampledAt = nanoTime.getAsLong() - HEARTBEAT_INTERVAL_NANOS;
  }

  /** Reads until the source pauses, or for a bounded while, and does what has become due. */
  void step() throws IOException, SQLException {
    boolean paused = !readRound();
    long now = nanoTime.getAsLong();
    if (now - sampledAt >= HEARTBEAT_INTERVAL_NANOS) {
      sampledAt = now;
      heartbeats.sample();
      if (decoded.isAfter(trails.durable().lsn())) {
        markUnsynced();
      }
    }
    Event.Heartbeat heartbeat = writer.inTransaction() ? null : heartbeats.takePassed(decoded);
    if (heartbeat != null) {
      if (writer.heartbeat(heartbeat)) {
        confirmation.heartbeat(heartbeat.lsn());
      }
      List<SequenceValue> moved = movedSequences.apply(decoded);
      if (!moved.isEmpty()) {
        writer.sequences(moved, heartbeat);
      }
      completeThrough = heartbeat.captureTime();
      markUnsynced();
    }
    if (unsynced && (paused || nanoTime.getAsLong() - unsyncedSince > MAX_UNSYNCED_NANOS)) {
      sync();
    }
    progress.atEnd(paused && !backlog && !writer.inTransaction());
  }

  /** Reads a bounded number of messages, and returns false if the source had no more. */
  private boolean readRound() throws IOException, SQLException {
    for (int i = 0; i < MESSAGES_PER_ROUND; i++) {
      SourceMessage message = feed.poll(waitMillis(), backlog);
      if (message == null) {
        backlog = false;
        return false;
      }
      take(message);
      if (message instanceof SourceMessage.Keepalive) {
        // A keepalive ends the round, or a steady trickle of them would hold up heartbeats and
        // confirmations.
        break;
      }
    }
    return true;
  }

  private int waitMillis() {
    if (unsynced) {
      // A short gap in a backlog is waited out, since an fsync at each gap would slow the catching
      // up.
      return backlog ? SHORT_WAIT_MILLIS : 0;
    }
    return heartbeats.isSampling() ? SHORT_WAIT_MILLIS : IDLE_WAIT_MILLIS;
  }

  private void take(SourceMessage message) throws IOException, SQLException {
    if (message instanceof SourceMessage.Keepalive keepalive) {
      keepalive(keepalive);
    } else if (message instanceof SourceMessage.Begin begin) {
      writer.begin(begin);
      messagesInTransaction = 0;
      backlog = heartbeats.ageOf(begin.commitTime()).compareTo(BACKLOG_AGE) > 0;
    } else if (message instanceof SourceMessage.Commit commit) {
      if (writer.commit(commit)) {
        markUnsynced();
      }
      decoded = commit.endLsn();
      completeThrough = heartbeats.onOurClock(commit.commitTime());
    } else {
      try {
        writer.content(message);
      } catch (Fault fault) {
        // The checkpoint moves up to the refused transaction, so that a restart with corrected
        // parameters does not apply them to earlier ones.
        sync();
        throw fault;
      }
      backlog |= ++messagesInTransaction >= LARGE_TRANSACTION;
    }
  }

  private void keepalive(SourceMessage.Keepalive keepalive) throws IOException, SQLException {
    // After a reconnect the walsender reads again from restart_lsn, and its keepalives report
    // LSNs before ours. Those must not move the position back.
    if (!writer.inTransaction() && keepalive.lsn().isAfter(decoded)) {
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
      unsyncedSince = nanoTime.getAsLong();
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
      trails.makeDurable(decoded, timeline.run());
      unsynced = false;
      if (!writer.inTransaction()) {
        progress.changeCounters().commit();
      }
      progress.checkpointed(decoded, null);
      progress.completeThrough(completeThrough);
    }
    Lsn released = confirmation.upTo(trails.durable());
    if (released != null) {
      feed.confirm(released);
    }
    if (!decoded.equals(released)) {
      feed.acknowledge(decoded);
    }
  }
}
