package io.pgtrail.migrate.load;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.snapshot.ComparisonGroup;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.Difference;
import io.pgtrail.migrate.snapshot.LeafTable;
import io.pgtrail.migrate.snapshot.Slice;
import io.pgtrail.migrate.snapshot.Snapshot;
import io.pgtrail.migrate.snapshot.SnapshotReader;
import io.pgtrail.migrate.snapshot.SourceMapping;
import io.pgtrail.migrate.snapshot.TableCopier;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.migrate.snapshot.WorkerSessions;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/**
 * Copies the claimed tables under one snapshot, and marks each CATCHING_UP once it is complete.
 * Slices commit separately, so a crash leaves a LOADING table with some rows, which the next load
 * removes.
 */
final class SnapshotCopy {
  private static final int MAX_TRUNCATED_AT_ONCE = 200;

  private final PipelineSpec spec;
  private final LoadOrder order;
  private final Snapshot snapshot;
  private final SchemaWork schema;
  private final TaskProgress progress;
  private final Consumer<Load.Loaded> done;
  private final Map<TableName, LeafTable.Changed> changed = new ConcurrentHashMap<>();

  SnapshotCopy(
      PipelineSpec spec,
      LoadOrder order,
      Snapshot snapshot,
      SchemaWork schema,
      TaskProgress progress,
      Consumer<Load.Loaded> done) {
    this.spec = spec;
    this.order = order;
    this.snapshot = snapshot;
    this.schema = schema;
    this.progress = progress;
    this.done = done;
  }

  /** Returns the tables that the source altered or rewrote during the copy. They stay LOADING. */
  List<LeafTable.Changed> fill(List<Claim.Taken> taken, ApplySession session, StateTable records)
      throws SQLException {
    Planner planner = new Planner(spec.map(), session);
    TargetFeeders feeders =
        records.feedersOf(
            TargetTable.recordNames(taken.stream().map(Claim.Taken::targetTable).toList()));
    List<CopyWorkers.Job> jobs = new ArrayList<>();
    Map<TableDescription, TargetTable> toEmpty = new LinkedHashMap<>();
    // The largest table goes first, so that its indexes are built while the others are copied.
    for (Claim.Taken each :
        taken.stream()
            .sorted(Comparator.comparingLong(one -> -one.targetTable().pages()))
            .toList()) {
      TargetTable targetTable = each.targetTable();
      List<TableCopier> copiers = targetTable.copiers(planner);
      if (each.step() == LoadPlanner.Step.ADD || each.step() == LoadPlanner.Step.MERGE) {
        List<ComparisonGroup> shares =
            ComparisonGroup.of(
                targetTable,
                copiers,
                snapshot,
                feeders,
                LoadPlanner.keepsExtraRows(order.existing(), targetTable.fidelity()));
        jobs.add(worker -> attempt(targetTable, () -> byDifference(each, copiers, shares, worker)));
      } else if (each.step() == LoadPlanner.Step.COPY) {
        if (session.hasRows(copiers.get(0).plan().target())) {
          toEmpty.put(copiers.get(0).plan().target(), targetTable);
        }
        addSlices(targetTable, copiers, jobs);
      } else {
        jobs.add(
            worker ->
                attempt(
                    targetTable,
                    () ->
                        finish(
                            targetTable,
                            copiers,
                            worker,
                            new Load.Loaded(targetTable.target(), 0, null))));
      }
    }
    empty(toEmpty, session, records);
    progress.begin(
        "Loading",
        taken.stream().mapToLong(each -> each.targetTable().pages()).sum() + jobs.size());
    CopyWorkers.run(spec, TaskLog.Kind.LOAD, order.workers(), jobs);
    return List.copyOf(changed.values());
  }

  /**
   * Truncates tables together, or deletes their rows if a foreign key or a privilege forbids it.
   */
  private void empty(
      Map<TableDescription, TargetTable> targetTables, ApplySession session, StateTable records)
      throws SQLException {
    List<TableDescription> tables = List.copyOf(targetTables.keySet());
    for (int start = 0; start < tables.size(); start += MAX_TRUNCATED_AT_ONCE) {
      List<TableDescription> some =
          tables.subList(start, Math.min(tables.size(), start + MAX_TRUNCATED_AT_ONCE));
      spec.checkpoints().markForFilterTable(session.connection());
      if (!truncate(some, session)) {
        for (TableDescription table : some) {
          if (!truncate(List.of(table), session)) {
            Sql.execute(session.connection(), "DELETE FROM " + table.only());
          }
        }
      }
      // The feeders are read after the TRUNCATE, whose lock has waited for any other writer's
      // commit.
      TargetFeeders feeders =
          records.feedersOf(TargetTable.recordNames(some.stream().map(targetTables::get).toList()));
      for (TableDescription table : some) {
        TargetTable targetTable = requireNonNull(targetTables.get(table));
        String other = targetTable.otherSourceIn(feeders, "");
        if (other != null) {
          throw new Fault(
              Code.TARGET_NOT_EMPTY,
              "Since the load began, " + targetTable.target() + " is also fed by " + other + ".",
              "Run the LOAD again, which then keeps those rows.");
        }
      }
      session.commit();
    }
    session.connection().rollback();
  }

