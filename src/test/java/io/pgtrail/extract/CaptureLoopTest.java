package io.pgtrail.extract;

import static io.pgtrail.extract.ScriptedSource.endOf;
import static io.pgtrail.extract.ScriptedSource.events;
import static io.pgtrail.extract.ScriptedSource.messages;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.extract.slot.AppliedConfirmation;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.simulation.FakeDisk;
import io.pgtrail.support.Samples;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailReaders;
import io.pgtrail.trail.TrailRecord;
import io.pgtrail.trail.TrailSet;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The real loop and the real trail files, between a scripted source and a disk in memory. */
class CaptureLoopTest {
  private static final Lsn FAR_AHEAD = new Lsn(1_000_000);
  private static final Duration SECOND = Duration.ofSeconds(1);

  /** How a connection's end leaves the disk. */
  enum Aftermath {
    PROCESS_RESTARTS,
    POWER_IS_CUT
  }

  /** One Extract's source, disk and trail. It logs each call to either, and can fail any one. */
  private static final class Rig implements FakeDisk.Hazards, AutoCloseable {
    final List<String> log = new ArrayList<>();
    final ScriptedSource source = new ScriptedSource(this::beforeSourceCall);
    final FakeDisk disk;
    final Trail trail;
    final TrailSet.Output output;
    TrailSet trails;
    SimulatedCapture capture;
    int callsUntilFailure = -1;
    Duration timePerPoll = Duration.ZERO;

    Rig(long seed) throws IOException {
      disk = new FakeDisk(this, new Random(seed));
      trail = new Trail(disk.path("/dirdat/aa"));
      output = new TrailSet.Output(trail, new UUID(0, 1), 600, 0, Encryption.NONE);
      // No heartbeat is written until a test moves the end of the WAL within reach.
      source.walEndsAt(FAR_AHEAD);
      connect();
    }

    void connect() throws IOException {
      source.disconnect();
      trails =
          TrailSet.open(
              disk.path("/dirchk/E1.cpe"),
              new SourceId(1, "shop"),
              Lsn.ZERO,
              1,
              List.of(output),
              (code, text) -> {});
      capture = new SimulatedCapture(source, trails);
      log.clear();
    }

    private void beforeSourceCall(String call) throws SQLException {
      if (strike()) {
        throw new SQLException("the connection is lost", "08006");
      }
      if (call.equals("poll")) {
        source.pass(timePerPoll);
      } else if (call.equals("confirm")) {
        log.add(call);
      }
    }

    @Override
    public boolean strike() {
      return callsUntilFailure-- == 0;
    }

    @Override
    public void completed(String call, String file) {
      log.add(call + " " + file);
    }

    /** Steps until the loop has read all messages, and has seen the source pause. */
    void drain() throws IOException, SQLException {
      while (source.unread() > 0) {
        capture.step();
      }
      capture.step();
    }

    /** Returns what a Replicat would read. */
    List<Event> readable() throws IOException {
      List<Event> events = new ArrayList<>();
      try (TrailReader reader = TrailReader.open(trail, TrailPosition.START)) {
        for (TrailRecord record = reader.next(); record != null; record = reader.next()) {
          events.add(record.event());
        }
      }
      return events;
    }

    @Override
    public void close() throws IOException {
      trails.close();
    }
  }

  private Rig rig;
  private ScriptedSource source;

  @BeforeEach
  void connect() throws IOException {
    rig = new Rig(1);
    source = rig.source;
  }

  @AfterEach
  void disconnect() throws IOException {
    rig.close();
  }

  private static List<Event> transactions(int last) {
    return IntStream.rangeClosed(1, last)
        .boxed()
        .flatMap(number -> events(number).stream())
        .toList();
  }

  private static SourceMessage keepalive(long lsn) {
    return new SourceMessage.Keepalive(new Lsn(lsn), false);
  }

  private static SourceMessage replyRequest(long lsn) {
    return new SourceMessage.Keepalive(new Lsn(lsn), true);
  }

  private static Event heartbeat(long lsn, Instant sourceTime) {
    return new Event.Heartbeat(
        new Lsn(lsn), sourceTime, sourceTime.plus(SimulatedCapture.CLOCK_SKEW));
  }

  @Test
  void itAppendsFsyncsRecordsAndOnlyThenConfirmsOnceForAllThatHasArrived() throws Exception {
    rig.capture.step();
    source.send(messages(1));
    source.send(messages(2));
    rig.capture.step();

    assertThat(rig.log)
        .containsExactly(
            "write aa000000000",
            "fsync aa000000000",
            "write E1.cpe",
            "fsync E1.cpe",
            "write .aa.end",
            "confirm");
    assertThat(source.confirmed()).isEqualTo(endOf(2));
    assertThat(rig.readable()).isEqualTo(transactions(2));
    Status status = rig.capture.progress.status();
    assertThat(status.lsn()).isEqualTo(endOf(2));
    assertThat(status.completeThrough())
        .isEqualTo(ScriptedSource.START.plus(SimulatedCapture.CLOCK_SKEW));
    assertThat(status.atEnd()).isTrue();
  }

