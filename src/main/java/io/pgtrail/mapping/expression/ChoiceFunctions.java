package io.pgtrail.mapping.expression;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/** The functions that choose among values. Only the chosen one is computed. */
final class ChoiceFunctions {
  private ChoiceFunctions() {}

  static void defineIn(Functions table) {
    table.define(
        "@IF (condition, then, else)",
        "A NULL condition gives `else`.",
        ChoiceFunctions::firstThatHolds);
    table.define(
        "@EVAL (condition, result [, ...] [, default])",
        "The result after the first condition that holds. Without a default, NULL.",
        ChoiceFunctions::firstThatHolds);
    table.define(
        "@CASE (value, match, result [, ...] [, default])",
        "The result after the first match that equals the value. Without a default, NULL.",
        ChoiceFunctions::firstMatch);
    table.define(
        "@VALONEOF (value, match [, ...])",
        "Whether any match equals the value.",
        call -> {
          ToIntFunction<Scope> match =
              matching(call.comparable(IntStream.range(0, call.size()).toArray()));
          return new Term(ValueType.NUMBER, scope -> Values.of(match.applyAsInt(scope) >= 0));
        });
    table.define(
        "@COMPUTE (expression)",
        "The expression; arithmetic also works without it.",
        call -> call.argument(0, ValueType.NUMBER));
    table.define(
        "@NULL",
        "NULL. `column = @NULL` tests for it.",
        call -> Term.constant(ValueType.ANY, null));
  }

  private static Term firstThatHolds(Call call) {
    Term[] conditions =
        IntStream.range(0, call.size() / 2)
            .mapToObj(i -> call.argument(2 * i, ValueType.NUMBER))
            .toArray(Term[]::new);
    return choice(
        call,
        1,
        conditions.length,
        scope -> {
          for (int i = 0; i < conditions.length; i++) {
            if (Values.isTrue(conditions[i].on(scope))) {
              return i;
            }
          }
          return -1;
        });
  }

  private static Term firstMatch(Call call) {
    int pairs = (call.size() - 1) / 2;
    int[] compared = IntStream.rangeClosed(0, pairs).map(i -> Math.max(0, 2 * i - 1)).toArray();
    return choice(call, 2, pairs, matching(call.comparable(compared)));
  }

  /** Finds which of the further operands equals the first one; -1 if none does. */
  private static ToIntFunction<Scope> matching(Call.Operands operands) {
    Term[] terms = operands.terms();
    return scope -> {
      Object value = terms[0].on(scope);
      for (int i = 1; value != null && i < terms.length; i++) {
        Object match = terms[i].on(scope);
        if (match != null && operands.order().compare(value, match) == 0) {
          return i - 1;
        }
      }
      return -1;
    };
  }

  /** Every second argument from {@code first} on is a result. A spare one is the default. */
  private static Term choice(Call call, int first, int count, ToIntFunction<Scope> chosen) {
    List<Term> results = new ArrayList<>();
    IntStream.range(0, count).forEach(i -> results.add(call.argument(first + 2 * i)));
    results.add(
        first + 2 * count == call.size()
            ? call.argument(call.size() - 1)
            : Term.constant(ValueType.ANY, null));
    List<ValueType> types =
        results.stream().map(Term::type).filter(type -> type != ValueType.ANY).distinct().toList();
    return new Term(
        types.isEmpty() ? ValueType.ANY : types.size() == 1 ? types.get(0) : ValueType.TEXT,
        scope -> {
          int index = chosen.applyAsInt(scope);
          return results.get(index < 0 ? count : index).on(scope);
        });
  }
}
