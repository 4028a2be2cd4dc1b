package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.Idle;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.Hold;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Feeds a target from a trail: each transaction once, in order, and whole.
 *
 * <p>The target's checkpoint is the only authority on where delivery stands. Every session begins
 * by reading it, so a crash, a lost connection and a commit of unknown fate all resume the same
 * way. When a change fails, all transactions before its own are delivered first, so that the
 * checkpoint stands right at the one that needs a person. The group's own thread runs it.
 */
final class Delivery {
  /** Heartbeats alone move a Replicat's checkpoint this often. */
  static final Duration IDLE_COMMITS = Duration.ofSeconds(5);

  private static final Duration FIRST_HELD_PAUSE = Duration.ofMillis(20);
  private static final Duration MAX_HELD_PAUSE = Duration.ofMillis(500);

  /**
   * A batch ends at the first commit at which it has {@code batchChanges}, and delivery ends before
   * the first commit at or after {@code end}.
   */
  record Limits(int batchChanges, Instant end, Duration idleCommits) {}

  /** Says when a session has done its work. */
  @FunctionalInterface
  interface Goal {
    boolean isReached(Applier applier) throws IOException;
  }

  /** Hears from where on the trail is still needed. */
  @FunctionalInterface
  interface Retention {
    void keepFrom(TrailPosition position) throws IOException;
  }

  private final Trail trail;
  private final Applier applier;
  private final Progress progress;
  private final StopSignal stop;
  private final Notices notices;
  private final ChunkReader chunks;
  private final Interval idleCommit;
  private final Idle idle;
  private Checkpoint committed;

  /** Where the open batch begins, and how many whole transactions it has. */
  private BatchChunk.@Nullable Place batchStart;

  private int batchTransactions;

  /** After a failure, the batch is cut to this many transactions. */
  private int maxTransactions = Integer.MAX_VALUE;

  private int retries;
  private @Nullable Hold hold;
  private int timesHeld;

  /** The reader stands at {@code from}. */
  Delivery(
      Trail trail,
      TrailReader reader,
      Checkpoint from,
      Applier applier,
      Limits limits,
      Progress progress,
      StopSignal stop,
      Notices notices) {
    this.trail = trail;
    this.applier = applier;
    this.progress = progress;
    this.stop = stop;
    this.notices = notices;
    this.committed = from;
    this.chunks = new ChunkReader(reader, from.lsn(), limits.batchChanges(), limits.end());
    this.idleCommit = new Interval(limits.idleCommits());
    this.idle = Idle.atEndOf(trail);
  }

  /**
   * Returns at a stop, at the goal, or at the end of its limits. What is not committed by then
   * comes again.
   */
  void deliver(Goal goal, Retention retention) throws IOException {
    try (chunks;
        idle) {
      boolean goesOn = true;
      while (goesOn && !stop.isRequested() && !goal.isReached(applier)) {
        goesOn = deliverNext();
        if (applier.checkpoint() != null) {
          retention.keepFrom(applier.durable());
        }
      }
    } finally {
      progress.changeCounters().rollBack();
      progress.heldBy(null);
    }
  }

  /** Applies one chunk of whole transactions, or all chunks of a large one. False at the end. */
  private boolean deliverNext() throws IOException {
    BatchChunk chunk = chunks.next(maxTransactions - batchTransactions, this::limit);
    BatchChunk.Place start = batchTransactions == 0 ? chunk.start() : requireNonNull(batchStart);
    batchStart = start;
    Event.Begin openAtStart = null;
    try {
      while (chunk.open() != null) {
        if (stop.isRequested()) {
          return false;
        }
        applier.apply(chunk.records());
        openAtStart = chunk.open();
        chunk = chunks.next(maxTransactions - batchTransactions, this::limit);
      }
      if (chunk.transactions() > 0) {
        applier.apply(chunk.records());
      }
      batchTransactions += chunk.transactions();
      conclude(chunk);
      return chunk.ending() != BatchChunk.Ending.ENDED;
    } catch (Postponed postponed) {
      rollBack();
    } catch (ChangeFailure failure) {
      BatchChunk.Standing standing = chunk.standingOf(failure.record(), openAtStart);
      int before = batchTransactions + standing.transactionsBefore();
      rollBack();
      if (before == 0) {
        respond(failure, standing.begin());
      }
      // What fails at the commit may be any transaction's fault, and halving the batch finds which.
      maxTransactions =
          Math.max(1, failure.record().event() instanceof Event.Commit ? (before + 1) / 2 : before);
    }
    chunks.goBackTo(start);
    return true;
  }

  private void rollBack() throws IOException {
    batchTransactions = 0;
    applier.rollBack();
    progress.changeCounters().rollBack();
  }

  private @Nullable Lsn limit() throws IOException {
    hold = applier.hold();
    return hold == null ? null : hold.from();
  }

  /** Returns if the transaction is to be read again. */
  private void respond(ChangeFailure failure, Event.Begin begin) {
    ErrorRules.Response response = failure.response();
    if (response.action() == ErrorRules.Action.TRANSDISCARD
        || response.action() == ErrorRules.Action.TRANSEXCEPTION) {
      applier.divert(failure);
    } else if (retries++ < response.retries()) {
      notices.tell(
          Code.RETRYING,
          failure.problem()
              + " REPERROR says to try again ("
              + retries
              + " of "
              + response.retries()
              + ").");
      stop.pause(response.delay());
    } else {
      throw new Fault(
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

  private void conclude(BatchChunk last) throws IOException {
    boolean isCut =
        last.ending() == BatchChunk.Ending.HELD
            || last.ending() == BatchChunk.Ending.ENDED
            || batchTransactions >= maxTransactions;
    boolean isHeld = last.ending() == BatchChunk.Ending.HELD && last.transactions() == 0;
    boolean isAhead = !last.end().mark().position().equals(committed.position());
    if (batchTransactions > 0
        ? isCut || applier.wantsCommit()
        : isHeld || (isAhead && idleCommit.isDue())) {
      commit(last.end());
    }
    boolean isDealtWith = batchTransactions == 0;
    progress.atEnd(isDealtWith && last.isAtDurableEnd());
    timesHeld = isHeld ? timesHeld + 1 : 0;
    progress.heldBy(isHeld ? requireNonNull(hold).reason() : null);
    if (isHeld) {
      // Each look at the hold writes to the target, so the looks get rarer while it lasts.
      stop.pause(
          Collections.min(List.of(FIRST_HELD_PAUSE.plusMillis(2L * timesHeld), MAX_HELD_PAUSE)));
    } else if (!last.hasAdvanced()) {
      idle.pause();
    }
    if (isDealtWith && !isHeld && last.end().clock().hasTime()) {
      progress.completeThrough(last.end().clock().completeThrough());
    }
    if (last.transactions() > 0) {
      idle.worked();
    }
  }

  private void commit(BatchChunk.Place end) throws IOException {
    Checkpoint next =
        new Checkpoint(
            committed.incarnation(), end.mark().position(), end.clock().lsn(), committed.startId());
    applier.commit(next);
    committed = next;
    batchTransactions = 0;
    maxTransactions = Integer.MAX_VALUE;
    retries = 0;
    idleCommit.reset();
    progress.changeCounters().commit();
    progress.checkpointed(next.lsn(), next.position());
  }
}
