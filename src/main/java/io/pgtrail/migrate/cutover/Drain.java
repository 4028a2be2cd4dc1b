package io.pgtrail.migrate.cutover;

import io.pgtrail.migrate.MarkerWatch;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.checkpoint.Control;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Waits for the target to get all that the source has committed, by markers that cross the
 * pipeline.
 */
final class Drain implements Closeable {
  /** The source must go without writes for this long. */
  static final Duration QUIET = Duration.ofSeconds(2);

  private static final Duration CLOSE_ENOUGH = Duration.ofMillis(200);
  private static final int MAX_ROUNDS = 5;

  private final PipelineSpec spec;
  private final Connection source;
  private final ApplySession session;
  private final StopSignal stop;
  private final MarkerWatch markers;

  Drain(PipelineSpec spec, Connection source, ApplySession session, StopSignal stop)
      throws IOException {
    this.spec = spec;
    this.source = source;
    this.session = session;
    this.stop = stop;
    this.markers = new MarkerWatch(spec.trail());
  }

  /** Waits for a marker to be applied, and returns the LSN at which it ends. */
  Lsn cross(Instant deadline) throws SQLException, IOException {
    Lsn end = markers.send(source, false, deadline).end();
    Control control = spec.control(session.connection());
    while (control.applied().isBefore(end)) {
      session.connection().rollback();
      Rehearsal.requireRunning(spec);
      requireNoStop();
      if (Instant.now().isAfter(deadline)) {
        throw new Fault(
            Code.UNSAFE,
            spec.replicat().title() + " has not applied the source's last changes in time.",
            "INFO " + spec.replicat().name() + " says what it waits for. TIMEOUT gives it longer.");
      }
      stop.pause(Duration.ofMillis(3));
    }
    session.connection().rollback();
    return end;
  }

  void requireNoStop() {
    if (stop.isRequested()) {
      throw new Fault(Code.UNSAFE, "The cutover was interrupted.", "Run it again.");
    }
  }

  /** Works a backlog off while the application still runs. */
  void catchUp() throws SQLException, IOException {
    for (int round = 0; round < MAX_ROUNDS; round++) {
      Instant began = Instant.now();
      cross(Instant.MAX);
      if (began.plus(CLOSE_ENOUGH).isAfter(Instant.now())) {
        return;
      }
    }
  }

  /**
   * Says what is written from the last marker until {@link #QUIET} from now; it is empty if nothing
   * is.
   */
  List<String> watch(List<TargetTable> tables) throws SQLException, IOException {
    List<SequenceValue> before = spec.sequences(source).values();
    stop.pause(QUIET);
    // Writers are listed before the second marker, so each is seen here or commits before it.
    List<String> busy = new ArrayList<>(writers(tables));
    Set<TableName> changed =
        new LinkedHashSet<>(markers.send(source, false, Instant.MAX).changed());
    Set<SequenceValue> unmoved = Set.copyOf(before);
    spec.sequences(source).values().stream()
        .filter(value -> !unmoved.contains(value))
        .forEach(value -> changed.add(value.name()));
    if (!changed.isEmpty()) {
      busy.add(Listing.of(changed) + " changed within " + QUIET.toSeconds() + " s");
    }
    return busy;
  }

  List<String> writers(List<TargetTable> tables) throws SQLException {
    List<Integer> writers =
        Sessions.writing(source, tables.stream().flatMap(table -> table.oids().stream()).toList());
    return writers.isEmpty()
        ? List.of()
        : List.of(Sessions.describe(source, writers) + " has written and not committed");
  }

  @Override
  public void close() throws IOException {
    markers.close();
  }
}
