package io.pgtrail.migrate.verify;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.snapshot.ComparisonGroup;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.Difference;
import io.pgtrail.migrate.snapshot.LeafTable;
import io.pgtrail.migrate.snapshot.TableCopier;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.migrate.snapshot.WorkerSessions;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.MissedTables;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.postgres.checkpoint.StateTable;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Compares a Replicat's target with its source, through the mapping, while both are live. It
 * changes no row. A table that it finds equal is LIVE from then on, and one that differs is
 * UNPROVEN.
 */
public final class Verify {
  private static final int MAX_ROUNDS = 8;
  private static final Set<Code> MISFITS =
      Set.of(Code.TARGET_TABLE_MISSING, Code.TARGET_COLUMN_MISSING, Code.TARGET_COLUMN_NARROWER);

  /**
   * The result for one table.
   *
   * @param key the columns by which differing rows are shown; empty if they are shown whole
   * @param remark what was not compared, or why nothing was
   */
  public record Verdict(
      TableName table,
      boolean equal,
      long rows,
      List<String> key,
      List<Difference.Rows> differences,
      boolean wasCompared,
      @Nullable String remark) {}

  /**
   * The results. {@code isExact} is false if the Replicat was stopped, in which case changes that
   * it has yet to apply show as differences.
   */
  public record Report(List<Verdict> tables, Lsn lsn, boolean isExact) {
    public List<TableName> where(Predicate<Verdict> test) {
      return tables.stream().filter(test).map(Verdict::table).toList();
    }
  }

  private final PipelineSpec spec;
  private final @Nullable TablePattern pattern;
  private final Predicate<TableName> targets;
  private final TaskProgress progress;
  private final Map<TableName, Verdict> verdicts = new ConcurrentHashMap<>();
  private final Queue<LeafTable.Changed> changed = new ConcurrentLinkedQueue<>();
  private boolean isExact = true;
  private Lsn lsn = Lsn.ZERO;

  private Verify(
      PipelineSpec spec,
      @Nullable TablePattern pattern,
      Predicate<TableName> targets,
      TaskProgress progress) {
    this.spec = spec;
    this.pattern = pattern;
    this.targets = targets;
    this.progress = progress;
  }

  /** Verifies the tables among {@code targets} that match the pattern, if there is one. */
  public static Report run(
      PipelineSpec spec,
      @Nullable TablePattern pattern,
      Predicate<TableName> targets,
      int workers,
      TaskProgress progress)
      throws IOException {
    Verify verify = new Verify(spec, pattern, targets, progress);
    return spec.withSessions(
        TaskLog.Kind.VERIFY, (source, session) -> verify.run(source, session, workers));
  }

  private Report run(Connection source, ApplySession session, int workers)
      throws SQLException, IOException {
    for (int round = 1; round == 1 || !changed.isEmpty(); round++) {
      if (round > MAX_ROUNDS) {
        throw changed.element();
      }
      changed.clear();
      round(source, session, workers, round == 1);
    }
    Comparator<Verdict> byName = Comparator.comparing(verdict -> verdict.table().toString());
    return new Report(verdicts.values().stream().sorted(byName).toList(), lsn, isExact);
  }

  private boolean isWanted(TargetTable table) {
    return table.matches(pattern)
        && targets.test(table.target())
        && !verdicts.containsKey(table.target());
  }

  private void round(Connection source, ApplySession session, int workers, boolean isFirst)
      throws SQLException, IOException {
    progress.begin("Looking at the tables", 0);
    Control control = spec.control(session.connection());
    TargetTable.All all = TargetTable.of(spec, source, session, control.records().reload());
    if (isFirst) {
      concludeMissed(all);
    }
    List<TargetTable> tables = new ArrayList<>();
    for (TargetTable table : all.targetTables().stream().filter(this::isWanted).toList()) {
      tables.add(table.isComparable() ? table.readable(source, spec.source()) : table);
    }
    if (isFirst && tables.isEmpty() && verdicts.isEmpty()) {
      throw TargetTable.noneMatches(spec, pattern);
    }
    progress.begin("Waiting for the Replicat to reach the source's snapshot", 0);
    try (Alignment alignment = Alignment.take(spec, source)) {
      isExact &= alignment.isExact();
      lsn = alignment.source().lsn();
      Map<TableName, TargetTable> now =
          TargetTable.of(spec, source, session, control.records().states()).byTarget();
      Map<TableName, TargetTable> before = all.byTarget();
      List<TargetTable> altered = new ArrayList<>(tables);
      altered.removeIf(table -> table.isUnchangedIn(now));
      now.values().stream()
          .filter(table -> isWanted(table) && !before.containsKey(table.target()))
          .forEach(altered::add);
      altered.forEach(table -> changed.add(new LeafTable.Changed(table.target())));
      tables.removeIf(table -> !table.isUnchangedIn(now));
      List<CopyWorkers.Job> jobs = plan(tables, alignment, session, control.records());
      progress.begin("Comparing", tables.stream().mapToLong(table -> table.pages() + 1).sum());
      CopyWorkers.run(spec, TaskLog.Kind.VERIFY, workers, jobs);
      if (alignment.isExact()) {
        record(tables, session, control);
      }
    }
  }

