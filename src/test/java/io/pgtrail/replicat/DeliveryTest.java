package io.pgtrail.replicat;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.pgtrail.model.Code;
import io.pgtrail.model.Outage;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.support.Scratch;
import io.pgtrail.target.memory.MemoryTarget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The real Replicat, from a trail on disk to a target in memory. */
class DeliveryTest {
  private static final String[] TRANSACTIONS = {"1 2", "3", "4 5 6", "7"};
  private static final List<String> ALL = List.of("1", "2", "3", "4", "5", "6", "7");

  @TempDir Path directory;
  private ScriptedReplicat replicat;
  private MemoryTarget target;

  private void setUp(String parameters) throws IOException {
    String name = "m" + UUID.randomUUID();
    target = MemoryTarget.named(name);
    replicat = new ScriptedReplicat(directory.resolve(name), "r1");
    replicat.parameters("TARGETMEMORY " + name + "\n" + parameters);
    replicat.append(TRANSACTIONS);
  }

  private List<Integer> rowsAtEachCommit() {
    return target.commits.stream().map(commit -> commit.keys().size()).distinct().toList();
  }

  @Test
  void aCrashAtAnyCallLosesAndDoublesNothingAndSplitsNoTransaction() throws IOException {
    Set<String> failedCalls = new HashSet<>();
    for (int fatal = 1; ; fatal++) {
      setUp("GROUPTRANSOPS 3");
      AtomicInteger left = new AtomicInteger(fatal);
      target.onCall =
          call -> {
            if (left.decrementAndGet() == 0) {
              failedCalls.add(call);
              throw new IllegalStateException("crash");
            }
          };
      Throwable crash = catchThrowable(replicat::run);
      if (crash == null) {
        break;
      }
      assertThat(crash).hasMessage("crash");
      replicat.run();
      assertThat(target.last().keys()).as("after call %d", fatal).isEqualTo(ALL);
      assertThat(rowsAtEachCommit()).isSubsetOf(0, 2, 3, 6, 7);
    }
    assertThat(failedCalls)
        .contains("open", "resume", "begin", "bind", "write", "flush", "commit", "acknowledge");
  }

  @ParameterizedTest
  @ValueSource(strings = {"write", "commit", "acknowledge"})
  void anOutageIsOutlastedWhateverBecameOfTheCommit(String failing) throws IOException {
    setUp("GROUPTRANSOPS 3");
    AtomicBoolean hasFailed = new AtomicBoolean();
    target.onCall =
        call -> {
          if (call.equals(failing)
              && !target.last().keys().isEmpty()
              && !hasFailed.getAndSet(true)) {
            throw new Outage(Code.UNREACHABLE, "The target is away.", "Wait.", null);
          }
        };
    replicat.run();
    assertThat(target.last().keys()).isEqualTo(ALL);
    assertThat(replicat.notices).contains("The target is away. Trying again.");
  }

  @Test
  void allBeforeARefusedTransactionIsDeliveredAndNothingOfIt() throws IOException {
    setUp("");
    target.refuses = "5"::equals;
    assertThatThrownBy(replicat::run)
        .hasMessageContaining("Key 5 is refused")
        .hasMessageContaining("nothing of it was applied");
    assertThat(target.last().keys()).containsExactly("1", "2", "3");
    target.refuses = key -> false;
    replicat.run();
    assertThat(target.last().keys()).isEqualTo(ALL);
  }

  @ParameterizedTest
  @CsvSource({"DISCARD, 1 2 3 4 6 7, 1", "TRANSDISCARD, 1 2 3 7, 3", "IGNORE, 1 2 3 4 6 7, 0"})
  void errorRulesHoldForATargetThatKnowsNothingOfThem(String action, String kept, int discarded)
      throws IOException {
    setUp("REPERROR (DEFAULT, " + action + ")");
    target.refuses = "5"::equals;
    replicat.run();
    assertThat(String.join(" ", target.last().keys())).isEqualTo(kept);
    Path discards = replicat.replicat().discards().path();
    assertThat(Files.exists(discards) ? Files.readAllLines(discards) : List.of())
        .hasSize(discarded);
  }

  @Test
  void aTargetThatWantsLargeBatchesGetsThem() throws IOException {
    setUp("GROUPTRANSOPS 1");
    target.wantsCommitAt = rows -> rows >= 7;
    replicat.run();
    assertThat(rowsAtEachCommit()).containsExactly(0, 7);
  }

