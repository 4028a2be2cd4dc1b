package io.pgtrail.export;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Event;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.SourceId;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.change.TableName;
import io.pgtrail.disk.ExclusiveLock;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.format.Keys;
import io.pgtrail.format.Narrator;
import io.pgtrail.format.Refusal;
import io.pgtrail.mapping.Circumstances;
import io.pgtrail.mapping.RenameGuard;
import io.pgtrail.mapping.RowRejected;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.ErrorRules;
import io.pgtrail.process.DiscardFile;
import io.pgtrail.process.Every;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Tally;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.sink.ChangeFailure;
import io.pgtrail.sink.Checkpoint;
import io.pgtrail.sink.Hold;
import io.pgtrail.sink.Sink;
import io.pgtrail.state.RecordedSource;
import io.pgtrail.state.TableEvent;
import io.pgtrail.state.TableRecord;
import io.pgtrail.state.TableState;
import io.pgtrail.state.TableStates;
import io.pgtrail.state.TableSummary;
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
      Outlet outlet, TableMap map, Routes routes, RenameGuard renames, Narrator narrator) {}

  private final Export export;
  private final GroupRun run;
  private final ExclusiveLock lock;
  private final DiscardFile discards;
  private final boolean givesWay;
  private final @Nullable Lsn until;
  private final Every lookForTask = new Every(Duration.ofMillis(250));
  private final Map<String, Every> told = new HashMap<>();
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
    Outlet outlet = export.outlet(source);
    session =
        new Session(
            outlet,
            map,
            new Routes(map, run),
            renames,
            new Narrator(
                export.parameters().format(),
                source.database(),
                true,
                messages -> outlet.write(messages, position)));
    settle(outlet.resume());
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
  public void apply(List<TrailRecord> piece) throws IOException {
    Session open = requireNonNull(session);
    for (TrailRecord record : piece) {
      Event event = record.event();
      position = record.position();
      try {
        open.narrator().follow(event);
        if (diverted != null
            && !open.narrator().inImages()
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
    Lsn commit = open.narrator().transaction().commitLsn();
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
      open.routes().counter(change.table().name(), null).count(Tally.Measure.IGNORES);
    }

    Circumstances circumstances = new Circumstances(open.narrator().transaction());
    for (Routes.Route route : routes) {
      RowChange mapped = null;
      try {
        mapped = route.transform().apply(change, circumstances);
        RowChange before =
            mapped == null ? null : route.transform().beforeImage(change, circumstances);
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
    open.narrator().change(route.mapped().target(), mapped);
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
            open.narrator().truncate(List.of(route.mapped().target()), truncate.restartIdentity());
            route.counter().count(Tally.Measure.TRUNCATES);
          }
        } catch (Refusal refusal) {
          survive(open, route, failure(record, "TRUNCATE of " + table.name(), refusal));
        }
      }
    }
  }

  private void ddl(Session open, DdlCommand command) throws IOException {
    Lsn commit = open.narrator().transaction().commitLsn();
    if (command.changes().stream()
        .allMatch(change -> states.whyCovered(change, commit, open.map()) != null)) {
      return;
    }
    open.renames().admit(command, commit, open.map()::guarded);
    DdlCommand share = open.routes().share(command, export.parameters().common().ddl());
    if (!share.changes().isEmpty()) {
      open.narrator().ddl(share);
      open.routes().counter(command.countedAs(), share.countedAs()).count(Tally.Measure.DDL);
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
                      open.narrator().transaction().commitLsn(), TableState.Cause.NOT_IN_TRAIL));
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
      case IGNORE -> route.counter().count(Tally.Measure.IGNORES);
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
    discards.write(record, open.narrator().transaction().commitLsn(), reason);
    route.counter().count(Tally.Measure.DISCARDS);
  }

  private void tell(Routes.Route route, ChangeFailure failure, ErrorRules.Action action) {
    if (told.computeIfAbsent(
            route.mapped().target() + failure.state(), unused -> new Every(Duration.ofMinutes(1)))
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
    requireNonNull(session).outlet().commit(ledger);
    settle(ledger);
  }

  @Override
  public void rollBack() throws IOException {
    discards.rollBack();
    requireNonNull(session).outlet().rollBack();
    settle(committed);
  }

  @Override
  public void close() throws IOException {
    try (lock) {
      if (session != null) {
        session.outlet().close();
      }
      discards.rollBack();
    }
  }
}
