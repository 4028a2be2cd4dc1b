package io.pgtrail.mapping.expression;

import static java.util.Objects.requireNonNullElse;

import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.IntUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads and compares the values of expressions. A value is a string as the server wrote it, or a
 * BigDecimal that arithmetic has made. An unreadable value throws an IllegalArgumentException that
 * does not quote it, which keeps row data out of the logs.
 */
public final class Values {
  /** No numeric of PostgreSQL has more digits on either side of its point. */
  private static final int MAX_SCALE = 131_072;

  private static final List<String> BEYOND_NUMBERS = List.of("-Infinity", "", "Infinity", "NaN");
  private static final Pattern TIME =
      Pattern.compile(
          "(\\d{4,7})-(\\d\\d)-(\\d\\d)(?:[ T:](\\d\\d):(\\d\\d)(?::(\\d\\d)(\\.\\d{1,9})?)?)?(Z|[-+]\\d\\d(?::\\d\\d){0,2})?( BC)?");
  private static final DateTimeFormatter TIME_TEXT =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS'+00'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private Values() {}

  public static String text(Object value) {
    return value instanceof BigDecimal number ? number.toPlainString() : (String) value;
  }

  static BigDecimal of(boolean truth) {
    return truth ? BigDecimal.ONE : BigDecimal.ZERO;
  }

  static String of(Instant time) {
    return TIME_TEXT.format(time);
  }

  static BigDecimal number(Object value) {
    if (value instanceof BigDecimal number) {
      return number;
    }
    String text = ((String) value).strip();
    if (text.equals("t") || text.equals("f")) {
      return of(text.equals("t"));
    }
    try {
      BigDecimal number = text.length() > 2 * MAX_SCALE ? null : new BigDecimal(text);
      if (number != null && Math.abs(number.scale()) <= MAX_SCALE) {
        return number;
      }
    } catch (NumberFormatException quotesTheValue) {
      // The exception below says the same without quoting the value.
    }
    throw new IllegalArgumentException("a value is not a finite number");
  }

  static int integer(Object value) {
    return number(value)
        .max(BigDecimal.valueOf(Integer.MIN_VALUE))
        .min(BigDecimal.valueOf(Integer.MAX_VALUE))
        .intValue();
  }

  /** NULL is not true. */
  public static boolean isTrue(@Nullable Object value) {
    return value != null && number(value).signum() != 0;
  }

  static boolean bool(Object value) {
    return switch (text(value).toLowerCase(Locale.ROOT)) {
      case "t", "true", "y", "yes", "on" -> true;
      case "f", "false", "n", "no", "off" -> false;
      default -> isTrue(value);
    };
  }

  /** Reads a date or a timestamp. One without an offset is taken as UTC. */
  static Instant time(Object value) {
    String text = text(value);
    if (text.equals("infinity") || text.equals("-infinity")) {
      return text.startsWith("-") ? Instant.MIN : Instant.MAX;
    }
    Matcher parts = TIME.matcher(text);
    try {
      if (parts.matches()) {
        IntUnaryOperator part =
            group -> Integer.parseInt(requireNonNullElse(parts.group(group), "0"));
        int year = parts.group(9) == null ? part.applyAsInt(1) : 1 - part.applyAsInt(1);
        BigDecimal fraction = new BigDecimal(requireNonNullElse(parts.group(7), "0"));
        return LocalDate.of(year, part.applyAsInt(2), part.applyAsInt(3))
            .atTime(part.applyAsInt(4), part.applyAsInt(5), part.applyAsInt(6))
            .withNano(fraction.movePointRight(9).intValue())
            .toInstant(ZoneOffset.of(requireNonNullElse(parts.group(8), "Z")));
      }
    } catch (DateTimeException quotesTheValue) {
      // The exception below says the same without quoting the value.
    }
    throw new IllegalArgumentException("a value is not a date such as 2026-01-31 14:30:00");
  }

  static Comparator<Object> order(ValueType type) {
    return switch (type) {
      case NUMBER -> Values::compareNumbers;
      case BOOLEAN -> Comparator.comparing(Values::bool);
      case TIME -> Comparator.comparing(Values::time);
      case TEXT, ANY -> (one, other) -> compareText(text(one), text(other));
    };
  }

  /** Orders numbers as PostgreSQL does, with NaN after infinity. */
  private static int compareNumbers(Object one, Object other) {
    int rank = rank(one);
    return rank == 1 && rank(other) == 1
        ? number(one).compareTo(number(other))
        : Integer.compare(rank, rank(other));
  }

  private static int rank(Object number) {
    return Math.abs(BEYOND_NUMBERS.indexOf(number));
  }

  /** Orders text by code point, as COLLATE "C" does. */
  static int compareText(String one, String other) {
    int at = 0;
    while (at < one.length() && at < other.length() && one.charAt(at) == other.charAt(at)) {
      at++;
    }
    return at < one.length() && at < other.length()
        ? Integer.compare(one.codePointAt(at), other.codePointAt(at))
        : Integer.compare(one.length(), other.length());
  }
}
