package io.pgtrail.delivery;

import io.pgtrail.change.Lsn;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.home.Groups;
import io.pgtrail.home.StartPoint;
import io.pgtrail.process.GroupRun;
import io.pgtrail.sink.Checkpoint;
import io.pgtrail.sink.Sink;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Finds where a session goes on: at the sink's checkpoint, or where the operator has sent the
 * group.
 */
final class Resumption {
  private static final Duration WAIT = Duration.ofMillis(20);

  /** A reader that stands at the checkpoint. */
  record Resumed(TrailReader reader, Checkpoint checkpoint) {}

  private final GroupRun run;
  private final Trail trail;
  private final Sink sink;
  private final Bookmark bookmark;
  private final Groups groups;

  Resumption(GroupRun run, Trail trail, Sink sink, Bookmark bookmark) {
    this.run = run;
    this.trail = trail;
    this.sink = sink;
    this.bookmark = bookmark;
    this.groups = new Groups(run.home());
  }

  /** Null if a stop came first. */
  @Nullable Resumed resume() throws IOException {
    TrailHeader header =
        await(
            "The first file of trail " + trail + ". Has its writer been started?",
            () -> TrailReader.currentHeader(trail));
    if (header == null) {
      return null;
    }
    Checkpoint stored = sink.resume(header.source());
    StartPoint order = groups.require(null, run.group().name()).start();
    if (order != null && stored != null && order.id().equals(stored.startId())) {
      groups.clearStart(run.group().name());
      order = null;
    }
    Checkpoint from = origin(stored, order, header);
    bookmark.moveNow(from.position());
    TrailReader reader =
        await(
            "Trail "
                + trail
                + " to reach the checkpoint at "
                + trail.describe(from.position())
                + ". Its writer restores its end when it starts.",
            () -> TrailReader.open(trail, from.position()));
    if (reader == null) {
      return null;
    }
    try {
      return settle(reader, stored, from, order);
    } catch (IOException | RuntimeException e) {
      reader.close();
      throw e;
    }
  }

  private Checkpoint origin(
      @Nullable Checkpoint stored, @Nullable StartPoint order, TrailHeader header)
      throws IOException {
    String title = run.group().title();
    if (stored != null && !stored.incarnation().equals(header.incarnation())) {
      throw new Fault(
          Code.TRAIL_MISMATCH,
          "The target's checkpoint for "
              + title
              + " is in another trail than the present "
              + trail
              + ".",
          "If another home has a group of this name, rename one. If the trail was begun anew, DELETE "
              + title
              + " !, copy the tables afresh, and add it again.");
    }
    if (order != null && order.position() != null) {
      return new Checkpoint(header.incarnation(), order.position(), Lsn.ZERO, null);
    }
    if (stored == null) {
      if (bookmark.hasMoved()) {
        throw new Fault(
            Code.CHECKPOINT_TABLE,
            "The target has no checkpoint for "
                + title
                + ", which had got to "
                + trail.describe(bookmark.position())
                + ". Starting over could apply changes twice.",
            "Check that the login names the right target. If that was emptied on purpose, DELETE "
                + title
                + " and add it again.");
      }
      return new Checkpoint(header.incarnation(), TrailPosition.START, Lsn.ZERO, null);
    }

    return stored;
  }

  private @Nullable Resumed settle(
      TrailReader reader, @Nullable Checkpoint stored, Checkpoint from, @Nullable StartPoint order)
      throws IOException {
    run.progress().working();
    Checkpoint checkpoint = from;
    if (order != null) {
      if (!passOver(reader, order)) {
        reader.close();
        return null;
      }
      checkpoint = new Checkpoint(from.incarnation(), reader.position(), from.lsn(), order.id());
    }
    if (!checkpoint.equals(stored)) {
      sink.commit(checkpoint);
    }
    if (order != null) {
      // Were it kept, a checkpoint that is lost one day would make the group obey it a second time.
      groups.clearStart(run.group().name());
    }
    run.progress().checkpointed(checkpoint.lsn(), checkpoint.position());
    run.notices()
        .tell(Code.PROCESS_EVENT, "Reading from " + trail.describe(checkpoint.position()) + ".");
    return new Resumed(reader, checkpoint);
  }

  /** Leaves the reader before the first transaction that the order wants. False at a stop. */
  private boolean passOver(TrailReader reader, StartPoint order) throws IOException {
    while (true) {
      TrailReader.Mark before = reader.mark();
      TrailRecord record =
          await("The trail to reach the place where the group is to begin.", reader::next);
      if (record == null) {
        return false;
      }
      if (order.isReachedBy(record.event())) {
        reader.reset(before);
        return true;
      }
    }
  }

  /** Something that may not be there yet. */
  private interface Attempt<T> {
    @Nullable T get() throws IOException;
  }

  private <T> @Nullable T await(String what, Attempt<T> attempt) throws IOException {
    boolean waited = false;
    while (!run.stop().isRequested()) {
      T found = attempt.get();
      if (found != null) {
        if (waited) {
          run.progress().waitingFor(null);
        }
        return found;
      }
      waited = true;
      run.progress().working();
      run.progress().waitingFor(what);
      run.stop().pause(WAIT);
    }
    return null;
  }
}
