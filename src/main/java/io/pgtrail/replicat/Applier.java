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
import io.pgtrail.target.EarlyFlushFailure;
import io.pgtrail.target.Hold;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Sink;
import io.pgtrail.target.SinkFailure;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.TableSink;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableState;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Applies trail records to one session with a target, by the rules that hold for every kind:
 * routing, table states, truncates and errors. A batch commits with the table states that it has
 * changed, so a crash leaves both or neither. One thread uses it.
 */
public final class Applier implements Closeable {
  @FunctionalInterface
  interface Tables {
    ServedTables of(Sink sink, TableMap map) throws IOException;
  }

  @FunctionalInterface
  private interface Flush {
    void run() throws IOException;
  }

  /** Says where the next rows come from. After DDL, the Extract may send all rows of a table. */
  private enum RowSource {
    STREAM,
    /** The rows follow DDL, and the target takes them as ordinary inserts. */
    FORWARDED,
    /** The rows follow DDL, and REPERROR is suspended, since a discard would leave a gap. */
    REFILL
  }

  private final Sink sink;
  private final TableMap map;
  private final ErrorPolicy errors;
  private final ServedTables served;
  private final Router router;
  private final TruncatePolicy truncates;
  private final TableRefills refills;
  private final Brake brake;
  private @Nullable Checkpoint checkpoint;
  private boolean batchIsOpen;
  private @Nullable Hold hold;
  private @Nullable ChangeFailure diverted;
  private @Nullable EvalContext openTransaction;
  private RowSource rowSource = RowSource.STREAM;

  /**
   * The last record that the sink has got since it has finished its work; null if there is none.
   */
  private @Nullable TrailRecord unfinished;

  /** Resumes the sink, which it then owns. */
  Applier(
      Sink sink,
      SourceId source,
      TableMap map,
      Tables tables,
      Brake brake,
      DiscardFile discards,
      ChangeCounters counters,
      Notices notices)
      throws IOException {
    this.sink = sink;
    this.map = map;
    this.brake = brake;
    errors = new ErrorPolicy(discards, counters, notices);
    checkpoint = sink.resume(source, map, errors);
    served = tables.of(sink, map);
    router = new Router(sink, served, errors, counters);
    truncates = new TruncatePolicy(map, sink.records(), router, errors, notices);
    refills = new TableRefills(sink, served);
  }

  /** Records the MAPs that have changed since the last session, and commits if any has. */
  void resume() throws IOException {
    openBatch();
    long version = sink.records().states().version();
    served.resume(lsn());
    if (version != sink.records().states().version()) {
      commit(null);
    } else {
      served.committed();
      rollBack();
    }
  }

  /** Returns the last committed checkpoint, or null if there is none yet. */
  public @Nullable Checkpoint checkpoint() {
    return checkpoint;
  }

  public Lsn lsn() {
    return checkpoint == null ? Lsn.ZERO : checkpoint.lsn();
  }

  /** Opens a batch if none is open, so that changes to the records commit with it. */
  public TableRecords records() throws IOException {
    openBatch();
    return sink.records();
  }

  public List<TableMap.Route> routes(TableDefinition source) {
    return sink.routes(source);
  }

  /**
   * Opens a batch if none is open, and returns its hold, or null if it has none. The caller must be
   * ready for an {@link EarlyFlushFailure}.
   */
  @Nullable Hold openBatchOptimistically() throws IOException {
    if (!batchIsOpen) {
      batchIsOpen = true;
      begun(sink.beginOptimistically());
    }
    return hold;
  }

  private void openBatch() throws IOException {
    if (!batchIsOpen) {
      batchIsOpen = true;
      begun(sink.begin());
    }
  }

  private void begun(Sink.BatchStart start) {
    if (start.hasReloaded()) {
      router.forget();
    }
    Hold own = served.begin(lsn(), start.hasReloaded());
    hold = own == null ? start.hold() : own.orEarlier(start.hold());
  }

  /**
   * Sends the next batch, which must be one transaction, to the discard file or the exceptions
   * tables, for TRANSDISCARD and TRANSEXCEPTION.
   */
  void divert(ChangeFailure failure) {
    diverted = failure;
  }

