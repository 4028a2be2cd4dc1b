package io.pgtrail.command.output;

import static java.util.stream.Collectors.joining;

import io.pgtrail.migrate.load.Load;
import io.pgtrail.migrate.snapshot.Difference;
import io.pgtrail.model.Findings;
import java.util.Comparator;
import java.util.List;

/** Prints the results that both the commands and {@code pgtrail replicate} show. */
public final class Reports {
  private Reports() {}

  public static void findings(List<Findings.Finding> findings, Output output) {
    for (Findings.Finding finding : findings) {
      String text = (finding.problem() + "\n" + finding.remedy()).strip();
      output.show(finding, Output.message(finding.severity(), finding.code(), text));
    }
  }

  public static void loaded(List<Load.Loaded> loaded, Output output) {
    loaded.stream()
        .sorted(Comparator.comparing(table -> table.table().toString()))
        .forEach(table -> output.show(table, describe(table)));
    long rows = loaded.stream().mapToLong(Load.Loaded::rows).sum();
    String tables = loaded.size() == 1 ? "table" : "tables";
    output.say(InfoText.format("Loaded %,d %s with %,d rows.", loaded.size(), tables, rows));
  }

  private static String describe(Load.Loaded table) {
    String mended = table.changed() == null ? "" : "; mended " + differences(table.changed());
    return InfoText.format("%-40s %,14d rows%s", table.table(), table.rows(), mended);
  }

  public static String differences(List<Difference.Rows> differences) {
    return differences.isEmpty()
        ? "none"
        : differences.stream()
            .map(rows -> InfoText.format("%,d %s", rows.count(), rows.kind()))
            .collect(joining(", "));
  }
}
