package io.pgtrail.mapping;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.Code;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableName;
import java.util.List;

/** Finds the exclusions that match no table, as a mistyped one would let its table through. */
public final class IdleExclusions {
  private IdleExclusions() {}

  /** {@code lineages} are the names of each table and of its ancestors. */
  public static void report(
      String parameter,
      List<TablePattern> excluded,
      List<List<TableName>> lineages,
      String database,
      Findings findings) {
    List<TableName> names = lineages.stream().flatMap(List::stream).distinct().toList();
    for (TablePattern pattern : excluded) {
      if (!pattern.database().matches(database) || names.stream().noneMatch(pattern::matches)) {
        findings.warning(
            Code.NOTHING_EXCLUDED,
            parameter + " " + pattern + " matches no table, so it leaves nothing out.",
            Spelling.suggestion(
                    pattern.toString(), names.stream().map(TableName::toString).toList())
                + "Correct it, unless it is for a later table or a sequence.");
      }
    }
  }
}
