package io.pgtrail.config.syntax;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.Map;

/** Reads the times and durations of commands and parameters. */
public final class Times {
  private static final Map<String, ChronoUnit> UNITS =
      Map.of(
          "S|SECS?|SECONDS?",
          ChronoUnit.SECONDS,
          "MINS?|MINUTES?",
          ChronoUnit.MINUTES,
          "H|HOURS?",
          ChronoUnit.HOURS,
          "D|DAYS?",
          ChronoUnit.DAYS);

  private Times() {}

  /**
   * A time without an offset is in this host's time zone, like the times that INFO shows. {@code
   * remedy} shows how it is written.
   */
  public static Instant instant(Words words, String expected, String remedy) {
    String text = words.word(expected);
    text =
        (words.atNumber() ? text + " " + words.word("a time") : text)
            .replaceFirst("^(\\d{4}-\\d\\d-\\d\\d)[ :]", "$1T");
    try {
      if (!text.contains("T")) {
        return LocalDate.parse(text).atStartOfDay(ZoneId.systemDefault()).toInstant();
      }
      return text.matches(".*T.*[-+Z].*")
          ? OffsetDateTime.parse(text).toInstant()
          : LocalDateTime.parse(text).atZone(ZoneId.systemDefault()).toInstant();
    } catch (DateTimeParseException e) {
      throw words.error("the time cannot be read.", remedy);
    }
  }

  /** Reads a number and a unit. */
  public static Duration duration(Words words) {
    long count = words.number("the length", 0, 10_000_000);
    for (Map.Entry<String, ChronoUnit> unit : UNITS.entrySet()) {
      if (words.peek().matches("(?i)" + unit.getKey())) {
        words.word("a unit");
        return Duration.of(count, unit.getValue());
      }
    }
    throw words.unexpected("SECONDS, MINUTES, HOURS or DAYS");
  }
}
