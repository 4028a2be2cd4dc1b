package io.pgtrail.pump;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.extract.ScriptedSource;
import io.pgtrail.extract.SimulatedCapture;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.simulation.FakeDisk;
import io.pgtrail.trail.Purge;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailReaders;
import io.pgtrail.trail.TrailRecord;
import io.pgtrail.trail.TrailSet;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.Predicate;

/**
 * One seeded life of a pipeline's files, on two hosts with a {@link FakeDisk} each: an Extract's
 * trail, a pump, the trail that it fills, a reader, and a purge of both. The Extract's loop, the
 * trails, checkpoints, retention marks and purges are the product's; the source, the loops of the
 * pump and the reader, the target and the order of the steps are modelled.
 */
final class Schedule implements FakeDisk.Hazards {
  private static final int STEPS = 70;
  private static final SourceId SOURCE = new SourceId(1, "shop");

  private static final Group.Output RECEIVED =
      new Group.Output("dirdat/rt", true, 1, 0, new UUID(0, 2));
  private static final UUID CAPTURED = new UUID(0, 1);
  private static final Notices UNHEARD = (code, text) -> {};

  /** A process is killed, or its host loses power, in the middle of a call. */
  private static final class Death extends RuntimeException {
    final boolean takesPower;

    Death(boolean takesPower) {
      super(null, null, false, false);
      this.takesPower = takesPower;
    }
  }

  /** The connection to the source has failed. */
  private static final class Disconnected extends IOException {
    Disconnected(SQLException cause) {
      super(cause);
    }
  }

  /** One process. What it holds is closed, and never synced, when it dies. */
  private abstract static class Actor {
    final List<Closeable> held = new ArrayList<>();

    /** False if it has to wait for another. */
    abstract boolean start() throws IOException;

    abstract void work() throws IOException;

    <T extends Closeable> T hold(T resource) {
      if (resource != null) {
        held.add(resource);
      }
      return resource;
    }

    void step() throws IOException {
      if (!held.isEmpty()) {
        work();
      } else if (!start()) {
        die();
      }
    }

    void die() throws IOException {
      for (Closeable resource : held) {
        resource.close();
      }
      held.clear();
    }
  }

  private final Random random;
  private final Predicate<String> omitted;
  private final List<FakeDisk> disks;
  private final Home near;
  private final Home far;
  private final Trail first;
  private final Trail second;
  private final Map<Trail, TrailPosition> retentionMarks = new HashMap<>();
  private final ScriptedSource source = new ScriptedSource(this::beforeSourceCall);
  private final List<Actor> actors = List.of(new Extracting(), new Pumping(), new Applying());
  private int oddsOfFault;
  private boolean hasCheckpoint;
  private int applied;

  /** {@code omitted} picks syncs to leave out, by the method that asks for them; null for none. */
  Schedule(long seed, Predicate<String> omitted) {
    this.random = new Random(new SplittableRandom(seed).nextLong());
    this.omitted = omitted;
    disks = List.of(new FakeDisk(this, random), new FakeDisk(this, random));
    near = new Home(disks.get(0).path("/"), Map.of());
    far = new Home(disks.get(1).path("/"), Map.of());
    first = near.trail("dirdat/aa");
    second = far.trail(RECEIVED.path());
  }

  /** Throws if anything is lost, doubled or partly shown, or if a start is refused. */
  void run() throws IOException {
    oddsOfFault = 4 << random.nextInt(6);
    for (int step = 0; step < STEPS; step++) {
      step(random.nextInt(14));
    }
    oddsOfFault = 0;
    for (int step = 0, goal = Math.max(1, (int) source.confirmed().value() / 10);
        applied < goal;
        step++) {
      assertThat(step).as("steps to deliver what was confirmed").isLessThan(1000);
      actors.get(step % 3).step();
    }
    for (Actor actor : actors) {
      actor.die();
    }
  }

  private void step(int choice) throws IOException {
    Actor actor = choice < 12 ? actors.get(choice % 3) : null;
    try {
      if (actor == null) {
        Purge.finishedFiles(choice == 12 ? first : second, 1, Instant.MAX);
      } else {
        actor.step();
      }
      if (random.nextInt(2 * oddsOfFault) == 0) {
        throw new Death(true);
      }
    } catch (Death | FakeDisk.Failure | Disconnected failure) {
      if (actor != null) {
        actor.die();
      }
      if (failure instanceof Death death && death.takesPower) {
        cutPower(random.nextInt(2));
      }
    }
  }

  private void cutPower(int host) throws IOException {
    actors.get(host).die();
    actors.get(host + 1).die();
    disks.get(host).cutPower();
    Trail trail = host == 0 ? first : second;
    TrailPosition retentionMark = retentionMarks.getOrDefault(trail, TrailPosition.START);
    assertThat(TrailReaders.position(trail, "reader"))
        .as("a retention mark")
        .isGreaterThanOrEqualTo(retentionMark);
    List<Integer> files =
        trail.sequences().stream()
            .filter(sequence -> sequence <= retentionMark.sequence())
            .toList();
    assertThat(files.isEmpty() || files.get(0) + files.size() - 1 == files.get(files.size() - 1))
        .as("no gap in %s", files)
        .isTrue();
  }

  @Override
  public boolean strike() {
    if (oddsOfFault == 0 || random.nextInt(oddsOfFault) > 0) {
      return false;
    }
    int kind = random.nextInt(3);
    if (kind > 0) {
      throw new Death(kind == 1);
    }
    return true;
  }