  private static boolean truncate(List<TableDescription> tables, ApplySession session)
      throws SQLException {
    try {
      session.guarded(
          () ->
              Sql.update(
                  session.connection(),
                  "TRUNCATE "
                      + tables.stream().map(TableDescription::only).collect(joining(", "))));
      return true;
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.NOT_SUPPORTED) || SqlFaults.is(e, SqlFaults.NO_RIGHT)) {
        return false;
      }
      throw e;
    }
  }

  private void addSlices(
      TargetTable targetTable, List<TableCopier> copiers, List<CopyWorkers.Job> jobs) {
    List<Map.Entry<TableCopier, Slice>> slices =
        copiers.stream()
            .flatMap(
                copier ->
                    copier.feeder().rows().slices(order.workers()).stream()
                        .map(slice -> Map.entry(copier, slice)))
            .toList();
    AtomicInteger left = new AtomicInteger(slices.size());
    AtomicLong rows = new AtomicLong();
    if (slices.isEmpty()) {
      jobs.add(
          worker ->
              attempt(
                  targetTable,
                  () ->
                      finish(
                          targetTable,
                          copiers,
                          worker,
                          new Load.Loaded(targetTable.target(), 0, null))));
    }
    for (Map.Entry<TableCopier, Slice> slice : slices) {
      jobs.add(
          worker ->
              attempt(
                  targetTable,
                  () -> {
                    snapshot.enter(worker.source());
                    spec.checkpoints().markForFilterTable(worker.target().connection());
                    long copied =
                        slice
                            .getKey()
                            .copy(worker, snapshot, slice.getValue(), targetTable.target().sql());
                    worker.target().commit();
                    worker.source().rollback();
                    rows.addAndGet(copied);
                    progress.add(slice.getValue().pages(), copied);
                    if (left.decrementAndGet() == 0) {
                      schema.addIndexes(targetTable, worker.target());
                      finish(
                          targetTable,
                          copiers,
                          worker,
                          new Load.Loaded(targetTable.target(), rows.get(), null));
                    }
                  }));
    }
  }

  private void byDifference(
      Claim.Taken taken,
      List<TableCopier> copiers,
      List<ComparisonGroup> shares,
      WorkerSessions worker)
      throws SQLException, IOException {
    TargetTable targetTable = taken.targetTable();
    schema.addIndexes(targetTable, worker.target());
    snapshot.enter(worker.source());
    spec.checkpoints().markForFilterTable(worker.target().connection());
    long rows = 0;
    List<Difference.Rows> found = new ArrayList<>();
    for (ComparisonGroup group : shares) {
      Difference difference = new Difference(worker, group);
      rows += difference.fetch(snapshot, copier -> "true");
      // Nothing that is there can be ours, and an equal row of another source is a row of its own.
      if (targetTable.fidelity().isHistory()
          || (group.otherSource() != null && taken.step() == LoadPlanner.Step.ADD)) {
        difference.appendAll();
        continue;
      }
      found.addAll(difference.find("true"));
      difference.mend();
      if (group.otherSource() != null) {
        spec.notices()
            .tell(
                Code.LEFT_OUT,
                targetTable.target()
                    + " is also fed by "
                    + group.otherSource()
                    + ", so rows that the source no longer has were left there. A constant in the key, such as COLMAP (site = 'eu'), would tell whose they are.");
      }
    }
    progress.add(targetTable.pages(), rows);
    finish(
        targetTable,
        copiers,
        worker,
        new Load.Loaded(
            targetTable.target(), rows, taken.step() == LoadPlanner.Step.MERGE ? found : null));
  }

  /** Commits the worker's open transaction with the new state. */
  private void finish(
      TargetTable targetTable, List<TableCopier> copiers, WorkerSessions worker, Load.Loaded result)
      throws SQLException {
    Connection target = worker.target().connection();
    for (SourceMapping feeder :
        targetTable.fidelity().takesRows() ? targetTable.feeders() : List.<SourceMapping>of()) {
      new SnapshotReader(snapshot, worker.source()).requireUnchanged(feeder.rows());
    }
    TableDescription table = copiers.get(0).plan().target();
    if (!Catalog.areUnaltered(target, List.of(table))) {
      throw new Fault(
          Code.TABLE_CHANGED,
          "Target table " + targetTable.target() + " was altered while it was being loaded.",
          "Run the LOAD again.");
    }
    boolean hasUnloggedRows = table.unlogged() && worker.target().hasRows(table);
    Map<TableName, List<RecordedSource>> sources =
        copiers.stream()
            .collect(
                groupingBy(
                    copier -> copier.feeder().route().target(),
                    Collectors.mapping(
                        copier ->
                            copier
                                .feeder()
                                .recorded(spec.map())
                                .withScope(copier.scope(snapshot).text()),
                        Collectors.toList())));
    spec.control(target)
        .records()
        .update(
            sources.keySet(),
            record ->
                record
                    .after(new TableEvent.Copied(snapshot.lsn()))
                    .provenFor(requireNonNull(sources.get(record.target())))
                    .withUnloggedRows(
                        hasUnloggedRows && record.target().equals(targetTable.target())));
    worker.target().commit();
    if (result.changed() == null && result.rows() > 0) {
      Sql.execute(target, "ANALYZE " + targetTable.target().sql());
      worker.target().commit();
    }
    done.accept(result);
  }

  @FunctionalInterface
  private interface Step {
    void run() throws SQLException, IOException;
  }

  private void attempt(TargetTable targetTable, Step step) throws IOException {
    try {
      if (!changed.containsKey(targetTable.target())) {
        step.run();
      }
      progress.add(1, 0);
    } catch (LeafTable.Changed table) {
      changed.put(targetTable.target(), table);
    } catch (SQLException e) {
      Fault fault = spec.fault(e, "load " + targetTable.target());
      throw new Fault(
          fault.code(),
          fault.problem(),
          fault.remedy()
              + " LOAD "
              + spec.replicat().title()
              + " then keeps the tables that are finished.",
          e);
    }
  }
}
