package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class TortureIT {
  @Test
  void eachKindOfFaultTwiceLosesAndDoublesNothing() throws IOException {
    int faults = 2 * Torture.Blow.values().length;
    assertThat(Torture.run(faults, Duration.ofMinutes(5), Long.getLong("pgtrail.seed", 1)))
        .isEqualTo(faults);
  }
}
