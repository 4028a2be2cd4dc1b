package io.pgtrail.config;

import io.pgtrail.config.syntax.Words;
import java.time.Duration;

/**
 * REPORTCOUNT: a group reports its count every so many {@code records}, or if that is 0, by time.
 */
public record ReportCount(long records, Duration interval) {
  public static final ReportCount NEVER = new ReportCount(0, Duration.ZERO);

  static ReportCount parse(Words words) {
    words.accept("EVERY");
    long count = words.number("how often", 1, Integer.MAX_VALUE);
    Duration unit = Duration.ZERO;
    if (words.accept("SECONDS", "SECOND")) {
      unit = Duration.ofSeconds(1);
    } else if (words.accept("MINUTES", "MINUTE")) {
      unit = Duration.ofMinutes(1);
    } else if (words.accept("HOURS", "HOUR")) {
      unit = Duration.ofHours(1);
    } else {
      words.accept("RECORDS");
    }
    words.accept("RATE");
    return new ReportCount(unit.isZero() ? count : 0, unit.multipliedBy(count));
  }
}
