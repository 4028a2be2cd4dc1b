package io.pgtrail.migrate.cutover;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.migrate.MarkerWatch;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.migrate.verify.Verify;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.MissedTables;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.schema.Unreplicated;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Finds out whether an application can switch to a Replicat's target, and gives the target the
 * source's sequence values.
 */
public final class Cutover {
  /** For how long the source must be without writes. */
  private static final Duration QUIET = Duration.ofSeconds(2);

  private static final int MAX_DIFFERENCES = 50;

  private final PipelineSpec spec;
  private final Connection source;
  private final ApplySession session;
  private final Findings findings = new Findings();
  private final Set<TableName> verified = new HashSet<>();

  private Cutover(PipelineSpec spec, Connection source, ApplySession session) {
    this.spec = spec;
    this.source = source;
    this.session = session;
  }

  /** It is safe unless a finding is an error. */
  public static Findings run(PipelineSpec spec, boolean fence, TaskProgress progress)
      throws IOException {
    requireRunning(spec);
    return spec.withSessions(
        TaskLog.Kind.CUTOVER,
        (source, session) -> {
          Cutover cutover = new Cutover(spec, source, session);
          cutover.run(fence, progress);
          return cutover.findings;
        });
  }

  private static void requireRunning(PipelineSpec spec) throws IOException {
    if (!spec.replicatRuns()) {
      throw new Fault(
          Code.GROUP_NOT_RUNNING,
          spec.replicat().title() + " is not running, so the target cannot be brought up to date.",
          "INFO " + spec.replicat().name() + " says why. START it, and try again.");
    }
  }

  private void run(boolean fence, TaskProgress progress) throws SQLException, IOException {
    Control control = spec.control(session.connection());
    TargetTable.All all = TargetTable.survey(spec, source, session);
    // All that takes long or can fail comes before the application is stopped.
    progress.begin("Comparing the schemas", 0);
    compareSchemas(all);
    prove(all.targetTables(), control, progress);
    if (fence && findings.errors().isEmpty() && unfit(all.targetTables(), control).isEmpty()) {
      Fence.raise(source, spec.source(), spec.notices(), findings);
    }
    progress.begin("Waiting for a marker to cross", 0);
    Lsn end = awaitQuiet(all.targetTables());
    while (control.applied().isBefore(end)) {
      session.connection().rollback();
      requireRunning(spec);
      LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
    }
    findings.note(
        Code.LOAD_EVENT, "The target has all that the source committed up to LSN " + end + ".");
    // The last changes may have brought tables, or have been dropped by an error rule.
    TargetTable.All last = TargetTable.survey(spec, source, session);
    reportMissed(last);
    if (findings.errors().isEmpty()) {
      prove(last.targetTables(), control, progress);
    }
    unfit(last.targetTables(), control).forEach(findings::error);
    spec.copySequences(source, session)
        .forEach(
            problem -> findings.error(new Fault(Code.UNSAFE, problem, "Then run CUTOVER again.")));
  }

  /** Verifies the tables of which nothing shows that they are equal. */
  private void prove(List<TargetTable> targetTables, Control control, TaskProgress progress)
      throws SQLException, IOException {
    TableStates states = control.records().reload();
    Map<TableName, TableDescription> tables =
        new Catalog(session.connection())
            .tables(targetTables.stream().map(TargetTable::target).toList());
    session.connection().rollback();
    Set<TableName> unproven = new HashSet<>();
    for (TargetTable targetTable : targetTables) {
      TableDescription table = tables.get(targetTable.target());
      boolean isProven =
          table != null
              && (!table.unlogged() || verified.contains(targetTable.target()))
              && targetTable.sources(spec.map()).entrySet().stream()
                  .allMatch(own -> states.get(own.getKey()).isProvenFor(own.getValue()));
      if (!isProven
          && targetTable.isComparable()
          && targetTable.recordIn(states).state().streams()) {
        unproven.add(targetTable.target());
      }
    }
    if (!unproven.isEmpty()) {
      Verify.Report report =
          Verify.run(spec, null, unproven::contains, CopyWorkers.usualWorkers(), progress);
      requireRunning(spec);
      verified.addAll(unproven);
      judge(report);
    }
  }

