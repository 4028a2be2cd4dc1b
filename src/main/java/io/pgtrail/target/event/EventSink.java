package io.pgtrail.target.event;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.EventFormat;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.DdlOutcome;
import io.pgtrail.target.Destination;
import io.pgtrail.target.MappedChange;
import io.pgtrail.target.Rejections;
import io.pgtrail.target.SessionRole;
import io.pgtrail.target.Sink;
import io.pgtrail.target.SinkFailure;
import io.pgtrail.target.TableRecords;
import io.pgtrail.target.TableSink;
import io.pgtrail.target.format.EventEncoder;
import io.pgtrail.target.format.Keys;
import io.pgtrail.target.format.Message;
import io.pgtrail.target.format.Refusal;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Encodes changes as messages, and hands them to a writer. The ledger commits with them, so a crash
 * leaves a batch with its checkpoint or neither.
 */
final class EventSink implements Sink, TableRecords {
  private record Resumed(
      MessageWriter writer, TableMap map, Rejections rejections, EventEncoder encoder) {}

  @FunctionalInterface
  private interface Step {
    void run() throws IOException;
  }

  private final EventTarget target;
  private final SessionRole role;
  private final TableStates states = new TableStates();
  private @Nullable Resumed resumed;
  private Ledger committed = Ledger.EMPTY;
  private TrailPosition position = TrailPosition.START;
  private boolean wasRolledBack;

  EventSink(EventTarget target, SessionRole role) {
    this.target = target;
    this.role = role;
  }

  private Resumed resumed() {
    return requireNonNull(resumed);
  }

  @Override
  public @Nullable Checkpoint resume(SourceId source, TableMap map, Rejections rejections)
      throws IOException {
    MessageWriter writer = target.openWriter(source);
    EventFormat format = target.owner.parameters().format();
    EventEncoder encoder =
        new EventEncoder(format, source.database(), true, messages -> send(writer, messages));
    resumed = new Resumed(writer, map, rejections, encoder);
    adoptLedger(writer.resume());
    return committed.checkpoint();
  }

  /** A writer's own failure becomes a SinkFailure, so that REPERROR does not blame the change. */
  private void send(MessageWriter writer, List<Message> messages) throws IOException {
    try {
      writer.write(messages, position);
    } catch (Refusal refusal) {
      throw refusal;
    } catch (Fault fault) {
      throw SinkFailure.from(fault);
    }
  }

  private void adoptLedger(Ledger ledger) {
    committed = ledger;
    Baseline baseline = ledger.baseline() == null ? null : ledger.baseline().read();
    states.replace(ledger.records(resumed().map()), baseline);
    states.positionsBySource(ledger.snapshotsBySource());
    if (role == SessionRole.REPLICAT) {
      // The Replicat has the target only while no load runs, so a load that owns a table is dead.
      update(
          states.where(TableState::isOwnedByLoad),
          record -> record.after(new TableEvent.Abandoned()));
    }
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
    BatchStart start = new BatchStart(wasRolledBack, null);
    wasRolledBack = false;
    return start;
  }

  /** A partition goes by its own name, unless a MAP names only a table above it. */
  @Override
  public List<TableMap.Route> routes(TableDefinition source) {
    return resumed().map().nearest(source);
  }

  @Override
  public List<TableSink> bind(TableDefinition source, Predicate<TableMap.Route> wanted) {
    return routes(source).stream()
        .filter(wanted)
        .<TableSink>map(route -> new Topic(this, route, Transform.of(source, route.rule(), null)))
        .toList();
  }

  /** Takes the changes that are sent under one name. */
  private record Topic(EventSink sink, TableMap.Route route, Transform transform)
      implements TableSink {
    @Override
    public void write(MappedChange mapped) throws IOException {
      sink.write(route.target(), mapped);
    }

    @Override
    public ChangeFailure refusePartialTruncate(TrailRecord record, TableDefinition partition) {
      return failure(
          record,
          "TRUNCATE of " + partition.name(),
          new Refusal(
              SqlFaults.NOT_SUPPORTED,
              "it empties only a part of " + route.source() + ", which no event can say",
              "Map the partitions under their own names, or add IGNORETRUNCATES."));
    }
  }

  private void write(TableName name, MappedChange mapped) throws IOException {
    RowChange change = mapped.change();
    position = mapped.position();
    try {
      resumed().encoder().change(name, change);
    } catch (Refusal refusal) {
      mapped.destination().counter().retract(change.kind());
      String what = change.kind() + " on " + name + " with " + Keys.describe(change);
      ChangeFailure failure = failure(mapped.original(), what, refusal);
      resumed().rejections().reject(mapped.destination(), mapped.transaction(), failure);
    }
  }

  @Override
  public void follow(TrailRecord record, Event.Begin transaction) throws IOException {
    encode(record, () -> resumed().encoder().follow(record.event()));
  }

  @Override
  public void truncate(
      TrailRecord record, Event.Begin transaction, List<Destination> tables, boolean isPartial)
      throws IOException {
    position = record.position();
    boolean restartIdentity = ((Event.Truncate) record.event()).restartIdentity();
    Set<TableName> sent = new HashSet<>();
    for (Destination table : tables) {
      try {
        if (sent.add(table.name())) {
          resumed().encoder().truncate(List.of(table.name()), restartIdentity);
          table.counter().count(ChangeCounters.Measure.TRUNCATES);
        }
      } catch (Refusal refusal) {
        ChangeFailure failure = failure(record, "TRUNCATE of " + table.route().source(), refusal);
        resumed().rejections().reject(table, transaction, failure);
      }
    }
  }

  @Override
  public DdlOutcome applyDdl(TrailRecord record, DdlCommand command, Event.Begin transaction)
      throws IOException {
    TableMap map = resumed().map();
    DdlCommand share = new DdlEvents(map).share(command, target.owner.parameters().common().ddl());
    if (!share.changes().isEmpty()
        && command.changes().stream()
            .anyMatch(change -> states.whyCovered(change, transaction.commitLsn(), map) == null)) {
      encode(record, () -> resumed().encoder().ddl(share));
      ChangeCounters.Flow flow =
          new ChangeCounters.Flow(null, command.countedAs(), share.countedAs());
      target.owner.counters().counter(flow).count(ChangeCounters.Measure.DDL);
    }
    return new DdlOutcome(List.of(), Set.of(), DdlOutcome.refilledBy(command));
  }

  private void encode(TrailRecord record, Step step) throws IOException {
    position = record.position();
    try {
      step.run();
    } catch (Refusal refusal) {
      throw failure(record, record.event().typeName(), refusal);
    }
  }

  private static ChangeFailure failure(TrailRecord record, String what, Refusal refusal) {
    String state = refusal.state();
    String problem = what + " cannot be sent: " + refusal.problem() + " (SQLSTATE " + state + ").";
    return new ChangeFailure(record, new Fault(refusal.code(), problem, refusal.remedy()), state);
  }

  @Override
  public void commit(@Nullable Checkpoint next) throws IOException {
    Ledger ledger = committed.next(next == null ? committed.checkpoint() : next, states);
    resumed().writer().commit(ledger);
    adoptLedger(ledger);
  }

  @Override
  public void rollBack() throws IOException {
    wasRolledBack = true;
    resumed().writer().rollBack();
    adoptLedger(committed);
  }

  @Override
  public void close() throws IOException {
    Resumed open = resumed;
    resumed = null;
    if (open != null) {
      open.writer().close();
    }
  }
}
