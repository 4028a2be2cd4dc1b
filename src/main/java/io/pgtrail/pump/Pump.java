package io.pgtrail.pump;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.TableRule;
import io.pgtrail.mapping.Distributor;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.StreamVariables;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.StreamClock;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Idle;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.Retries;
import io.pgtrail.runtime.Rollover;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Copies a trail's transactions into other trails, here or behind a Manager: each once, in order.
 *
 * <p>It keeps no checkpoint of its own. Each of its trails records how far into the input it is
 * durable; a session begins by asking them all, reads from the earliest answer, and gives no trail
 * what it has. So a crash at either end and a cut connection all resume the same way. Its retention
 * mark follows the slowest acknowledgement, so nothing is purged that a trail still lacks.
 */
public final class Pump {
  /** A backlog is made durable at this interval. A pump that has caught up syncs at once. */
  private static final Duration SYNC_INTERVAL = Duration.ofMillis(100);

  private static final int RECORDS_PER_ROUND = 256;

  /**
   * A position between transactions that has been sent, and is not yet acknowledged by all trails.
   */
  private record Sent(
      TrailPosition position,
      Lsn lsn,
      Instant completeThrough,
      Map<ChangeCounters.Flow, ChangeCounters.Counts> counts) {}

  /** Ends a session that writes plain trails, before it sends anything of an encrypted file. */
  private static final class InputIsEncrypted extends RuntimeException {
    final TrailHeader header;

    InputIsEncrypted(TrailHeader header) {
      super(null, null, false, false);
      this.header = header;
    }
  }

  private final GroupRun run;
  private final Outputs outputs;
  private final TrailDestinations destinations;
  private final TrailReader reader;
  private final Distributor distributor;

  private final Rollover rollover;
  private final Predicate<Event> gate;
  private final Deque<Sent> unacknowledged = new ArrayDeque<>();
  private final Interval syncDue;
  private final Interval keepaliveDue;
  private final Idle idle = new Idle();
  private final StreamClock clock = new StreamClock(Lsn.ZERO);
  private TrailPosition boundary;
  private TrailPosition synced;
  private @Nullable TrailPosition acknowledged;
  private boolean inTransaction;
  private boolean hasStartPoint;
  private boolean gateIsOpen;

  /**
   * The first position that was synced past the start point. Clearing the start point before this
   * is durable would, after a crash, send the skipped changes.
   */
  private @Nullable TrailPosition startPointPassedAt;

  /** The reader must be positioned where {@link TrailDestinations#start} says. */
  Pump(
      GroupRun run,
      Outputs outputs,
      TrailDestinations destinations,
      TrailReader reader,
      @Nullable StartPoint startPoint,
      Duration syncInterval)
      throws IOException {
    this.run = run;
    this.outputs = outputs;
    this.destinations = destinations;
    this.reader = reader;
    distributor =
        new Distributor(
            outputs,
            reader.header().source().database(),
            destinations::append,
            new RenameGuard(run.home(), run.group().name()),
            run.notices(),
            run.progress().changeCounters());
    syncDue = new Interval(syncInterval);
    rollover = new Rollover(run.home(), run.group().name());
    gate = startPoint == null ? event -> true : startPoint.gate();
    hasStartPoint = startPoint != null;
    keepaliveDue = new Interval(destinations.keepaliveInterval());
    boundary = reader.position();
    synced = boundary;
    SourceId.Epoch epoch = reader.header().epoch();
    for (int output = 0; epoch.number() > 0 && output < outputs.trails().size(); output++) {
      destinations.append(output, Event.NewSource.earlier(epoch));
    }
  }

  /** Runs the pump until a stop is requested. */
  public static void run(GroupRun run, ExtractParameters parameters) throws IOException {
    run.report(parameters.common());
    StreamVariables.record(
        run.home(), run.group().name(), parameters.tables().stream().map(TableRule::rows));
    Outputs outputs = new Outputs(run.home(), run.group(), parameters);
    RemoteTrail.Traffic traffic = new RemoteTrail.Traffic();
    run.mailbox().on(Mailbox.Action.GETTCPSTATS, unused -> traffic.describe());
    // The other site may well be set up later, so even a first start waits for it.
    Retries.run(run, true, () -> session(run, outputs, traffic));
  }

