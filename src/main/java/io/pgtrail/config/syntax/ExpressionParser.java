package io.pgtrail.config.syntax;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Parses one expression. The names of functions and columns are resolved later, by the compiler.
 */
public final class ExpressionParser {
  private static final int MAX_NESTING = 64;
  private static final int MAX_TERMS = 2000;

  /** Each operator deepens the tree by one level, so a long chain could overflow the stack. */
  private static final int MAX_OPERATORS = 200;

  /** The binary operators, from the loosest. NOT binds between the second and the third. */
  private static final List<Pattern> LEVELS =
      Stream.of("(?i)OR\\b", "(?i)AND\\b", "<>|!=|<=|>=|=|<|>", "[-+]", "[*/\\\\%]")
          .map(Pattern::compile)
          .toList();

  private static final int COMPARISONS = 2;
  private static final Pattern NOT = Pattern.compile("(?i)NOT\\b");
  private static final Pattern SIGN = Pattern.compile("[-+]");
  private static final Pattern NUMBER = Pattern.compile("\\d+(\\.\\d*)?|\\.\\d+");
  private static final Pattern STRING = Pattern.compile("'(?:[^'\\n]|'')*+'");
  private static final Pattern FUNCTION = Pattern.compile("@\\w+");
  private static final Pattern OPEN = Pattern.compile("\\(");
  private static final Pattern CLOSE = Pattern.compile("\\)");
  private static final Pattern COMMA = Pattern.compile(",");
  private static final Pattern NAME =
      Pattern.compile("\"(?:[^\"\\n]|\"\")++\"|[\\p{L}_][\\p{L}\\p{N}_$#]*");

  private final Words words;
  private int nesting;
  private int terms;
  private int operators;

  private ExpressionParser(Words words) {
    this.words = words;
  }

  public static Expression parse(Words words) {
    return new ExpressionParser(words).binary(0);
  }

  /** Parses a column's name, skipping any commas before it. */
  public static Expression column(Words words) {
    String name = words.atEnd() ? null : words.match(NAME);
    if (name == null) {
      throw words.unexpected("a column");
    }
    return columnNamed(name, words);
  }

  /** Parses a list of columns, such as {@code (a, b)}. */
  public static List<Expression> columns(Words words) {
    List<Expression> columns = new ArrayList<>();
    words.expect('(');
    do {
      columns.add(column(words));
    } while (!words.accept(')'));
    return columns;
  }

  private static Expression columnNamed(String typed, Words words) {
    String name = requireNonNull(Words.ofCommand(typed).name().exact());
    return new Expression(Expression.Kind.COLUMN, name, List.of(), words.location());
  }

  private Expression binary(int level) {
    if (level == LEVELS.size()) {
      return term();
    }
    if (level == COMPARISONS && words.match(NOT) != null) {
      return call("NOT", List.of(nested(() -> binary(COMPARISONS))));
    }
    Expression left = binary(level + 1);
    for (String operator = words.match(LEVELS.get(level));
        operator != null;
        operator = words.match(LEVELS.get(level))) {
      left =
          call(operator.replace("!=", "<>").replace('%', '\\'), List.of(left, binary(level + 1)));
    }
    return left;
  }

  private Expression term() {
    if (++terms > MAX_TERMS) {
      throw words.error("the expression has more than " + MAX_TERMS + " terms.", "Shorten it.");
    }
    String text = words.match(SIGN);
    if (text != null) {
      return call(text, List.of(literal(Expression.Kind.NUMBER, "0"), nested(this::term)));
    }
    if ((text = words.match(NUMBER)) != null) {
      return literal(Expression.Kind.NUMBER, text);
    }
    if ((text = words.match(STRING)) != null) {
      return literal(
          Expression.Kind.STRING, text.substring(1, text.length() - 1).replace("''", "'"));
    }
    if ((text = words.match(FUNCTION)) != null) {
      Location location = words.location();
      return new Expression(
          Expression.Kind.CALL, text.toUpperCase(Locale.ROOT), arguments(), location);
    }
    if ((text = words.match(NAME)) != null) {
      return columnNamed(text, words);
    }
    if (words.match(OPEN) == null) {
      throw words.unexpected("a column, a value or a function");
    }
    Expression inner = nested(() -> binary(0));
    close();
    return inner;
  }

  private List<Expression> arguments() {
    List<Expression> arguments = new ArrayList<>();
    if (words.match(OPEN) != null && words.match(CLOSE) == null) {
      do {
        arguments.add(nested(() -> binary(0)));
      } while (words.match(COMMA) != null);
      close();
    }
    return arguments;
  }

  private void close() {
    if (words.match(CLOSE) == null) {
      throw words.unexpected("')'");
    }
  }

  private Expression nested(Supplier<Expression> inner) {
    if (++nesting > MAX_NESTING) {
      throw words.error("the expression nests more than " + MAX_NESTING + " deep.", "Flatten it.");
    }
    Expression expression = inner.get();
    nesting--;
    return expression;
  }

  private Expression literal(Expression.Kind kind, String text) {
    return new Expression(kind, text, List.of(), words.location());
  }

  private Expression call(String operator, List<Expression> operands) {
    if (++operators > MAX_OPERATORS) {
      throw words.error(
          "the expression has more than " + MAX_OPERATORS + " operators.",
          "Shorten it; @VALONEOF takes a long list.");
    }
    return new Expression(
        Expression.Kind.CALL, operator.toUpperCase(Locale.ROOT), operands, words.location());
  }
}
