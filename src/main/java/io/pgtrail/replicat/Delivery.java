package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Idle;
import io.pgtrail.runtime.Retries;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.Hold;
import io.pgtrail.target.Postponed;
import io.pgtrail.target.Sink;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailFile;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Feeds a sink from a trail: each transaction once, in order, and whole.
 *
 * <p>The sink's checkpoint is the only authority on where delivery stands. Every session begins by
 * reading it, so a crash, a lost connection and a commit of unknown fate all resume the same way.
 * When a change fails, all transactions before its own are delivered first, so that the checkpoint
 * stands right at the one that needs a person. The group's own thread runs it.
 */
public final class Delivery {
  /** Heartbeats alone move the sink's checkpoint this often. */
  private static final Duration IDLE_COMMITS = Duration.ofSeconds(5);

  private static final Duration FIRST_HELD_PAUSE = Duration.ofMillis(20);
  private static final Duration LONGEST_HELD_PAUSE = Duration.ofMillis(500);

  private final GroupRun run;
  private final Trail trail;
  private final Sink sink;

  private final @Nullable RetentionMark retentionMark;
  private final ChunkReader chunks;
  private final Interval idleCommit;
  private final Idle idle;
  private Checkpoint committed;
  private int retries;
  private @Nullable Hold hold;
  private int timesHeld;
  private int maxTransactions = Integer.MAX_VALUE;

  /** Without a retention mark it is a catch-up, which records every step at once. */
  private Delivery(
      GroupRun run,
      Sink sink,
      Resumption.Resumed resumed,
      @Nullable RetentionMark retentionMark,
      int batchChanges,
      Instant end) {
    this.run = run;
    this.trail = run.group().inputTrail(run.home());
    this.sink = sink;
    this.idle = Idle.atEndOf(trail);

    this.retentionMark = retentionMark;
    this.committed = resumed.checkpoint();
    this.chunks = new ChunkReader(resumed.reader(), committed.lsn(), batchChanges, end);
    this.idleCommit = new Interval(retentionMark == null ? Duration.ZERO : IDLE_COMMITS);
  }

  /**
   * Returns at a stop, or before the first commit at or after {@code end}. A batch ends at the
   * first commit at which it has {@code batchChanges}.
   */
  public static void run(
      GroupRun run, Sink.Opener sinks, DiscardFile discards, int batchChanges, Instant end)
      throws IOException {
    RetentionMark retentionMark = new RetentionMark(run.home(), run.group());
    Retries.run(
        run,
        retentionMark.hasMoved(),
        () -> {
          try (Sink sink = sinks.open()) {
            Resumption.Resumed resumed =
                new Resumption(run, sink, retentionMark, discards).resume();
            if (resumed != null) {
              try (TrailReader reader = resumed.reader()) {
                Delivery delivery =
                    new Delivery(run, sink, resumed, retentionMark, batchChanges, end);
                delivery.deliver();
                retentionMark.moveNow(delivery.committed.position());
              }
            }
          } finally {
            run.progress().changeCounters().rollBack();
            run.progress().heldBy(null);
          }
        });
  }

  /**
   * Reads from {@code from}, or from the oldest that is left of the trail, until the sink has
   * finished.
   */
  public static void catchUp(GroupRun run, Sink.Opener sinks, SourceId source, TrailPosition from)
      throws IOException {
    Trail trail = run.group().inputTrail(run.home());
    Retries.run(
        run,
        true,
        () -> {
          try (Sink sink = sinks.open()) {
            sink.resume(source);
            if (!sink.isFinished()) {
              TrailPosition start = TrailFile.earliestFrom(trail, from);
              try (TrailReader reader = requireNonNull(run.awaitReader(start))) {
                Checkpoint origin =
                    new Checkpoint(
                        requireNonNull(run.awaitInput()).incarnation(), start, Lsn.ZERO, null);
                new Delivery(
                        run,
                        sink,
                        new Resumption.Resumed(reader, origin),
                        null,
                        Integer.MAX_VALUE,
                        Instant.MAX)
                    .deliver();
              }
            }
          }
        });
  }

  private void deliver() throws IOException {
    try (chunks;
        idle) {
      boolean goesOn = true;
      while (goesOn && !run.stop().isRequested() && !sink.isFinished()) {
        goesOn = deliverBatch();
      }
    }
  }

