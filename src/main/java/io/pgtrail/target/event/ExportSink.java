package io.pgtrail.target.event;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.ErrorRules;
import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.expression.EvalContext;
import io.pgtrail.mapping.expression.RowRejected;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.log.DiscardFile;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.target.ChangeFailure;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.Hold;
import io.pgtrail.target.Sink;
import io.pgtrail.target.format.EventEncoder;
import io.pgtrail.target.format.Keys;
import io.pgtrail.target.format.Refusal;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Maps changes, words them, and hands them to an outlet. The ledger commits with them, so a crash
 * leaves a batch with its checkpoint or neither. What REPERROR discards is on disk before that.
 */
public final class ExportSink implements Sink {

  /** What exists only once the source is known. */
  private record Session(
      MessageWriter messageWriter,
      TableMap map,
      Routes routes,
      RenameGuard renames,
      EventEncoder encoder) {}

  private final Export export;
  private final GroupRun run;
  private final ExclusiveLock lock;
  private final DiscardFile discards;
  private final boolean givesWay;
  private final @Nullable Lsn until;
  private final Interval lookForTask = new Interval(Duration.ofMillis(250));
  private final Map<String, Interval> told = new HashMap<>();
  private @Nullable Session session;
  private Ledger committed = Ledger.EMPTY;
  private final TableStates states = new TableStates();
  private final Set<TableDefinition> admitted = new HashSet<>();
  private @Nullable TableSummary shown;
  private boolean hasPositions;
  private Map<Integer, Lsn> snapshots = Map.of();
  private TrailPosition position = TrailPosition.START;
  private @Nullable ChangeFailure diverted;

  ExportSink(
      Export export,
      ExclusiveLock lock,
      DiscardFile discards,
      boolean givesWay,
      @Nullable Lsn until) {
    this.export = export;
    this.run = export.run();
    this.lock = lock;
    this.discards = discards;
    this.givesWay = givesWay;
    this.until = until;
  }

  @Override
  public @Nullable Checkpoint resume(SourceId source) throws IOException {
    if (givesWay) {
      export.giveWayIfAsked();
    }
    TableMap map =
        new TableMap(export.parameters(), source.database(), run.home().globals().schema());
    RenameGuard renames = new RenameGuard(run.home(), run.group().name());
    MessageWriter messageWriter = export.messageWriter(source);
    session =
        new Session(
            messageWriter,
            map,
            new Routes(map, run),
            renames,
            new EventEncoder(
                export.parameters().format(),
                source.database(),
                true,
                messages -> messageWriter.write(messages, position)));
    settle(messageWriter.resume());
    return committed.checkpoint();
  }

  private void settle(Ledger ledger) {
    committed = ledger;
    diverted = null;
    snapshots = ledger.snapshotsBySource();
    states.replace(
        ledger.records(requireNonNull(session).map()),
        ledger.baseline() == null ? null : ledger.baseline().read());
    if (givesWay) {
      // The Replicat has the target only while no load runs.
      states
          .where(TableState::isOwnedByLoad)
          .forEach(table -> states.put(states.get(table).after(new TableEvent.Abandoned())));
    }
    hasPositions = !ledger.tables().isEmpty() || ledger.baseline() != null;
    TableSummary summary = TableSummary.of(states.all(), this::warning);
    if (!summary.equals(shown)) {
      shown = summary;
      summary.write(run.home(), run.group().name());
      run.progress().warnings(List.of());
    }
  }

  private @Nullable String warning(TableRecord table) {
    String title = run.group().title();
    TableName name = table.sources().isEmpty() ? table.target() : table.sources().get(0).name();
    if (table.state().streams()) {
      return null;
    }
    return !table.state().needsLoadFor(TableState.Cause.NOT_IN_TRAIL)
        ? "The load of " + name + " was cut short. LOAD " + title + " resumes it."
        : name
            + " has rows that are not in the trail, so consumers get only its changes. Run LOAD "
            + title
            + ", TABLE "
            + name
            + "; or, if they need no more, ALTER "
            + title
            + ", TABLE "
            + name
            + ", LIVE.";
  }

  public Ledger ledger() {
    return committed;
  }

  /** With the changes of the open batch. What is put there commits with it. */
  public TableStates states() {
    return states;
  }

  /** The MAPs that take the table's inserts. */
  public List<TableMap.Route> routesOfRows(TableDefinition table) {
    return requireNonNull(session).routes().of(table).stream()
        .map(Routes.Route::mapped)
        .filter(route -> route.rule().toggles().takes(RowChange.Kind.INSERT))
        .toList();
  }

