package io.pgtrail.pump;

import static io.pgtrail.pump.SimulatedGroups.PUMP;
import static io.pgtrail.pump.SimulatedGroups.REPLICAT;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.extract.ScriptedSource;
import io.pgtrail.extract.SimulatedCapture;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.mapping.Outputs;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.replicat.SimulatedDelivery;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.disk.FileContent;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.simulation.FakeDisk;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.memory.MemoryTarget;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.Purge;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailSet;
import io.pgtrail.trail.encryption.Encryption;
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
import java.util.stream.Stream;

/**
 * One seeded life of a pipeline's files, on two hosts with a {@link FakeDisk} each: an Extract's
 * trail, a pump, the trail that it fills, a Replicat, and a purge of both. The three loops, the
 * trails, checkpoints, retention marks and purges are the product's. The source, the target and the
 * order of the steps are modelled, and the pump writes to the far disk without a connection. With
 * an odd seed and all syncs, both trails are encrypted.
 */
final class Schedule implements FakeDisk.Hazards {
  private static final int STEPS = 70;

  /**
   * A recovery from a disk error is struck this often, since a second fault there does the most
   * harm.
   */
  private static final int ODDS_IN_RECOVERY = 8;

  private static final SourceId SOURCE = new SourceId(1, "shop");

  /**
   * The seed chooses one of these for each of the product's timers, so that none reads the clock to
   * any effect.
   */
  private static final List<Duration> ALWAYS_OR_NEVER = List.of(Duration.ZERO, Duration.ofDays(1));

  private static final StackWalker STACK =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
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

  /** The connection to the source or the target has failed. */
  private static final class Disconnected extends RuntimeException {
    Disconnected() {
      super(null, null, false, false);
    }
  }

  /** One process. What it holds is closed, and never synced, when it dies. */
  private abstract static class Actor {
    final List<Closeable> held = new ArrayList<>();
    boolean diskHasFailed;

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
  private final MemoryTarget target = MemoryTarget.renew(SimulatedGroups.TARGET);
  private final List<Actor> actors = List.of(new Extracting(), new Pumping(), new Applying());
  private final Encryption encryption;
  private int oddsOfFault;
  private boolean followsDiskFailure;
  private boolean hasCheckpoint;

  /** {@code omitted} picks syncs to leave out, by the method that asks for them; null for none. */
  Schedule(long seed, Predicate<String> omitted) {
    this.random = new Random(new SplittableRandom(seed).nextLong());
    this.omitted = omitted;
    disks = List.of(new FakeDisk(this, random), new FakeDisk(this, random));
    near = new Home(disks.get(0).path("/"), Map.of());
    far = new Home(disks.get(1).path("/"), Map.of());
    first = PUMP.inputTrail(near);
    second = REPLICAT.inputTrail(far);
    encryption = seed % 2 == 0 || omitted != null ? Encryption.NONE : Encryption.AES256;
  }

  /** Throws if anything is lost, doubled or partly shown, or if a start is refused. */
  void run() throws IOException {
    if (encryption != Encryption.NONE) {
      near.wallet().add();
      far.wallet().add();
    }
    oddsOfFault = 4 << random.nextInt(6);
    target.volatileCommits = random.nextInt(3);
    int targetCrashesAt = random.nextInt(2 * STEPS);
    for (int step = 0; step < STEPS; step++) {
      step(random.nextInt(14));
      if (step == targetCrashesAt) {
        actors.get(2).die();
        target.crash();
        target.volatileCommits = 0;
      }
    }
    oddsOfFault = 0;
    for (int step = 0, goal = Math.max(1, (int) source.confirmed().value() / 10);
        transactionsIn(target.last()) < goal;
        step++) {
      assertThat(step).as("steps to deliver what was confirmed").isLessThan(1000);
      try {
        actors.get(step % 3).step();
      } catch (Disconnected failedSample) {
        // A sample that has failed earlier is noticed only when it is collected.
        actors.get(step % 3).die();
      }
    }
    target.commits.forEach(Schedule::transactionsIn);
    for (Actor actor : actors) {
      actor.die();
    }
  }

  /** Fails unless the target had the source's first transactions, each once, whole and in order. */
  private static int transactionsIn(MemoryTarget.Commit commit) {
    List<String> keys = new ArrayList<>();
    int transactions = 0;
    while (keys.size() < commit.keys().size()) {
      keys.addAll(ScriptedSource.keys(++transactions));
    }
    assertThat(commit.keys()).as("the target's rows").isEqualTo(keys);
    return transactions;
  }

  private void step(int choice) throws IOException {
    Actor actor = choice < 12 ? actors.get(choice % 3) : null;
    followsDiskFailure = actor != null && actor.diskHasFailed;
    try {
      if (actor == null) {
        Purge.finishedFiles(choice == 12 ? first : second, 1, Instant.MAX);
      } else {
        actor.diskHasFailed = false;
        actor.step();
      }
      if (random.nextInt(2 * oddsOfFault) == 0) {
        throw new Death(true);
      }
    } catch (Death | FakeDisk.Failure | Disconnected failure) {
      if (actor != null) {
        actor.die();
        actor.diskHasFailed = failure instanceof FakeDisk.Failure;
      }
      if (failure instanceof Death death && death.takesPower) {
        // Only the pump and the purges work on both hosts.
        cutPower(
            actor instanceof Extracting ? 0 : actor instanceof Applying ? 1 : random.nextInt(2));
      }
    }
  }

