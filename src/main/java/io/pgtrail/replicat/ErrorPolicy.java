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
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.function.Failable;

/**
 * Applies REPERROR to a failed change. Discards are synced before the batch commits, so a crash may
 * repeat one but loses none. Exception rows and the table's UNPROVEN state commit with the batch.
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

  /** With false, REPERROR is suspended and every failure stops the Replicat. */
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

  /** Sets aside one change of a transaction under TRANSDISCARD or TRANSEXCEPTION. */
  void divert(
      List<Destination> all, TrailRecord record, Event.Begin transaction, ChangeFailure cause) {
    all.forEach(destination -> doubt(destination.name(), transaction.commitLsn()));
    boolean asExceptions =
        cause.response().action() == ErrorRules.Action.TRANSEXCEPTION
            && record.event() instanceof RowChange;
    String reason = (asExceptions ? "" : "Its transaction was discarded: ") + cause.problem();
    for (Destination destination : asExceptions || all.isEmpty() ? all : all.subList(0, 1)) {
      if (asExceptions && destination.table().exceptions() != null) {
        except(destination, record, transaction, cause);
      } else {
        discard(destination, record, transaction, reason);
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

  /** Makes doubted tables UNPROVEN. It must run before a commit, and before DDL renames them. */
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

  /** Drops this batch's discards, which its retry would otherwise write twice. */
  void rollBack() throws IOException {
    doubted.clear();
    obeysRules = true;
    discards.rollBack();
  }

  private void discard(
      Destination destination, TrailRecord record, Event.Begin transaction, String reason) {
    Failable.run(() -> discards.write(record, transaction.commitLsn(), reason));
    destination.counter().count(ChangeCounters.Measure.DISCARDS);
  }

  private void except(
      Destination destination, TrailRecord record, Event.Begin transaction, ChangeFailure failure) {
    TableSink.Exceptions exceptions = destination.table().exceptions();
    MapRule rule = destination.route().rule();
    if (exceptions == null) {
      String remedy =
          "REPERROR makes this an exception, and the MAP (%s) has no table for those. Add MAPEXCEPTION."
              .formatted(rule.location());
      throw new ChangeFailure(record, new Fault(failure.code(), failure.problem(), remedy));
    }
    if (!(record.event() instanceof RowChange change)) {
      throw failure;
    }
    try {
      EvalContext context = new EvalContext(transaction, failure.state(), failure.problem());
      RowChange row = exceptions.transform().asException(change, context);
      exceptions.writer().accept(new MappedChange(row, record, transaction, destination, false));
      counters
          .counter(new ChangeCounters.Flow(null, change.table().name(), exceptions.name()))
          .count(RowChange.Kind.INSERT);
    } catch (ChangeFailure | RowRejected second) {
      String reason = failure.problem() + " Then: " + second.problem();
      switch (rule.errors().lastResort().action()) {
        case IGNORE -> destination.counter().count(ChangeCounters.Measure.IGNORES);
        case DISCARD -> discard(destination, record, transaction, reason);
        default -> throw new ChangeFailure(record, second);
      }
    }
  }

  /** The report gets a line now and then for each table and error. STATS has the counts. */
  private void tell(Destination destination, ChangeFailure failure, ErrorRules.Action action) {
    String kind = destination.name() + failure.state();
    if (told.computeIfAbsent(kind, unused -> new Interval(REPEAT_NOTICE)).isDue()) {
      notices.tell(Code.PASSED_OVER, failure.passedOver(action, discards.path()));
    }
  }
}
