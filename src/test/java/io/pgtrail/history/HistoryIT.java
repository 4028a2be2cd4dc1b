package io.pgtrail.history;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HistoryIT {
  @ParameterizedTest
  @ValueSource(longs = {1, 3})
  void aWholeHistoryEndsEqualAndEveryVerdictOnTheWayIsTrue(long seed) {
    History.play(seed);
  }
}
