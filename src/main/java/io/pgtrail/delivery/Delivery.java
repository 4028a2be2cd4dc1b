package io.pgtrail.delivery;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.StreamClock;
import io.pgtrail.fault.Fault;
import io.pgtrail.process.Bookmark;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.Every;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Idle;
import io.pgtrail.process.Retries;
import io.pgtrail.sink.ChangeFailure;
import io.pgtrail.sink.Checkpoint;
import io.pgtrail.sink.Sink;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.time.Duration;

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

  private final GroupRun run;
  private final Trail trail;
  private final Sink sink;
  private final TrailReader reader;
  private final Bookmark bookmark;
  private final Batch batch;
  private final StreamClock clock;
  private final Every idleCommit = new Every(IDLE_COMMITS);
  private final Idle idle = new Idle();
  private Checkpoint committed;

  private Delivery(
      GroupRun run,
      Trail trail,
      Sink sink,
      Resumption.Resumed resumed,
      Bookmark bookmark,
      int batchChanges) {
    this.run = run;
    this.trail = trail;
    this.sink = sink;
    this.reader = resumed.reader();
    this.bookmark = bookmark;
    this.committed = resumed.checkpoint();
    this.clock = new StreamClock(committed.lsn());
    this.batch = new Batch(reader, sink, run.stop(), batchChanges, clock);
  }

  /** Returns at a stop. A batch ends at the first commit at which it has {@code batchChanges}. */
  public static void run(GroupRun run, Sink.Opener sinks, DiscardFile discards, int batchChanges)
      throws IOException {
    Trail trail = run.group().inputTrail(run.home());
    Bookmark bookmark = new Bookmark(run.home(), run.group());
    Retries.run(
        run,
        bookmark.hasMoved(),
        () -> {
          try (Sink sink = sinks.open()) {
            Resumption.Resumed resumed = new Resumption(run, sink, bookmark, discards).resume();
            if (resumed != null) {
              try (TrailReader reader = resumed.reader()) {
                new Delivery(run, trail, sink, resumed, bookmark, batchChanges).deliver();
              }
            }
          } finally {
            run.progress().tally().rollBack();
          }
        });
  }

  private void deliver() throws IOException {
    int mostTransactions = Integer.MAX_VALUE;
    while (!run.stop().isRequested()) {
      TrailReader.Mark start = reader.mark();
      Lsn reached = clock.lsn();
      try {
        deliverBatch(mostTransactions);
        mostTransactions = Integer.MAX_VALUE;
      } catch (ChangeFailure failure) {
        sink.rollBack();
        run.progress().tally().rollBack();
        Batch.Place place = batch.placeOf(failure.record());
        if (place.transactionsBefore() == 0) {
          throw located(failure, place);
        }
        mostTransactions = place.transactionsBefore();
        reader.reset(start);
        clock.rewind(reached);
      }
    }
    bookmark.moveNow(committed.position());
  }

  private void deliverBatch(int mostTransactions) throws IOException {
    Batch.Outcome outcome = batch.fill(mostTransactions);
    if (outcome == Batch.Outcome.ABANDONED) {
      return;
    }
    if (outcome == Batch.Outcome.CHANGES
        || (outcome == Batch.Outcome.HEARTBEATS && idleCommit.isDue())) {
      Checkpoint next =
          new Checkpoint(
              committed.incarnation(), reader.position(), clock.lsn(), committed.startId());
      sink.commit(next);
      committed = next;
      idleCommit.reset();
      run.progress().tally().commit();
      run.progress().checkpointed(next.lsn(), next.position());
      bookmark.move(next.position());
    }
    run.progress().atEnd(reader.atDurableEnd());
    if (outcome == Batch.Outcome.NOTHING) {
      idle.pause();
    } else {
      run.progress().completeThrough(clock.completeThrough());
    }
    if (outcome == Batch.Outcome.CHANGES) {
      idle.worked();
    }
  }

  private Fault located(ChangeFailure failure, Batch.Place place) {
    Event.Begin begin = place.begin();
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
