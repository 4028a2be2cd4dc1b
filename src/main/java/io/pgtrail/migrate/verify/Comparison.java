package io.pgtrail.migrate.verify;

import io.pgtrail.migrate.snapshot.ComparisonGroup;
import io.pgtrail.migrate.snapshot.Difference;
import io.pgtrail.migrate.snapshot.LeafTable;
import io.pgtrail.migrate.snapshot.SnapshotReader;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.migrate.snapshot.WorkerSessions;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Compares the rows of one table, under the snapshots of an {@link Alignment}. */
final class Comparison {
  private Comparison() {}

  /**
   * The source's tables stay locked until their rows are read. That keeps a TRUNCATE from reaching
   * the target, where it would empty the table even under the older snapshot.
   *
   * @throws LeafTable.Changed if the source's table is not as the snapshot had it
   */
  static Verify.Verdict of(
      TargetTable table, List<ComparisonGroup> groups, Alignment alignment, WorkerSessions worker)
      throws SQLException, IOException {
    alignment.source().enter(worker.source());
    alignment.target().enter(worker.target().connection());
    long rows = 0;
    List<Difference.Rows> differences = new ArrayList<>();
    for (ComparisonGroup group : groups) {
      Difference difference = new Difference(worker, group);
      if (Hashes.canCompare(group)) {
        Hashes hashes = new Hashes(worker, group);
        rows += hashes.compare();
        if (!hashes.isEqual()) {
          difference.fetch(alignment.source(), hashes::suspectInSource);
          differences.addAll(difference.find(hashes.suspectInTarget()));
        }
      } else {
        rows += difference.fetch(alignment.source(), copier -> "true");
        differences.addAll(difference.find("true"));
      }
    }
    new SnapshotReader(alignment.source(), worker.source()).requireUnchanged(table);
    ComparisonGroup first = groups.get(0);
    List<String> key = first.key().stream().map(field -> field.column().name()).toList();
    return new Verify.Verdict(
        table.target(), differences.isEmpty(), rows, key, differences, true, limitsOf(first));
  }

  /** Says what the comparison has left out, or returns null if it was complete. */
  private static @Nullable String limitsOf(ComparisonGroup group) {
    List<String> limits = new ArrayList<>();
    if (!group.ownsExtraRows()) {
      String other = group.otherSource();
      String why = other == null ? "keeps deleted rows." : "is also fed by " + other + ".";
      limits.add("Extra rows were not looked for: it " + why);
    }
    if (!group.targetTable().fidelity().followsUpdates() && !group.key().isEmpty()) {
      limits.add("Only keys were compared: it gets no updates.");
    } else if (group.compared().size() < group.first().plan().written().size()) {
      limits.add(
          "Columns that no second reading gives again, such as a commit's time, were not compared.");
    }
    return limits.isEmpty() ? null : String.join(" ", limits);
  }
}
