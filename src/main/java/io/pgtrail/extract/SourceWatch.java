package io.pgtrail.extract;

import io.pgtrail.extract.publication.Coverage;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.concurrent.PeriodicTask;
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

  private final GroupRun run;
  private final Endpoint endpoint;
  private final Coverage coverage;
  private final SequenceWatch sequences;
  private final Connection connection;
  private final PeriodicTask periodicTask;

  /** Looks at the slot, and returns the standing warnings. */
  @FunctionalInterface
  interface SlotCheck {
    List<String> run(Connection connection) throws SQLException;
  }

  SourceWatch(
      GroupRun run, Endpoint endpoint, Coverage coverage, SequenceWatch sequences, SlotCheck slot) {
    this.run = run;
    this.endpoint = endpoint;
    this.coverage = coverage;
    this.sequences = sequences;
    connection =
        Connections.open(
            endpoint, "extract " + run.group().name() + " tables", Connections.BOUNDED);
    run.progress().warnings(coverage.warnings());
    periodicTask = PeriodicTask.start("tables", INTERVAL, () -> look(slot));
  }

  private void look(SlotCheck slot) throws IOException {
    try {
      coverage.reconcile(connection, Coverage.Occasion.RUNNING);
      List<String> warnings = new ArrayList<>(coverage.warnings());
      warnings.addAll(sequences.sample(connection));
      warnings.addAll(slot.run(connection));
      run.progress().warnings(warnings);
    } catch (SQLException e) {
      // The catalog's functions can stumble over a table that is being dropped. The next round will
      // do.
      if (!SqlFaults.is(e, SqlFaults.UNDEFINED_TABLE) && !SqlFaults.is(e, "XX000")) {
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
