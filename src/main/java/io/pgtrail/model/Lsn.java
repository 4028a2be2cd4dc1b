package io.pgtrail.model;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A position in the source's write-ahead log. Unsigned. */
public record Lsn(long value) implements Comparable<Lsn> {
  public static final Lsn ZERO = new Lsn(0);

  private static final Pattern TEXT = Pattern.compile("(\\p{XDigit}{1,8})/(\\p{XDigit}{1,8})");

  /** Reads PostgreSQL's form, such as {@code 16/B374D848}. */
  public static Lsn parse(String text) {
    Matcher halves = TEXT.matcher(text);
    if (!halves.matches()) {
      throw new IllegalArgumentException("not an LSN: " + text);
    }
    return new Lsn(Long.parseLong(halves.group(1), 16) << 32 | Long.parseLong(halves.group(2), 16));
  }

  public boolean isAfter(Lsn other) {
    return compareTo(other) > 0;
  }

  public Lsn max(Lsn other) {
    return isBefore(other) ? other : this;
  }

  public boolean isBefore(Lsn other) {
    return compareTo(other) < 0;
  }

  @Override
  public int compareTo(Lsn other) {
    return Long.compareUnsigned(value, other.value);
  }

  @Override
  public String toString() {
    return (Long.toHexString(value >>> 32) + "/" + Long.toHexString(value & 0xFFFFFFFFL))
        .toUpperCase(Locale.ROOT);
  }
}
