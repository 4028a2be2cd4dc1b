package io.pgtrail.config.syntax;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A name, in which {@code *} stands for any run of characters and {@code ?} for one. */
public final class NamePattern {
  private static final int RUN = -1;
  private static final int ONE = -2;

  public static final NamePattern ANY = new NamePattern(new int[] {RUN});

  private final int[] symbols;
  private final @Nullable String exact;

  private NamePattern(int[] symbols) {
    this.symbols = symbols;
    this.exact =
        Arrays.stream(symbols).allMatch(symbol -> symbol >= 0)
            ? new String(symbols, 0, symbols.length)
            : null;
  }

  /** A pattern over text that has no quotes and keeps its case, such as a path. */
  public static NamePattern glob(String text) {
    return new NamePattern(text.codePoints().map(NamePattern::symbol).toArray());
  }

  private static int symbol(int character) {
    return character == '*' ? RUN : character == '?' ? ONE : character;
  }

  /** Returns the one name that matches, or null if there is a wildcard. */
  public @Nullable String exact() {
    return exact;
  }

  private boolean isAny() {
    return symbols.length == 1 && symbols[0] == RUN;
  }

  /** Backtracks only to the last {@code *}, so that no pattern takes more than quadratic time. */
  public boolean matches(String name) {
    if (exact != null) {
      return exact.equals(name);
    }
    if (isAny()) {
      return true;
    }
    int[] text = name.codePoints().toArray();
    int symbol = 0;
    int lastRun = -1;
    int runEnd = 0;
    for (int at = 0; at < text.length; ) {
      if (symbol < symbols.length && symbols[symbol] == RUN) {
        lastRun = symbol++;
        runEnd = at;
      } else if (symbol < symbols.length
          && (symbols[symbol] == ONE || symbols[symbol] == text[at])) {
        symbol++;
        at++;
      } else if (lastRun >= 0) {
        symbol = lastRun + 1;
        at = ++runEnd;
      } else {
        return false;
      }
    }
    return Arrays.stream(symbols, symbol, symbols.length).allMatch(rest -> rest == RUN);
  }

  /** Returns the equivalent pattern for SQL's LIKE. */
  public String like() {
    return Arrays.stream(symbols)
        .mapToObj(
            symbol ->
                symbol == RUN
                    ? "%"
                    : symbol == ONE
                        ? "_"
                        : Character.toString(symbol).replaceAll("[%_\\\\]", "\\\\$0"))
        .collect(joining());
  }

  /** Whether it can name a target: no {@code ?}, and at most one {@code *}. */
  public boolean isTemplate() {
    return Arrays.stream(symbols).noneMatch(symbol -> symbol == ONE)
        && Arrays.stream(symbols).filter(symbol -> symbol == RUN).count() <= 1;
  }

  /** Returns a target's name: this template, with the source's name in place of the {@code *}. */
  public String fill(String source) {
    if (exact != null || isAny()) {
      return requireNonNullElse(exact, source);
    }
    return Arrays.stream(symbols)
        .mapToObj(symbol -> symbol == RUN ? source : Character.toString(symbol))
        .collect(joining());
  }

  /**
   * Returns a name that matches, with a character that no real name has in place of each wildcard.
   */
  public String example() {
    return Arrays.stream(symbols)
        .mapToObj(symbol -> Character.toString(symbol < 0 ? 1 : symbol))
        .collect(joining());
  }

  /** Inverts {@link #fill} for a {@code name} that matches this template. */
  public String sourceOf(String name) {
    String[] around = fill("\0").split("\0", -1);
    return name.substring(around[0].length(), name.length() - around[around.length - 1].length());
  }

  @Override
  public String toString() {
    if (exact != null) {
      return Identifiers.display(exact);
    }
    StringBuilder text = new StringBuilder();
    for (int at = 0, end; at < symbols.length; at = end) {
      end = at + 1;
      if (symbols[at] < 0) {
        text.append(symbols[at] == RUN ? '*' : '?');
        continue;
      }
      while (end < symbols.length && symbols[end] >= 0) {
        end++;
      }
      String literal = new String(symbols, at, end - at);
      text.append(literal.matches("[a-z0-9_]+") ? literal : Identifiers.quote(literal));
    }
    return text.toString();
  }

  static final class Builder {
    private final List<Integer> symbols = new ArrayList<>();

    void literal(String text) {
      text.codePoints().forEach(symbols::add);
    }

    /** Folds as PostgreSQL does: ASCII letters only. */
    void unquoted(int character) {
      symbols.add(
          symbol(character >= 'A' && character <= 'Z' ? character + ('a' - 'A') : character));
    }

    boolean isEmpty() {
      return symbols.isEmpty();
    }

    NamePattern build() {
      return new NamePattern(symbols.stream().mapToInt(Integer::intValue).toArray());
    }
  }
}
