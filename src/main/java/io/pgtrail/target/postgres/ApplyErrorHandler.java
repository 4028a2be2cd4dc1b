package io.pgtrail.target.postgres;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.RowRejected;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Notices;
import io.pgtrail.model.RowChange;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.postgres.row.OrderedPath;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Does what the parameters say with a change that has failed, or lost a conflict. What it discards
 * is in the discard file before the batch commits; exceptions are part of the batch.
 */
public final class ApplyErrorHandler {
  private final ApplySession session;
  private final OrderedPath ordered;
  private final Targets targets;
  private final WrittenTables written;
  private final DiscardFile discards;
  private final Notices notices;
  private final Map<String, Interval> told = new HashMap<>();
  private OpenChunk chunk = new OpenChunk(List.of(), null);
  private boolean obeysRules = true;

  ApplyErrorHandler(
      ApplySession session,
      OrderedPath ordered,
      Targets targets,
      WrittenTables written,
      DiscardFile discards,
      Notices notices) {
    this.session = session;
    this.ordered = ordered;
    this.targets = targets;
    this.written = written;
    this.discards = discards;
    this.notices = notices;
  }

  void concern(OpenChunk current) {
    chunk = current;
  }

  /** While it does not, every failure stops the Replicat. */
  void obeyRules(boolean obeys) {
    obeysRules = obeys;
  }

  /** The target's table has not got this change as the source made it. */
  public void doubt(Targets.Target target, TrailRecord record) {
    written.doubt(target, chunk.transactionOf(record).commitLsn());
  }

  /** The target that a mapped change is on its way to. */
  public Targets.Target targetOf(TablePlan plan, TrailRecord mapped) throws SQLException {
    return targets
        .of(
            ((RowChange) chunk.original(mapped).event()).table(),
            chunk.transactionOf(mapped).commitLsn())
        .stream()
        .filter(target -> target.plan() == plan)
        .findFirst()
        .orElseThrow();
  }

  /** Throws the failure unless REPERROR deals with the change alone. */
  public void handle(Targets.Target target, ChangeFailure failure) throws SQLException {
    ErrorRules.Response response =
        obeysRules
            ? target.route().rule().errors().responseTo(failure.state())
            : ErrorRules.Response.ABEND;
    switch (response.action()) {
      case IGNORE -> target.counter().count(ChangeCounters.Measure.IGNORES);
      case DISCARD -> discard(target, failure.record(), failure.problem());
      case EXCEPTION -> except(target, failure.record(), failure, false);
      default -> throw failure.with(response);
    }
    doubt(target, failure.record());
    tell(target, failure, response.action());
  }

  /** For each change of a transaction that is set aside whole. */
  void divert(List<Targets.Target> all, TrailRecord record, ChangeFailure cause)
      throws SQLException {
    all.forEach(target -> doubt(target, record));
    boolean asExceptions =
        cause.response().action() == ErrorRules.Action.TRANSEXCEPTION
            && record.event() instanceof RowChange;
    for (Targets.Target target :
        all.subList(0, asExceptions ? all.size() : Math.min(1, all.size()))) {
      if (asExceptions) {
        except(target, record, cause, true);
      } else {
        discard(target, record, "Its transaction was discarded: " + cause.problem());
      }
      tell(target, cause, cause.response().action());
    }
  }

  public void discard(Targets.Target target, TrailRecord record, String reason) {
    try {
      discards.write(chunk.original(record), chunk.transactionOf(record).commitLsn(), reason);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    target.counter().count(ChangeCounters.Measure.DISCARDS);
    doubt(target, record);
  }

  private void except(
      Targets.Target target, TrailRecord record, ChangeFailure failure, boolean mayLackTable)
      throws SQLException {
    Targets.Target exceptions = target.exceptions();
    if (exceptions == null && mayLackTable) {
      discard(target, record, failure.problem());
      return;
    }
    if (exceptions == null) {
      throw new ChangeFailure(
          record,
          new Fault(
              failure.code(),
              failure.problem(),
              "REPERROR makes this an exception, and the MAP ("
                  + target.route().rule().location()
                  + ") has no table for those. Add MAPEXCEPTION."));
    }
    try {
      RowChange row =
          exceptions
              .transform()
              .asException(
                  (RowChange) chunk.original(record).event(),
                  new EvalContext(chunk.transactionOf(record), failure.state(), failure.problem()));
      session.guarded(
          () -> {
            ordered.apply(exceptions.plan(), record.with(row));
            return true;
          });
      exceptions.counter().count(RowChange.Kind.INSERT);
    } catch (ChangeFailure | RowRejected second) {
      switch (target.route().rule().errors().lastResort().action()) {
        case IGNORE -> target.counter().count(ChangeCounters.Measure.IGNORES);
        case DISCARD -> discard(target, record, failure.problem() + " Then: " + second.problem());
        default -> throw new ChangeFailure(record, second);
      }
    }
  }

  /** At a limited rate for each table and error; STATS has the counts. */
  private void tell(Targets.Target target, ChangeFailure failure, ErrorRules.Action action) {
    if (told.computeIfAbsent(
            target.route().target() + failure.state(),
            unused -> new Interval(Duration.ofMinutes(1)))
        .isDue()) {
      notices.tell(Code.PASSED_OVER, failure.passedOver(action, discards.path()));
    }
  }
}
