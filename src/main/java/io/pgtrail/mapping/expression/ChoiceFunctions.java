package io.pgtrail.mapping.expression;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/** The functions that choose among values. Only the chosen one is computed. */
final class ChoiceFunctions {
  static final List<Functions.Definition> ALL =
      List.of(
          new Functions.Definition(
              "@IF (condition, then, else)",
              3,
              3,
              "A NULL condition gives `else`.",
              ChoiceFunctions::firstThatHolds),
          new Functions.Definition(
              "@EVAL (condition, result [, ...] [, default])",
              2,
              Functions.MANY,
              "The result after the first condition that holds. Without a default, NULL.",
              ChoiceFunctions::firstThatHolds),
          new Functions.Definition(
              "@CASE (value, match, result [, ...] [, default])",
              3,
              Functions.MANY,
              "The result after the first match that equals the value. Without a default, NULL.",
              ChoiceFunctions::firstMatch),
          new Functions.Definition(
              "@VALONEOF (value, match [, ...])",
              2,
              Functions.MANY,
              "Whether any match equals the value.",
              call -> {
                ToIntFunction<Scope> match =
                    matching(call.comparable(IntStream.range(0, call.size()).toArray()));
                return new Term(ValueType.NUMBER, scope -> Values.of(match.applyAsInt(scope) >= 0));
              }),
          new Functions.Definition(
              "@COMPUTE (expression)",
              1,
              1,
              "The expression; arithmetic also works without it.",
              call -> call.argument(0, ValueType.NUMBER)),
          new Functions.Definition(
              "@NULL",
              0,
              0,
              "NULL. `column = @NULL` tests for it.",
              call -> Term.constant(ValueType.ANY, null)));

  private ChoiceFunctions() {}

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
    return choice(
        call,
        2,
        pairs,
        matching(
            call.comparable(
                IntStream.rangeClosed(0, pairs).map(i -> Math.max(0, 2 * i - 1)).toArray())));
  }

  /** Which of the others equals the first; -1 if none does. */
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

  /**
   * Every second argument from {@code first} on is a result, and one that is left over the default.
   */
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
