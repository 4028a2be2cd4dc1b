package io.pgtrail.config;

import io.pgtrail.config.syntax.CarriedOver;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.RowChange;
import java.util.EnumMap;
import org.jspecify.annotations.Nullable;

/**
 * A MAP statement, with the positional parameters that precede it.
 *
 * @param exceptions the rule that takes the changes of REPERROR's EXCEPTION; null if there is none
 */
public record MapRule(
    Location location,
    TablePattern source,
    TablePattern target,
    Toggles toggles,
    RowRules rows,
    ErrorRules errors,
    ConflictRules conflicts,
    @Nullable MapRule exceptions) {

  /** A parsed MAP. One with EXCEPTIONSONLY becomes the exception rule of the MAP before it. */
  record Parsed(MapRule rule, boolean exceptionsOnly) {}

  static Parsed parse(Words words, CommonParameters.Builder group, ErrorRules errors) {
    Location location = words.location();
    return clauses(location, group.sourcePattern(words), words, group, group.toggles, errors);
  }

  private static Parsed clauses(
      Location location,
      TablePattern source,
      Words words,
      CommonParameters.Builder group,
      Toggles toggles,
      ErrorRules errors) {
    words.expect("TARGET");
    TablePattern target = words.tablePattern();
    if (!target.schema().isTemplate() || !target.table().isTemplate()) {
      throw words.error(
          "the target " + target + " has a ? or several *.",
          "In a target, one * stands for the source's whole name.");
    }

    RowRules.Builder rows = new RowRules.Builder(group, true);
    ConflictRules conflicts =
        new ConflictRules(
            new EnumMap<>(RowChange.Kind.class), new EnumMap<>(ConflictRules.Conflict.class));
    MapRule exceptions = null;
    boolean exceptionsOnly = false;
    while (true) {
      Toggles amended = toggles.amend(words);
      if (amended != null) {
        toggles = amended;
      } else if (words.accept("REPERROR")) {
        errors = errors.amend(words);
      } else if (words.accept("EXCEPTIONSONLY")) {
        exceptionsOnly = true;
      } else if (words.accept("MAPEXCEPTION")) {
        words.expect('(');
        exceptions =
            clauses(words.location(), source, words, group, Toggles.DEFAULT, ErrorRules.NONE)
                .rule()
                .forExceptions();
        words.expect(')');
      } else if (!rows.accept(words) && !conflicts.accept(words)) {
        CarriedOver.refuseClause(words);
        return new Parsed(
            new MapRule(
                location, source, target, toggles, rows.build(), errors, conflicts, exceptions),
            exceptionsOnly);
      }
    }
  }

  /** Returns this rule as an exception rule, which inserts each failed change as a new row. */
  MapRule forExceptions() {
    return new MapRule(
        location,
        source,
        target,
        Toggles.DEFAULT.with(Toggles.Toggle.INSERTALLRECORDS, true),
        rows,
        ErrorRules.NONE,
        conflicts,
        null);
  }

  MapRule withExceptions(MapRule rule) {
    return new MapRule(location, source, target, toggles, rows, errors, conflicts, rule);
  }

  /** Whether the target table gets the source's rows unchanged. */
  public boolean isPlain() {
    return rows.isEmpty()
        && conflicts.isEmpty()
        && !toggles.keepsDeletedRows()
        && !toggles.writesHistory();
  }

  // Rules are compared by identity, since a record's own methods would walk every expression.
  @Override
  public int hashCode() {
    return location.hashCode();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other;
  }
}
