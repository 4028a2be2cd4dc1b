package io.pgtrail.mapping.expression;

import io.pgtrail.config.syntax.Expression;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.IntPredicate;
import java.util.function.Predicate;

/** Arithmetic, comparisons and logic. NULL goes through them as it does in SQL. */
final class Operators {
  /** A quotient whose decimal expansion never ends is rounded to this precision. */
  private static final MathContext QUOTIENT = new MathContext(40, RoundingMode.HALF_UP);

  private Operators() {}

  static Term compile(Call call) {
    return switch (call.name()) {
      case "+" -> arithmetic(call, BigDecimal::add);
      case "-" -> arithmetic(call, BigDecimal::subtract);
      case "*" -> arithmetic(call, BigDecimal::multiply);
      case "/" -> arithmetic(call, Operators::divide);
      case "\\" -> arithmetic(call, (one, other) -> one.remainder(divisor(other)));
      case "NOT" ->
          call.strict(
              ValueType.NUMBER,
              List.of(ValueType.NUMBER),
              values -> Values.of(!Values.isTrue(values[0])));
      case "AND" -> logic(call, false);
      case "OR" -> logic(call, true);
      case "=" -> equality(call, true);
      case "<>" -> equality(call, false);
      case "<" -> comparison(call, order -> order < 0);
      case "<=" -> comparison(call, order -> order <= 0);
      case ">" -> comparison(call, order -> order > 0);
      case ">=" -> comparison(call, order -> order >= 0);
      default -> throw new IllegalStateException(call.name());
    };
  }

  private static Term arithmetic(Call call, BinaryOperator<BigDecimal> operation) {
    return call.strict(
        ValueType.NUMBER,
        List.of(ValueType.NUMBER),
        values -> operation.apply(Values.number(values[0]), Values.number(values[1])));
  }

  private static BigDecimal divide(BigDecimal dividend, BigDecimal by) {
    try {
      return dividend.divide(divisor(by));
    } catch (ArithmeticException endless) {
      return dividend.divide(by, QUOTIENT);
    }
  }

  private static BigDecimal divisor(BigDecimal number) {
    if (number.signum() == 0) {
      throw new IllegalArgumentException("it divides by zero");
    }
    return number;
  }

  /** Compiles AND or OR, which skip the second operand if the first has the deciding value. */
  private static Term logic(Call call, boolean deciding) {
    Term left = call.argument(0, ValueType.NUMBER);
    Term right = call.argument(1, ValueType.NUMBER);
    return new Term(
        ValueType.NUMBER,
        scope -> {
          Object first = left.on(scope);
          if (first != null && Values.isTrue(first) == deciding) {
            return Values.of(deciding);
          }
          Object second = right.on(scope);
          if (second != null && Values.isTrue(second) == deciding) {
            return Values.of(deciding);
          }
          return first == null || second == null ? null : Values.of(!deciding);
        });
  }

  private static Term equality(Call call, boolean equal) {
    Expression right = call.written(1);
    String state = right.kind() == Expression.Kind.STRING ? "" : right.word();
    if (state.equals("@PRESENT") || state.equals("@ABSENT")) {
      Predicate<Scope> sent = RowFunctions.isSent(call, 0);
      boolean wanted = equal == state.equals("@PRESENT");
      return new Term(ValueType.NUMBER, scope -> Values.of(sent.test(scope) == wanted));
    }
    if (state.equals("@NULL") || state.equals("NULL")) {
      Term left = call.argument(0);
      return new Term(ValueType.NUMBER, scope -> Values.of((left.on(scope) == null) == equal));
    }
    return comparison(call, order -> (order == 0) == equal);
  }

  private static Term comparison(Call call, IntPredicate holds) {
    Call.Operands operands = call.comparable(0, 1);
    return Call.strict(
        ValueType.NUMBER,
        operands.terms(),
        values -> Values.of(holds.test(operands.order().compare(values[0], values[1]))));
  }
}