  @Test
  void anOpenTransactionIsNeitherConfirmedNorShownNorCounted() throws Exception {
    List<SourceMessage> second = messages(2);
    source.send(messages(1));
    source.send(second.subList(0, 2));
    source.send(replyRequest(25));
    rig.drain();

    assertThat(source.confirmed()).isEqualTo(endOf(1));
    assertThat(rig.readable()).isEqualTo(events(1));
    assertThat(rig.capture.progress.changeCounters().operations()).isZero();
    assertThat(rig.capture.progress.status().atEnd()).isFalse();

    source.send(second.subList(2, second.size()));
    rig.drain();
    assertThat(rig.readable()).isEqualTo(transactions(2));
    assertThat(rig.capture.progress.changeCounters().operations()).isEqualTo(5);
  }

  @Test
  void aSourceThatNeverPausesIsStillConfirmedWithinABoundedTime() throws Exception {
    IntStream.rangeClosed(1, 300).forEach(number -> source.send(messages(number)));
    rig.capture.step();
    assertThat(rig.log).doesNotContain("confirm");

    rig.timePerPoll = Duration.ofMillis(1);
    rig.capture.step();
    assertThat(source.unread()).isPositive();
    assertThat(source.confirmed()).isGreaterThan(endOf(100));
  }

  @Test
  void itWaitsForMoreBeforeAnFsyncOnlyWhileItReadsOldCommits() throws Exception {
    rig.capture.step();
    source.send(messages(1));
    rig.capture.step();
    assertThat(source.lastWaitMillis()).isZero();

    source.pass(Duration.ofMillis(300));
    source.send(messages(2));
    rig.capture.step();
    assertThat(source.lastWaitMillis()).isEqualTo(10);
  }

  @Test
  void idlePositionsAreRecordedAndConfirmedOnceASecond() throws Exception {
    rig.capture.step();
    source.send(keepalive(4));
    source.send(List.of(messages(1).get(0), messages(1).get(3)));
    source.send(keepalive(14));
    rig.drain();
    assertThat(rig.log).isEmpty();

    source.pass(SECOND);
    rig.capture.step();
    assertThat(rig.log).containsExactly("write E1.cpe", "fsync E1.cpe", "write .aa.end", "confirm");
    assertThat(source.confirmed()).isEqualTo(new Lsn(14)).isEqualTo(rig.trails.durable().lsn());
    assertThat(rig.readable()).isEmpty();
  }

  @Test
  void aServerThatAsksForAReplyGetsTheEndOfItsWalAtOnce() throws Exception {
    rig.capture.step();
    source.send(replyRequest(4));
    rig.capture.step();
    assertThat(source.confirmed()).isEqualTo(new Lsn(4)).isEqualTo(rig.trails.durable().lsn());
  }

  @Test
  void positionsThatTheServerReadsAgainAfterAReconnectMoveNothingBack() throws Exception {
    source.send(messages(1));
    rig.drain();
    rig.close();
    rig.connect();

    source.send(replyRequest(4));
    rig.drain();
    assertThat(rig.log).containsExactly("confirm");
    assertThat(source.confirmed()).isEqualTo(endOf(1));
  }

  @Test
  void aHeartbeatWaitsUntilDecodingHasPassedItsSampleAndIsWrittenOnce() throws Exception {
    source.walEndsAt(new Lsn(4));
    source.send(keepalive(3));
    rig.drain();
    assertThat(rig.readable()).isEmpty();

    source.pass(Duration.ofMillis(500));
    source.send(keepalive(5));
    rig.drain();
    rig.drain();
    assertThat(rig.readable()).containsExactly(heartbeat(5, ScriptedSource.START));
    assertThat(source.confirmed()).isEqualTo(new Lsn(5));
  }

  @Test
  void aHeartbeatAndItsSequencesWaitForTheEndOfATransaction() throws Exception {
    List<SequenceValue> moved =
        List.of(new SequenceValue(Samples.name("public.s"), null, "", 1, 1, 7, true));
    rig.capture.movedSequences.addAll(moved);
    source.walEndsAt(Lsn.ZERO);
    source.send(messages(1).subList(0, 2));
    rig.drain();
    source.send(messages(1).subList(2, 4));
    rig.drain();

    List<Event> expected = new ArrayList<>(events(1));
    expected.addAll(
        List.of(
            heartbeat(10, ScriptedSource.START),
            new Event.Begin(0, endOf(1), ScriptedSource.START, ""),
            new Event.Sequences(moved),
            new Event.Commit(endOf(1))));
    assertThat(rig.readable()).isEqualTo(expected);
  }

  @Test
  void heartbeatsGoOnUnderSteadyLag() throws Exception {
    for (int second = 1; second <= 3; second++) {
      source.walEndsAt(new Lsn(100L * second + 100));
      source.send(keepalive(100L * second));
      rig.drain();
      source.pass(SECOND);
    }
    assertThat(rig.readable())
        .containsExactly(
            heartbeat(200, ScriptedSource.START),
            heartbeat(300, ScriptedSource.START.plus(SECOND)));
  }

