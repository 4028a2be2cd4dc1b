package io.pgtrail.mapping.expression;

import org.jspecify.annotations.Nullable;

/**
 * A compiled expression.
 *
 * @param literal its value, if it was written as a string or a number
 */
public record Term(ValueType type, Evaluator evaluator, @Nullable String literal) {
  /** Returns a value in one of the forms that {@link Values} reads, or null for NULL. */
  @FunctionalInterface
  interface Evaluator {
    @Nullable Object on(Scope scope);
  }

  Term(ValueType type, Evaluator evaluator) {
    this(type, evaluator, null);
  }

  static Term constant(ValueType type, @Nullable String text) {
    Object value = type == ValueType.NUMBER && text != null ? Values.number(text) : text;
    return new Term(type, scope -> value, text);
  }

  @Nullable Object on(Scope scope) {
    return evaluator.on(scope);
  }
}