  /** Makes all streaming tables UNPROVEN after a repositioning. */
  void doubtAll(Lsn commit) throws IOException {
    records().states().where(TableState::streams).forEach(name -> errors.doubt(name, commit));
  }

  /** Forgets all LSNs of the trail's last source. */
  void beginSource(boolean keepsOids) throws IOException {
    openBatch();
    served.storeSources();
    sink.flush();
    errors.storeDoubts(sink.records());
    served.beginSource(keepsOids);
    sink.beginSource();
    router.forget();
  }

  /** Takes over a namesake's checkpoint, and returns whether that has applied changes beyond it. */
  boolean adopt() throws IOException {
    openBatch();
    return sink.adopt();
  }

  /** Marks all streaming tables as NEEDS_LOAD, since the trail lacks changes before this LSN. */
  void missAll(Lsn lsn) throws IOException {
    records()
        .update(
            sink.records().states().where(TableState::streams),
            record ->
                record.after(
                    new TableEvent.RowsMissing(
                        lsn.max(record.state().from()), TableState.Cause.GAP)));
    served.tellOfGap(lsn);
  }

  /** Makes a table's targets UNPROVEN after a skip. One without a record is so already. */
  void doubt(TableDefinition table, Lsn commit) throws IOException {
    map.possibleRoutes(table)
        .map(TableMap.Route::target)
        .filter(records().states()::has)
        .forEach(name -> errors.doubt(name, commit));
  }

  /**
   * Applies the next chunk of the batch, which may begin and end inside a transaction.
   *
   * @throws ChangeFailure for a change that cannot be applied; the batch must then be rolled back.
   *     If its record is a commit, any transaction of the batch may be at fault
   */
  public void apply(List<TrailRecord> chunk) throws IOException {
    apply(chunk, this::finish);
  }

  /**
   * Does as {@link #apply}, but may return while the target still works, as {@link Sink#startFlush}
   * does. Another chunk must then follow, if only an empty one.
   */
  void applyEarly(List<TrailRecord> chunk) throws IOException {
    apply(
        chunk,
        () -> {
          if (!sink.startFlush()) {
            finish();
          }
        });
  }

  private void apply(List<TrailRecord> chunk, Flush flush) throws IOException {
    openBatch();
    router.expect(chunk);
    try {
      for (TrailRecord record : chunk) {
        applyOne(record);
        unfinished = record;
      }
      served.storeSources();
      flush.run();
    } catch (ChangeFailure failure) {
      throw served.givesUpOn(failure.record().event()) ? new Postponed() : failure;
    } finally {
      router.expect(List.of());
    }
  }

  private void finish() throws IOException {
    TrailRecord last = unfinished;
    unfinished = null;
    if (last != null && last.event() instanceof Event.Commit) {
      sink.finishTransactions(last);
    } else {
      sink.flush();
    }
  }

  /** Whether the target may still be working on a chunk. */
  boolean isUnfinished() {
    return unfinished != null;
  }

