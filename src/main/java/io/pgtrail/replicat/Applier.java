package io.pgtrail.replicat;

import static java.util.Objects.requireNonNull;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.Destination;
import io.pgtrail.target.Hold;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Sink;
import io.pgtrail.target.SinkFailure;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Applies trail records to one session with a target, by the rules that hold for every kind:
 * routing, table states, truncates and errors. A batch and all that these rules note about it
 * commit together, or not at all. One thread uses it.
 */
public final class Applier implements Closeable {
  /** Makes the tables of a session, once its sink has resumed. */
  @FunctionalInterface
  interface Tables {
    ServedTables of(Sink sink, TableMap map) throws IOException;
  }

  /** What an applier is made of, apart from its sink. */
  record Setup(
      Function<SourceId, TableMap> maps,
      Tables tables,
      DiscardFile discards,
      ChangeCounters counters,
      Notices notices) {}

  private final Sink sink;
  private final TableMap map;
  private final ErrorPolicy errors;
  private final ServedTables served;
  private final Router router;
  private final TruncatePolicy truncates;
  private final TableRefills refills;
  private @Nullable Checkpoint checkpoint;
  private boolean batchIsOpen;
  private @Nullable Hold hold;
  private @Nullable ChangeFailure diverted;
  private @Nullable EvalContext open;

  /** Whether the rows that come are those that a DDL command has sent. */
  private boolean inImages;

  /** Resumes the sink, which it then owns. */
  Applier(Sink sink, SourceId source, Setup setup) throws IOException {
    this.sink = sink;
    map = setup.maps().apply(source);
    errors = new ErrorPolicy(setup.discards(), setup.counters(), setup.notices());
    checkpoint = sink.resume(source, map, errors);
    served = setup.tables().of(sink, map);
    router = new Router(sink, served, errors, setup.counters());
    truncates = new TruncatePolicy(map, sink.records(), router, errors, setup.notices());
    refills = new TableRefills(sink, served);
  }

  /**
   * Lets the tables note what has changed since the last session, and stores that if there is
   * anything.
   */
  void resume() throws IOException {
    hold();
    long version = sink.records().states().version();
    served.resume(lsn());
    if (version != sink.records().states().version()) {
      commit(null);
    } else {
      served.committed();
      rollBack();
    }
  }

  /** As it was last committed; null if there is none yet. */
  public @Nullable Checkpoint checkpoint() {
    return checkpoint;
  }

  /** All that committed before this has been applied. */
  public Lsn lsn() {
    return checkpoint == null ? Lsn.ZERO : checkpoint.lsn();
  }

  /** What is changed there commits with the open batch. */
  public TableRecords records() throws IOException {
    hold();
    return sink.records();
  }

  public List<TableMap.Route> routes(TableDefinition source) {
    return sink.routes(source);
  }

  /** Opens the batch, and says what must not be applied for now; null if all may. */
  @Nullable Hold hold() throws IOException {
    if (!batchIsOpen) {
      batchIsOpen = true;
      Sink.BatchStart start = sink.begin();
      if (start.hasReloaded()) {
        router.forget();
      }
      Hold own = served.begin(lsn(), start.hasReloaded());
      hold = own == null ? start.hold() : own.orEarlier(start.hold());
    }
    return hold;
  }

  /**
   * The next batch is one transaction, which is not applied but dealt with as its failure's
   * response says.
   */
  void divert(ChangeFailure failure) {
    diverted = failure;
  }

  /**
   * Notes that an operator has had something of this commit passed over or repeated: for this
   * table, or for any if that is null.
   */
  void doubt(@Nullable TableDefinition table, Lsn commit) throws IOException {
    TableStates states = records().states();
    // A table without a record is UNPROVEN already.
    (table == null
            ? states.where(TableState::streams).stream()
            : map.routes(table).stream()
                .flatMap(List::stream)
                .map(TableMap.Route::target)
                .filter(states::has))
        .forEach(name -> errors.doubt(name, commit));
  }

  /**
   * Applies the next chunk of the batch, which may begin and end inside a transaction.
   *
   * @throws ChangeFailure for a change that cannot be applied; the batch must then be rolled back.
   *     If its record is a commit, any transaction of the batch may be at fault
   */
  public void apply(List<TrailRecord> chunk) throws IOException {
    hold();
    router.expect(chunk);
    try {
      for (TrailRecord record : chunk) {
        applyOne(record);
      }
      served.store();
      TrailRecord last = chunk.isEmpty() ? null : chunk.get(chunk.size() - 1);
      if (last != null && last.event() instanceof Event.Commit) {
        sink.finishTransactions(last);
      } else {
        sink.flush();
      }
    } catch (ChangeFailure failure) {
      throw served.givesUpOn(failure.record().event()) ? new Postponed() : failure;
    } finally {
      router.expect(List.of());
    }
  }

