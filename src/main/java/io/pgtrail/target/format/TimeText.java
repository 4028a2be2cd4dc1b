package io.pgtrail.target.format;

import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Converts dates and times from the text of our sessions to Debezium's numbers and strings. */
final class TimeText {
  /** Debezium writes this for an old timestamptz that was not sent. */
  static final String EPOCH = "1970-01-01T00:00:00Z";

  private static final long MICROS_PER_DAY = 86_400_000_000L;

  /** Debezium counts a month as a twelfth of 365.25 days. */
  private static final long MICROS_PER_MONTH = MICROS_PER_DAY * 1461 / 48;

  private static final long INFINITY_IN_MILLIS = 9_223_372_036_825_200_000L;
  private static final long MINUS_INFINITY_IN_MILLIS = -9_223_372_036_832_400_000L;

  private static final Pattern INTERVAL =
      Pattern.compile("(?:(\\S+) years? ?)?(?:(\\S+) mons? ?)?(?:(\\S+) days? ?)?([-+]?)(\\S*)");

  private TimeText() {}

  static long days(String date) {
    return date.endsWith("infinity")
        ? (date.startsWith("-") ? Integer.MIN_VALUE : Integer.MAX_VALUE)
        : dateOf(date).toEpochDay();
  }

  private static LocalDate dateOf(String text) {
    int dash = text.indexOf('-');
    int year = Integer.parseInt(text, 0, dash, 10);
    return LocalDate.of(
        text.endsWith(" BC") ? 1 - year : year,
        Integer.parseInt(text, dash + 1, dash + 3, 10),
        Integer.parseInt(text, dash + 4, dash + 6, 10));
  }

  /** Converts the hh:mm:ss at the start of the text, which may be 24 hours or more. */
  static long micros(String time) {
    int colon = time.indexOf(':');
    long seconds =
        Long.parseLong(time, 0, colon, 10) * 3600
            + Long.parseLong(time, colon + 1, colon + 3, 10) * 60
            + Long.parseLong(time, colon + 4, colon + 6, 10);
    long micros = Math.multiplyExact(seconds, 1_000_000);
    if (time.startsWith(".", colon + 6)) {
      for (int at = colon + 7, unit = 100_000;
          at < time.length() && Character.isDigit(time.charAt(at));
          at++, unit /= 10) {
        micros += (long) unit * (time.charAt(at) - '0');
      }
    }
    return micros;
  }

  /** Returns the time since 1970, in steps of {@code unit} microseconds. */
  static long sinceEpoch(String timestamp, int unit) {
    if (timestamp.equals("infinity")) {
      return unit == 1 ? Long.MAX_VALUE : INFINITY_IN_MILLIS;
    }
    if (timestamp.equals("-infinity")) {
      return unit == 1 ? Long.MIN_VALUE : MINUS_INFINITY_IN_MILLIS;
    }
    return Math.addExact(
        Math.multiplyExact(dateOf(timestamp).toEpochDay(), MICROS_PER_DAY / unit),
        micros(timestamp.substring(timestamp.indexOf(' ') + 1)) / unit);
  }

  /** Converts a timestamptz to ISO 8601. The text is in UTC, as all our sessions are. */
  static String zoned(String timestamp, int digits) {
    if (timestamp.endsWith("infinity") || timestamp.equals(EPOCH)) {
      return timestamp;
    }
    // An expression's value may be a date alone.
    String time = timestamp.substring(timestamp.indexOf(' ') + 1);
    return dateOf(timestamp) + "T" + clock(time.contains(":") ? micros(time) : 0, digits);
  }

  static String zonedTime(String time) {
    int sign = Math.max(time.indexOf('+'), time.indexOf('-'));
    long inUtc = micros(time) - ZoneOffset.of(time.substring(sign)).getTotalSeconds() * 1_000_000L;
    return DateTimeFormatter.ISO_LOCAL_TIME.format(
            LocalTime.ofNanoOfDay(Math.floorMod(inUtc, MICROS_PER_DAY) * 1000))
        + "Z";
  }

  private static String clock(long micros, int digits) {
    String whole =
        DateTimeFormatter.ISO_LOCAL_TIME.format(LocalTime.ofSecondOfDay(micros / 1_000_000));
    String fraction = Long.toString(1_000_000 + micros % 1_000_000).substring(1, 1 + digits);
    return whole + (digits == 0 ? "" : "." + fraction) + "Z";
  }

  static long duration(String interval) {
    if (interval.endsWith("infinity")) {
      return interval.startsWith("-") ? Long.MIN_VALUE : Long.MAX_VALUE;
    }
    Matcher parts = INTERVAL.matcher(interval);
    if (!parts.matches()) {
      throw new IllegalArgumentException();
    }
    long clock = parts.group(5).isEmpty() ? 0 : micros(parts.group(5));
    long months = 12 * count(parts.group(1)) + count(parts.group(2));
    long days =
        Math.addExact(
            Math.multiplyExact(months, MICROS_PER_MONTH),
            Math.multiplyExact(count(parts.group(3)), MICROS_PER_DAY));
    return Math.addExact(days, parts.group(4).equals("-") ? -clock : clock);
  }

  private static long count(@Nullable String number) {
    return number == null ? 0 : Long.parseLong(number);
  }
}
