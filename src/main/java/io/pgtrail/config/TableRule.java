package io.pgtrail.config;

import io.pgtrail.config.syntax.CarriedOver;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import org.jspecify.annotations.Nullable;

/**
 * A TABLE statement, with the positional parameters that precede it.
 *
 * @param trail as typed; null if no trail was named before it
 */
public record TableRule(
    Location location,
    TablePattern pattern,
    @Nullable String trail,
    Toggles toggles,
    RowRules rows) {
  static TableRule parse(Words words, CommonParameters.Builder group, @Nullable String trail) {
    Location location = words.location();
    TablePattern pattern = group.sourcePattern(words);
    RowRules.Builder rows = new RowRules.Builder(group, false);
    while (!words.atEnd()) {
      if (words.accept("TARGET")) {
        if (!words.tablePattern().toString().equals(pattern.toString())) {
          throw words.error(
              "a table keeps its name in the trail.", "Rename it with the Replicat's MAP.");
        }
      } else if (words.accept("GETBEFORECOLS", "FETCHCOLS", "FETCHCOLSEXCEPT", "FETCHMODCOLS")) {
        words.skipValue();
        words.note(
            "GETBEFORECOLS and FETCHCOLS have no effect: the replica identity decides which old values there are (see ADD TRANDATA ALLCOLS).");
      } else if (!rows.accept(words)) {
        CarriedOver.refuseClause(words);
        words.end();
      }
    }
    return new TableRule(location, pattern, trail, group.toggles, rows.build());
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
