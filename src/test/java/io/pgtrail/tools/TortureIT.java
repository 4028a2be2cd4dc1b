package io.pgtrail.tools;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import java.io.IOException;
import static org.assertj.core.api.Assertions.assertThat;

class TortureIT {
  @Test
  void eachKindOfFaultTwiceLosesAndDoublesNothing() throws IOException {
    int faults = 2 * Torture.Blow.values().length;
    assertThat(Torture.run(faults, Duration.ofMinutes(5), Long.getLong("pgtrail.seed", 1))).isEqualTo(faults);
  }
}
