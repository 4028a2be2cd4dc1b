package io.pgtrail.replicat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.support.Samples;
import io.pgtrail.target.Hold;
import io.pgtrail.target.memory.MemoryTarget;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.function.Failable;
import org.apache.commons.lang3.function.FailableRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A large transaction is applied while it is written, and counts only once it is durable. */
class ApplyAheadTest {
  private static final String PADDING = "x".repeat(300_000);
  private static final int ROWS = 20;
  private static final Lsn END = new Lsn(210);

  @TempDir Path directory;
  private String name;
  private ScriptedReplicat replicat;
  private MemoryTarget target;
  private SimulatedDelivery delivery;
  private TrailSet trail;
  private final List<String> seen = new ArrayList<>();

  @BeforeEach
  void applyOneTransactionAndBeginALargeOne() throws IOException {
    name = "m" + UUID.randomUUID();
    target = MemoryTarget.named(name);
    replicat = new ScriptedReplicat(directory, "r1");
    replicat.parameters("TARGETMEMORY " + name);
    replicat.append("first");
    trail = replicat.openTrail();
    startDelivery();
    begin("a");
  }

  private void startDelivery() throws IOException {
    delivery =
        new SimulatedDelivery(
            GroupRun.of(replicat.home, replicat.group, (code, text) -> {}, null),
            replicat.group.replicatParameters(replicat.home),
            TrailReader.currentHeader(replicat.group.inputTrail(replicat.home)));
    delivery.resume(new Groups(replicat.home), Integer.MAX_VALUE, Duration.ZERO);
    delivery.step();
  }

  @AfterEach
  void close() throws IOException {
    trail.close();
    delivery.close();
  }

  private void begin(String prefix) throws IOException {
    trail.append(0, new Event.Begin(2, new Lsn(200), Instant.EPOCH, ""));
    insert(prefix);
  }

  private void insert(String prefix) throws IOException {
    for (String key : keys(prefix)) {
      trail.append(
          0,
          new RowChange(
              RowChange.Kind.INSERT, ScriptedReplicat.TABLE, null, Samples.row(key, PADDING)));
    }
  }

  private static List<String> keys(String prefix) {
    return IntStream.range(0, ROWS).mapToObj(number -> prefix + (char) ('a' + number)).toList();
  }

  private void commit() throws IOException {
    trail.append(0, new Event.Commit(END));
    trail.makeDurable(END, 1);
  }

  private void recoverAndCommitOtherRows() throws IOException {
    trail.close();
    trail = replicat.openTrail();
    begin("b");
    commit();
  }

  /** Has the writer act when the target is given the row with this key for the first time. */
  private void at(String key, FailableRunnable<IOException> writer) {
    target.onEvent =
        event -> {
          if (event instanceof RowChange change) {
            seen.add(change.newRow().text(0));
            if (key.equals(change.newRow().text(0)) && Collections.frequency(seen, key) == 1) {
              Failable.run(writer);
            }
          }
        };
  }

  private void deliverUntil(Callable<Boolean> goal) {
    await()
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(1))
        .until(
            () -> {
              delivery.step();
              return goal.call();
            });
  }

  private void assertCommitted(String prefix) {
    deliverUntil(() -> target.last().keys().size() > 1);
    assertThat(target.last().keys())
        .isEqualTo(Stream.concat(Stream.of("first"), keys(prefix).stream()).toList());
  }

  @Test
  void rowsReachTheTargetBeforeTheirCommitIsWrittenAndAreAppliedOnce() {
    at("ac", this::commit);
    assertCommitted("a");
    assertThat(seen).isEqualTo(keys("a"));
  }

  @Test
  void aRecoveryTakesThemBackEvenIfOtherRowsFillTheSameBytes() {
    at("ac", this::recoverAndCommitOtherRows);
    assertCommitted("b");
  }

  @Test
  void aRefusedRowStopsNothingUntilItsTransactionIsDurable() throws IOException {
    target.refuses = "ac"::equals;
    at("none", () -> {});
    deliverUntil(() -> seen.contains("ab"));
    assertThat(delivery.isBusyAfterStep()).isFalse();
    commit();
    assertThatThrownBy(delivery::step).hasMessageContaining("Key ac is refused");
    assertThat(target.last().keys()).containsExactly("first");
  }

  @Test
  void aRowThatARecoveryTakesBackIsNotDiscarded() throws IOException {
    delivery.close();
    replicat.parameters("TARGETMEMORY " + name + "\nREPERROR (DEFAULT, DISCARD)");
    startDelivery();
    target.refuses = Set.of("ab", "bb")::contains;
    at("ac", this::recoverAndCommitOtherRows);
    deliverUntil(() -> target.last().keys().size() > 1);
    delivery.close();

    assertThat(seen).contains("ab");
    assertThat(target.last().keys()).hasSize(ROWS).doesNotContain("aa", "bb");
    assertThat(Files.readAllLines(replicat.replicat().discards().path()))
        .singleElement()
        .asString()
        .contains("Key bb is refused");
  }

  @Test
  void aHoldKeepsTheRowsBackAndTheCheckpointBeforeThem() throws IOException {
    target.hold = new Hold(new Lsn(150), "a load");
    Lsn before = target.last().checkpoint().lsn();
    at("none", () -> {});
    await().pollInSameThread().until(delivery::isBusyAfterStep);
    delivery.step();
    assertThat(seen).isEmpty();
    assertThat(target.last().checkpoint().lsn()).isEqualTo(before);

    target.hold = null;
    commit();
    assertCommitted("a");
  }

  static Stream<Event> eventsThatLockTables() {
    return Stream.of(
        new Event.Truncate(List.of(ScriptedReplicat.TABLE), List.of(), false),
        new DdlCommand(
                DdlCommand.VERSION,
                "ALTER TABLE",
                "app",
                "",
                List.of(),
                List.of(),
                List.of(),
                List.of(),
                List.of(),
                null)
            .asEvent());
  }

  @ParameterizedTest
  @MethodSource("eventsThatLockTables")
  void whatLocksATableIsNotAppliedAhead(Event event) throws IOException {
    trail.close();
    trail = replicat.openTrail();
    trail.append(0, new Event.Begin(2, new Lsn(200), Instant.EPOCH, ""));
    trail.append(0, event);
    insert("a");
    at("none", () -> {});
    await().pollInSameThread().until(delivery::isBusyAfterStep);
    delivery.step();
    assertThat(seen).isEmpty();
    commit();
    delivery.step();
    assertThat(seen).isEqualTo(keys("a"));
  }
}
