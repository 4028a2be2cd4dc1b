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

/** Checks that an application can switch to a Replicat's target, and copies the sequences. */
public final class Cutover {
  /** The source must go without writes for this long. */
  private static final Duration QUIET = Duration.ofSeconds(2);

  private static final int MAX_DIFFERENCES = 50;

  private final PipelineSpec spec;
  private final Connection source;
  private final ApplySession session;
  private final Control control;
  private final TaskProgress progress;
  private final Findings findings = new Findings();
  private final Set<TableName> verified = new HashSet<>();

  private Cutover(
      PipelineSpec spec, Connection source, ApplySession session, TaskProgress progress) {
    this.spec = spec;
    this.source = source;
    this.session = session;
    this.control = spec.control(session.connection());
    this.progress = progress;
  }

  /** Returns the findings. The switch is safe unless one of them is an error. */
  public static Findings run(PipelineSpec spec, boolean fence, TaskProgress progress)
      throws IOException {
    requireRunning(spec);
    return spec.withSessions(
        TaskLog.Kind.CUTOVER,
        (source, session) -> new Cutover(spec, source, session, progress).run(fence));
  }

  private static void requireRunning(PipelineSpec spec) throws IOException {
    if (!spec.replicatRuns()) {
      throw new Fault(
          Code.GROUP_NOT_RUNNING,
          spec.replicat().title() + " is not running, so the target cannot be brought up to date.",
          "INFO " + spec.replicat().name() + " says why. START it, and try again.");
    }
  }

  private Findings run(boolean fence) throws SQLException, IOException {
    TargetTable.All all = TargetTable.survey(spec, source, session);
    // Slow checks, and those that can fail, come before the fence stops the application.
    progress.begin("Comparing the schemas", 0);
    compareSchemas(all);
    verifyUnproven(all.targetTables());
    if (fence && findings.errors().isEmpty() && staleTables(all.targetTables()).isEmpty()) {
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
      verifyUnproven(last.targetTables());
    }
    staleTables(last.targetTables()).forEach(findings::error);
    for (String problem : spec.copySequences(source, session)) {
      findings.error(new Fault(Code.UNSAFE, problem, "Then run CUTOVER again."));
    }
    return findings;
  }

  /** Verifies the tables that no load or VERIFY has proven equal under the current rules. */
  private void verifyUnproven(List<TargetTable> tables) throws SQLException, IOException {
    TableStates states = control.records().reload();
    Map<TableName, TableDescription> existing =
        new Catalog(session.connection()).tables(TargetTable.names(tables));
    session.connection().rollback();
    Set<TableName> unproven = new HashSet<>();
    for (TargetTable table : tables) {
      TableDescription found = existing.get(table.target());
      // A crash of the target empties an unlogged table, so only this run can prove one.
      boolean isProven =
          found != null
              && (!found.unlogged() || verified.contains(table.target()))
              && table.sources(spec.map()).entrySet().stream()
                  .allMatch(own -> states.get(own.getKey()).isProvenFor(own.getValue()));
      if (!isProven && table.isComparable() && table.recordIn(states).state().streams()) {
        unproven.add(table.target());
      }
    }
    if (!unproven.isEmpty()) {
      Verify.Report report =
          Verify.run(spec, null, unproven::contains, CopyWorkers.usualWorkers(), progress);
      requireRunning(spec);
      verified.addAll(unproven);
      report(report);
    }
  }

  /** Makes an error of each table that is not equal. */
  private void report(Verify.Report report) {
    report.tables().stream()
        .filter(table -> !table.equal())
        .map(this::faultOf)
        .forEach(findings::error);
    List<TableName> equal = report.where(verdict -> verdict.equal() && verdict.wasCompared());
    if (!equal.isEmpty()) {
      findings.note(Code.LOAD_EVENT, "Verified, and equal: " + Listing.of(equal) + ".");
    }
  }

  private Fault faultOf(Verify.Verdict verdict) {
    TableName table = verdict.table();
    if (!verdict.wasCompared()) {
      return new Fault(
          Code.UNSAFE,
          table + " cannot be compared with its source.",
          requireNonNull(verdict.remark()));
    }
    String counts =
        verdict.differences().stream()
            .map(rows -> rows.count() + " " + rows.kind())
            .collect(joining(", "));
    return new Fault(
        Code.UNSAFE,
        "%s differs from its source, as if it was never loaded or has missed changes: %s."
            .formatted(table, counts),
        "Run VERIFY " + spec.replicat().title() + ", TABLE " + table + ", REPAIR.");
  }

  /** Returns an error for each table whose state says that it is not up to date. */
  private List<Fault> staleTables(List<TargetTable> tables) throws SQLException {
    TableStates states = control.records().reload();
    session.connection().rollback();
    List<Fault> faults = new ArrayList<>();
    for (TableName table : TargetTable.recordNames(tables)) {
      String advice = Advice.about(states.get(table), spec.replicat().name());
      if (advice != null) {
        faults.add(new Fault(Code.UNSAFE, table + " is not up to date.", advice));
      }
    }
    return faults;
  }

  /** Reports any write between two markers, and returns the LSN at which the second one ends. */
  private Lsn awaitQuiet(List<TargetTable> tables) throws SQLException, IOException {
    try (MarkerWatch markers = new MarkerWatch(spec.trail())) {
      markers.send(source, false);
      List<SequenceValue> before = spec.sequences(source).values();
      new StopSignal().pause(QUIET);
      // Writers are listed before the second marker, so each is seen here or commits before it.
      List<Integer> oids = tables.stream().flatMap(table -> table.oids().stream()).toList();
      List<Integer> writers = Sessions.writing(source, oids);
      List<String> busy = new ArrayList<>();
      if (!writers.isEmpty()) {
        busy.add(Sessions.describe(source, writers) + " has written and not committed");
      }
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
      String shown = differences.stream().limit(MAX_DIFFERENCES).collect(joining("\n"));
      int more = differences.size() - MAX_DIFFERENCES;
      findings.warning(
          Code.SCHEMAS_DIFFER,
          "On the target:\n" + shown + (more > 0 ? "\nand " + more + " more" : ""),
          "Create what the application needs of these.");
    }
    Set<TableName> replicated =
        all.targetTables().stream()
            .filter(table -> table.fidelity().takesRows())
            .flatMap(table -> table.feeders().stream())
            .map(feeder -> feeder.rows().definition().name())
            .collect(toSet());
    List<TableName> left =
        SourceTable.all(source).stream()
            .filter(
                table -> !table.partitioned() && !table.name().schema().equals(spec.ownSchema()))
            .filter(table -> table.lineage().stream().noneMatch(replicated::contains))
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
