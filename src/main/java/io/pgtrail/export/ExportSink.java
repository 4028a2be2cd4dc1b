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
import io.pgtrail.sink.Sink;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Maps changes, words them, and hands them to an outlet. The ledger commits with them, so a crash
 * leaves a batch with its checkpoint or neither. What REPERROR discards is on disk before that.
 */
public final class ExportSink implements Sink {
  private static final int MOST_WARNINGS = 20;

  /** What exists only once the source is known. */
  private record Session(Outlet outlet, Routes routes, Narrator narrator) {}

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
  private Ledger pending = Ledger.EMPTY;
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
    Routes routes =
        new Routes(
            new TableMap(export.parameters(), source.database(), run.home().globals().schema()),
            run);
    Outlet outlet = export.outlet(source);
    session =
        new Session(
            outlet,
            routes,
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
    pending = ledger;
    diverted = null;
    snapshots =
        ledger.tables().stream()
            .collect(Collectors.toMap(Ledger.Table::oid, Ledger.Table::snapshot));
    run.progress()
        .warnings(
            ledger.tables().stream()
                .filter(table -> table.state() != Ledger.State.LOADED)
                .limit(MOST_WARNINGS)
                .map(this::warning)
                .toList());
  }

  private String warning(Ledger.Table table) {
    String title = run.group().title();
    return table.state() != Ledger.State.NEEDS_LOAD
        ? "The load of " + table.name() + " was cut short. LOAD " + title + " resumes it."
        : table.name()
            + " has rows that are not in the trail, so consumers get only its changes. Run LOAD "
            + title
            + ", TABLE "
            + table.name()
            + "; or, if they need no more, ALTER "
            + title
            + ", TABLE "
            + table.name()
            + ", LIVE.";
  }

  public Ledger ledger() {
    return committed;
  }

  /** Whether a MAP takes the table's inserts. */
  public boolean takesRowsOf(TableDefinition table) {
    return requireNonNull(session).routes().of(table).stream()
        .anyMatch(route -> route.mapped().rule().toggles().takes(RowChange.Kind.INSERT));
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
        throw Set.of(Code.BAD_PARAMETER, Code.OLD_VALUE_NEEDED).contains(fault.code())
            ? new ChangeFailure(record, fault)
            : fault;
      }
    }
  }

  private boolean isInSnapshot(Session open, TableDefinition table) {
    Lsn snapshot = snapshots.isEmpty() ? null : snapshots.get(table.oid());
    return snapshot != null && open.narrator().transaction().commitLsn().isBefore(snapshot);
  }

  private void change(Session open, TrailRecord record, RowChange change) throws IOException {
    List<Routes.Route> routes = open.routes().of(change.table());
    if (routes.isEmpty()) {
      open.routes().counter(change.table().name(), null).count(Tally.Measure.IGNORES);
    }
    if (isInSnapshot(open, change.table())) {
      return;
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
      for (Routes.Route route :
          isInSnapshot(open, table) ? List.<Routes.Route>of() : open.routes().of(table)) {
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
    DdlCommand share = open.routes().share(command, export.parameters().common().ddl());
    if (!share.changes().isEmpty()) {
      open.narrator().ddl(share);
      open.routes().counter(command.countedAs(), share.countedAs()).count(Tally.Measure.DDL);
    }
  }

  private void needsLoad(Session open, TableDefinition table) {
    if (takesRowsOf(table) && !isInSnapshot(open, table)) {
      Ledger.Table entry =
          new Ledger.Table(table.oid(), table.name(), Ledger.State.NEEDS_LOAD, Lsn.ZERO);
      pending = pending.with(List.of(entry));
      run.notices().tell(Code.TABLE_NEEDS_LOAD, warning(entry));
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
  public @Nullable Lsn hold() {
    return until;
  }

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
    store(pending.at(next));
  }

  /** Commits the batch with these tables' new states, and leaves the checkpoint where it is. */
  public void commit(List<Ledger.Table> changed) throws IOException {
    store(pending.with(changed));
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