  /**
   * A batch is one chunk of whole transactions, or all chunks of a large one. False at the group's
   * end.
   */
  private boolean deliverBatch() throws IOException {
    BatchChunk chunk = chunks.next(maxTransactions, this::limit);
    BatchChunk.Place start = chunk.start();
    Event.Begin openAtStart = null;
    try {
      while (chunk.open() != null) {
        if (run.stop().isRequested()) {
          return false;
        }
        sink.apply(chunk.records());
        openAtStart = chunk.open();
        chunk = chunks.next(maxTransactions, this::limit);
      }
      if (chunk.transactions() > 0) {
        sink.apply(chunk.records());
      }
      conclude(chunk);
      maxTransactions = Integer.MAX_VALUE;
      return chunk.ending() != BatchChunk.Ending.ENDED;
    } catch (Postponed postponed) {
      rollBack();
    } catch (ChangeFailure failure) {
      rollBack();
      BatchChunk.Standing standing = chunk.standingOf(failure.record(), openAtStart);
      int before = standing.transactionsBefore();
      if (before == 0) {
        respond(failure, standing.begin());
      }
      // What fails at the commit may be any transaction's fault, and halving finds which.
      maxTransactions =
          Math.max(1, failure.record().event() instanceof Event.Commit ? (before + 1) / 2 : before);
    }
    chunks.goBackTo(start);
    return true;
  }

  private void rollBack() throws IOException {
    sink.rollBack();
    run.progress().changeCounters().rollBack();
  }

  private @Nullable Lsn limit() throws IOException {
    hold = sink.hold();
    return hold == null ? null : hold.from();
  }

  /** Returns if the transaction is to be read again. */
  private void respond(ChangeFailure failure, Event.Begin begin) {
    ErrorRules.Response response = failure.response();
    if (response.action() == ErrorRules.Action.TRANSDISCARD
        || response.action() == ErrorRules.Action.TRANSEXCEPTION) {
      sink.divert(failure);
    } else if (retries++ < response.retries()) {
      run.notices()
          .tell(
              Code.RETRYING,
              failure.problem()
                  + " REPERROR says to try again ("
                  + retries
                  + " of "
                  + response.retries()
                  + ").");
      run.stop().pause(response.delay());
    } else {
      throw located(failure, begin);
    }
  }

  private void conclude(BatchChunk last) throws IOException {
    boolean held = last.ending() == BatchChunk.Ending.HELD && last.transactions() == 0;
    boolean isAhead = !last.end().mark().position().equals(committed.position());
    if (last.transactions() > 0 || held || (isAhead && idleCommit.isDue())) {
      commit(last.end());
    }
    if (retentionMark != null) {
      retentionMark.move(committed.position());
    }
    run.progress().atEnd(last.isAtDurableEnd());
    if (!held && timesHeld > 0) {
      timesHeld = 0;
      run.progress().heldBy(null);
    }
    if (held) {
      pauseWhileHeld();
    } else if (last.hasAdvanced()) {
      run.progress().completeThrough(last.end().clock().completeThrough());
    } else {
      idle.pause();
    }
    if (last.transactions() > 0) {
      idle.worked();
    }
  }

  /** Each look at the hold writes to the target, so the looks get rarer while it lasts. */
  private void pauseWhileHeld() throws IOException {
    run.progress().heldBy(requireNonNull(hold).reason());
    if (!sink.isFinished()) {
      run.stop()
          .pause(
              Collections.min(
                  List.of(FIRST_HELD_PAUSE.plusMillis(2L * timesHeld++), LONGEST_HELD_PAUSE)));
    }
  }

  private void commit(BatchChunk.Place end) throws IOException {
    Checkpoint next =
        new Checkpoint(
            committed.incarnation(), end.mark().position(), end.clock().lsn(), committed.startId());
    sink.commit(next);
    committed = next;
    retries = 0;
    idleCommit.reset();
    run.progress().changeCounters().commit();
    run.progress().checkpointed(next.lsn(), next.position());
  }

  private Fault located(ChangeFailure failure, Event.Begin begin) {
    return new Fault(
        failure.code(),
        failure.problem()
            + "\nThe change is in "
            + trail.describe(failure.record().position())
            + ". Its transaction committed at LSN "
            + begin.commitLsn()
            + " ("
            + begin.commitTime()
            + "); nothing of it was applied.",
        failure.remedy(),
        failure.getCause());
  }
}
