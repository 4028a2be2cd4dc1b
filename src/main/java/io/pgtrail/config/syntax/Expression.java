package io.pgtrail.config.syntax;

import java.util.List;
import java.util.Locale;

/**
 * An expression as it was written. An operator is a call whose name is its symbol.
 *
 * @param text a literal's value, a column's name, or a function's name in upper case with its @
 */
public record Expression(Kind kind, String text, List<Expression> arguments, Location location) {
  /** The kinds of node in an expression tree. */
  public enum Kind {
    NUMBER,
    STRING,
    COLUMN,
    CALL
  }

  /** Returns the text in upper case, for a function that takes a keyword, quoted or not. */
  public String word() {
    return text.toUpperCase(Locale.ROOT);
  }

  /** Leaves out the literals, since one of them may be the key of a {@code @HASH}. */
  @Override
  public String toString() {
    return "Expression[" + location + "]";
  }
}
