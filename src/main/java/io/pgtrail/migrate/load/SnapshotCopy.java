package io.pgtrail.migrate.load;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.load.LoadPlanner.Step;
import io.pgtrail.migrate.snapshot.ComparisonGroup;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.CopyWorkers.Job;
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
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.TablePlan;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Copies the claimed tables under one snapshot, and marks each CATCHING_UP once it is complete.
 * Slices commit separately, so a crash leaves a LOADING table with some rows, of which the next
 * load keeps what {@link BegunCopies} allows.
 */
final class SnapshotCopy {
  private static final int MAX_TRUNCATED_AT_ONCE = 200;

  private final PipelineSpec spec;
  private final LoadOrder order;
  private final Snapshot snapshot;
  private final SchemaWork schema;
  private final TaskProgress progress;
  private final Map<TableName, Load.Loaded> loaded;
  private final Map<TableName, LeafTable.Changed> changed = new ConcurrentHashMap<>();

  SnapshotCopy(
      PipelineSpec spec,
      LoadOrder order,
      Snapshot snapshot,
      SchemaWork schema,
      TaskProgress progress,
      Map<TableName, Load.Loaded> loaded) {
    this.spec = spec;
    this.order = order;
    this.snapshot = snapshot;
    this.schema = schema;
    this.progress = progress;
    this.loaded = loaded;
  }

  /** Returns the tables that the source altered or rewrote during the copy. They stay LOADING. */
  List<LeafTable.Changed> fill(
      List<Claim.Taken> taken, BegunCopies begun, ApplySession session, StateTable records)
      throws SQLException, IOException {
    Planner planner = new Planner(spec.map(), session);
    TargetFeeders feeders = records.feedersOf(TargetTable.recordNames(Claim.Taken.tables(taken)));
    List<Job> first = new ArrayList<>();
    List<Job> last = new ArrayList<>();
    Map<TableDescription, TargetTable> toEmpty = new LinkedHashMap<>();
    // The largest table goes first, so that its indexes are built while the others are copied.
    for (Claim.Taken each :
        taken.stream().sorted(comparingLong(one -> -one.table().pages())).toList()) {
      TargetTable table = each.table();
      List<TableCopier> copiers = table.copiers(planner);
      TablePlan plan = copiers.get(0).plan();
      // The functions of a table's checks may read other tables, so those get their rows first.
      List<Job> jobs = plan.searchPath().isEmpty() ? first : last;
      if (each.step() == Step.ADD || each.step() == Step.MERGE) {
        boolean keepsExtraRows = LoadPlanner.keepsExtraRows(order.existing(), table.fidelity());
        List<ComparisonGroup> groups =
            ComparisonGroup.of(table, copiers, snapshot, feeders, keepsExtraRows);
        jobs.add(guarded(table, worker -> byDifference(each, copiers, groups, worker)));
      } else if (each.step() == Step.COPY) {
        // A hash partition that has just been made is written through a parent that others fill
        // too.
        boolean isOwn = plan.target().name().equals(table.target());
        BegunCopies.Rest rest = isOwn ? begun.begin(copiers, order.workers(), session) : null;
        if (isOwn && rest == null && session.hasRows(plan.target())) {
          toEmpty.put(plan.target(), table);
        }
        jobs.addAll(inSlices(table, copiers, rest));
      } else {
        jobs.add(withoutRows(table, copiers));
      }
    }
    empty(toEmpty, session, records);
    begun.save();
    long pages = taken.stream().mapToLong(each -> each.table().pages()).sum();
    progress.begin("Loading", pages + first.size() + last.size());
    CopyWorkers.run(spec, TaskLog.Kind.LOAD, order.workers(), first);
    CopyWorkers.run(spec, TaskLog.Kind.LOAD, order.workers(), last);
    return List.copyOf(changed.values());
  }

