package io.pgtrail.config;

import io.pgtrail.config.syntax.Expression;
import io.pgtrail.config.syntax.ExpressionParser;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.RowChange;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * COMPARECOLS and RESOLVECONFLICT.
 *
 * @param compared which old values must match the target's row, for updates and deletes
 */
public record ConflictRules(
    Map<RowChange.Kind, Comparison> compared, Map<Conflict, List<Resolution>> resolutions) {
  /** The ways in which a change can conflict with the target's row. */
  public enum Conflict {
    INSERTROWEXISTS,
    UPDATEROWEXISTS,
    UPDATEROWMISSING,
    DELETEROWEXISTS,
    DELETEROWMISSING
  }

  /** How a conflict is settled. */
  public enum Method {
    OVERWRITE,
    IGNORE,
    DISCARD,
    USEMAX,
    USEMAXEQ,
    USEMIN,
    USEMINEQ,
    USEDELTA;

    /**
     * Returns the SQL operator by which the incoming value beats the target's, or "" if the method
     * compares none.
     */
    public String operator() {
      return switch (this) {
        case USEMAX -> ">";
        case USEMAXEQ -> ">=";
        case USEMIN -> "<";
        case USEMINEQ -> "<=";
        default -> "";
      };
    }
  }

  /** Which columns are compared besides the key. */
  public enum Scope {
    ALL,
    KEY,
    KEYANDMOD,
    KEYINCLUDING,
    ALLEXCLUDING
  }

  /** A scope, and the columns that it names. */
  public record Comparison(Scope scope, List<Expression> columns) {}

  /**
   * One way to settle a conflict.
   *
   * @param deciding the column that USEMAX, USEMIN and their EQ forms compare
   * @param columns the columns that it settles; empty for all that no other resolution names
   */
  public record Resolution(
      Method method, @Nullable Expression deciding, List<Expression> columns) {}

  public boolean isEmpty() {
    return compared.isEmpty() && resolutions.isEmpty();
  }

  /**
   * Consumes the next clause if it is COMPARECOLS or RESOLVECONFLICT, and returns whether it was.
   */
  boolean accept(Words words) {
    if (words.accept("COMPARECOLS")) {
      words.expect('(');
      do {
        words.expect("ON");
        RowChange.Kind kind =
            words.expectOneOf("UPDATE", RowChange.Kind.DELETE, RowChange.Kind.UPDATE);
        Scope scope = words.choice(Scope.class);
        boolean namesColumns = scope == Scope.KEYINCLUDING || scope == Scope.ALLEXCLUDING;
        compared.put(
            kind,
            new Comparison(scope, namesColumns ? ExpressionParser.columns(words) : List.of()));
      } while (!words.accept(')'));
      return true;
    }
    if (!words.accept("RESOLVECONFLICT")) {
      return false;
    }
    words.expect('(');
    Conflict conflict = words.choice(Conflict.class);
    List<Resolution> all = new ArrayList<>();
    do {
      all.add(resolution(conflict, words));
    } while (!words.accept(')'));
    if (all.stream().filter(resolution -> resolution.columns().isEmpty()).count() > 1
        || resolutions.put(conflict, all) != null) {
      throw words.error(
          conflict + " is settled twice for the same columns.",
          "Give it one RESOLVECONFLICT, in which only DEFAULT goes without COLS.");
    }
    return true;
  }

  private static Resolution resolution(Conflict conflict, Words words) {
    words.expect('(');
    words.word("DEFAULT, or a name for the resolution");
    Method method = words.choice(Method.class);
    boolean fits =
        switch (method) {
          case IGNORE, DISCARD -> true;
          case OVERWRITE -> conflict != Conflict.DELETEROWMISSING;
          case USEDELTA -> conflict == Conflict.UPDATEROWEXISTS;
          default -> conflict == Conflict.INSERTROWEXISTS || conflict == Conflict.UPDATEROWEXISTS;
        };
    if (!fits) {
      throw words.error(
          method + " cannot settle " + conflict + ".",
          "docs/mapping.md lists the methods for each conflict.");
    }
    Expression deciding = null;
    if (!method.operator().isEmpty()) {
      words.expect('(');
      deciding = ExpressionParser.column(words);
      words.expect(')');
    }
    List<Expression> columns = words.accept("COLS") ? ExpressionParser.columns(words) : List.of();
    if (method == Method.USEDELTA && columns.isEmpty()) {
      throw words.error(
          "USEDELTA does not say which columns it adds up.",
          "Write (name, USEDELTA, COLS (column)).");
    }
    words.expect(')');
    return new Resolution(method, deciding, columns);
  }
}
