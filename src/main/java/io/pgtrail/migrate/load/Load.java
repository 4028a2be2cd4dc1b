package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.snapshot.Difference;
import io.pgtrail.migrate.snapshot.LeafTable;
import io.pgtrail.migrate.snapshot.Snapshot;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SourceSequences;
import io.pgtrail.replicat.ApplyRequest;
import io.pgtrail.schema.Catalog;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.TargetSequences;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.state.Baseline;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailPosition;
import java.io.Closeable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Copies a source's tables to a Replicat's target, and hands them over to the stream without a gap
 * or an overlap, whether the Replicat runs or not.
 *
 * <p>A table is committed as LOADING before the snapshot is taken. The Replicat then applies all
 * DDL before the snapshot, and none after it, so the table has the snapshot's structure when it
 * gets its rows. It is CATCHING_UP once it has them all, and LIVE once a second cursor has applied
 * what the Replicat passed over. After a crash, {@link Handover#settle} goes on from those states
 * and a pin on the trail.
 */
public final class Load {
  /** A round is repeated for the tables that the source changes under it. */
  private static final int MAX_ROUNDS = 8;

  /** Reports a loaded table. {@code changed} is null unless only the difference was written. */
  public record Loaded(TableName table, long rows, @Nullable List<Difference.Rows> changed) {}

  private final PipelineSpec spec;
  private final LoadOrder order;
  private final TaskProgress progress;
  private final Connection source;
  private final ApplySession session;
  private final Control control;
  private final StateTable records;
  private final Handover handover;
  private final Map<TableName, Loaded> loaded = new ConcurrentHashMap<>();
  private final Set<TableName> skipped = new HashSet<>();

  /** The tables whose last load had failed before this one, with the LSN of its snapshot. */
  private final Map<TableName, Lsn> failedBefore = new HashMap<>();

  /** These stay wanted in later rounds, though a rename may take them out of the order. */
  private final Set<TableName> claimed = new HashSet<>();

  private SchemaWork schema = SchemaWork.NONE;
  private List<TargetTable> targetTables = List.of();
  private @Nullable LoadPlanner planner;

  private Load(
      PipelineSpec spec,
      LoadOrder order,
      TaskProgress progress,
      Connection source,
      ApplySession session)
      throws IOException {
    this.spec = spec;
    this.order = order;
    this.progress = progress;
    this.source = source;
    this.session = session;
    this.control = spec.control(session.connection());
    this.records = control.records();
    this.handover = Handover.of(spec);
  }

  /** The caller must hold the task lock, and have run {@link Handover#settle}. */
  public static List<Loaded> run(PipelineSpec spec, LoadOrder order, TaskProgress progress)
      throws IOException {
    try (Closeable settled = () -> Handover.of(spec).settle()) {
      return spec.withSessions(
          TaskLog.Kind.LOAD,
          (source, session) -> {
            Load load = new Load(spec, order, progress, source, session);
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
      List<LeafTable.Changed> changed;
      try (PendingDdl ddl = new PendingDdl(spec, handover.pinAtReplicat())) {
        changed = new ArrayList<>(round(ddl));
      }
      boolean isFinished = changed.isEmpty() && addConstraintsAndSequences();
      progress.begin("Catching up with the Replicat", 0);
      handover.catchUp();
      changed.addAll(failedTables());
      if (changed.isEmpty()) {
        if (isFinished || schema.finish(true)) {
          markFinished();
        }
        return;
      }
      if (round == MAX_ROUNDS) {
        throw changed.get(0);
      }
      changed.forEach(
          table -> spec.tell(Code.LOAD_EVENT, table.problem() + " It is loaded again."));
    }
  }

  /**
   * Runs before the catch-up. Constraints between tables of different snapshots may still fail
   * then, so false means that they are tried again after it.
   */
  private boolean addConstraintsAndSequences() throws SQLException, IOException {
    progress.begin("Adding constraints", 0);
    boolean isFinished = schema.finish(false);
    SourceSequences sequences = spec.sequences(source);
    Stream.concat(
            sequences.problems(spec.source()).stream(),
            spec
                .setSequences(sequences.values(), TargetSequences.Move.EITHER_WAY, session)
                .stream())
        .forEach(problem -> spec.tell(Code.SEQUENCE_SKIPPED, problem));
    return isFinished;
  }

  /** Returns the tables that a rename or a failed catch-up has left NEEDS_LOAD during this load. */
  private List<LeafTable.Changed> failedTables() throws SQLException {
    List<TableName> failedTables = records.reload().where(Load::hasFailed);
    session.connection().rollback();
    List<LeafTable.Changed> changed = new ArrayList<>();
    for (TargetTable table : targetTables) {
      boolean wasLoaded = loaded.containsKey(table.target());
      if (table.recordNames().stream()
          .anyMatch(
              name ->
                  failedTables.contains(name) && (wasLoaded || !failedBefore.containsKey(name)))) {
        loaded.remove(table.target());
        skipped.remove(table.target());
        claimed.add(table.target());
        changed.add(new LeafTable.Changed(table.target()));
      }
    }
    return changed;
  }

  private static boolean hasFailed(TableState state) {
    return state.needsLoadFor(TableState.Cause.LOAD_FAILED);
  }

  private void markFinished() throws SQLException {
    control.lock();
    TableStates states = records.reload();
    records.update(
        TargetTable.recordNames(targetTables.stream().filter(schema::creates).toList()).stream()
            .filter(name -> states.get(name).isUnfinished() && states.stateOf(name).streams())
            .toList(),
        record -> record.with(TableRecord.Creating.NOTHING));
    session.commit();
  }

  /** Returns the tables that have to be read again. */
  private List<LeafTable.Changed> round(PendingDdl ddl) throws SQLException, IOException {
    progress.begin("Looking at the tables", 0);
    Lsn surveyed = Slot.walEnd(source);
    TargetTable.All all = survey();
    targetTables = all.targetTables();
    List<TableName> orphans = orphans(all);
    List<TargetTable> selected;
    try {
      selected = select(all, orphans);
    } catch (LeafTable.Changed sinceTheSurvey) {
      return List.of(sinceTheSurvey);
    }
    schema.close();
    schema =
        SchemaWork.prepare(spec, order, source, session, records.states(), targetTables, selected);
    requireFit(selected, ddl);
    List<TargetTable> taken = claim(selected);
    if (taken.isEmpty() && orphans.isEmpty()) {
      progress.begin("Creating tables", 0);
      schema.create();
      return List.of();
    }
    progress.begin("Taking a snapshot", 0);
    TrailPosition trailEnd = handover.trailEnd();
    try (Snapshot snapshot =
        Snapshot.atKnownLsn(spec.source(), "load " + spec.replicat().name(), spec.notices())) {
      ddl.readUpTo(snapshot.lsn(), source);
      boolean isFirst = isFirstLoad(taken, selected);
      List<LeafTable.Changed> changed = changedSince(taken, isFirst);
      if (changed.isEmpty()
          && !taken.isEmpty()
          && schema.describesSource()
          && ddl.last(surveyed, snapshot.lsn()) != null) {
        // DDL since the survey may have outdated the definitions. Any table forces a new round.
        changed = List.of(new LeafTable.Changed(taken.get(0).target()));
      }
      if (changed.isEmpty() && alignStructure(taken, isFirst, snapshot.lsn(), ddl)) {
        changed = changedSince(taken, false);
      }
      if (!changed.isEmpty()) {
        return changed;
      }
      // The snapshot has every commit before this position, so the cursor can start here.
      handover.pinAt(trailEnd);
      return fill(taken, orphans, snapshot);
    }
  }

  private TargetTable.All survey() throws SQLException, IOException {
    TableStates states = records.reload();
    session.connection().rollback();
    return TargetTable.of(spec, source, session, states);
  }

  private boolean isWanted(TargetTable table) {
    return (claimed.contains(table.target())
            || (table.matches(order.tables())
                && order.targets().test(table.target())
                && table.feeders().stream()
                    .anyMatch(feeder -> order.sources().test(feeder.rows().definition().name()))))
        && !loaded.containsKey(table.target())
        && !skipped.contains(table.target());
  }

  /** Returns the tables that wait for a load, but whose source table no longer exists. */
  private List<TableName> orphans(TargetTable.All all) {
    Set<TableName> fed = Set.copyOf(TargetTable.recordNames(all.targetTables()));
    Set<TableName> missed =
        all.missed().stream()
            .flatMap(each -> each.tables().stream())
            .flatMap(table -> table.lineage().stream())
            .collect(toSet());
    TablePattern pattern = order.tables();
    Predicate<TableRecord> isOrdered =
        record ->
            (record.state() instanceof TableState.NeedsLoad || record.isUnfinished())
                && order.targets().test(record.target())
                && (pattern == null || record.matches(pattern));
    return records.states().all().stream()
        .filter(record -> record.state().isOwnedByLoad() || isOrdered.test(record))
        .filter(record -> !fed.contains(record.target()) && record.isMappedBy(spec.map()))
        .filter(record -> record.sources().stream().noneMatch(each -> missed.contains(each.name())))
        .map(TableRecord::target)
        .toList();
  }

  private List<TargetTable> select(TargetTable.All all, List<TableName> orphans)
      throws SQLException {
    List<TargetTable> wanted = targetTables.stream().filter(this::isWanted).toList();
    TableStates states = records.states();
    if (planner == null) {
      spec.task().retain(all.byTarget()::containsKey);
      states
          .where(Load::hasFailed)
          .forEach(
              table ->
                  failedBefore.put(table, ((TableState.NeedsLoad) states.stateOf(table)).since()));
      if (order.tables() == null && !order.existing().repairs()) {
        all.missed().forEach(missed -> spec.tell(Code.LEFT_OUT, missed.fault().text()));
      }
      if (wanted.isEmpty() && orphans.isEmpty() && order.creating() != TableRecord.Creating.ALL) {
        throw TargetTable.noneMatches(spec, order.tables());
      }
      Predicate<TargetTable> isLive =
          table -> table.recordIn(states).state() instanceof TableState.Live;
      List<TargetTable> due =
          order.existing().repairs() ? wanted : wanted.stream().filter(isLive.negate()).toList();
      spec.task().expect(TargetTable.names(due));
    }
    List<TargetTable> selected = new ArrayList<>();
    for (TargetTable table : wanted) {
      selected.add(table.fidelity().takesRows() ? table.readable(source, spec.source()) : table);
    }
    return selected;
  }

  /** Fails early if a target table does not fit its source, unless pending DDL may correct that. */
  private void requireFit(List<TargetTable> selected, PendingDdl ddl)
      throws SQLException, IOException {
    Lsn applied = control.applied();
    Set<TableName> existing =
        new Catalog(session.connection()).existing(TargetTable.names(selected));
    Planner plans = new Planner(spec.map(), session);
    try {
      for (TargetTable table : selected) {
        if (existing.contains(table.target()) || !schema.creates(table)) {
          table.copiers(plans);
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

  /** Commits the tables that the planner takes as LOADING, and returns them. */
  private List<TargetTable> claim(List<TargetTable> selected) throws SQLException {
    control.lock();
    TableStates states = records.reload();
    planner =
        planner != null
            ? planner.resuming()
            : LoadPlanner.of(
                order.existing(), selected.stream().map(table -> table.recordIn(states)).toList());
    List<TargetTable> taken =
        Claim.Taken.tables(new Claim(spec, order, session, control, planner).take(selected));
    if (!taken.isEmpty() && !isFirstLoad(taken, selected)) {
      requireFlowingDdl();
    }
    // A table left LOADING by an earlier round would hold back the DDL that this one awaits.
    List<TableName> left = new ArrayList<>(states.where(TableState::isOwnedByLoad));
    left.removeAll(Set.copyOf(TargetTable.recordNames(taken)));
    records.apply(left, new TableEvent.Abandoned());
    session.commit();
    spec.show(states);
    selected.forEach(table -> skipped.add(table.target()));
    taken.forEach(table -> skipped.remove(table.target()));
    claimed.addAll(TargetTable.names(taken));
    spec.task().settle(TargetTable.names(selected));
    return taken;
  }

  private boolean isFirstLoad(List<TargetTable> taken, List<TargetTable> selected) {
    Baseline earlier = records.states().baseline();
    return records.states().isUntouched()
        && !order.existing().repairs()
        && taken.size() == selected.size()
        && skipped.isEmpty()
        && (earlier == null
            || order.tables() == null
            || String.valueOf(order.tables()).equals(String.valueOf(earlier.tables())));
  }

  private void requireFlowingDdl() {
    String stopped = spec.upstream().stopped();
    if (spec.upstream().capturesDdl() && stopped != null) {
      throw new Fault(
          Code.NO_FEED,
          "The DDL before a load's snapshot has to be applied first, and %s does not run."
              .formatted(stopped),
          "START " + stopped + ", and try again.");
    }
  }

  /** Returns the tables whose sources changed since the survey, and new ones in a first load. */
  private List<LeafTable.Changed> changedSince(List<TargetTable> taken, boolean isFirst)
      throws SQLException, IOException {
    Map<TableName, TargetTable> now = survey().byTarget();
    Set<TableName> known = targetTables.stream().map(TargetTable::target).collect(toSet());
    List<TargetTable> changed = new ArrayList<>(taken);
    changed.removeIf(table -> table.isUnchangedIn(now));
    now.values().stream()
        .filter(table -> isFirst && isWanted(table) && !known.contains(table.target()))
        .forEach(changed::add);
    targetTables.stream()
        .filter(table -> table.recordIn(records.states()).isUnfinished() && !schema.creates(table))
        .forEach(changed::add);
    return TargetTable.names(changed).stream().distinct().map(LeafTable.Changed::new).toList();
  }

  /**
   * Stores the snapshot's LSN, and has the DDL before it applied, unless a first load makes that
   * needless. Returns whether any DDL was applied.
   */
  private boolean alignStructure(
      List<TargetTable> taken, boolean isFirst, Lsn snapshot, PendingDdl ddl)
      throws SQLException, IOException {
    Lsn applied = control.lock();
    TableStates states = records.reload();
    Baseline earlier = states.baseline();
    Lsn pendingFrom = earlier == null ? applied : applied.max(earlier.snapshot());
    Baseline baseline = new Baseline(snapshot, order.tables());
    boolean creates = order.creating() != TableRecord.Creating.NOTHING;
    FirstLoad firstLoad = new FirstLoad(spec.map(), session.connection(), baseline, creates);
    boolean skipsDdl =
        isFirst
            && states.isUntouched()
            && firstLoad.makesNeedless(ddl.netChanges(pendingFrom, snapshot));
    if (skipsDdl) {
      records.setBaseline(baseline);
    } else if (!taken.isEmpty()) {
      requireFlowingDdl();
    }
    records.apply(TargetTable.recordNames(taken), new TableEvent.SnapshotTaken(snapshot));
    session.commit();
    if (skipsDdl
        && spec.upstream().capturesDdl()
        && spec.upstream().stopped() != null
        && taken.stream().anyMatch(table -> !schema.creates(table))) {
      spec.tell(
          Code.LEFT_OUT,
          spec.upstream().stopped()
              + " does not run. DDL that it has yet to pass on, and that came before this load, is not applied: the target's tables are taken as they are.");
    }
    Lsn from = earlier != null && earlier.tables() == null ? pendingFrom : applied;
    Lsn last = skipsDdl ? null : ddl.last(from, snapshot);
    if (last != null) {
      spec.requireShortDelay("For the DDL before it, the load");
      progress.begin("Waiting for the Replicat to apply the DDL before the snapshot", 0);
      Set<Integer> expendable = new HashSet<>(ddl.droppedBefore(snapshot));
      taken.forEach(table -> expendable.addAll(table.oids()));
      handover.advance(
          new ApplyRequest(new Lsn(last.value() + 1), expendable), control, session.connection());
    }
    return last != null;
  }

  /** Creates the tables and copies their rows. Returns those that have to be read again. */
  private List<LeafTable.Changed> fill(
      List<TargetTable> taken, List<TableName> orphans, Snapshot snapshot)
      throws SQLException, IOException {
    control.lock();
    TableStates states = records.reload();
    TableEvent unmapped = new TableEvent.Unmapped(snapshot.lsn());
    records.update(
        orphans.stream().filter(states::has).toList(),
        record -> record.after(unmapped).with(TableRecord.Creating.NOTHING));
    List<Claim.Taken> planned =
        new Claim(spec, order, session, control, requireNonNull(planner)).planAgain(taken);
    session.commit();
    progress.begin("Creating tables", 0);
    schema.create();
    schema.copyLargeObjects(snapshot);
    if (!taken.isEmpty()) {
      String count = taken.size() + (taken.size() == 1 ? " table" : " tables");
      spec.tell(
          Code.LOAD_EVENT,
          "Loading %s of %s as of LSN %s."
              .formatted(count, spec.replicat().title(), snapshot.lsn()));
    }
    return new SnapshotCopy(spec, order, snapshot, schema, progress, loaded)
        .fill(planned, new BegunCopies(spec, snapshot, failedBefore), session, records);
  }
}
