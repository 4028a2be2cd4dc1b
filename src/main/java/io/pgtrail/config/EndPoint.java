package io.pgtrail.config;

import io.pgtrail.config.syntax.Times;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Lsn;
import java.time.Instant;

/** END: a Replicat stops before the first commit at or after this point. */
public sealed interface EndPoint {
  EndPoint NEVER = new AtTime(Instant.MAX);

  record AtTime(Instant end) implements EndPoint {
    @Override
    public boolean isReached(Instant time, Lsn lsn) {
      return !time.isBefore(end);
    }
  }

  record AtLsn(Lsn end) implements EndPoint {
    @Override
    public boolean isReached(Instant time, Lsn lsn) {
      return !lsn.isBefore(end);
    }
  }

  boolean isReached(Instant time, Lsn lsn);

  /** A Replicat reads its parameters as it starts, which is the moment that RUNTIME means. */
  static EndPoint parse(Words words) {
    if (words.accept("RUNTIME")) {
      return new AtTime(Instant.now());
    }
    if (words.accept("LSN", "CSN") || words.peek().contains("/")) {
      return new AtLsn(words.lsn());
    }
    return new AtTime(
        Times.instant(
            words,
            "RUNTIME, a time or an LSN",
            "Write END RUNTIME, END 2026-01-31 14:30:00, or END LSN 0/16B3748."));
  }
}
