package io.pgtrail.config;

import io.pgtrail.config.syntax.Expression;
import io.pgtrail.config.syntax.ExpressionParser;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.RowChange;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The clauses of a TABLE or MAP statement that choose and change rows.
 *
 * @param only COLS; empty for all columns
 * @param except COLSEXCEPT
 * @param map COLMAP; null if there is none
 * @param environment the group's name and variables, which expressions may read
 */
public record RowRules(
    List<Expression> only,
    List<Expression> except,
    List<Expression> keyColumns,
    List<Filter> filters,
    @Nullable ColumnMap map,
    List<Assignment> tokens,
    Environment environment) {

  /** The group's name and variables. */
  public record Environment(String group, Map<String, String> variables) {
    @Override
    public String toString() {
      return "Environment[" + group + "]";
    }
  }

  /**
   * WHERE or FILTER.
   *
   * @param kinds the kinds of change that it applies to
   * @param raises RAISEERROR's number for a change that fails the condition; null to drop it
   */
  public record Filter(Expression condition, Set<RowChange.Kind> kinds, @Nullable String raises) {}

  /** {@code name = value}. */
  public record Assignment(String name, Expression value) {}

  /** COLMAP. */
  public record ColumnMap(boolean useDefaults, List<Assignment> assignments) {}

  public boolean isEmpty() {
    return only.isEmpty()
        && except.isEmpty()
        && keyColumns.isEmpty()
        && filters.isEmpty()
        && map == null
        && tokens.isEmpty();
  }

  /** Whether the rows that pass have the source's columns. */
  public boolean keepsColumns() {
    return only.isEmpty() && except.isEmpty() && map == null;
  }

  /** Returns the expressions of the filters, the tokens and the column map. */
  public Stream<Expression> expressions() {
    return Stream.concat(
        filters.stream().map(Filter::condition),
        Stream.concat(tokens.stream(), map == null ? Stream.empty() : map.assignments().stream())
            .map(Assignment::value));
  }

  /** Reads the clauses of one statement. */
  static final class Builder {
    private static final Pattern TOKEN = Pattern.compile("[\\w$#-]+");

    private final Environment environment;
    private final boolean isMap;
    private final List<Expression> only = new ArrayList<>();
    private final List<Expression> except = new ArrayList<>();
    private final List<Expression> keyColumns = new ArrayList<>();
    private final List<Filter> filters = new ArrayList<>();
    private final List<Assignment> tokens = new ArrayList<>();
    private @Nullable ColumnMap map;

    Builder(CommonParameters.Builder group, boolean isMap) {
      this.environment = new Environment(group.group.toUpperCase(Locale.ROOT), group.environment);
      this.isMap = isMap;
    }

    /** Consumes the next clause if it is a row rule, and returns whether it was. */
    boolean accept(Words words) {
      if (words.accept("COLS")) {
        only.addAll(ExpressionParser.columns(words));
      } else if (words.accept("COLSEXCEPT")) {
        except.addAll(ExpressionParser.columns(words));
      } else if (words.accept("KEYCOLS")) {
        keyColumns.addAll(ExpressionParser.columns(words));
      } else if (words.accept("WHERE") || words.accept("FILTER")) {
        filters.add(filter(words));
      } else if (words.accept("COLMAP")) {
        columnMap(words);
      } else if (!isMap && words.accept("TOKENS")) {
        tokens(words);
      } else {
        return false;
      }
      return true;
    }

    private Filter filter(Words words) {
      words.expect('(');
      Set<RowChange.Kind> on = EnumSet.noneOf(RowChange.Kind.class);
      Set<RowChange.Kind> ignored = EnumSet.noneOf(RowChange.Kind.class);
      while (words.peek().matches("(?i)ON|IGNORE")) {
        (words.word("ON").equalsIgnoreCase("ON") ? on : ignored)
            .add(words.choice(RowChange.Kind.class));
      }
      Set<RowChange.Kind> kinds = on.isEmpty() ? EnumSet.allOf(RowChange.Kind.class) : on;
      kinds.removeAll(ignored);
      // This skips a comma before the condition, which the expression parser would refuse.
      words.atEnd();
      Expression condition = ExpressionParser.parse(words);
      String raises =
          isMap && words.accept("RAISEERROR")
              ? Long.toString(words.number("an error number", 20000, 99999))
              : null;
      words.expect(')');
      return new Filter(condition, kinds, raises);
    }

    private void columnMap(Words words) {
      if (map != null) {
        throw words.error("the statement has a second COLMAP.", "Join them.");
      }
      boolean useDefaults = false;
      List<Assignment> assignments = new ArrayList<>();
      words.expect('(');
      do {
        if (words.accept("USEDEFAULTS")) {
          useDefaults = true;
        } else {
          assign(ExpressionParser.column(words).text(), words, assignments);
        }
      } while (!words.accept(')'));
      map = new ColumnMap(useDefaults, assignments);
    }

    private void tokens(Words words) {
      words.expect('(');
      do {
        String name = words.atEnd() ? null : words.match(TOKEN);
        if (name == null) {
          throw words.unexpected("a token's name");
        }
        assign(name.toUpperCase(Locale.ROOT), words, tokens);
      } while (!words.accept(')'));
    }

    private static void assign(String name, Words words, List<Assignment> assignments) {
      if (assignments.stream().anyMatch(other -> other.name().equals(name))) {
        throw words.error(name + " is given a value twice.", "Remove one.");
      }
      words.expect('=');
      assignments.add(new Assignment(name, ExpressionParser.parse(words)));
    }

    RowRules build() {
      return new RowRules(only, except, keyColumns, filters, map, tokens, environment);
    }
  }
}