  /** Truncates the tables, or deletes their rows if a foreign key or privilege forbids that. */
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
            session.runOn(List.of(table.name()), "DELETE FROM " + table.only());
          }
        }
      }
      // The feeders are read after the TRUNCATE, whose lock has waited for other writers' commits.
      List<TargetTable> emptied = some.stream().map(targetTables::get).toList();
      TargetFeeders feeders = records.feedersOf(TargetTable.recordNames(emptied));
      for (TargetTable table : emptied) {
        String other = table.otherSourceIn(feeders, "");
        if (other != null) {
          throw new Fault(
              Code.TARGET_NOT_EMPTY,
              "Since the load began, " + table.target() + " is also fed by " + other + ".",
              "Run the LOAD again, which then keeps those rows.");
        }
      }
      session.commit();
    }
    session.connection().rollback();
  }

  private static boolean truncate(List<TableDescription> tables, ApplySession session)
      throws SQLException {
    String sql = "TRUNCATE " + tables.stream().map(TableDescription::only).collect(joining(", "));
    try {
      session.runGuarded(
          () -> session.runOn(tables.stream().map(TableDescription::name).toList(), sql));
      return true;
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.NOT_SUPPORTED) || SqlFaults.is(e, SqlFaults.NO_RIGHT)) {
        return false;
      }
      throw e;
    }
  }

  private Job withoutRows(TargetTable table, List<TableCopier> copiers) {
    return guarded(table, worker -> finish(table, copiers, worker, 0, null));
  }

  /** Makes a job for each slice. The last to commit builds the indexes and marks the table. */
  private List<Job> inSlices(
      TargetTable table, List<TableCopier> copiers, BegunCopies.@Nullable Rest rest) {
    List<Job> jobs = new ArrayList<>();
    AtomicInteger left = new AtomicInteger();
    AtomicLong rows = new AtomicLong(rest == null ? 0 : rest.keptRows());
    for (TableCopier copier : copiers) {
      for (Slice slice :
          rest != null ? rest.slices() : copier.feeder().rows().slices(order.workers())) {
        Job job =
            worker -> {
              rows.addAndGet(copy(copier, slice, copier.plan().target().name(), worker));
              if (left.decrementAndGet() == 0) {
                schema.addIndexes(table, worker.target());
                finish(table, copiers, worker, rows.get(), null);
              }
            };
        jobs.add(guarded(table, job));
      }
    }
    left.set(jobs.size());
    return jobs.isEmpty() ? List.of(withoutRows(table, copiers)) : jobs;
  }

  private long copy(TableCopier copier, Slice slice, TableName into, WorkerSessions worker)
      throws SQLException, IOException {
    snapshot.enter(worker.source());
    spec.checkpoints().markForFilterTable(worker.target().connection());
    long copied = copier.copy(worker, snapshot, slice, into.sql());
    worker.target().commit();
    worker.source().rollback();
    progress.add(slice.pages(), copied);
    return copied;
  }

  private void byDifference(
      Claim.Taken taken,
      List<TableCopier> copiers,
      List<ComparisonGroup> groups,
      WorkerSessions worker)
      throws SQLException, IOException {
    TargetTable table = taken.table();
    schema.addIndexes(table, worker.target());
    snapshot.enter(worker.source());
    spec.checkpoints().markForFilterTable(worker.target().connection());
    long rows = 0;
    List<Difference.Rows> found = new ArrayList<>();
    for (ComparisonGroup group : groups) {
      Difference difference = new Difference(worker, group);
      rows += difference.fetch(snapshot, copier -> "true");
      // None of the existing rows can be this source's, so even an equal one must not count.
      if (table.fidelity().isHistory()
          || (group.otherSource() != null && taken.step() == Step.ADD)) {
        difference.appendAll();
        continue;
      }
      found.addAll(difference.find("true"));
      difference.repair();
      if (group.otherSource() != null) {
        spec.tell(
            Code.LEFT_OUT,
            "%s is also fed by %s, so rows that the source no longer has were left there. A constant in the key, such as COLMAP (site = 'eu'), would tell whose they are."
                .formatted(table.target(), group.otherSource()));
      }
    }
    progress.add(table.pages(), rows);
    finish(table, copiers, worker, rows, taken.step() == Step.MERGE ? found : null);
  }

  /** Commits the worker's open transaction with the new state. */
  private void finish(
      TargetTable table,
      List<TableCopier> copiers,
      WorkerSessions worker,
      long rows,
      @Nullable List<Difference.Rows> differences)
      throws SQLException {
    Connection target = worker.target().connection();
    if (table.fidelity().takesRows()) {
      new SnapshotReader(snapshot, worker.source()).requireUnchanged(table);
    }
    TableDescription described = copiers.get(0).plan().target();
    if (!Catalog.areUnaltered(target, List.of(described))) {
      throw new Fault(
          Code.TABLE_CHANGED,
          "Target table " + table.target() + " was altered while it was being loaded.",
          "Run the LOAD again.");
    }
    boolean hasUnloggedRows = described.unlogged() && worker.target().hasRows(described);
    Map<TableName, List<RecordedSource>> sources = new HashMap<>();
    for (TableCopier copier : copiers) {
      SourceMapping feeder = copier.feeder();
      sources
          .computeIfAbsent(feeder.route().target(), unused -> new ArrayList<>())
          .add(feeder.recorded(spec.map()).withScope(copier.scope(snapshot).text()));
    }
    StateTable records = spec.control(target).records();
    records.update(
        sources.keySet(),
        record ->
            record
                .after(new TableEvent.Copied(snapshot.lsn()))
                .provenFor(requireNonNull(sources.get(record.target())))
                .withUnloggedRows(hasUnloggedRows && record.target().equals(table.target())));
    worker.target().commit();
    if (differences == null && rows > 0) {
      worker.target().runOn(List.of(table.target()), "ANALYZE " + table.target().sql());
      worker.target().commit();
    }
    loaded.put(table.target(), new Load.Loaded(table.target(), rows, differences));
  }

  /** Skips the job once the source has changed the table, and notes such a change for a retry. */
  private Job guarded(TargetTable table, Job job) {
    return worker -> {
      try {
        if (!changed.containsKey(table.target())) {
          job.run(worker);
        }
        progress.add(1, 0);
      } catch (LeafTable.Changed change) {
        changed.put(table.target(), change);
      } catch (SQLException e) {
        Fault fault = spec.fault(e, "load " + table.target());
        String resume =
            " LOAD " + spec.replicat().title() + " then keeps the tables that are finished.";
        throw new Fault(fault.code(), fault.problem(), fault.remedy() + resume, e);
      }
    };
  }
}
