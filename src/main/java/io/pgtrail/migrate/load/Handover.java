package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.replicat.Delivery;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.target.postgres.CatchUpSink;
import io.pgtrail.target.postgres.CollisionSwitch;
import io.pgtrail.target.postgres.PostgresSink;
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
import java.time.Instant;

/**
 * Moves tables between a load and the stream. It needs only the trail and the target, so it can
 * also finish what a load that has died has left. Its caller holds the Replicat's task lock.
 */
public final class Handover {
  private static final Duration POLL = Duration.ofMillis(20);

  private final Home home;
  private final Group replicat;
  private final ReplicatParameters parameters;
  private final Endpoint target;
  private final SourceId source;
  private final Notices notices;
  private final RetentionMark pin;

  public Handover(
      Home home,
      Group replicat,
      ReplicatParameters parameters,
      Endpoint target,
      SourceId source,
      Notices notices) {
    this.home = home;
    this.replicat = replicat;
    this.parameters = parameters;
    this.target = target;
    this.source = source;
    this.notices = notices;
    this.pin = new RetentionMark(home, replicat).ofLoad();
  }

  public static Handover of(PipelineSpec spec) {
    return new Handover(
        spec.home(),
        spec.replicat(),
        spec.parameters(),
        spec.target(),
        spec.sourceId(),
        spec.notices());
  }

  /**
   * Keeps the trail from where the Replicat stands, and returns that place. No table is catching up
   * yet.
   */
  TrailPosition pinAtReplicat() throws IOException {
    TrailPosition position = new RetentionMark(home, replicat).position();
    pin.moveNow(position);
    return position;
  }

  /** Before a snapshot is taken: where its commits will begin, at the earliest. */
  TrailPosition trailEnd() throws IOException {
    DurableEnd end = DurableEnd.read(replicat.inputTrail(home));
    return end == null ? TrailPosition.START : end.position();
  }

  void pinAt(TrailPosition position) throws IOException {
    pin.moveNow(position);
  }

  /**
   * Returns once the Replicat has got that far. While it does not run, this applies in its place.
   */
  void advance(PostgresSink.Errand errand, Control control, Connection connection)
      throws SQLException, IOException {
    while (control.applied().isBefore(errand.until())) {
      connection.rollback();
      try (ExclusiveLock lock =
          ExclusiveLock.tryAcquire(home.processFile(replicat.name(), Groups.TARGET_LOCK), POLL)) {
        if (lock != null) {
          standIn(errand);
        }
      }
    }
    connection.rollback();
  }

  private void standIn(PostgresSink.Errand errand) throws IOException {
    try (DiscardFile discards = discards()) {
      PostgresSink.Settings settings = settings(discards);
      Delivery.run(
          settings.run(),
          () -> PostgresSink.standingIn(settings, errand),
          discards,
          parameters.batchChanges(),
          Instant.MAX);
    } catch (Fault fault) {
      throw new Fault(
          fault.code(),
          "The DDL before the load's snapshot has to be applied first, and "
              + replicat.title()
              + " cannot get there: "
              + fault.problem(),
          fault.remedy() + " Then run the load again.",
          fault);
    }
  }

  /** Returns when no table is catching up any more. */
  void catchUp() throws IOException {
    try (DiscardFile discards = discards()) {
      PostgresSink.Settings settings = settings(discards);
      Delivery.catchUp(settings.run(), () -> CatchUpSink.open(settings), source, pin.position());
    }
  }

  private DiscardFile discards() {
    return new DiscardFile(home, replicat, parameters.common().discards()).sibling("load");
  }

  private PostgresSink.Settings settings(DiscardFile discards) {
    return new PostgresSink.Settings(
        target,
        parameters,
        GroupRun.of(home, replicat, notices, null),
        discards,
        new CollisionSwitch());
  }

  /**
   * Leaves no table with a load, and no trail pinned. Those that have all their rows go LIVE, and
   * the others need a load. Returns the states.
   */
  public TableStates settle() throws IOException {
    try (Connection connection = Connections.open(target, "load " + replicat.name())) {
      CheckpointTable checkpoints = new CheckpointTable(requireNonNull(replicat.checkpointTable()));
      checkpoints.require(connection, target);
      Control control = new Control(connection, checkpoints, source, replicat.name());
      TableStates states = control.records().reload();
      boolean wasLoading = !states.where(TableState::isOwnedByLoad).isEmpty();
      if (pin.exists() && !states.where(TableState.CatchingUp.class::isInstance).isEmpty()) {
        tryToCatchUp();
      }
      if (wasLoading) {
        Sql.inTransaction(
            connection,
            () -> {
              control.lock();
              control
                  .records()
                  .apply(
                      control.records().reload().where(TableState::isOwnedByLoad),
                      new TableEvent.Abandoned());
              return true;
            });
      }
      if (wasLoading || pin.exists()) {
        pin.remove();
        Origins.drop(
            connection,
            replicat.uniqueName(),
            worker -> worker > 0 && worker < Origins.FIRST_APPLY_WORKER);
      }
      TableSummary.of(
              states,
              new TableMap(parameters, source.database(), home.globals().schema()),
              replicat.name())
          .write(home, replicat.name());
      return states;
    } catch (SQLException e) {
      throw SqlFaults.of(e, target, "settle the states of the tables");
    }
  }

  private void tryToCatchUp() throws IOException {
    try {
      catchUp();
    } catch (Fault fault) {
      notices.tell(
          Code.TABLE_NEEDS_LOAD,
          "Tables that had got their rows cannot catch up, and need a load again: " + fault.text());
    }
  }
}
