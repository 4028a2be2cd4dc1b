package io.pgtrail.schema;

import io.pgtrail.model.ColumnType;
import io.pgtrail.postgres.Types;
import java.util.Set;

/**
 * Knows which types take a value that they cannot hold, and round or cut it without a word. Those
 * that raise an error instead, as varchar(n) and the integers do, need no guard.
 */
public final class Narrowing {
  private static final String TIMESTAMP = "timestamp without time zone";
  private static final String TIMESTAMP_TZ = "timestamp with time zone";
  private static final String TIME = "time without time zone";
  private static final Set<String> INTEGERS = Set.of("smallint", "integer", "bigint");
  private static final Set<String> STRINGS = Set.of("text", "character varying", "bpchar");
  private static final int FULL_PRECISION = 6;
  private static final int ALL_INTERVAL_FIELDS = 0x7FFF;

  private Narrowing() {}

  public static boolean wouldAlter(ColumnType source, ColumnType target) {
    String from = element(source);
    String to = element(target);
    if (from.equals(Types.DROPPED)) {
      return false;
    }
    if (to.equals("name") || to.equals("\"char\"")) {
      return !from.equals(to);
    }
    if (STRINGS.contains(from) && target.modifier() < 0) {
      // Nothing is known of the text, and whoever chose the target's type meant it to be parsed.
      return false;
    }
    return switch (to) {
      case "numeric" -> target.modifier() >= 0 && sourceScale(from, source) > scale(target);
      case "real" -> !Set.of("real", "smallint").contains(from);
      case "double precision" ->
          !Set.of("double precision", "real", "smallint", "integer").contains(from);
      case "jsonb" -> from.equals("json");
      case "money", "date" -> !from.equals(to);
      case TIMESTAMP, TIMESTAMP_TZ ->
          !from.equals("date")
              && (!Set.of(TIMESTAMP, TIMESTAMP_TZ).contains(from) || losesDigits(source, target));
      case TIME, "time with time zone" ->
          !(from.equals(to) || from.equals(TIME)) || losesDigits(source, target);
      case "interval" ->
          target.modifier() >= 0
              && (!from.equals(to) || losesDigits(source, target) || losesFields(source, target));
      default -> false;
    };
  }

  private static String element(ColumnType type) {
    return type.name().replace("[]", "");
  }

  private static int sourceScale(String name, ColumnType type) {
    if (INTEGERS.contains(name)) {
      return 0;
    }
    return name.equals("numeric") && type.modifier() >= 0 ? scale(type) : Integer.MAX_VALUE;
  }

  /** The low eleven bits, signed, after the four that every length-like modifier is offset by. */
  private static int scale(ColumnType numeric) {
    return (((numeric.modifier() - 4) & 0x7FF) ^ 1024) - 1024;
  }

  private static boolean losesDigits(ColumnType source, ColumnType target) {
    return Math.min(FULL_PRECISION, source.modifier() & 0xFFFF)
        > Math.min(FULL_PRECISION, target.modifier() & 0xFFFF);
  }

  private static boolean losesFields(ColumnType source, ColumnType target) {
    int fields = (target.modifier() >> 16) & ALL_INTERVAL_FIELDS;
    return fields != ALL_INTERVAL_FIELDS
        && fields != ((source.modifier() >> 16) & ALL_INTERVAL_FIELDS);
  }
}
