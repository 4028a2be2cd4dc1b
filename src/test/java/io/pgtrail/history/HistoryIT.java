package io.pgtrail.history;

import io.pgtrail.support.Scale;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class HistoryIT {
  @Test
  void aWholeHistoryEndsEqualAndEveryVerdictOnTheWayIsTrue() {
    History.play(1);
  }

  @Test
  @Tag(Scale.LONG)
  void soDoesAnother() {
    History.play(3);
  }
}
