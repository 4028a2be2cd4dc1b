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
import java.util.stream.Stream;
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
   * How a table compares.
   *
   * @param key the columns that rows are shown by; empty if by all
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
   * {@code isExact} is false if the Replicat did not run, so that changes on their way show as
   * differences.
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

  /** Of the tables that match, if there is a pattern, and are among {@code targets}. */
  public static Report run(
      PipelineSpec spec,
      @Nullable TablePattern pattern,
      Predicate<TableName> targets,
      int workers,
      TaskProgress progress)
      throws IOException {
    Verify verify = new Verify(spec, pattern, targets, progress);
    return spec.withSessions(
        TaskLog.Kind.VERIFY,
        (source, session) -> {
          for (int round = 1; round == 1 || !verify.changed.isEmpty(); round++) {
            if (round > MAX_ROUNDS) {
              throw verify.changed.element();
            }
            verify.changed.clear();
            verify.round(source, session, workers, round == 1);
          }
          return new Report(
              verify.verdicts.values().stream()
                  .sorted(Comparator.comparing(verdict -> verdict.table().toString()))
                  .toList(),
              verify.lsn,
              verify.isExact);
        });
  }

  private boolean isWanted(TargetTable targetTable) {
    return targetTable.matches(pattern)
        && targets.test(targetTable.target())
        && !verdicts.containsKey(targetTable.target());
  }

  private void round(Connection source, ApplySession session, int workers, boolean isFirst)
      throws SQLException, IOException {
    progress.begin("Looking at the tables", 0);
    Control control = spec.control(session.connection());
    TargetTable.All all = TargetTable.of(spec, source, session, control.records().reload());
    if (isFirst) {
      concludeMissed(all);
    }
    List<TargetTable> targetTables = new ArrayList<>();
    for (TargetTable targetTable : all.targetTables().stream().filter(this::isWanted).toList()) {
      targetTables.add(
          targetTable.isComparable() ? targetTable.readable(source, spec.source()) : targetTable);
    }
    if (isFirst && targetTables.isEmpty() && verdicts.isEmpty()) {
      throw TargetTable.noneMatches(spec, pattern);
    }
    progress.begin("Waiting for the Replicat to reach the source's snapshot", 0);
    try (Alignment alignment = Alignment.take(spec, source)) {
      isExact &= alignment.isExact();
      lsn = alignment.source().lsn();
      Map<TableName, TargetTable> now =
          TargetTable.of(spec, source, session, control.records().states()).byTarget();
      Map<TableName, TargetTable> before = all.byTarget();
      Stream.concat(
              targetTables.stream().filter(targetTable -> !targetTable.isUnchangedIn(now)),
              now.values().stream()
                  .filter(
                      targetTable ->
                          isWanted(targetTable) && !before.containsKey(targetTable.target())))
          .forEach(targetTable -> changed.add(new LeafTable.Changed(targetTable.target())));
      targetTables.removeIf(targetTable -> !targetTable.isUnchangedIn(now));
      List<CopyWorkers.Job> jobs = plan(targetTables, alignment, session, control.records());
      progress.begin(
          "Comparing",
          targetTables.stream().mapToLong(targetTable -> targetTable.pages() + 1).sum());
      CopyWorkers.run(spec, TaskLog.Kind.VERIFY, workers, jobs);
      if (alignment.isExact()) {
        record(targetTables, session, control);
      }
    }
  }

  /** The tables that TABLE and MAP take, and whose changes the source does not send. */
  private void concludeMissed(TargetTable.All all) {
    Set<Integer> fed =
        all.targetTables().stream()
            .flatMap(targetTable -> targetTable.oids().stream())
            .collect(toSet());
    for (MissedTables missed : all.missed()) {
      if (missed.tables().isEmpty() && pattern == null) {
        spec.notices().tell(Code.LEFT_OUT, missed.fault().text());
      }
      for (SourceTable table : missed.tables()) {
        boolean isTaken =
            !fed.contains(table.oid())
                && spec.hops().stream().allMatch(hop -> hop.takes(table.lineage()));
        for (TableMap.Route route :
            isTaken
                ? spec.map().nearest(TableDefinition.named(table.oid(), table.lineage()))
                : List.<TableMap.Route>of()) {
          if (targets.test(route.target())
              && (pattern == null
                  || pattern.matches(route.target())
                  || table.lineage().stream().anyMatch(pattern::matches))) {
            conclude(
                route.target(),
                !table.logged()
                    && all.targetTables().stream()
                        .noneMatch(targetTable -> targetTable.target().equals(route.target())),
                table.logged()
                    ? "It is not replicated. "
                        + missed.fault().problem()
                        + " "
                        + missed.fault().remedy()
                    : "Not compared: "
                        + table.name()
                        + " is unlogged, so it cannot be replicated.");
          }
        }
      }
    }
  }

  /** By the tables and states that the target's snapshot has. */
  private List<CopyWorkers.Job> plan(
      List<TargetTable> targetTables, Alignment alignment, ApplySession session, StateTable records)
      throws SQLException {
    alignment.target().enter(session.connection());
    TableStates states = records.reload();
    TargetFeeders feeders = records.feedersOf(TargetTable.recordNames(targetTables));
    Planner planner = new Planner(spec.map(), session);
    List<CopyWorkers.Job> jobs = new ArrayList<>();
    for (TargetTable targetTable :
        targetTables.stream().sorted(Comparator.comparingLong(one -> -one.pages())).toList()) {
      TableRecord record = targetTable.recordIn(states);
      try {
        if (!record.state().streams()) {
          conclude(
              targetTable.target(),
              false,
              requireNonNull(Advice.about(record, spec.replicat().name())));
        } else if (!targetTable.fidelity().takesRows()) {
          conclude(targetTable.target(), true, "Not compared: it gets no inserts.");
        } else if (targetTable.fidelity().isHistory()) {
          targetTable.copiers(planner);
          conclude(targetTable.target(), true, "Not compared: it is a history.");
        } else {
          List<ComparisonGroup> shares =
              ComparisonGroup.of(
                  targetTable,
                  targetTable.copiers(planner),
                  alignment.source(),
                  feeders,
                  targetTable.fidelity().keepsDeletedRows());
          jobs.add(worker -> compare(targetTable, shares, alignment, worker));
        }
      } catch (Fault fault) {
        if (!MISFITS.contains(fault.code())) {
          throw fault;
        }
        conclude(targetTable.target(), false, fault.problem() + " " + fault.remedy());
      }
    }
    session.connection().rollback();
    return jobs;
  }

  private void conclude(TableName table, boolean equal, String remark) {
    verdicts.put(table, new Verdict(table, equal, 0, List.of(), List.of(), false, remark));
  }

  private void compare(
      TargetTable targetTable,
      List<ComparisonGroup> shares,
      Alignment alignment,
      WorkerSessions worker)
      throws SQLException, IOException {
    try {
      Verdict verdict = Comparison.of(targetTable, shares, alignment, worker);
      verdicts.put(targetTable.target(), verdict);
      progress.add(targetTable.pages() + 1, verdict.rows());
    } catch (LeafTable.Changed table) {
      changed.add(table);
    }
  }

  private void record(List<TargetTable> targetTables, ApplySession session, Control control)
      throws SQLException {
    Map<TableName, List<RecordedSource>> equal = new HashMap<>();
    List<TableName> differing = new ArrayList<>();
    for (TargetTable targetTable : targetTables) {
      Verdict verdict = verdicts.get(targetTable.target());
      if (verdict != null && verdict.wasCompared()) {
        if (verdict.equal()) {
          equal.putAll(targetTable.sources(spec.map()));
        } else {
          differing.addAll(targetTable.recordNames());
        }
      }
    }
    control.lock();
    StateTable records = control.records();
    TableStates states = records.reload();
    TargetFeeders feeders = records.feedersOf(equal.keySet());
    // Another Replicat's rows prove nothing of this one, and a table that DDL has taken away since
    // gets no record.
    equal
        .keySet()
        .removeIf(
            target -> !feeders.duplicates(target, requireNonNull(equal.get(target))).isEmpty());
    equal
        .keySet()
        .retainAll(new Catalog(session.connection()).existing(List.copyOf(equal.keySet())));
    records.update(
        equal.keySet(),
        record ->
            record
                .after(new TableEvent.Verified(lsn))
                .provenFor(requireNonNull(equal.get(record.target()))));
    records.apply(differing.stream().filter(states::has).toList(), new TableEvent.Doubted(lsn));
    session.commit();
    spec.show(states);
  }
}
