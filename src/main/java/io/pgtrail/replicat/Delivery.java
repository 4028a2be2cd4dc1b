package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.EndPoint;
import io.pgtrail.config.ErrorRules;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.Idle;
import io.pgtrail.runtime.InputTrail;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.status.Progress;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.EarlyFlushFailure;
import io.pgtrail.target.Hold;
import io.pgtrail.trail.TakenBack;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Feeds a target from a trail: each transaction once, in order, and whole.
 *
 * <p>The target's checkpoint is the only authority on where delivery stands. Every session begins
 * by reading it, so a crash, a lost connection and a commit without an answer all resume the same
 * way. When a change fails, the earlier transactions are committed first, so that the checkpoint
 * stops just before the failing one. One thread runs it.
 */
final class Delivery {
  /** Heartbeats alone move a Replicat's checkpoint this often. */
  static final Duration IDLE_COMMITS = Duration.ofSeconds(5);

  private static final Duration FIRST_HELD_PAUSE = Duration.ofMillis(20);
  private static final Duration MAX_HELD_PAUSE = Duration.ofMillis(500);
  private static final int HOLDS_BEFORE_WARNING = 40;

  /** Under a backlog a batch grows for this long, since the target idles around each commit. */
  private static final Duration BATCH_AGE = Duration.ofSeconds(1);

  private static final Duration SYNCS = Duration.ofSeconds(1);

  private static final Duration LOOKS_AHEAD = Duration.ofMillis(400);

  /**
   * Rows that are applied ahead keep their locks, so they are rolled back if the writer pauses for
   * this long.
   */
  private static final Duration PATIENCE_AHEAD = Duration.ofSeconds(5);

  /**
   * A batch ends at the first commit at which it has {@code batchChanges}, and delivery ends at
   * {@code end}. A transaction waits until it is as old as {@code delay}. With {@code
   * appliesAhead}, a large transaction is applied while it is being written to the trail.
   */
  record Limits(
      int batchChanges, EndPoint end, Duration delay, Duration idleCommits, boolean appliesAhead) {}

  @FunctionalInterface
  interface Goal {
    boolean isReached(Applier applier) throws IOException;
  }

  /** Receives the position from which a purge must keep the trail. */
  @FunctionalInterface
  interface Retention {
    void keepFrom(TrailPosition position) throws IOException;
  }

  /** What a step has found. */
  enum Outcome {
    BUSY,
    IDLE,
    ENDED
  }

  private final Trail trail;
  private final Applier applier;
  private final Progress progress;
  private final StopSignal stop;
  private final Notices notices;
  private final TrailReader reader;
  private final ChunkReader chunks;
  private final boolean appliesAhead;
  private final Interval lookAhead = new Interval(LOOKS_AHEAD);
  private final Interval idleCommit;
  private final Interval sync = new Interval(SYNCS);
  private final boolean limitsChanges;
  private final Idle idle;
  private Checkpoint committed;

  /** Where the open batch begins, and how many whole transactions it has. */
  private BatchChunk.@Nullable Place batchStart;

  private int batchTransactions;
  private long batchStartNanos;

  /**
   * From a failure until the next commit, each chunk is finished before the next is read, so that a
   * failure has its change.
   */
  private boolean seeksFailure;

  /** After a failure, the batch is cut to this many transactions. */
  private int maxTransactions = Integer.MAX_VALUE;

  private int retries;
  private @Nullable Hold hold;
  private int timesHeld;

  /** The reader must be positioned at {@code from}. */
  Delivery(
      InputTrail input,
      TrailReader reader,
      Checkpoint from,
      Applier applier,
      Limits limits,
      Notices notices) {
    this.trail = input.trail();
    this.progress = input.progress();
    this.stop = input.stop();
    this.applier = applier;
    this.notices = notices;
    this.committed = from;
    this.reader = reader;
    this.appliesAhead = limits.appliesAhead();
    this.chunks = new ChunkReader(reader, from.lsn(), limits);
    this.idleCommit = new Interval(limits.idleCommits());
    this.limitsChanges = limits.batchChanges() < Integer.MAX_VALUE;
    this.idle = Idle.atEndOf(trail);
  }

