package io.pgtrail.migrate.verify;

import io.pgtrail.migrate.snapshot.ComparisonGroup;
import io.pgtrail.migrate.snapshot.Difference;
import io.pgtrail.migrate.snapshot.SnapshotReader;
import io.pgtrail.migrate.snapshot.SourceMapping;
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
   * The source's tables stay locked until their rows are read, so the Replicat cannot get a
   * TRUNCATE, which the target's snapshot would see.
   *
   * @throws Part.Changed if the source's table is not as the snapshot had it
   */
  static Verify.Verdict of(
      TargetTable targetTable,
      List<ComparisonGroup> shares,
      Alignment alignment,
      WorkerSessions worker)
      throws SQLException, IOException {
    alignment.source().enter(worker.source());
    alignment.target().enter(worker.target().connection());
    long rows = 0;
    List<Difference.Rows> differences = new ArrayList<>();
    for (ComparisonGroup group : shares) {
      Difference difference = new Difference(worker, group);
      if (Hashes.canCompare(group)) {
        Hashes hashes = new Hashes(worker, group);
        rows += hashes.compare();
        if (!hashes.isEqual()) {
          difference.fetch(alignment.source(), hashes::inDifferingRanges);
          differences.addAll(difference.find(hashes.inDifferingRanges(null)));
        }
      } else {
        rows += difference.fetch(alignment.source(), copier -> "true");
        differences.addAll(difference.find("true"));
      }
    }
    for (SourceMapping feeder : targetTable.feeders()) {
      new SnapshotReader(alignment.source(), worker.source()).requireUnchanged(feeder.rows());
    }
    ComparisonGroup first = shares.get(0);
    return new Verify.Verdict(
        targetTable.target(),
        differences.isEmpty(),
        rows,
        first.key().stream().map(field -> field.column().name()).toList(),
        differences,
        true,
        limitsOf(first));
  }

  /** Null if all of it was compared. */
  private static @Nullable String limitsOf(ComparisonGroup group) {
    List<String> limits = new ArrayList<>();
    if (!group.ownsExtraRows()) {
      limits.add(
          "Extra rows were not looked for: it "
              + (group.otherSource() == null
                  ? "keeps deleted rows."
                  : "is also fed by " + group.otherSource() + "."));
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