  @Override
  public void apply(List<TrailRecord> chunk) throws IOException {
    Session open = requireNonNull(session);
    for (TrailRecord record : chunk) {
      Event event = record.event();
      position = record.position();
      try {
        open.encoder().follow(event);
        if (diverted != null
            && !open.encoder().inImages()
            && (event instanceof RowChange
                || event instanceof Event.Truncate
                || event instanceof Event.Ddl)) {
          setAside(open, record, diverted);
        } else if (event instanceof RowChange change) {
          change(open, record, change);
        } else if (event instanceof Event.Truncate truncate) {
          truncate(open, record, truncate);
        } else if (event instanceof Event.Ddl ddl) {
          ddl(open, DdlCommand.of(ddl));
        } else if (event instanceof Event.NeedsLoad marker) {
          needsLoad(open, marker.table());
        }
      } catch (ChangeFailure passedOn) {
        throw passedOn;
      } catch (Refusal refusal) {
        throw failure(record, event.typeName(), refusal);
      } catch (Fault fault) {
        // The outlet's own are not this change's, and leave nothing to roll back.
        throw Set.of(Code.BAD_PARAMETER, Code.OLD_VALUE_NEEDED, Code.CLAUSES_LOST)
                .contains(fault.code())
            ? new ChangeFailure(record, fault)
            : fault;
      }
    }
  }

  /** Those whose consumers have not got the change with the rows of a snapshot. */
  private List<Routes.Route> dueRoutes(Session open, TableDefinition table) {
    Lsn commit = open.encoder().transaction().commitLsn();
    List<Routes.Route> routes = open.routes().of(table);
    if (hasPositions) {
      Lsn bySource = snapshots.getOrDefault(table.oid(), Lsn.ZERO);
      routes =
          routes.stream()
              .filter(
                  route ->
                      !commit.isBefore(
                          states.positionOf(table, route.mapped().target()).max(bySource)))
              .toList();
    }
    if (!routes.isEmpty() && !admitted.contains(table)) {
      open.renames().admit(table.oid(), table.lineage(), commit, open.map()::guarded);
      admitted.add(table);
    }
    return routes;
  }

  private void change(Session open, TrailRecord record, RowChange change) throws IOException {
    List<Routes.Route> routes = dueRoutes(open, change.table());
    if (routes.isEmpty() && open.routes().of(change.table()).isEmpty()) {
      open.routes().counter(change.table().name(), null).count(ChangeCounters.Measure.IGNORES);
    }

    EvalContext evalContext = new EvalContext(open.encoder().transaction());
    for (Routes.Route route : routes) {
      RowChange mapped = null;
      try {
        mapped = route.transform().apply(change, evalContext);
        RowChange before =
            mapped == null ? null : route.transform().beforeImage(change, evalContext);
        if (before != null) {
          send(open, route, before);
        }
        if (mapped != null) {
          send(open, route, mapped);
        }
      } catch (RowRejected rejected) {
        survive(open, route, new ChangeFailure(record, rejected, rejected.state()));
      } catch (Refusal refusal) {
        survive(
            open,
            route,
            failure(
                record,
                change.kind()
                    + " on "
                    + route.mapped().target()
                    + " with "
                    + Keys.describe(requireNonNull(mapped)),
                refusal));
      }
    }
  }

  private static void send(Session open, Routes.Route route, RowChange mapped) throws IOException {
    open.encoder().change(route.mapped().target(), mapped);
    route.counter().count(mapped.kind());
  }

  private void truncate(Session open, TrailRecord record, Event.Truncate truncate)
      throws IOException {
    Set<TableName> sent = new HashSet<>();
    for (TableDefinition table : truncate.tables()) {
      for (Routes.Route route : dueRoutes(open, table)) {
        try {
          if (open.routes().isEmptied(route, table, truncate)
              && sent.add(route.mapped().target())) {
            open.encoder().truncate(List.of(route.mapped().target()), truncate.restartIdentity());
            route.counter().count(ChangeCounters.Measure.TRUNCATES);
          }
        } catch (Refusal refusal) {
          survive(open, route, failure(record, "TRUNCATE of " + table.name(), refusal));
        }
      }
    }
  }

  private void ddl(Session open, DdlCommand command) throws IOException {
    Lsn commit = open.encoder().transaction().commitLsn();
    if (command.changes().stream()
        .allMatch(change -> states.whyCovered(change, commit, open.map()) != null)) {
      return;
    }
    open.renames().admit(command, commit, open.map()::guarded);
    DdlCommand share = open.routes().share(command, export.parameters().common().ddl());
    if (!share.changes().isEmpty()) {
      open.encoder().ddl(share);
      open.routes()
          .counter(command.countedAs(), share.countedAs())
          .count(ChangeCounters.Measure.DDL);
    }
  }