  /** Returns at a stop, the goal or the end time. The next session reads an open batch again. */
  void deliver(Goal goal, Retention retention) throws IOException {
    try (idle) {
      Outcome outcome = Outcome.BUSY;
      while (outcome != Outcome.ENDED && !stop.isRequested() && !goal.isReached(applier)) {
        outcome = step(retention);
        if (outcome == Outcome.IDLE) {
          idle.pause();
        }
      }
    } finally {
      progress.changeCounters().rollBack();
      progress.heldBy(null);
    }
  }

  /**
   * Applies one chunk, or all chunks of a large transaction. It waits for the trail only within one
   * that it applies ahead.
   */
  Outcome step(Retention retention) throws IOException {
    Outcome outcome = deliverNext();
    if (batchTransactions == 0 && outcome != Outcome.ENDED && sync.isDue()) {
      applier.sync();
    }
    if (applier.checkpoint() != null) {
      retention.keepFrom(applier.durable());
    }
    boolean isAhead =
        outcome == Outcome.IDLE
            && appliesAhead
            && batchTransactions == 0
            && lookAhead.isDue()
            && reader.lookAhead(PATIENCE_AHEAD);
    return isAhead ? Outcome.BUSY : outcome;
  }

  private Outcome deliverNext() throws IOException {
    if (batchTransactions == 0) {
      batchStart = chunks.place();
      batchStartNanos = System.nanoTime();
    }
    try {
      return deliverFrom(chunks.next(maxTransactions - batchTransactions, this::openBatch));
    } catch (Postponed | TakenBack notYet) {
      rollBack();
    } catch (EarlyFlushFailure failure) {
      seeksFailure = true;
      rollBack();
    }
    return Outcome.BUSY;
  }

  private Outcome deliverFrom(BatchChunk first) throws IOException {
    BatchChunk chunk = first;
    Event.Begin openAtStart = null;
    try {
      while (chunk.open() != null) {
        if (stop.isRequested()) {
          return Outcome.ENDED;
        }
        if (reader.isAhead() && chunk.locksTables()) {
          // The target's readers must not wait for as long as the trail takes to arrive.
          throw new TakenBack();
        }
        progress.atEnd(false);
        if (chunk.hasAdvanced()) {
          apply(chunk);
          idle.worked();
        } else {
          idle.pause();
        }
        openAtStart = chunk.open();
        chunk = chunks.next(maxTransactions - batchTransactions, this::openBatch);
      }
      if (chunk.transactions() > 0 || applier.isUnfinished()) {
        apply(chunk);
      }
      batchTransactions += chunk.transactions();
      commitIfDue(chunk);
      return switch (chunk.ending()) {
        case ENDED -> Outcome.ENDED;
        case HELD -> Outcome.BUSY;
        default -> chunk.hasAdvanced() ? Outcome.BUSY : Outcome.IDLE;
      };
    } catch (ChangeFailure failure) {
      if (reader.isAhead()) {
        // The change is judged once it is durable.
        throw new TakenBack();
      }
      seeksFailure = true;
      BatchChunk.FailedTransaction failed = chunk.transactionOf(failure.record(), openAtStart);
      int before = batchTransactions + failed.transactionsBefore();
      rollBack();
      if (before == 0) {
        respond(failure, failed.begin());
      }
      // A deferred constraint names no transaction, so the batch is halved until one is left.
      maxTransactions =
          Math.max(1, failure.record().event() instanceof Event.Commit ? (before + 1) / 2 : before);
      return Outcome.BUSY;
    }
  }

  /**
   * While more of the batch is to come, the target works on one chunk as the next is read and
   * prepared.
   */
  private void apply(BatchChunk chunk) throws IOException {
    boolean batchGoesOn =
        chunk.open() != null
            || (!chunk.isAtDurableEnd()
                && !limitsChanges
                && System.nanoTime() - batchStartNanos < BATCH_AGE.toNanos());
    if (batchGoesOn && chunk.ending() == BatchChunk.Ending.FULL && !seeksFailure) {
      applier.applyEarly(chunk.records());
    } else {
      applier.apply(chunk.records());
    }
  }

