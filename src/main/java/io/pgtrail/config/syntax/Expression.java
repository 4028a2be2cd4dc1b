package io.pgtrail.config.syntax;

import java.util.List;
import java.util.Locale;

/**
 * An expression as it was written. An operator is a call whose name is its symbol.
 *
 * @param text a literal's value, a column's name, or a function's name in upper case with its @
 */
public record Expression(Kind kind, String text, List<Expression> arguments, Location location) {
  /** What it is. */
  public enum Kind {
    NUMBER,
    STRING,
    COLUMN,
    CALL
  }

  /** As a keyword among a function's arguments, which may be quoted or not. */
  public String word() {
    return text.toUpperCase(Locale.ROOT);
  }

  /** Without literals, one of which may be a key. */
  @Override
  public String toString() {
    return "Expression[" + location + "]";
  }
}