  /** Gives a verdict on the tables that TABLE and MAP take and the source does not publish. */
  private void concludeMissed(TargetTable.All all) {
    Set<Integer> fed =
        all.targetTables().stream().flatMap(table -> table.oids().stream()).collect(toSet());
    Set<TableName> names = all.byTarget().keySet();
    for (MissedTables missed : all.missed()) {
      if (missed.tables().isEmpty() && pattern == null) {
        spec.tell(Code.LEFT_OUT, missed.fault().text());
      }
      for (SourceTable table : missed.tables()) {
        if (!fed.contains(table.oid())
            && spec.hops().stream().allMatch(hop -> hop.takes(table.lineage()))) {
          concludeMissed(table, missed.fault(), names);
        }
      }
    }
  }

  private void concludeMissed(SourceTable table, Fault why, Set<TableName> fedTargets) {
    String remark =
        table.logged()
            ? "It is not replicated. " + why.problem() + " " + why.remedy()
            : "Not compared: " + table.name() + " is unlogged, so it cannot be replicated.";
    for (TableMap.Route route :
        spec.map().nearest(TableDefinition.named(table.oid(), table.lineage()))) {
      TableName target = route.target();
      boolean matches =
          pattern == null || pattern.matches(target) || pattern.matchesAny(table.lineage());
      if (matches && targets.test(target)) {
        conclude(target, !table.logged() && !fedTargets.contains(target), remark);
      }
    }
  }

  /** Plans the comparisons by the table definitions and states in the target's snapshot. */
  private List<CopyWorkers.Job> plan(
      List<TargetTable> tables, Alignment alignment, ApplySession session, StateTable records)
      throws SQLException {
    alignment.target().enter(session.connection());
    TableStates states = records.reload();
    TargetFeeders feeders = records.feedersOf(TargetTable.recordNames(tables));
    Planner planner = new Planner(spec.map(), session);
    List<CopyWorkers.Job> jobs = new ArrayList<>();
    for (TargetTable table :
        tables.stream().sorted(Comparator.comparingLong(one -> -one.pages())).toList()) {
      TableRecord record = table.recordIn(states);
      try {
        if (!record.state().streams()) {
          String advice = requireNonNull(Advice.about(record, spec.replicat().name()));
          conclude(table.target(), false, advice);
        } else if (!table.fidelity().takesRows()) {
          conclude(table.target(), true, "Not compared: it gets no inserts.");
        } else if (table.fidelity().isHistory()) {
          table.copiers(planner);
          conclude(table.target(), true, "Not compared: it is a history.");
        } else {
          boolean keepsExtraRows = table.fidelity().keepsDeletedRows();
          List<TableCopier> copiers = table.copiers(planner);
          List<ComparisonGroup> groups =
              ComparisonGroup.of(table, copiers, alignment.source(), feeders, keepsExtraRows);
          jobs.add(worker -> compare(table, groups, alignment, worker));
        }
      } catch (Fault fault) {
        if (!MISFITS.contains(fault.code())) {
          throw fault;
        }
        conclude(table.target(), false, fault.problem() + " " + fault.remedy());
      }
    }
    session.connection().rollback();
    return jobs;
  }

  private void conclude(TableName table, boolean equal, String remark) {
    verdicts.put(table, new Verdict(table, equal, 0, List.of(), List.of(), false, remark));
  }

  private void compare(
      TargetTable table, List<ComparisonGroup> groups, Alignment alignment, WorkerSessions worker)
      throws SQLException, IOException {
    try {
      Verdict verdict = Comparison.of(table, groups, alignment, worker);
      verdicts.put(table.target(), verdict);
      progress.add(table.pages() + 1, verdict.rows());
    } catch (LeafTable.Changed change) {
      changed.add(change);
    }
  }

  private void record(List<TargetTable> tables, ApplySession session, Control control)
      throws SQLException {
    Map<TableName, List<RecordedSource>> equal = new HashMap<>();
    List<TableName> differing = new ArrayList<>();
    for (TargetTable table : tables) {
      Verdict verdict = verdicts.get(table.target());
      if (verdict != null && verdict.wasCompared()) {
        if (verdict.equal()) {
          equal.putAll(table.sources(spec.map()));
        } else {
          differing.addAll(table.recordNames());
        }
      }
    }
    control.lock();
    StateTable records = control.records();
    TableStates states = records.reload();
    TargetFeeders feeders = records.feedersOf(equal.keySet());
    // A table does not become LIVE if another Replicat may have brought its rows, or if DDL has
    // removed it since.
    equal
        .entrySet()
        .removeIf(each -> !feeders.duplicates(each.getKey(), each.getValue()).isEmpty());
    Catalog catalog = new Catalog(session.connection());
    equal.keySet().retainAll(catalog.existing(List.copyOf(equal.keySet())));
    TableEvent verified = new TableEvent.Verified(lsn);
    records.update(
        equal.keySet(),
        record -> record.after(verified).provenFor(requireNonNull(equal.get(record.target()))));
    records.apply(differing.stream().filter(states::has).toList(), new TableEvent.Doubted(lsn));
    session.commit();
    spec.show(states);
  }
}