  @Test
  void aSlowSampleHoldsUpNoTransaction() throws Exception {
    source.walEndsAt(Lsn.ZERO);
    rig.capture.step();
    List<Runnable> samples = new ArrayList<>();
    rig.capture.sampler = samples::add;
    for (int number = 1; number <= 2; number++) {
      source.pass(SECOND);
      source.send(messages(number));
      rig.drain();
    }
    assertThat(rig.readable()).endsWith(transactions(2).toArray(Event[]::new));
    assertThat(samples).hasSize(1);

    source.walEndsAt(endOf(2));
    samples.get(0).run();
    rig.capture.step();
    assertThat(rig.readable()).last().isEqualTo(heartbeat(20, source.now()));
  }

  @Test
  void aChangeThatIsRefusedLeavesTheCheckpointRightBeforeItsTransaction() throws Exception {
    source.send(messages(1));
    source.send(messages(2).subList(0, 2));
    source.send(new SourceMessage.Truncate(List.of(1), false));

    assertThatThrownBy(rig.capture::step).isInstanceOf(Fault.class);
    assertThat(source.confirmed()).isEqualTo(endOf(1));
    assertThat(rig.readable()).isEqualTo(events(1));
  }

  @Test
  void nothingIsConfirmedPastAWarningThatAPublicationIsMissing() {
    source.warn(new SQLWarning("skipped loading publication \"p\"", SqlFaults.WRONG_STATE));
    source.send(replyRequest(4));

    assertThatThrownBy(rig.capture::step)
        .isInstanceOf(SQLException.class)
        .hasMessageContaining("publication");
    assertThat(rig.log).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(Aftermath.class)
  void aFailureOfAnyCallToTheSourceOrTheDiskLosesAndDoublesNothing(Aftermath aftermath)
      throws Exception {
    int call = 0;
    while (failsAndRecovers(call, aftermath)) {
      call++;
    }
    assertThat(call).as("calls that were failed in turn").isGreaterThan(80);
  }

  /** Returns false if the script makes fewer calls than that. */
  private static boolean failsAndRecovers(int call, Aftermath aftermath) throws Exception {
    try (Rig failing = new Rig(call)) {
      failing.callsUntilFailure = call;
      Throwable failure = catchThrowable(() -> captureSix(failing));
      if (failing.callsUntilFailure >= 0) {
        assertThat(failure).isNull();
        return false;
      }
      assertThat(failure)
          .as("the failure of call %d", call)
          .isInstanceOfAny(IOException.class, SQLException.class);
      failing.close();
      if (aftermath == Aftermath.POWER_IS_CUT) {
        failing.disk.cutPower();
      }
      failing.connect();
      assertThat(failing.trails.durable().lsn())
          .as("the checkpoint after call %d", call)
          .isGreaterThanOrEqualTo(failing.source.confirmed());
      captureSix(failing);
      assertThat(failing.readable())
          .filteredOn(event -> !(event instanceof Event.Heartbeat))
          .as("the trail after call %d", call)
          .isEqualTo(transactions(6));
      return true;
    }
  }

  /**
   * Sends what the checkpoint lacks of six transactions, with heartbeats and idle positions between
   * them.
   */
  private static void captureSix(Rig rig) throws IOException, SQLException {
    for (int number = (int) rig.trails.durable().lsn().value() / 10 + 1; number <= 6; number++) {
      rig.source.walEndsAt(endOf(number));
      rig.source.send(messages(number));
      rig.source.send(new SourceMessage.Keepalive(new Lsn(10L * number + 2), number % 2 == 0));
      rig.drain();
      rig.source.pass(Duration.ofMillis(600));
    }
  }

  @Test
  void underConfirmAppliedTheSlotFollowsTheSlowestReaderAndTheServerStillHearsOfAll()
      throws Exception {
    rig.capture =
        new SimulatedCapture(source, rig.trails, new AppliedConfirmation(List.of(rig.output)));
    List<TrailPosition> ends = new ArrayList<>();
    for (int number = 1; number <= 4; number++) {
      ends.add(captureWithHeartbeat(number));
    }
    assertThat(source.confirmed()).as("with no reader yet").isEqualTo(Lsn.ZERO);
    assertThat(source.acknowledged).isEqualTo(endOf(4));

    TrailReaders.record(rig.trail, "FAST", ends.get(3));
    TrailReaders.record(rig.trail, "SLOW", ends.get(1));
    captureWithHeartbeat(5);
    assertThat(source.confirmed()).isEqualTo(endOf(2));

    TrailReaders.remove(rig.trail, "SLOW");
    captureWithHeartbeat(6);
    assertThat(source.confirmed()).isEqualTo(endOf(4));
  }

  private TrailPosition captureWithHeartbeat(int transaction) throws Exception {
    source.walEndsAt(endOf(transaction));
    source.pass(SECOND);
    source.send(messages(transaction));
    rig.drain();
    return DurableEnd.read(rig.trail).position();
  }
}
