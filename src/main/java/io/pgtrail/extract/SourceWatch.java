package io.pgtrail.extract;

import io.pgtrail.extract.publication.Coverage;
import io.pgtrail.model.GroupName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import io.pgtrail.runtime.status.Progress;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Looks at a source's tables, sequences and slot every few seconds. It has a thread and a session
 * of its own, so that a locked table does not stall capture, and lasts for one feed.
 */
final class SourceWatch implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(5);

  private final Progress progress;
  private final Endpoint endpoint;
  private final Coverage coverage;
  private final SequenceWatch sequences;
  private final Connection connection;
  private final PeriodicTask periodicTask;

  /** Checks the slot, and returns the warnings that INFO is to show. */
  @FunctionalInterface
  interface SlotCheck {
    List<String> run(Connection connection) throws SQLException;
  }

  SourceWatch(
      GroupName group,
      Progress progress,
      Endpoint endpoint,
      Coverage coverage,
      SequenceWatch sequences,
      SlotCheck slot)
      throws SQLException {
    this.progress = progress;
    this.endpoint = endpoint;
    this.coverage = coverage;
    this.sequences = sequences;
    connection = Connections.open(endpoint, "extract " + group + " tables", Connections.BOUNDED);
    try {
      SourceTable.keepToIndexes(connection);
    } catch (SQLException e) {
      Connections.discard(connection);
      throw e;
    }
    progress.warnings(coverage.warnings());
    periodicTask = PeriodicTask.start("tables", INTERVAL, () -> poll(slot));
  }

  private void poll(SlotCheck slot) throws IOException {
    try {
      coverage.reconcile(connection, Coverage.Occasion.RUNNING);
      List<String> warnings = new ArrayList<>(coverage.warnings());
      warnings.addAll(sequences.sample(connection));
      warnings.addAll(slot.run(connection));
      progress.warnings(warnings);
    } catch (SQLException e) {
      // Catalog functions can fail on a table that is being dropped. That must not abend the
      // Extract, and the next poll succeeds.
      if (!SqlFaults.is(e, SqlFaults.UNDEFINED_TABLE, SqlFaults.INTERNAL_ERROR)) {
        throw SqlFaults.of(e, endpoint, "check the published tables");
      }
    }
  }

  void check() {
    periodicTask.check();
  }

  @Override
  public void close() {
    periodicTask.close();
    Connections.close(connection);
  }
}