  /** Undoes the open batch, which is then read again. */
  private void rollBack() throws IOException {
    batchTransactions = 0;
    applier.rollBack();
    progress.changeCounters().rollBack();
    chunks.goBackTo(requireNonNull(batchStart));
  }

  /** Opens the batch if none is open, and returns the commit LSN from which it is held, or null. */
  private @Nullable Lsn openBatch() throws IOException {
    hold = applier.openBatchOptimistically();
    if (hold != null && reader.isAhead()) {
      // A hold moves the checkpoint's LSN by the transaction that it keeps back.
      throw new TakenBack();
    }
    return hold == null ? null : hold.from();
  }

  /** Prepares a wait, a retry or a discard of the failing transaction, or throws to abend. */
  private void respond(ChangeFailure failure, Event.Begin begin) {
    ErrorRules.Response response = failure.response();
    if (failure.code() == Code.WAITING) {
      progress.heldBy(failure.problem());
      if (++timesHeld == HOLDS_BEFORE_WARNING) {
        notices.tell(Code.WAITING, failure.problem() + " " + failure.remedy());
      }
      pauseWhileHeld();
    } else if (response.action() == ErrorRules.Action.TRANSDISCARD
        || response.action() == ErrorRules.Action.TRANSEXCEPTION) {
      applier.divert(failure);
    } else if (retries++ < response.retries()) {
      notices.tell(
          Code.RETRYING,
          "%s REPERROR says to try again (%s of %s)."
              .formatted(failure.problem(), retries, response.retries()));
      stop.pause(response.delay());
    } else {
      throw new Fault(
          failure.code(),
          "%s\nThe change is in %s. Its transaction committed at LSN %s (%s); nothing of it was applied."
              .formatted(
                  failure.problem(),
                  trail.describe(failure.record().position()),
                  begin.commitLsn(),
                  begin.commitTime()),
          failure.remedy(),
          failure.getCause());
    }
  }

  private void commitIfDue(BatchChunk last) throws IOException {
    boolean mustCommit =
        last.ending() == BatchChunk.Ending.HELD
            || last.ending() == BatchChunk.Ending.ENDED
            || batchTransactions >= maxTransactions;
    boolean isHeld = last.ending() == BatchChunk.Ending.HELD && last.transactions() == 0;
    boolean hasMoved = committed.position().isBefore(last.end().mark().position());
    if (batchTransactions > 0
        ? mustCommit || applier.wantsCommit()
        : isHeld || (hasMoved && idleCommit.isDue())) {
      commit(last.end());
    }
    boolean isCommitted = batchTransactions == 0;
    progress.atEnd(isCommitted && last.isAtDurableEnd());
    timesHeld = isHeld ? timesHeld + 1 : 0;
    progress.heldBy(isHeld ? requireNonNull(hold).reason() : null);
    if (isHeld) {
      // Each poll updates the checkpoint row, so polling backs off while the hold lasts.
      pauseWhileHeld();
    }
    if (isCommitted && last.ending() == BatchChunk.Ending.DEFERRED) {
      progress.completeThrough(chunks.deferredCommit());
    } else if (isCommitted && !isHeld && last.end().clock().hasTime()) {
      progress.completeThrough(last.end().clock().completeThrough());
    }
    if (last.transactions() > 0) {
      idle.worked();
    }
  }

  private void pauseWhileHeld() {
    stop.pause(
        Collections.min(List.of(FIRST_HELD_PAUSE.plusMillis(2L * timesHeld), MAX_HELD_PAUSE)));
  }

  private void commit(BatchChunk.Place end) throws IOException {
    Checkpoint next =
        new Checkpoint(
            committed.incarnation(), end.mark().position(), end.clock().lsn(), committed.startId());
    applier.commit(next);
    committed = next;
    batchTransactions = 0;
    maxTransactions = Integer.MAX_VALUE;
    seeksFailure = false;
    retries = 0;
    idleCommit.reset();
    progress.changeCounters().commit();
    progress.checkpointed(next.lsn(), next.position());
  }
}