  /** Makes an error of each table that is not equal. */
  private void judge(Verify.Report report) {
    for (Verify.Verdict verdict :
        report.tables().stream().filter(table -> !table.equal()).toList()) {
      findings.error(
          !verdict.wasCompared()
              ? new Fault(
                  Code.UNSAFE,
                  verdict.table() + " cannot be compared with its source.",
                  requireNonNull(verdict.remark()))
              : new Fault(
                  Code.UNSAFE,
                  verdict.table()
                      + " differs from its source, as if it was never loaded or has missed changes: "
                      + verdict.differences().stream()
                          .map(rows -> rows.count() + " " + rows.kind())
                          .collect(joining(", "))
                      + ".",
                  "Run VERIFY "
                      + spec.replicat().title()
                      + ", TABLE "
                      + verdict.table()
                      + ", REPAIR."));
    }
    List<TableName> equal = report.where(verdict -> verdict.equal() && verdict.wasCompared());
    if (!equal.isEmpty()) {
      findings.note(Code.LOAD_EVENT, "Verified, and equal: " + Listing.of(equal) + ".");
    }
  }

  /** What the tables' records have against a switch. */
  private List<Fault> unfit(List<TargetTable> targetTables, Control control) throws SQLException {
    TableStates states = control.records().reload();
    session.connection().rollback();
    List<Fault> faults = new ArrayList<>();
    for (TableName table : TargetTable.recordNames(targetTables)) {
      Stream.ofNullable(Advice.about(states.get(table), spec.replicat().name()))
          .forEach(
              advice -> faults.add(new Fault(Code.UNSAFE, table + " is not up to date.", advice)));
    }
    return faults;
  }

  /** Returns where the second of two markers ends. */
  private Lsn awaitQuiet(List<TargetTable> targetTables) throws SQLException, IOException {
    try (MarkerWatch markers = new MarkerWatch(spec.trail())) {
      markers.send(source, false);
      List<SequenceValue> before = spec.sequences(source).values();
      new StopSignal().pause(QUIET);
      // Before the marker: a writer is then either still seen here, or has committed before it.
      List<Integer> writers =
          Sessions.writing(
              source,
              targetTables.stream().flatMap(targetTable -> targetTable.oids().stream()).toList());
      List<String> busy =
          new ArrayList<>(
              writers.isEmpty()
                  ? List.of()
                  : List.of(Sessions.describe(source, writers) + " has written and not committed"));
      MarkerWatch.Arrival second = markers.send(source, false);
      Set<TableName> changed = new LinkedHashSet<>(second.changed());
      spec.sequences(source).values().stream()
          .filter(value -> !before.contains(value))
          .forEach(value -> changed.add(value.name()));
      if (!changed.isEmpty()) {
        busy.add(Listing.of(changed) + " changed within " + QUIET.toSeconds() + " s");
      }
      if (!busy.isEmpty()) {
        findings.error(
            new Fault(
                Code.UNSAFE,
                "The source is still being written: " + String.join("; ", busy) + ".",
                "Stop the application, or add FENCE; then run CUTOVER again."));
      }
      return second.end();
    }
  }

  private void reportMissed(TargetTable.All all) {
    for (MissedTables missed : all.missed()) {
      if (missed.fault().code() == Code.TABLE_UNKNOWN) {
        findings.warning(Code.NOT_REPLICATED, missed.fault().problem(), missed.fault().remedy());
      } else {
        findings.error(missed.fault());
      }
    }
  }

  private void compareSchemas(TargetTable.All all) throws SQLException {
    reportMissed(all);
    List<String> differences =
        SchemaComparison.of(spec, source, session.connection(), all.targetTables());
    if (!differences.isEmpty()) {
      findings.warning(
          Code.SCHEMAS_DIFFER,
          "On the target:\n"
              + differences.stream().limit(MAX_DIFFERENCES).collect(joining("\n"))
              + (differences.size() > MAX_DIFFERENCES
                  ? "\nand " + (differences.size() - MAX_DIFFERENCES) + " more"
                  : ""),
          "Create what the application needs of these.");
    }
    Set<TableName> replicated =
        all.targetTables().stream()
            .filter(targetTable -> targetTable.fidelity().takesRows())
            .flatMap(targetTable -> targetTable.feeders().stream())
            .map(feeder -> feeder.rows().definition().name())
            .collect(toSet());
    List<SourceTable> tables = SourceTable.all(source);
    String ownSchema = spec.ownSchema();
    List<TableName> left =
        tables.stream()
            .filter(
                table ->
                    !table.partitioned()
                        && !table.name().schema().equals(ownSchema)
                        && table.lineage().stream().noneMatch(replicated::contains))
            .map(SourceTable::name)
            .toList();
    if (!left.isEmpty()) {
      findings.warning(
          Code.NOT_REPLICATED,
          "The rows of these tables are not replicated: " + Listing.of(left) + ".",
          "Copy them if the application needs them.");
    }
    Unreplicated.in(source, Set.copyOf(spec.schemas(source))).forEach(findings::warning);
  }
}
