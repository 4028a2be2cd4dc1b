package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Scale;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class TortureIT {
  @Test
  @Tag(Scale.LONG)
  void eachKindOfFaultTwiceLosesAndDoublesNothing() throws IOException {
    int faults = 2 * Torture.Blow.values().length;
    assertThat(Torture.run(faults, Duration.ofMinutes(5), Long.getLong("pgtrail.seed", 1)))
        .isEqualTo(faults);
  }
}