  /** Its changes are still sent, since consumers may want no more than those. */
  private void needsLoad(Session open, TableDefinition table) {
    for (Routes.Route route : dueRoutes(open, table)) {
      TableMap.Route mapped = route.mapped();
      TableRecord record =
          states
              .get(mapped.target())
              .knowing(RecordedSource.of(table.oid(), mapped))
              .after(
                  new TableEvent.RowsMissing(
                      open.encoder().transaction().commitLsn(), TableState.Cause.NOT_IN_TRAIL));
      if (mapped.rule().toggles().takes(RowChange.Kind.INSERT)
          && record.state() instanceof TableState.NeedsLoad) {
        states.put(record);
        run.notices().tell(Code.TABLE_NEEDS_LOAD, requireNonNull(warning(record)));
      }
    }
  }

  private static ChangeFailure failure(TrailRecord record, String what, Refusal refusal) {
    return new ChangeFailure(
        record,
        new Fault(
            refusal.code(),
            what + " cannot be sent: " + refusal.problem() + " (SQLSTATE " + refusal.state() + ").",
            refusal.remedy()),
        refusal.state());
  }

  /** Throws the failure unless REPERROR deals with the change alone. */
  private void survive(Session open, Routes.Route route, ChangeFailure failure) throws IOException {
    ErrorRules.Response response = route.mapped().rule().errors().responseTo(failure.state());
    switch (response.action()) {
      case IGNORE -> route.counter().count(ChangeCounters.Measure.IGNORES);
      case DISCARD -> discard(open, route, failure.record(), failure.problem());
      default -> throw failure.with(response);
    }
    tell(route, failure, response.action());
  }

  private void setAside(Session open, TrailRecord record, ChangeFailure cause) throws IOException {
    Routes.Route route =
        record.event().tables().stream()
            .flatMap(table -> open.routes().of(table).stream())
            .findFirst()
            .orElse(null);
    if (route != null) {
      discard(open, route, record, "Its transaction was discarded: " + cause.problem());
      tell(route, cause, cause.response().action());
    } else if (record.event() instanceof Event.Ddl ddl) {
      ddl(open, DdlCommand.of(ddl));
    }
  }

  private void discard(Session open, Routes.Route route, TrailRecord record, String reason)
      throws IOException {
    discards.write(record, open.encoder().transaction().commitLsn(), reason);
    route.counter().count(ChangeCounters.Measure.DISCARDS);
  }

  private void tell(Routes.Route route, ChangeFailure failure, ErrorRules.Action action) {
    if (told.computeIfAbsent(
            route.mapped().target() + failure.state(),
            unused -> new Interval(Duration.ofMinutes(1)))
        .isDue()) {
      run.notices().tell(Code.PASSED_OVER, failure.passedOver(action, discards.path()));
    }
  }

  @Override
  public @Nullable Hold hold() {
    return until == null ? null : new Hold(until, "The load.");
  }

  /** Nothing can be read back from here, so no table is ever proven, and none can be doubted. */
  @Override
  public void doubt(@Nullable TableDefinition table, Lsn commit) {}

  @Override
  public void divert(ChangeFailure failure) {
    diverted = failure;
  }

  @Override
  public boolean isFinished() throws IOException {
    if (givesWay && lookForTask.isDue()) {
      export.giveWayIfAsked();
    }
    Checkpoint reached = committed.checkpoint();
    return until != null && reached != null && !reached.lsn().isBefore(until);
  }

  @Override
  public void commit(Checkpoint next) throws IOException {
    store(committed.next(next, states));
  }

  /** Commits the batch with these tables' new states, and leaves the checkpoint where it is. */
  public void commit(List<TableRecord> changed) throws IOException {
    changed.forEach(states::put);
    store(committed.next(committed.checkpoint(), states));
  }

  /** Leaves the target as one that the group has never written to. */
  public void forget() throws IOException {
    store(Ledger.EMPTY);
  }

  private void store(Ledger ledger) throws IOException {
    discards.close();
    requireNonNull(session).messageWriter().commit(ledger);
    settle(ledger);
  }

  @Override
  public void rollBack() throws IOException {
    discards.rollBack();
    requireNonNull(session).messageWriter().rollBack();
    settle(committed);
  }

  @Override
  public void close() throws IOException {
    try (lock) {
      if (session != null) {
        session.messageWriter().close();
      }
      discards.rollBack();
    }
  }
}
