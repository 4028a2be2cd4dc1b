package io.pgtrail.runtime.status;

import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.trail.TrailPosition;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How a running group is doing. Its stage writes it; any thread may take a {@link Status} of it.
 */
public final class Progress {
  private final Instant startedAt = Instant.now();
  private final ChangeCounters changeCounters = new ChangeCounters();
  private State state = State.STARTING;
  private long checkpoints;
  private @Nullable Instant checkpointAt;
  private @Nullable Instant completeThrough;
  private @Nullable Lsn lsn;
  private @Nullable TrailPosition position;
  private List<TrailPosition> trailEnds = List.of();
  private boolean atEnd;
  private boolean awaitsReload;
  private boolean hasLoadingTables;
  private @Nullable String waitingFor;
  private @Nullable String heldBy;
  private List<String> warnings = List.of();
  private @Nullable String failure;
  private @Nullable Duration delay;

  /** Starts from where the group's last process got to. */
  public Progress(@Nullable Status earlier) {
    if (earlier != null) {
      checkpointAt = earlier.checkpointAt();
      completeThrough = earlier.completeThrough();
      lsn = earlier.lsn();
      position = earlier.position();
      trailEnds = earlier.trailEnds();
      warnings = earlier.warnings();
    }
  }

  public ChangeCounters changeCounters() {
    return changeCounters;
  }

  /** The stage is connected, and its checks have passed. */
  public synchronized void working() {
    state = State.RUNNING;
    waitingFor = null;
  }

  public synchronized boolean hasBeenWorking() {
    return state != State.STARTING;
  }

  /** Null once nothing is in the way any more. */
  public synchronized void waitingFor(@Nullable String obstacle) {
    waitingFor = obstacle;
    atEnd &= obstacle == null;
  }

  /** What holds the group back on purpose; null once nothing does. */
  public synchronized void heldBy(@Nullable String reason) {
    heldBy = reason;
  }

  public synchronized void checkpointed(Lsn newLsn, @Nullable TrailPosition newPosition) {
    checkpoints += newLsn.equals(lsn) ? 0 : 1;
    checkpointAt = Instant.now();
    lsn = newLsn;
    position = newPosition;
  }

  /** Never goes back: commit times do not always rise, as a replayed one is its origin's. */
  public synchronized void completeThrough(Instant time) {
    if (completeThrough == null || time.isAfter(completeThrough)) {
      completeThrough = time;
    }
  }

  public synchronized void delay(Duration wanted) {
    delay = wanted.isZero() ? null : wanted;
  }

  public synchronized void trailEnds(List<TrailPosition> ends) {
    trailEnds = ends;
  }

  /** Lets the time go back, for a group that was sent back in its trail. */
  public synchronized void forgetCompleteness() {
    completeThrough = null;
  }

  public synchronized void atEnd(boolean nothingLeft) {
    atEnd = nothingLeft;
  }

  /** Replaces the standing warnings, which INFO shows. */
  public synchronized void warnings(List<String> current) {
    warnings = List.copyOf(current);
  }

  /** Says whether DDL has left a table in need of a load. */
  public synchronized void awaitsReload(boolean awaits) {
    awaitsReload = awaits;
  }

  public synchronized boolean awaitsReload() {
    return awaitsReload;
  }

  /** Says whether a load owns any of the group's tables. */
  public synchronized void hasLoadingTables(boolean has) {
    hasLoadingTables = has;
  }

  public synchronized boolean hasLoadingTables() {
    return hasLoadingTables;
  }

  public synchronized long checkpoints() {
    return checkpoints;
  }

  /** Null for a clean stop. */
  public synchronized void ended(@Nullable Fault fault) {
    state = fault == null ? State.STOPPED : State.ABENDED;
    failure = fault == null ? null : fault.code().id() + " " + fault.text();
    waitingFor = null;
  }

  public synchronized Status status() {
    return new Status(
        Status.VERSION,
        ProcessHandle.current().pid(),
        state,
        startedAt,
        checkpointAt,
        completeThrough,
        lsn,
        position,
        trailEnds,
        atEnd && heldBy == null,
        changeCounters.operations(),
        waitingFor != null ? waitingFor : heldBy,
        warnings,
        failure,
        delay);
  }
}
