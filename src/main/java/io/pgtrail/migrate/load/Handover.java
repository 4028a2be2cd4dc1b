package io.pgtrail.migrate.load;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.replicat.ApplyRequest;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.target.postgres.OriginNumber;
import io.pgtrail.target.postgres.PostgresTarget;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.DurableEnd;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;

/**
 * Moves tables between a load and the stream. It needs only the trail and the target, so it can
 * also finish what a load that has died has left. Its caller holds the Replicat's task lock.
 */
public final class Handover {
  private static final Duration POLL = Duration.ofMillis(20);

  private final Home home;
  private final Replicat replicat;
  private final Group group;
  private final PostgresTarget target;
  private final SourceId source;

  private final RetentionMark pin;

  /** The Replicat's target must be a database. */
  public Handover(Home home, Replicat replicat, SourceId source) {
    this.home = home;
    this.replicat = replicat;
    this.group = replicat.group();
    this.target = (PostgresTarget) replicat.target();
    this.source = source;
    this.pin = new RetentionMark(home, group).ofLoad();
  }

  public static Handover of(PipelineSpec spec) throws IOException {
    Replicat replicat =
        Replicat.of(spec.home(), spec.replicat(), spec.parameters(), spec.notices());
    return new Handover(spec.home(), replicat, spec.sourceId());
  }

  /**
   * Keeps a purge from taking the trail after the Replicat's position, and returns that position.
   * No table may be CATCHING_UP, since it could need an earlier one.
   */
  TrailPosition pinAtReplicat() throws IOException {
    TrailPosition position = new RetentionMark(home, group).position();
    pin.moveNow(position);
    return position;
  }

  /** Every commit after a snapshot lies past this position, if it is read before the snapshot. */
  TrailPosition trailEnd() throws IOException {
    DurableEnd end = DurableEnd.read(group.inputTrail(home));
    return end == null ? TrailPosition.START : end.position();
  }

  void pinAt(TrailPosition position) throws IOException {
    pin.moveNow(position);
  }

  /**
   * Waits until the Replicat reaches the request's LSN, and applies in its place if it is stopped.
   */
  void advance(ApplyRequest request, Control control, Connection connection)
      throws SQLException, IOException {
    while (control.applied().isBefore(request.until())) {
      connection.rollback();
      try (ExclusiveLock lock = replicat.lock().tryAcquire(POLL)) {
        if (lock != null) {
          standIn(request);
        }
      }
    }
    connection.rollback();
  }

  private void standIn(ApplyRequest request) throws IOException {
    try {
      replicat.run(request);
    } catch (Fault fault) {
      throw new Fault(
          fault.code(),
          "The DDL before the load's snapshot has to be applied first, and %s cannot get there: %s"
              .formatted(group.title(), fault.problem()),
          fault.remedy() + " Then run the load again.",
          fault);
    }
  }

  /** Runs the load's cursor in this thread, until no table is CATCHING_UP. */
  void catchUp() throws IOException {
    replicat.catchUp(source, pin);
  }

  /**
   * Finishes or cleans up after a load: CATCHING_UP tables go LIVE if they can, the others become
   * NEEDS_LOAD, and the trail's pin is removed last, so a crash here only repeats the work.
   */
  public TableStates settle() throws IOException {
    try (Connection connection = Connections.open(target.endpoint(), "load " + group.name())) {
      CheckpointTable checkpoints = target.checkpoints();
      checkpoints.require(connection, target.endpoint());
      Control control = new Control(connection, checkpoints, source, group.name());
      TableStates states = control.records().reload();
      boolean wasLoading = !states.where(TableState::isOwnedByLoad).isEmpty();
      if (pin.exists() && !states.where(TableState.CatchingUp.class::isInstance).isEmpty()) {
        tryToCatchUp();
      }
      if (wasLoading) {
        Sql.inTransaction(connection, () -> abandon(control));
      }
      if (wasLoading || pin.exists()) {
        pin.remove();
        Origins.drop(
            connection, group.uniqueName(), number -> new OriginNumber(number).belongsToTask());
      }
      TableSummary.of(states, replicat.map(source), group.name()).write(home, group.name());
      return states;
    } catch (SQLException e) {
      throw SqlFaults.of(e, target.endpoint(), "settle the states of the tables");
    }
  }

  private static List<TableName> abandon(Control control) throws SQLException {
    control.lock();
    List<TableName> tables = control.records().reload().where(TableState::isOwnedByLoad);
    control.records().apply(tables, new TableEvent.Abandoned());
    return tables;
  }

  private void tryToCatchUp() throws IOException {
    try {
      catchUp();
    } catch (Fault fault) {
      String text = "Tables that had got their rows cannot catch up, and need a load again: ";
      replicat.notices().tell(Code.TABLE_NEEDS_LOAD, text + fault.text());
    }
  }
}