  private static void session(GroupRun run, Outputs outputs, RemoteTrail.Traffic traffic)
      throws IOException {
    TrailHeader header = run.input().awaitHeader();
    while (header != null) {
      try {
        session(run, outputs, traffic, header);
        return;
      } catch (InputIsEncrypted input) {
        header = input.header;
      }
    }
  }

  private static void session(
      GroupRun run, Outputs outputs, RemoteTrail.Traffic traffic, TrailHeader header)
      throws IOException {
    try (TrailDestinations destinations =
        TrailDestinations.open(run.home(), run.group(), outputs, header, traffic, run.notices())) {
      StartPoint startPoint = new Groups(run.home()).require(null, run.group().name()).start();
      RetentionMark mark = new RetentionMark(run.home(), run.group());
      TrailPosition start = destinations.start(mark.position(), startPoint);
      try (TrailReader reader = run.input().awaitReader(start)) {
        if (reader != null) {
          String place = run.input().trail().describe(start);
          run.notices().tell(Code.PROCESS_EVENT, "Reading from " + place + ".");
          run.progress().working();
          new Pump(run, outputs, destinations, reader, startPoint, SYNC_INTERVAL).loop(mark);
        }
      }
    } finally {
      run.progress().changeCounters().rollBack();
    }
  }

  private void loop(RetentionMark mark) throws IOException {
    while (!run.stop().isRequested()) {
      if (step(RECORDS_PER_ROUND, mark)) {
        idle.pause();
      }
    }
  }

  /** Sends a round of records and does what has become due. Returns whether it has caught up. */
  boolean step(int records, RetentionMark mark) throws IOException {
    boolean caughtUp = !sendRound(records);
    if (!inTransaction
        && !boundary.equals(synced)
        && ((caughtUp && unacknowledged.isEmpty()) || syncDue.isDue())) {
      sync();
    } else if (keepaliveDue.isDue()) {
      destinations.repeatSync();
    }
    takeAcknowledgements(mark);
    if (rollover.take()) {
      destinations.rollOver();
    }
    run.progress().atEnd(caughtUp && boundary.equals(synced) && unacknowledged.isEmpty());
    return caughtUp;
  }

  /**
   * Sends a bounded number of records, and returns false if the trail has no more. The round ends
   * between transactions, unless one is very long.
   */
  private boolean sendRound(int records) throws IOException {
    int least = inTransaction ? 1 : records;
    for (int count = 0; count < least || (inTransaction && count < 4 * records); count++) {
      TrailRecord record = reader.next();
      if (record == null) {
        return false;
      }
      Event event = record.event();
      if (!inTransaction) {
        if (destinations.encryption() == Encryption.NONE
            && outputs.encryption(reader.header().encryption()) != Encryption.NONE) {
          throw new InputIsEncrypted(reader.header());
        }
        destinations.withholdDuplicates(record.position(), distributor);
      }
      gateIsOpen = gate.test(event);
      if (gateIsOpen || event instanceof Event.NewSource) {
        distributor.accept(event);
      }
      clock.advance(event);
      inTransaction = !event.endsAtBoundary();
      if (!inTransaction) {
        boundary = reader.position();
      }
      if (event instanceof Event.Commit) {
        idle.worked();
      }
    }
    return true;
  }

  private void sync() throws IOException {
    destinations.sync(clock.lsn(), boundary);
    synced = boundary;
    syncDue.reset();
    keepaliveDue.reset();
    unacknowledged.add(
        new Sent(
            boundary,
            clock.lsn(),
            clock.completeThrough(),
            run.progress().changeCounters().takePending()));
    if (hasStartPoint && gateIsOpen && startPointPassedAt == null) {
      startPointPassedAt = boundary;
    }
  }

  private void takeAcknowledgements(RetentionMark mark) throws IOException {
    TrailPosition durable = destinations.slowest();
    while (!unacknowledged.isEmpty() && !durable.isBefore(unacknowledged.element().position())) {
      Sent sent = unacknowledged.remove();
      run.progress().changeCounters().commit(sent.counts());
      run.progress().checkpointed(sent.lsn(), sent.position());
      run.progress().completeThrough(sent.completeThrough());
      run.progress().trailEnds(destinations.ends());
      acknowledged = sent.position();
    }
    if (acknowledged != null) {
      mark.move(acknowledged);
    }
    if (hasStartPoint && startPointPassedAt != null && !durable.isBefore(startPointPassedAt)) {
      new Groups(run.home()).clearStart(run.group().name());
      hasStartPoint = false;
    }
  }
}
