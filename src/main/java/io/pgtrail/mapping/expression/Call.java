package io.pgtrail.mapping.expression;

import io.pgtrail.config.syntax.Expression;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A function or an operator while it is being compiled. */
record Call(Compiler compiler, Expression expression) {
  /** Computes a result from arguments, none of which is NULL. */
  @FunctionalInterface
  interface Body {
    @Nullable Object of(Object[] arguments);
  }

  String name() {
    return expression.text();
  }

  int size() {
    return expression.arguments().size();
  }

  Expression written(int index) {
    return expression.arguments().get(index);
  }

  Term argument(int index) {
    return compiler.compile(written(index));
  }

  Term argument(int index, ValueType type) {
    return compiler.compile(written(index), type);
  }

  /** Returns an argument that must be one of these words. */
  String keyword(int index, Collection<String> known) {
    String word = written(index).word();
    if (!known.contains(word)) {
      String choices = "It takes " + String.join(", ", new TreeSet<>(known)) + ".";
      throw error(
          name() + " does not take " + word + " here.", Spelling.suggestion(word, known) + choices);
    }
    return word;
  }

  /** Compiles a function that is NULL if any argument is. The last type covers all further ones. */
  Term strict(ValueType result, List<ValueType> types, Body body) {
    return strict(
        result,
        IntStream.range(0, size())
            .mapToObj(i -> argument(i, types.get(Math.min(i, types.size() - 1))))
            .toArray(Term[]::new),
        body);
  }

  static Term strict(ValueType result, Term[] arguments, Body body) {
    return new Term(
        result,
        scope -> {
          Object[] values = new Object[arguments.length];
          for (int i = 0; i < values.length; i++) {
            Object value = arguments[i].on(scope);
            if (value == null) {
              return null;
            }
            values[i] = value;
          }
          return body.of(values);
        });
  }

  /** Arguments that are compared with each other, and the order that compares them. */
  record Operands(Term[] terms, Comparator<Object> order) {}

  /** Compiles operands, which all take the type of the first one that is not a literal. */
  Operands comparable(int... indexes) {
    List<Term> terms = Arrays.stream(indexes).mapToObj(this::argument).toList();
    // A number literal forces numeric order, since as text '10' would be less than 9.
    boolean ordersNumbers =
        name().matches("[<>]=?")
            && Arrays.stream(indexes)
                .anyMatch(index -> written(index).kind() == Expression.Kind.NUMBER);
    Term leading =
        terms.stream().filter(term -> term.literal() == null).findFirst().orElse(terms.get(0));
    ValueType type = ordersNumbers ? ValueType.NUMBER : leading.type();
    return new Operands(
        IntStream.range(0, indexes.length)
            .mapToObj(i -> Compiler.require(terms.get(i), type, written(indexes[i])))
            .toArray(Term[]::new),
        Values.order(type));
  }

  Fault error(String problem, String remedy) {
    return expression.location().error(problem, remedy);
  }
}
