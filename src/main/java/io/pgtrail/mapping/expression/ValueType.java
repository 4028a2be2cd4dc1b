package io.pgtrail.mapping.expression;

import io.pgtrail.model.ColumnType;
import java.util.Set;

/** The type of an expression's result. */
public enum ValueType {
  NUMBER,
  BOOLEAN,
  TIME,
  TEXT,
  /** This is the type of NULL, and of a column whose table is not known yet. */
  ANY;

  private static final Set<String> INTEGERS = Set.of("smallint", "integer", "bigint");

  public static ValueType of(ColumnType type) {
    return switch (type.name()) {
      case "smallint", "integer", "bigint", "numeric", "real", "double precision" -> NUMBER;
      case "boolean" -> BOOLEAN;
      case "date", "timestamp without time zone", "timestamp with time zone" -> TIME;
      default -> TEXT;
    };
  }

  public static boolean isInteger(ColumnType type) {
    return INTEGERS.contains(type.name());
  }

  /** The type of a column that holds such values. */
  public ColumnType columnType() {
    return switch (this) {
      case NUMBER -> new ColumnType(1700, -1, "numeric");
      case BOOLEAN -> new ColumnType(16, -1, "boolean");
      case TIME -> new ColumnType(1184, -1, "timestamp with time zone");
      case TEXT, ANY -> new ColumnType(25, -1, "text");
    };
  }

  /** Returns whether a column of that type can take such a value. Text may spell any value. */
  public boolean fits(ValueType column) {
    return this == column
        || this == TEXT
        || this == ANY
        || column == TEXT
        || (this != TIME && column != TIME);
  }

  @Override
  public String toString() {
    return switch (this) {
      case NUMBER -> "a number";
      case BOOLEAN -> "a boolean";
      case TIME -> "a date or time";
      case TEXT, ANY -> "text";
    };
  }
}