  private void applyOne(TrailRecord record) throws IOException {
    if (record.event() instanceof Event.Begin begin) {
      open = new EvalContext(begin);
      inImages = false;
      refills.clear();
    }
    try {
      if (!sink.hasApplied(record)) {
        dispatch(record, requireNonNull(open));
      }
    } catch (ChangeFailure | SinkFailure | Outage passedOn) {
      throw passedOn;
    } catch (Fault fault) {
      throw new ChangeFailure(record, fault);
    }
  }

  private void dispatch(TrailRecord record, EvalContext context) throws IOException {
    Event event = record.event();
    Event.Begin transaction = context.transaction();
    if (event instanceof RowChange image && inImages) {
      applyImage(record, image.table(), context);
    } else if (event instanceof RowChange || event instanceof Event.Truncate) {
      applyChange(record, context);
    } else {
      sink.follow(record, transaction);
      if (event instanceof Event.Ddl ddl) {
        applyDdl(record, DdlCommand.of(ddl), transaction);
      } else if (event instanceof Event.NeedsLoad marker) {
        expectImages(false, false);
        refills.needsLoad(marker.table(), transaction.commitLsn());
        router.forget();
      } else if (event instanceof Event.Snapshot snapshot && !transaction.isOfSnapshot()) {
        expectImages(
            !snapshot.complete(), !snapshot.complete() && !refills.forwards(snapshot.table()));
        if (snapshot.complete()) {
          refills.complete(snapshot.table());
        }
      }
    }
  }

  private void applyChange(TrailRecord record, EvalContext context) throws IOException {
    Event.Begin transaction = context.transaction();
    if (diverted != null) {
      errors.divert(
          record.event().tables().stream()
              .flatMap(table -> router.destinations(table, transaction).stream())
              .toList(),
          record,
          transaction,
          diverted);
    } else if (record.event() instanceof RowChange) {
      router.route(record, context, destination -> true, Applier::write);
    } else {
      List<Destination> emptied = truncates.emptiedBy(record, transaction);
      if (!emptied.isEmpty()) {
        served.store();
        sink.truncate(
            record,
            transaction,
            emptied,
            record.event().tables().stream()
                .anyMatch(table -> router.holdsBack(table, transaction)));
      }
    }
  }

  private static void write(MappedChange change) throws IOException {
    change.destination().table().write(change);
  }

  private void applyImage(TrailRecord record, TableDefinition table, EvalContext context)
      throws IOException {
    if (refills.forwards(table)) {
      router.route(record, context, destination -> true, Applier::write);
    } else if (refills.awaits(table)) {
      router.route(
          record,
          context,
          destination -> refills.modeOf(table, destination) != null,
          image -> {
            if (refills.modeOf(table, image.destination()) == DdlOutcome.Mode.OVERWRITE) {
              image.destination().table().overwrite(image);
            } else {
              write(image);
            }
          });
    } else if (refills.passOver(table, context.transaction().commitLsn())) {
      router.forget();
    }
  }

  /**
   * No error rule may part the rows that refill a table from their DDL, or the table would be left
   * short.
   */
  private void expectImages(boolean areImages, boolean areRefill) throws IOException {
    served.store();
    sink.flush();
    inImages = areImages;
    errors.obeyRules(!areRefill);
  }

  private void applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction)
      throws IOException {
    served.store();
    sink.flush();
    errors.storeDoubts(sink.records());
    served.admit(command, transaction.commitLsn());
    refills.expect(sink.applyDdl(record, command, transaction), transaction.commitLsn());
    router.forget();
  }

  boolean wantsCommit() {
    return sink.wantsCommit();
  }

  /** Null leaves the checkpoint where it is. */
  public void commit(@Nullable Checkpoint next) throws IOException {
    errors.storeDoubts(records());
    errors.beforeCommit();
    sink.commit(next);
    checkpoint = next == null ? checkpoint : next;
    batchIsOpen = false;
    diverted = null;
    served.committed();
  }

  /** See {@link Sink#durable}. */
  TrailPosition durable() {
    return sink.durable(requireNonNull(checkpoint));
  }

  /** Between batches: whether any table is in such a state. */
  boolean hasTables(Predicate<TableState> test) {
    return !sink.records().states().where(test).isEmpty();
  }

  public void rollBack() throws IOException {
    batchIsOpen = false;
    diverted = null;
    errors.rollBack();
    sink.rollBack();
  }

  @Override
  public void close() throws IOException {
    try (sink) {
      errors.rollBack();
    }
  }
}
