package io.pgtrail.pump;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.simulation.FakeDisk;
import io.pgtrail.support.Samples;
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
 * trail, a pump, the trail that it fills, a reader, and a purge of both. The trails, checkpoints,
 * retention marks and purges are the product's; the source, the target and the order of the steps
 * are modelled.
 */
final class Schedule implements FakeDisk.Hazards {
  private static final int STEPS = 70;
  private static final SourceId SOURCE = new SourceId(1, "shop");
  private static final TableDefinition TABLE = Samples.table(1, "public.t");
  private static final Group.Output LANDED =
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

  /** What it holds is closed, and never synced, when it dies. */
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
  private final Map<Trail, TrailPosition> bookmarks = new HashMap<>();
  private final List<Actor> actors = List.of(new Extracting(), new Pumping(), new Applying());
  private int oddsOfFault;
  private int confirmed = -1;
  private int applied;

  /** {@code omitted} picks syncs to leave out, by the method that asks for them; null for none. */
  Schedule(long seed, Predicate<String> omitted) {
    this.random = new Random(new SplittableRandom(seed).nextLong());
    this.omitted = omitted;
    disks = List.of(new FakeDisk(this, random), new FakeDisk(this, random));
    near = new Home(disks.get(0).path("/"), Map.of());
    far = new Home(disks.get(1).path("/"), Map.of());
    first = near.trail("dirdat/aa");
    second = far.trail(LANDED.path());
  }

  /** Throws if anything is lost, doubled or partly shown, or if a start is refused. */
  void run() throws IOException {
    oddsOfFault = 4 << random.nextInt(6);
    for (int step = 0; step < STEPS; step++) {
      step(random.nextInt(14));
    }
    oddsOfFault = 0;
    for (int step = 0, goal = Math.max(1, confirmed); applied < goal; step++) {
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
    } catch (Death | FakeDisk.Failure failure) {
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
    TrailPosition retentionMark = bookmarks.getOrDefault(trail, TrailPosition.START);
    assertThat(TrailReaders.position(trail, "reader"))
        .as("a bookmark")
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

  private static Lsn endOf(int transaction) {
    return new Lsn(10L * transaction);
  }

  private static List<Event> transaction(int number) {
    List<Event> events =
        new ArrayList<>(List.of(new Event.Begin(number, endOf(number - 1), Instant.EPOCH, "")));
    for (int row = 0; row <= number % 3; row++) {
      events.add(
          new RowChange(
              RowChange.Kind.INSERT,
              TABLE,
              null,
              Samples.row(number + "." + row, "x".repeat(number * 37 % 90))));
    }
    events.add(new Event.Commit(endOf(number)));
    return events;
  }

  private void retentionMark(Trail trail, TrailPosition position) throws IOException {
    if (random.nextBoolean()) {
      TrailReaders.record(trail, "reader", position);
      bookmarks.put(trail, position);
    }
  }

  private final class Extracting extends Actor {
    private final Deque<Event> arriving = new ArrayDeque<>();
    private TrailSet trails;
    private int decoded;

    @Override
    boolean start() throws IOException {
      Path checkpoint = near.resolve("dirchk/E1.cpe");
      assertThat(confirmed < 0 || Files.exists(checkpoint)).as("the checkpoint exists").isTrue();
      trails =
          hold(
              TrailSet.open(
                  checkpoint,
                  SOURCE,
                  Lsn.ZERO,
                  1,
                  List.of(new TrailSet.Output(first, CAPTURED, 450, 0)),
                  UNHEARD));
      decoded = (int) trails.durable().lsn().value() / 10;
      assertThat(decoded)
          .as("the checkpoint, beside what the slot was told")
          .isGreaterThanOrEqualTo(confirmed);
      confirmed = decoded;
      arriving.clear();
      return true;
    }

    @Override
    void work() throws IOException {
      for (int events = random.nextInt(9); events > 0; events--) {
        if (arriving.isEmpty()) {
          arriving.addAll(transaction(decoded + 1));
        }
        trails.append(0, arriving.remove());
        decoded += arriving.isEmpty() ? 1 : 0;
      }
      if (random.nextInt(4) > 0) {
        trails.makeDurable(endOf(decoded), 1);
        confirmed = decoded;
      }
    }
  }

  private final class Pumping extends Actor {
    private ReceivedTrail landing;
    private TrailReader reader;

    @Override
    boolean start() throws IOException {
      if (TrailReader.currentHeader(first) == null) {
        return false;
      }
      landing = hold(ReceivedTrail.open(far, LANDED, SOURCE, CAPTURED, UNHEARD));
      TrailPosition start = landing.durable().position();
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
        landing.append(record.event());
        if (record.event() instanceof Event.Commit commit
            && (reader.atDurableEnd() || random.nextBoolean())) {
          landing.sync(commit.endLsn(), reader.position());
          retentionMark(first, reader.position());
          if (random.nextBoolean()) {
            landing.rollOver();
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
        if (record.event() instanceof Event.Commit) {
          assertThat(events).isEqualTo(transaction(++applied));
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
