package io.pgtrail.pump;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.pgtrail.model.Fault;
import java.io.IOException;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs {@link Schedule}s. -Dpgtrail.schedules says how many, and -Dpgtrail.seed which is the first.
 */
class SimulationTest {
  private static final int SCHEDULES = Integer.getInteger("pgtrail.schedules", 500);
  private static final long FIRST_SEED = Long.getLong("pgtrail.seed", 1);
  private static final int MAX_TRIES = 5000;

  /** The sync of a file that is opened again takes thousands of tries to miss, as this one does. */
  private static final long RARE_SEED = 2591;

  @Test
  void nothingIsLostDoubledOrPartlyShown() {
    System.out.println("Simulating " + SCHEDULES + " schedules from seed " + FIRST_SEED);
    for (long seed = FIRST_SEED; seed < FIRST_SEED + SCHEDULES; seed++) {
      try {
        new Schedule(seed, null).run();
      } catch (IOException | RuntimeException | AssertionError e) {
        throw new AssertionError(
            "Repeat with -Dpgtrail.seed=" + seed + " -Dpgtrail.schedules=1: " + e, e);
      }
    }
  }

  @ParameterizedTest
  @MethodSource("syncs")
  void eachSyncThatIsLeftOutIsNoticed(String sync) {
    assertThat(
            LongStream.concat(LongStream.of(RARE_SEED), LongStream.rangeClosed(1, MAX_TRIES))
                .filter(seed -> fails(seed, sync))
                .findFirst())
        .as("a schedule that fails without %s", sync)
        .isPresent();
  }

  private static boolean fails(long seed, String sync) {
    Throwable failure = catchThrowable(() -> new Schedule(seed, sync::equals).run());
    return failure instanceof Fault || failure instanceof AssertionError;
  }

  /** All methods that sync anything. */
  static Set<String> syncs() throws IOException {
    Set<String> seen = new TreeSet<>();
    for (long seed = 1; seed <= 50; seed++) {
      new Schedule(
              seed,
              sync -> {
                seen.add(sync);
                return false;
              })
          .run();
    }
    return seen;
  }
}