  private void applyOne(TrailRecord record) throws IOException {
    if (record.event() instanceof Event.NewSource source) {
      beginSource(source.keepsOids());
      return;
    }
    if (record.event() instanceof Event.Begin begin) {
      openTransaction = new EvalContext(begin);
      rowSource = RowSource.STREAM;
      refills.clear();
      brake.begin(begin);
      if (begin.isOfGap()) {
        served.tellOfGap(begin.commitLsn());
      }
    }
    try {
      if (!sink.hasApplied(record)) {
        dispatch(record, requireNonNull(openTransaction));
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
    if (event instanceof RowChange image && rowSource != RowSource.STREAM) {
      applyDdlRow(record, image.table(), context);
    } else if (event instanceof RowChange || event instanceof Event.Truncate) {
      applyChange(record, context);
    } else {
      sink.follow(record, transaction);
      if (event instanceof Event.Ddl ddl) {
        applyDdl(record, DdlCommand.of(ddl), transaction);
      } else if (event instanceof Event.NeedsLoad marker) {
        expectRowsFrom(RowSource.STREAM);
        refills.needsLoad(marker.table(), transaction);
        router.forget();
      } else if (event instanceof Event.Snapshot snapshot && !transaction.isOfSnapshot()) {
        if (snapshot.complete()) {
          expectRowsFrom(RowSource.STREAM);
          refills.complete(snapshot.table());
        } else {
          expectRowsFrom(
              refills.forwards(snapshot.table()) ? RowSource.FORWARDED : RowSource.REFILL);
        }
      }
    }
  }

  private void applyChange(TrailRecord record, EvalContext context) throws IOException {
    Event.Begin transaction = context.transaction();
    if (diverted != null) {
      List<Destination> all = new ArrayList<>();
      record.event().tables().forEach(table -> all.addAll(router.destinations(table, transaction)));
      errors.divert(all, record, transaction, diverted);
    } else if (record.event() instanceof RowChange) {
      router.route(record, context, destination -> true, this::countAndWrite);
    } else {
      // The policy must know of each source whose first rows are in this very chunk.
      served.storeSources();
      List<Destination> emptied = truncates.emptiedBy(record, transaction);
      if (!emptied.isEmpty()) {
        brake.truncate(record, emptied.get(0).name());
        boolean isPartial =
            record.event().tables().stream()
                .anyMatch(table -> router.holdsBack(table, transaction));
        sink.truncate(record, transaction, emptied, isPartial);
      }
    }
  }

  private void countAndWrite(MappedChange change) throws IOException {
    brake.count(change);
    write(change);
  }

  private void write(MappedChange change) throws IOException {
    TableSink table = change.destination().table();
    if (!table.buffers()) {
      // A second Replicat for the table must be named as such before its rows collide.
      served.storeSources();
    }
    table.write(change);
  }

  private void applyDdlRow(TrailRecord record, TableDefinition table, EvalContext context)
      throws IOException {
    if (refills.forwards(table)) {
      router.route(record, context, destination -> true, this::write);
    } else if (refills.awaits(table)) {
      Predicate<Destination> isRefilled = destination -> refills.modeOf(table, destination) != null;
      router.route(record, context, isRefilled, image -> refill(table, image));
    } else if (refills.passOver(table, context.transaction().commitLsn())) {
      router.forget();
    }
  }

  private void refill(TableDefinition table, MappedChange image) throws IOException {
    if (refills.modeOf(table, image.destination()) == DdlOutcome.Mode.OVERWRITE) {
      image.destination().table().overwrite(image);
    } else {
      write(image);
    }
  }

  private void expectRowsFrom(RowSource source) throws IOException {
    served.storeSources();
    sink.flush();
    rowSource = source;
    errors.obeyRules(source != RowSource.REFILL);
  }

  private void applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction)
      throws IOException {
    served.storeSources();
    sink.flush();
    errors.storeDoubts(sink.records());
    served.admitDdl(command, transaction.commitLsn());
    brake.ddl(record, command, map, sink.records().states());
    refills.expect(sink.applyDdl(record, command, transaction), transaction.commitLsn());
    router.forget();
    router.retire(command.namesGone());
  }

  /** Returns false after {@link #applyEarly}, which is how a batch grows under a backlog. */
  boolean wantsCommit() {
    return unfinished == null && sink.wantsCommit();
  }

  /** Syncs the discard file, then commits the batch. A null checkpoint keeps the stored one. */
  public void commit(@Nullable Checkpoint next) throws IOException {
    errors.storeDoubts(records());
    errors.beforeCommit();
    sink.commit(next);
    checkpoint = next == null ? checkpoint : next;
    batchIsOpen = false;
    diverted = null;
    served.committed();
  }

  TrailPosition durable() {
    return sink.durable(requireNonNull(checkpoint));
  }

  /** Makes the last commit durable, and rolls an open batch back for that. */
  void sync() throws IOException {
    if (checkpoint != null && !durable().equals(checkpoint.position())) {
      if (batchIsOpen) {
        rollBack();
      }
      sink.sync();
    }
  }

  boolean hasTables(Predicate<TableState> test) {
    return !sink.records().states().where(test).isEmpty();
  }

  public void rollBack() throws IOException {
    batchIsOpen = false;
    diverted = null;
    unfinished = null;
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
