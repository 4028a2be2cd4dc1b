package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.config.MapRule;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.RowRejected;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Destination;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.TableSink;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Does what REPERROR says with a change that has failed, for every kind of target. What it discards
 * is on disk before the batch commits, exceptions are part of the batch, and so is the note that
 * the table may differ from now on.
 */
final class ErrorPolicy implements Rejections {
  private static final Duration REPEAT_NOTICE = Duration.ofMinutes(1);

  private final DiscardFile discards;
  private final ChangeCounters counters;
  private final Notices notices;
  private final Map<String, Interval> told = new HashMap<>();
  private final Map<TableName, Lsn> doubted = new HashMap<>();
  private boolean obeysRules = true;

  ErrorPolicy(DiscardFile discards, ChangeCounters counters, Notices notices) {
    this.discards = discards;
    this.counters = counters;
    this.notices = notices;
  }

  /** While it does not, every failure stops the Replicat. */
  void obeyRules(boolean obeys) {
    obeysRules = obeys;
  }

  @Override
  public void reject(Destination destination, Event.Begin transaction, ChangeFailure failure) {
    ErrorRules.Response response =
        obeysRules
            ? destination.route().rule().errors().responseTo(failure.state())
            : ErrorRules.Response.ABEND;
    switch (response.action()) {
      case IGNORE -> destination.counter().count(ChangeCounters.Measure.IGNORES);
      case DISCARD -> discard(destination, failure.record(), transaction, failure.problem());
      case EXCEPTION -> except(destination, failure.record(), transaction, failure);
      default -> throw failure.with(response);
    }
    doubt(destination.name(), transaction.commitLsn());
    tell(destination, failure, response.action());
  }

  /** For each change of a transaction that is set aside whole. */
  void divert(
      List<Destination> all, TrailRecord record, Event.Begin transaction, ChangeFailure cause) {
    all.forEach(destination -> doubt(destination.name(), transaction.commitLsn()));
    boolean asExceptions =
        cause.response().action() == ErrorRules.Action.TRANSEXCEPTION
            && record.event() instanceof RowChange;
    for (Destination destination :
        all.subList(0, asExceptions ? all.size() : Math.min(1, all.size()))) {
      if (asExceptions && destination.table().exceptions() != null) {
        except(destination, record, transaction, cause);
      } else {
        discard(
            destination,
            record,
            transaction,
            (asExceptions ? "" : "Its transaction was discarded: ") + cause.problem());
      }
      tell(destination, cause, cause.response().action());
    }
  }

  @Override
  public void discard(MappedChange change, String reason) {
    discard(change.destination(), change.original(), change.transaction(), reason);
    doubt(change);
  }

  @Override
  public void doubt(MappedChange change) {
    doubt(change.destination().name(), change.transaction().commitLsn());
  }

  void doubt(TableName table, Lsn commit) {
    doubted.merge(table, commit, Lsn::max);
  }

  /** Before DDL, which may rename the tables, and before the batch commits. */
  void storeDoubts(TableRecords records) {
    if (!doubted.isEmpty()) {
      records.update(
          doubted.keySet(),
          record ->
              record.after(new TableEvent.Doubted(requireNonNull(doubted.get(record.target())))));
      doubted.clear();
    }
  }

  void beforeCommit() throws IOException {
    discards.sync();
  }

  /** What was discarded since the last commit will come again. */
  void rollBack() throws IOException {
    doubted.clear();
    obeysRules = true;
    discards.rollBack();
  }

  private void discard(
      Destination destination, TrailRecord record, Event.Begin transaction, String reason) {
    try {
      discards.write(record, transaction.commitLsn(), reason);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    destination.counter().count(ChangeCounters.Measure.DISCARDS);
  }

  private void except(
      Destination destination, TrailRecord record, Event.Begin transaction, ChangeFailure failure) {
    TableSink.Exceptions exceptions = destination.table().exceptions();
    MapRule rule = destination.route().rule();
    if (exceptions == null) {
      throw new ChangeFailure(
          record,
          new Fault(
              failure.code(),
              failure.problem(),
              "REPERROR makes this an exception, and the MAP ("
                  + rule.location()
                  + ") has no table for those. Add MAPEXCEPTION."));
    }
    RowChange change = (RowChange) record.event();
    try {
      RowChange row =
          exceptions
              .transform()
              .asException(
                  change, new EvalContext(transaction, failure.state(), failure.problem()));
      exceptions.insert(new MappedChange(row, record, transaction, destination, false));
      counters
          .counter(new ChangeCounters.Flow(null, change.table().name(), exceptions.name()))
          .count(RowChange.Kind.INSERT);
    } catch (ChangeFailure | RowRejected second) {
      switch (rule.errors().lastResort().action()) {
        case IGNORE -> destination.counter().count(ChangeCounters.Measure.IGNORES);
        case DISCARD ->
            discard(
                destination, record, transaction, failure.problem() + " Then: " + second.problem());
        default -> throw new ChangeFailure(record, second);
      }
    }
  }

  /** The report gets a line now and then for each table and error. STATS has the counts. */
  private void tell(Destination destination, ChangeFailure failure, ErrorRules.Action action) {
    if (told.computeIfAbsent(
            destination.name() + failure.state(), unused -> new Interval(REPEAT_NOTICE))
        .isDue()) {
      notices.tell(Code.PASSED_OVER, failure.passedOver(action, discards.path()));
    }
  }
}