  private void cutPower(int host) throws IOException {
    actors.get(host).die();
    actors.get(host + 1).die();
    disks.get(host).cutPower();
    Trail trail = host == 0 ? first : second;
    TrailPosition retentionMark = retentionMarks.getOrDefault(trail, TrailPosition.START);
    assertThat(new RetentionMark(host == 0 ? near : far, host == 0 ? PUMP : REPLICAT).position())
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
    if (oddsOfFault == 0
        || random.nextInt(followsDiskFailure ? ODDS_IN_RECOVERY : oddsOfFault) > 0) {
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
    // A sample has a thread of its own, from which only a lost connection comes back.
    if (call.equals("sample")
        ? oddsOfFault > 0 && random.nextInt(oddsOfFault) == 0
        : !call.equals("poll") && strike()) {
      throw new SQLException("the connection is lost");
    }
  }

  @Override
  public boolean omitsSync() {
    return omitted != null && omitted.test(STACK.walk(Schedule::syncingMethod));
  }

  /** Names the method that asks for a sync, and its caller too if it does nothing else. */
  private static String syncingMethod(Stream<StackWalker.StackFrame> frames) {
    List<String> methods =
        frames
            .dropWhile(frame -> frame.getDeclaringClass() == Schedule.class)
            .skip(1) // This frame is the channel's.
            .dropWhile(frame -> FileContent.class.isAssignableFrom(frame.getDeclaringClass()))
            .limit(2)
            .map(frame -> frame.getDeclaringClass().getSimpleName() + "." + frame.getMethodName())
            .toList();
    String callee = methods.get(0);
    return callee.endsWith(".sync") || callee.endsWith(".syncDirectory")
        ? methods.get(1) + " > " + callee
        : callee;
  }

  private Duration alwaysOrNever() {
    return ALWAYS_OR_NEVER.get(random.nextInt(2));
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
                  List.of(new TrailSet.Output(first, CAPTURED, 450, 0, encryption)),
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
        throw new Disconnected();
      }
    }
  }

  private final class Pumping extends Actor {
    private GroupRun run;
    private TrailDestinations destinations;
    private Pump pump;

    @Override
    boolean start() throws IOException {
      TrailHeader header = TrailReader.currentHeader(first);
      if (header == null) {
        return false;
      }
      run = GroupRun.of(near, PUMP, UNHEARD, null);
      Outputs outputs = new Outputs(far, PUMP, SimulatedGroups.PUMP_PARAMETERS);
      destinations =
          hold(
              TrailDestinations.open(
                  far, PUMP, outputs, header, new RemoteTrail.Traffic(), UNHEARD));
      // This fails if the far trail has lost anything that it has acknowledged.
      TrailPosition start = destinations.start(new RetentionMark(near, PUMP).position(), null);
      TrailReader reader = hold(TrailReader.open(first, start));
      if (reader == null) {
        return false;
      }
      pump = new Pump(run, outputs, destinations, reader, null, alwaysOrNever());
      return true;
    }

    @Override
    void work() throws IOException {
      // A new mark moves at once, where one that is kept would wait for the clock.
      RetentionMark mark = new RetentionMark(near, PUMP);
      pump.step(1 + random.nextInt(14), mark);
      if (run.progress().checkpoints() > 0) {
        retentionMarks.put(first, mark.position());
      }
      if (random.nextBoolean()) {
        destinations.rollOver();
      }
    }
  }

  private final class Applying extends Actor {
    private final Deque<Event> expected = new ArrayDeque<>();
    private SimulatedDelivery delivery;

    @Override
    boolean start() throws IOException {
      TrailHeader header = TrailReader.currentHeader(second);
      Checkpoint checkpoint = target.last().checkpoint();
      if (header == null
          || (checkpoint != null
              && DurableEnd.read(second).position().isBefore(checkpoint.position()))) {
        return false;
      }
      expected.clear();
      target.onCall = this::beforeTargetCall;
      target.onEvent = this::requireAsCaptured;
      int batchRows = random.nextInt(3) == 0 ? 5 : 0;
      target.wantsCommitAt = rows -> rows >= batchRows || oddsOfFault == 0;
      GroupRun run = GroupRun.of(far, REPLICAT, UNHEARD, null);
      delivery = hold(new SimulatedDelivery(run, SimulatedGroups.REPLICAT_PARAMETERS, header));
      delivery.resume(SimulatedGroups.STORED, 1 + random.nextInt(8), alwaysOrNever());
      return true;
    }

    @Override
    void work() throws IOException {
      if (random.nextBoolean()) {
        retentionMarks.put(second, delivery.stepAndMark());
      } else {
        delivery.step();
      }
      assertThat(expected).as("the rest of a transaction").isEmpty();
    }

    /** Most calls are spared, or few sessions would live to commit anything. */
    private void beforeTargetCall(String call) {
      if (List.of("flush", "commit", "acknowledge").contains(call) && strike()) {
        throw new Disconnected();
      }
    }

    private void requireAsCaptured(Event event) {
      if (expected.isEmpty() && event instanceof Event.Begin begin) {
        expected.addAll(ScriptedSource.events(begin.xid()));
      }
      assertThat(event).isEqualTo(expected.poll());
    }
  }
}