  /** Polls are spared: there are so many that few connections would live to confirm anything. */
  private void beforeSourceCall(String call) throws SQLException {
    if (!call.equals("poll") && strike()) {
      throw new SQLException("the connection is lost");
    }
  }

  @Override
  public boolean omitsSync() {
    return omitted != null
        && omitted.test(
            StackWalker.getInstance()
                .walk(
                    frames ->
                        frames
                            .filter(
                                frame -> !frame.getClassName().matches(".*(Schedule|FakeChannel)"))
                            .map(
                                frame ->
                                    frame.getClassName().replaceFirst(".*\\.", "")
                                        + "."
                                        + frame.getMethodName())
                            .limit(2)
                            .reduce(
                                (callee, caller) ->
                                    callee.matches(".*\\.(syncDirectory|sync)")
                                        ? caller + " > " + callee
                                        : callee)
                            .orElseThrow()));
  }

  private void retentionMark(Trail trail, TrailPosition position) throws IOException {
    if (random.nextBoolean()) {
      TrailReaders.record(trail, "reader", position);
      retentionMarks.put(trail, position);
    }
  }

  private final class Extracting extends Actor {
    private final Deque<SourceMessage> unsent = new ArrayDeque<>();
    private SimulatedCapture capture;
    private int sent;

    @Override
    boolean start() throws IOException {
      Path checkpoint = near.resolve("dirchk/E1.cpe");
      assertThat(!hasCheckpoint || Files.exists(checkpoint)).as("the checkpoint exists").isTrue();
      TrailSet trails =
          hold(
              TrailSet.open(
                  checkpoint,
                  SOURCE,
                  Lsn.ZERO,
                  1,
                  List.of(new TrailSet.Output(first, CAPTURED, 450, 0)),
                  UNHEARD));
      hasCheckpoint = true;
      assertThat(trails.durable().lsn())
          .as("the checkpoint, beside what the slot was told")
          .isGreaterThanOrEqualTo(source.confirmed());
      sent = (int) trails.durable().lsn().value() / 10;
      unsent.clear();
      source.disconnect();
      capture = new SimulatedCapture(source, trails);
      return true;
    }

    @Override
    void work() throws IOException {
      for (int messages = random.nextInt(9); messages > 0; messages--) {
        if (unsent.isEmpty()) {
          unsent.addAll(ScriptedSource.messages(sent + 1));
        }
        source.send(unsent.remove());
        sent += unsent.isEmpty() ? 1 : 0;
      }
      // A keepalive ends the loop's round, so it also leaves transactions appended and not yet
      // synced.
      if (random.nextInt(3) == 0) {
        source.send(
            new SourceMessage.Keepalive(
                new Lsn(10L * sent + random.nextInt(6)), random.nextInt(4) == 0));
      }
      source.walEndsAt(ScriptedSource.endOf(sent + random.nextInt(2)));
      source.pass(Duration.ofMillis(random.nextInt(4) == 0 ? 1000 : 30));
      try {
        capture.step();
      } catch (SQLException e) {
        throw new Disconnected(e);
      }
    }
  }

  private final class Pumping extends Actor {
    private ReceivedTrail received;
    private TrailReader reader;

    @Override
    boolean start() throws IOException {
      if (TrailReader.currentHeader(first) == null) {
        return false;
      }
      received = hold(ReceivedTrail.open(far, RECEIVED, SOURCE, CAPTURED, UNHEARD));
      TrailPosition start = received.durable().position();
      assertThat(start)
          .as("the far trail, beside what it has acknowledged")
          .isGreaterThanOrEqualTo(TrailReaders.position(first, "reader"));
      reader = hold(TrailReader.open(first, start));
      return reader != null;
    }

    @Override
    void work() throws IOException {
      for (int events = random.nextInt(14); events > 0; events--) {
        TrailRecord record = reader.next();
        if (record == null) {
          return;
        }
        received.append(record.event());
        if (record.event().endsAtBoundary() && (reader.atDurableEnd() || random.nextBoolean())) {
          received.sync(
              record.event() instanceof Event.Commit commit
                  ? commit.endLsn()
                  : ((Event.Heartbeat) record.event()).lsn(),
              reader.position());
          retentionMark(first, reader.position());
          if (random.nextBoolean()) {
            received.rollOver();
          }
        }
      }
    }
  }

  /** Its target commits rows and checkpoint as one, and loses nothing. */
  private final class Applying extends Actor {
    private TrailPosition checkpoint = TrailPosition.START;
    private TrailReader reader;

    @Override
    boolean start() throws IOException {
      reader =
          TrailReader.currentHeader(second) == null
              ? null
              : hold(TrailReader.open(second, checkpoint));
      return reader != null;
    }

    @Override
    void work() throws IOException {
      List<Event> events = new ArrayList<>();
      for (TrailRecord record = reader.next(); record != null; record = reader.next()) {
        events.add(record.event());
        if (record.event().endsAtBoundary()) {
          assertThat(events)
              .isEqualTo(
                  record.event() instanceof Event.Commit
                      ? ScriptedSource.events(++applied)
                      : List.of(record.event()));
          events.clear();
          checkpoint = reader.position();
        }
      }
      assertThat(events).as("part of a transaction").isEmpty();
      if (applied > 0) {
        retentionMark(second, checkpoint);
      }
    }
  }
}