  @Test
  void theTrailIsKeptFromWhereTheTargetIsDurableAndWhatItLosesComesAgain() throws IOException {
    setUp("GROUPTRANSOPS 1");
    target.volatileCommits = 2;
    replicat.run();
    assertThat(target.durable().keys()).containsExactly("1", "2", "3");
    assertThat(new RetentionMark(replicat.home, replicat.group).position())
        .isEqualTo(target.durable().checkpoint().position());
    target.crash();
    assertThat(target.last().keys()).hasSize(3);
    replicat.run();
    assertThat(target.last().keys()).isEqualTo(ALL);
  }

  /** Each transaction fills a third of a chunk, and the last is larger than two chunks. */
  private List<String> setUpBacklog(String parameters) throws IOException {
    setUp(parameters);
    target.flushesEarly = true;
    String padding = "x".repeat(4 << 20);
    IntStream.rangeClosed(10, 16)
        .forEach(
            key ->
                Scratch.unchecked(
                    () -> {
                      replicat.append(key + " " + padding);
                      return key;
                    }));
    replicat.append(
        IntStream.rangeClosed(20, 29).mapToObj(key -> key + " " + padding).collect(joining(" ")));
    return Stream.of(
            IntStream.rangeClosed(1, 7),
            IntStream.rangeClosed(10, 16),
            IntStream.rangeClosed(20, 29))
        .flatMap(keys -> keys.mapToObj(Integer::toString))
        .toList();
  }

  private List<String> shortKeys() {
    return target.last().keys().stream().filter(key -> key.length() < 3).toList();
  }

  @Test
  void aBacklogIsReadOnWhileTheTargetWorksAndNothingCommitsBeforeThatIsDone() throws IOException {
    List<String> all = setUpBacklog("");
    List<String> calls = new ArrayList<>();
    target.onCall = calls::add;
    replicat.run();
    assertThat(shortKeys()).isEqualTo(all);
    calls.retainAll(List.of("startFlush", "flush", "commit"));
    assertThat(String.join(" ", calls))
        .contains("startFlush startFlush")
        .doesNotContain("startFlush commit");
  }

  @ParameterizedTest
  @CsvSource({"5, 3", "14, 13", "21, 16"})
  void aFailureOfAnEarlyFlushIsPinnedToItsTransaction(String refused, String lastDelivered)
      throws IOException {
    List<String> all = setUpBacklog("");
    target.refuses = refused::equals;
    assertThatThrownBy(replicat::run).hasMessageContaining("Key " + refused + " is refused");
    assertThat(shortKeys()).isEqualTo(all.subList(0, all.indexOf(lastDelivered) + 1));

    replicat.parameters(
        "TARGETMEMORY " + replicat.home.root().getFileName() + "\nREPERROR (DEFAULT, DISCARD)");
    replicat.run();
    assertThat(shortKeys()).isEqualTo(all.stream().filter(key -> !key.equals(refused)).toList());
    assertThat(Files.readAllLines(replicat.replicat().discards().path())).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"END LSN 0/7D", "END 0/79"})
  void itEndsByItselfBeforeTheFirstCommitAtAnLsn(String end) throws IOException {
    setUp(end);
    replicat.runUntil(status -> false);
    assertThat(target.last().keys()).containsExactly("1", "2", "3");
  }

  @Test
  void itEndsByItselfBeforeTheFirstCommitAtATime() throws IOException {
    setUp("END 2026-02-01 00:00:00");
    replicat.append(Instant.parse("2026-02-03T00:00:00Z"), "8");
    replicat.runUntil(status -> false);
    assertThat(target.last().keys()).isEqualTo(ALL);
  }

  @Test
  void aTransactionWaitsUntilItIsAsOldAsTheDelay() throws IOException {
    setUp("DEFERAPPLYINTERVAL 1 HOUR");
    Instant due = Instant.now().plusMillis(500);
    Instant young = Instant.now().minus(Duration.ofMinutes(30));
    replicat.append(due.minus(Duration.ofHours(1)), "8");
    replicat.append(young, "9");
    replicat.runUntil(status -> target.last().keys().contains("8"));
    assertThat(Instant.now()).isAfter(due);
    assertThat(target.last().keys()).endsWith("7", "8");
  }
}
