package io.pgtrail.cutover;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Control;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.SequenceValue;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Crew;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.MarkerWatch;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Findings;
import io.pgtrail.fault.Listing;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.process.StopSignal;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.MissedTables;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.schema.Unreplicated;
import io.pgtrail.state.Advice;
import io.pgtrail.state.TableStates;
import io.pgtrail.verify.Verify;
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

  private static final int MOST_DIFFERENCES = 50;

  private final Link link;
  private final Connection source;
  private final ApplySession session;
  private final Findings findings = new Findings();
  private final Set<TableName> verified = new HashSet<>();

  private Cutover(Link link, Connection source, ApplySession session) {
    this.link = link;
    this.source = source;
    this.session = session;
  }

  /** It is safe unless a finding is an error. */
  public static Findings run(Link link, boolean fence, Gauge gauge) throws IOException {
    requireRunning(link);
    return link.withSessions(
        "cutover",
        false,
        (source, session) -> {
          Cutover cutover = new Cutover(link, source, session);
          cutover.run(fence, gauge);
          return cutover.findings;
        });
  }

  private static void requireRunning(Link link) throws IOException {
    if (!link.replicatRuns()) {
      throw new Fault(
          Code.GROUP_NOT_RUNNING,
          link.replicat().title() + " is not running, so the target cannot be brought up to date.",
          "INFO " + link.replicat().name() + " says why. START it, and try again.");
    }
  }

  private void run(boolean fence, Gauge gauge) throws SQLException, IOException {
    Control control = link.control(session.connection());
    Unit.All all = Unit.of(link, source, session, control.records().reload());
    // All that takes long or can fail comes before the application is stopped.
    gauge.begin("Comparing the schemas", 0);
    compareSchemas(all);
    prove(all.units(), control, gauge);
    if (fence && findings.errors().isEmpty() && unfit(all.units(), control).isEmpty()) {
      Fence.raise(source, link.source(), link.notices(), findings);
    }
    gauge.begin("Waiting for a marker to cross", 0);
    Lsn end = awaitQuiet(all.units());
    while (control.applied().isBefore(end)) {
      session.connection().rollback();
      requireRunning(link);
      LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
    }
    findings.note(
        Code.LOAD_EVENT, "The target has all that the source committed up to LSN " + end + ".");
    // The last changes may have brought tables, or have been dropped by an error rule.
    Unit.All last = Unit.of(link, source, session, control.records().reload());
    reportMissed(last);
    if (findings.errors().isEmpty()) {
      prove(last.units(), control, gauge);
    }
    unfit(last.units(), control).forEach(findings::error);
    link.copySequences(source, session)
        .forEach(
            problem -> findings.error(new Fault(Code.UNSAFE, problem, "Then run CUTOVER again.")));
  }

  /** Verifies the tables of which nothing shows that they are equal. */
  private void prove(List<Unit> units, Control control, Gauge gauge)
      throws SQLException, IOException {
    TableStates states = control.records().reload();
    Map<TableName, TableDescription> tables =
        new Catalog(session.connection()).tables(units.stream().map(Unit::target).toList());
    session.connection().rollback();
    Set<TableName> unproven = new HashSet<>();
    for (Unit unit : units) {
      TableDescription table = tables.get(unit.target());
      boolean isProven =
          table != null
              && (!table.unlogged() || verified.contains(unit.target()))
              && unit.sources(link.map()).entrySet().stream()
                  .allMatch(own -> states.get(own.getKey()).isProvenFor(own.getValue()));
      if (!isProven && unit.isComparable() && unit.recordIn(states).state().streams()) {
        unproven.add(unit.target());
      }
    }
    if (!unproven.isEmpty()) {
      Verify.Report report = Verify.run(link, null, unproven::contains, Crew.usualLanes(), gauge);
      requireRunning(link);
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
                      + link.replicat().title()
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
  private List<Fault> unfit(List<Unit> units, Control control) throws SQLException {
    TableStates states = control.records().reload();
    session.connection().rollback();
    List<Fault> faults = new ArrayList<>();
    for (TableName table : Unit.recordNames(units)) {
      Stream.ofNullable(Advice.about(states.get(table), link.replicat().name()))
          .forEach(
              advice -> faults.add(new Fault(Code.UNSAFE, table + " is not up to date.", advice)));
    }
    return faults;
  }

  /** Returns where the second of two markers ends. */
  private Lsn awaitQuiet(List<Unit> units) throws SQLException, IOException {
    try (MarkerWatch markers = new MarkerWatch(link.trail())) {
      markers.send(source, false);
      List<SequenceValue> before = link.sequences(source).values();
      new StopSignal().pause(QUIET);
      // Before the marker: a writer is then either still seen here, or has committed before it.
      List<Integer> writers =
          Sessions.writing(source, units.stream().flatMap(unit -> unit.oids().stream()).toList());
      List<String> busy =
          new ArrayList<>(
              writers.isEmpty()
                  ? List.of()
                  : List.of(Sessions.describe(source, writers) + " has written and not committed"));
      MarkerWatch.Arrival second = markers.send(source, false);
      Set<TableName> changed = new LinkedHashSet<>(second.changed());
      link.sequences(source).values().stream()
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

  private void reportMissed(Unit.All all) {
    for (MissedTables missed : all.missed()) {
      if (missed.fault().code() == Code.TABLE_UNKNOWN) {
        findings.warning(Code.NOT_REPLICATED, missed.fault().problem(), missed.fault().remedy());
      } else {
        findings.error(missed.fault());
      }
    }
  }

  private void compareSchemas(Unit.All all) throws SQLException {
    reportMissed(all);
    List<String> differences = SchemaComparison.of(link, source, session.connection(), all.units());
    if (!differences.isEmpty()) {
      findings.warning(
          Code.SCHEMAS_DIFFER,
          "On the target:\n"
              + differences.stream().limit(MOST_DIFFERENCES).collect(joining("\n"))
              + (differences.size() > MOST_DIFFERENCES
                  ? "\nand " + (differences.size() - MOST_DIFFERENCES) + " more"
                  : ""),
          "Create what the application needs of these.");
    }
    Set<TableName> replicated =
        all.units().stream()
            .filter(unit -> unit.fidelity().takesRows())
            .flatMap(unit -> unit.feeders().stream())
            .map(feeder -> feeder.rows().definition().name())
            .collect(toSet());
    List<SourceTable> tables = SourceTable.all(source);
    String ownSchema = link.ownSchema();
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
    Unreplicated.in(source, Set.copyOf(link.schemas(source))).forEach(findings::warning);
  }
}
