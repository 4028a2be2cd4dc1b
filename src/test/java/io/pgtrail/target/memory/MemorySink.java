package io.pgtrail.target.memory;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.Destination;
import io.pgtrail.target.EarlyFlushFailure;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.Sink;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.TableSink;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** A batch is a list of keys, which a commit appends to those of the last one. */
final class MemorySink implements Sink, TableRecords {
  private final MemoryTarget target;
  private final TableStates states = new TableStates();
  private final List<String> batch = new ArrayList<>();
  private TableMap map;
  private Rejections rejections;
  private final List<MappedChange> buffered = new ArrayList<>();
  private boolean earlyFlushHasFailed;
  private boolean wasRolledBack;

  MemorySink(MemoryTarget target) {
    this.target = target;
  }

  @Override
  public Checkpoint resume(SourceId source, TableMap newMap, Rejections newRejections) {
    target.onCall.accept("resume");
    map = newMap;
    rejections = newRejections;
    states.replace(target.last().tables(), null);
    return target.last().checkpoint();
  }

  @Override
  public TableRecords records() {
    return this;
  }

  @Override
  public TableStates states() {
    return states;
  }

  @Override
  public void update(Collection<TableName> tables, UnaryOperator<TableRecord> change) {
    tables.forEach(table -> states.put(change.apply(states.get(table))));
  }

  @Override
  public void setBaseline(Baseline baseline) {
    states.baseline(baseline);
  }

  @Override
  public BatchStart begin() {
    target.onCall.accept("begin");
    BatchStart start = new BatchStart(wasRolledBack, target.hold);
    wasRolledBack = false;
    return start;
  }

  @Override
  public List<TableMap.Route> routes(TableDefinition source) {
    return map.nearest(source);
  }

  @Override
  public List<TableSink> bind(TableDefinition source, Predicate<TableMap.Route> wanted) {
    target.onCall.accept("bind");
    return routes(source).stream()
        .filter(wanted)
        .<TableSink>map(route -> new Table(this, route, Transform.of(source, route.rule(), null)))
        .toList();
  }

  private record Table(MemorySink sink, TableMap.Route route, Transform transform)
      implements TableSink {
    @Override
    public void write(MappedChange change) {
      sink.write(change);
    }

    @Override
    public ChangeFailure refusePartialTruncate(TrailRecord record, TableDefinition partition) {
      return new ChangeFailure(record, new Fault(Code.ROW_REFUSED, "It is partial.", "Skip it."));
    }
  }

  private void write(MappedChange change) {
    target.onCall.accept("write");
    target.onEvent.accept(change.change());
    if (target.flushesEarly) {
      buffered.add(change);
    } else {
      store(change);
    }
  }

  private void store(MappedChange change) {
    String key = change.change().newRow().text(0);
    if (target.refuses.test(key)) {
      rejections.reject(
          change.destination(),
          change.transaction(),
          new ChangeFailure(
              change.original(),
              new Fault(Code.ROW_REFUSED, "Key " + key + " is refused.", "Allow it."),
              "23505"));
    } else {
      batch.add(key);
    }
  }

  @Override
  public void follow(TrailRecord record, Event.Begin transaction) {
    target.onCall.accept("follow");
    target.onEvent.accept(record.event());
  }

  @Override
  public void truncate(
      TrailRecord record, Event.Begin transaction, List<Destination> tables, boolean isPartial) {
    batch.add("TRUNCATE");
  }

  @Override
  public DdlOutcome applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction) {
    return DdlOutcome.notApplied(command);
  }

  @Override
  public void flush() {
    target.onCall.accept("flush");
    storeBuffered();
  }

  @Override
  public boolean startFlush() {
    if (target.flushesEarly) {
      target.onCall.accept("startFlush");
      boolean fails =
          buffered.removeIf(change -> target.refuses.test(change.change().newRow().text(0)));
      storeBuffered();
      earlyFlushHasFailed = fails;
    }
    return target.flushesEarly;
  }

  private void storeBuffered() {
    if (earlyFlushHasFailed) {
      throw new EarlyFlushFailure();
    }
    List<MappedChange> changes = List.copyOf(buffered);
    buffered.clear();
    changes.forEach(this::store);
  }

  @Override
  public boolean wantsCommit() {
    return target.wantsCommitAt.test(batch.size());
  }

  @Override
  public void commit(Checkpoint next) {
    target.onCall.accept("commit");
    MemoryTarget.Commit last = target.last();
    target.commits.add(
        new MemoryTarget.Commit(
            Stream.concat(last.keys().stream(), batch.stream()).toList(),
            states.all(),
            next == null ? last.checkpoint() : next));
    batch.clear();
    target.onCall.accept("acknowledge");
  }

  @Override
  public TrailPosition durable(Checkpoint committed) {
    return target.durable().checkpoint().position();
  }

  @Override
  public void rollBack() {
    target.onCall.accept("rollBack");
    wasRolledBack = true;
    buffered.clear();
    earlyFlushHasFailed = false;
    batch.clear();
    states.replace(target.last().tables(), null);
  }

  @Override
  public void close() {}
}
