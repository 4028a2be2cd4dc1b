package io.pgtrail.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Control;
import io.pgtrail.apply.Planner;
import io.pgtrail.apply.PostgresSink;
import io.pgtrail.apply.StateTable;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Difference;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Part;
import io.pgtrail.copy.Snapshot;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.params.TablePattern;
import io.pgtrail.postgres.Slot;
import io.pgtrail.schema.Catalog;
import io.pgtrail.state.Baseline;
import io.pgtrail.state.TableEvent;
import io.pgtrail.state.TableRecord;
import io.pgtrail.state.TableState;
import io.pgtrail.state.TableStates;
import io.pgtrail.trail.TrailPosition;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Copies a source's tables to a Replicat's target, and hands them over to the stream without a gap
 * or an overlap, whether the Replicat runs or not.
 *
 * <p>A table is committed as LOADING before the snapshot is taken. The Replicat then applies all
 * DDL before the snapshot, and none after it, so the table has the snapshot's structure when it
 * gets its rows. It is CATCHING_UP once it has them all, and LIVE once a second cursor has applied
 * what the Replicat passed over. Those states and a pin on the trail are all that a crash leaves,
 * and {@link Handover#settle} goes on from them.
 */
public final class Load {
  /** A round is repeated for the tables that the source changes under it. */
  private static final int MOST_ROUNDS = 8;

  /**
   * A table that got its rows; {@code changed} are those that a load by difference had to touch.
   */
  public record Loaded(TableName table, long rows, @Nullable List<Difference.Rows> changed) {}

  private final Link link;
  private final LoadOrder order;
  private final Gauge gauge;
  private final Connection source;
  private final ApplySession session;
  private final Control control;
  private final StateTable records;
  private final Handover handover;
  private final Map<TableName, Loaded> loaded = new ConcurrentHashMap<>();
  private final Set<TableName> passedOver = new HashSet<>();
  private final Set<TableName> failedBefore = new HashSet<>();

  /** The tables that nobody has asked for, and that DDL has swapped with those of the load. */
  private final Set<TableName> drawnIn = new HashSet<>();

  private SchemaWork schema = SchemaWork.NONE;
  private List<Unit> units = List.of();
  private @Nullable LoadPlanner planner;

  private Load(Link link, LoadOrder order, Gauge gauge, Connection source, ApplySession session) {
    this.link = link;
    this.order = order;
    this.gauge = gauge;
    this.source = source;
    this.session = session;
    this.control = link.control(session.connection());
    this.records = control.records();
    this.handover = Handover.of(link);
  }

  /** An earlier load has been settled. */
  public static List<Loaded> run(Link link, LoadOrder order, Gauge gauge) throws IOException {
    try (Closeable settled = () -> Handover.of(link).settle()) {
      return link.withSessions(
          "load",
          true,
          (source, session) -> {
            Load load = new Load(link, order, gauge, source, session);
            try {
              load.run();
            } finally {
              load.schema.close();
            }
            return List.copyOf(load.loaded.values());
          });
    }
  }

  private void run() throws SQLException, IOException {
    for (int round = 1; ; round++) {
      List<Part.Changed> changed;
      try (PendingDdl ddl = new PendingDdl(link, handover.pinAtReplicat())) {
        changed = new ArrayList<>(round(ddl));
      }
      boolean isFinished = changed.isEmpty() && complete();
      gauge.begin("Catching up with the Replicat", 0);
      handover.catchUp();
      changed.addAll(spoiled());
      if (changed.isEmpty()) {
        if (isFinished || schema.finish(true)) {
          markFinished();
        }
        return;
      }
      if (round == MOST_ROUNDS) {
        throw changed.get(0);
      }
      changed.forEach(
          table -> link.notices().tell(Code.LOAD_EVENT, table.problem() + " It is loaded again."));
    }
  }

  /**
   * While the Replicat keeps off the tables. Those of different snapshots may not fit together
   * before they have caught up.
   */
  private boolean complete() throws SQLException, IOException {
    gauge.begin("Adding constraints", 0);
    boolean isFinished = schema.finish(false);
    link.copySequences(source, session)
        .forEach(problem -> link.notices().tell(Code.SEQUENCE_SKIPPED, problem));
    return isFinished;
  }

  /**
   * The tables that have come to lack rows through this load: by a rename, or while they were
   * catching up.
   */
  private List<Part.Changed> spoiled() throws SQLException {
    List<TableName> spoiled =
        records.reload().where(state -> state.needsLoadFor(TableState.Cause.LOAD_FAILED));
    session.connection().rollback();
    List<Part.Changed> changed = new ArrayList<>();
    for (Unit unit : units) {
      boolean wasLoaded = loaded.containsKey(unit.target());
      if (unit.recordNames().stream()
          .anyMatch(
              name -> spoiled.contains(name) && (wasLoaded || !failedBefore.contains(name)))) {
        loaded.remove(unit.target());
        passedOver.remove(unit.target());
        drawnIn.add(unit.target());
        changed.add(new Part.Changed(unit.target()));
      }
    }
    return changed;
  }

  private void markFinished() throws SQLException {
    control.lock();
    TableStates states = records.reload();
    records.update(
        Unit.recordNames(units.stream().filter(schema::creates).toList()).stream()
            .filter(name -> states.get(name).isUnfinished() && states.stateOf(name).streams())
            .toList(),
        record -> record.with(TableRecord.Creating.NOTHING));
    session.commit(Lsn.ZERO);
  }

  /** Returns the tables that have to be read again. */
  private List<Part.Changed> round(PendingDdl ddl) throws SQLException, IOException {
    gauge.begin("Looking at the tables", 0);
    Lsn surveyed = Slot.walEnd(source);
    Unit.All all = survey();
    units = all.units();
    List<TableName> strays = strays(all);
    List<Unit> selected = select(all, strays);
    schema.close();
    schema = SchemaWork.prepare(link, order, source, session, records.states(), units, selected);
    requireFit(selected, ddl);
    List<Unit> taken = claim(selected, strays);
    if (taken.isEmpty() && strays.isEmpty()) {
      gauge.begin("Creating tables", 0);
      schema.create();
      return List.of();
    }
    gauge.begin("Taking a snapshot", 0);
    TrailPosition trailEnd = handover.trailEnd();
    try (Snapshot snapshot =
        Snapshot.atKnownLsn(link.source(), "load " + link.replicat().name(), link.notices())) {
      ddl.readUpTo(snapshot.lsn(), source);
      boolean isFirst = isFirstLoad(taken, selected);
      List<Part.Changed> changed = changedSince(taken, isFirst);
      if (changed.isEmpty()
          && !taken.isEmpty()
          && schema.describesSource()
          && ddl.last(surveyed, snapshot.lsn()) != null) {
        changed = List.of(new Part.Changed(taken.get(0).target()));
      }
      if (changed.isEmpty() && placeReplicat(taken, isFirst, snapshot.lsn(), ddl)) {
        changed = changedSince(taken, false);
      }
      if (!changed.isEmpty()) {
        return changed;
      }
      handover.pinAt(trailEnd);
      return fill(taken, strays, snapshot);
    }
  }

  private Unit.All survey() throws SQLException, IOException {
    TableStates states = records.reload();
    session.connection().rollback();
    return Unit.of(link, source, session, states);
  }

  private boolean isWanted(Unit unit) {
    return (drawnIn.contains(unit.target())
            || (unit.matches(order.tables()) && order.targets().test(unit.target())))
        && !loaded.containsKey(unit.target())
        && !passedOver.contains(unit.target());
  }

  /**
   * The tables that wait for a load which cannot come, since the source no longer has a table for
   * them.
   */
  private List<TableName> strays(Unit.All all) {
    Set<TableName> fed = Set.copyOf(Unit.recordNames(all.units()));
    Set<TableName> missed =
        all.missed().stream()
            .flatMap(each -> each.tables().stream())
            .flatMap(table -> table.lineage().stream())
            .collect(toSet());
    TablePattern pattern = order.tables();
    return records.states().all().stream()
        .filter(
            record ->
                record.state().isOwnedByLoad()
                    || record.state() instanceof TableState.NeedsLoad
                    || record.isUnfinished())
        .filter(
            record ->
                !fed.contains(record.target())
                    && record.isMappedBy(link.map())
                    && record.sources().stream().noneMatch(each -> missed.contains(each.name())))
        .filter(
            record ->
                record.state().isOwnedByLoad()
                    || (order.targets().test(record.target())
                        && (pattern == null || record.matches(pattern))))
        .map(TableRecord::target)
        .toList();
  }

  private List<Unit> select(Unit.All all, List<TableName> strays) throws SQLException {
    List<Unit> wanted = units.stream().filter(this::isWanted).toList();
    TableStates states = records.states();
    if (planner == null) {
      link.task().retain(all.byTarget()::containsKey);
      states
          .where(state -> state.needsLoadFor(TableState.Cause.LOAD_FAILED))
          .forEach(failedBefore::add);
      if (order.tables() == null && !order.existing().mends()) {
        all.missed().forEach(missed -> link.notices().tell(Code.LEFT_OUT, missed.fault().text()));
      }
      if (wanted.isEmpty() && strays.isEmpty() && order.creating() != TableRecord.Creating.ALL) {
        throw Unit.noneMatches(link, order.tables());
      }
      link.task()
          .expect(
              wanted.stream()
                  .filter(
                      unit ->
                          !(unit.recordIn(states).state() instanceof TableState.Live)
                              || order.existing().mends())
                  .map(Unit::target)
                  .toList());
    }
    List<Unit> selected = new ArrayList<>();
    for (Unit unit : wanted) {
      selected.add(unit.fidelity().takesRows() ? unit.readable(source, link.source()) : unit);
    }
    return selected;
  }

  /** Before anything is changed. DDL that is on its way may yet make the tables fit. */
  private void requireFit(List<Unit> selected, PendingDdl ddl) throws SQLException, IOException {
    Lsn applied = control.applied();
    Set<TableName> existing =
        new Catalog(session.connection()).existing(selected.stream().map(Unit::target).toList());
    Planner plans = new Planner(link.map(), session);
    try {
      for (Unit unit : selected) {
        if (existing.contains(unit.target()) || !schema.creates(unit)) {
          unit.pipes(plans);
        }
      }
    } catch (Fault misfit) {
      session.connection().rollback();
      Lsn now = Slot.walEnd(source);
      ddl.readUpTo(now, source);
      if (misfit.code() == Code.RIGHT_MISSING || ddl.last(applied, now) == null) {
        throw misfit;
      }
    }
    session.connection().rollback();
  }

  private List<Unit> claim(List<Unit> selected, List<TableName> strays) throws SQLException {
    control.lock();
    TableStates states = records.reload();
    planner =
        planner != null
            ? planner.resuming()
            : LoadPlanner.of(
                order.existing(), selected.stream().map(unit -> unit.recordIn(states)).toList());
    List<Unit> taken =
        new Claim(link, order, session, control, planner)
            .take(selected).stream().map(Claim.Taken::unit).toList();
    if (!taken.isEmpty() && !isFirstLoad(taken, selected)) {
      requireFlowingDdl();
    }
    records.apply(
        strays.stream().filter(name -> states.stateOf(name).isOwnedByLoad()).toList(),
        new TableEvent.Abandoned());
    session.commit(Lsn.ZERO);
    link.show(states);
    selected.forEach(unit -> passedOver.add(unit.target()));
    taken.forEach(unit -> passedOver.remove(unit.target()));
    link.task().settle(selected.stream().map(Unit::target).toList());
    return taken;
  }

  private boolean isFirstLoad(List<Unit> taken, List<Unit> selected) {
    Baseline earlier = records.states().baseline();
    return records.states().isUntouched()
        && !order.existing().mends()
        && taken.size() == selected.size()
        && passedOver.isEmpty()
        && (earlier == null
            || order.tables() == null
            || String.valueOf(order.tables()).equals(String.valueOf(earlier.tables())));
  }

  private void requireFlowingDdl() {
    String stopped = link.upstream().stopped();
    if (link.upstream().capturesDdl() && stopped != null) {
      throw new Fault(
          Code.NO_FEED,
          "The DDL before a load's snapshot has to be applied first, and "
              + stopped
              + " does not run.",
          "START " + stopped + ", and try again.");
    }
  }

  /**
   * Those that are no longer fed as they were surveyed. A first load must also miss no new table.
   */
  private List<Part.Changed> changedSince(List<Unit> taken, boolean isFirst)
      throws SQLException, IOException {
    Map<TableName, Unit> now = survey().byTarget();
    Set<TableName> known = units.stream().map(Unit::target).collect(toSet());
    Stream<Unit> added =
        now.values().stream()
            .filter(unit -> isFirst && isWanted(unit) && !known.contains(unit.target()));
    Stream<Unit> newlyUnfinished =
        units.stream()
            .filter(
                unit -> unit.recordIn(records.states()).isUnfinished() && !schema.creates(unit));
    return Stream.of(
            taken.stream().filter(unit -> !unit.isUnchangedIn(now)), added, newlyUnfinished)
        .flatMap(some -> some)
        .map(Unit::target)
        .distinct()
        .map(Part.Changed::new)
        .toList();
  }

  /** Gives the target the snapshot's structure. Returns whether that took DDL from the trail. */
  private boolean placeReplicat(List<Unit> taken, boolean isFirst, Lsn snapshot, PendingDdl ddl)
      throws SQLException, IOException {
    Lsn applied = control.lock();
    TableStates states = records.reload();
    Baseline earlier = states.baseline();
    Lsn pendingFrom = earlier == null ? applied : applied.max(earlier.snapshot());
    Baseline baseline = new Baseline(snapshot, order.tables());
    boolean jumps =
        isFirst
            && states.isUntouched()
            && new FirstLoad(
                    link.map(),
                    session.connection(),
                    baseline,
                    order.creating() != TableRecord.Creating.NOTHING)
                .makesNeedless(ddl.netChanges(pendingFrom, snapshot));
    if (jumps) {
      records.setBaseline(baseline);
    } else if (!taken.isEmpty()) {
      requireFlowingDdl();
    }
    records.apply(Unit.recordNames(taken), new TableEvent.SnapshotTaken(snapshot));
    session.commit(Lsn.ZERO);
    if (jumps
        && link.upstream().capturesDdl()
        && link.upstream().stopped() != null
        && taken.stream().anyMatch(unit -> !schema.creates(unit))) {
      link.notices()
          .tell(
              Code.LEFT_OUT,
              link.upstream().stopped()
                  + " does not run. DDL that it has yet to pass on, and that came before this load, is not applied: the target's tables are taken as they are.");
    }
    Lsn last =
        jumps
            ? null
            : ddl.last(
                earlier != null && earlier.tables() == null ? pendingFrom : applied, snapshot);
    if (last != null) {
      gauge.begin("Waiting for the Replicat to apply the DDL before the snapshot", 0);
      Set<Integer> expendable = new HashSet<>(ddl.droppedBefore(snapshot));
      taken.forEach(unit -> expendable.addAll(unit.oids()));
      handover.advance(
          new PostgresSink.Errand(new Lsn(last.value() + 1), expendable),
          control,
          session.connection());
    }
    return last != null;
  }

  private List<Part.Changed> fill(List<Unit> taken, List<TableName> strays, Snapshot snapshot)
      throws SQLException, IOException {
    control.lock();
    TableStates states = records.reload();
    records.update(
        strays.stream().filter(states::has).toList(),
        record ->
            record
                .after(new TableEvent.Unmapped(snapshot.lsn()))
                .with(TableRecord.Creating.NOTHING));
    List<Claim.Taken> planned =
        new Claim(link, order, session, control, requireNonNull(planner)).planAgain(taken);
    session.commit(Lsn.ZERO);
    gauge.begin("Creating tables", 0);
    schema.create();
    if (!taken.isEmpty()) {
      link.notices()
          .tell(
              Code.LOAD_EVENT,
              "Loading "
                  + taken.size()
                  + (taken.size() == 1 ? " table" : " tables")
                  + " of "
                  + link.replicat().title()
                  + " as of LSN "
                  + snapshot.lsn()
                  + ".");
    }
    return new Filling(
            link, order, snapshot, schema, gauge, table -> loaded.put(table.table(), table))
        .fill(planned, session, records);
  }
}
