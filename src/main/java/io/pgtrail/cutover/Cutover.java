package io.pgtrail.cutover;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Control;
import io.pgtrail.apply.TableStates;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.SequenceValue;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Feeder;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.MarkerWatch;
import io.pgtrail.copy.Part;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Findings;
import io.pgtrail.fault.Listing;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.process.StopSignal;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.schema.Unreplicated;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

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
    control.states().reload();
    Unit.All all = Unit.of(link, source, session, control.states());
    // All that takes long or can fail comes before the application is stopped.
    gauge.begin("Comparing the schemas", 0);
    compareSchemas(all);
    if (fence && findings.count(Code.Severity.ERROR) == 0 && control.states().notLive().isEmpty()) {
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
    TableStates states = control.states();
    states.reload();
    states
        .notLive()
        .forEach(
            entry ->
                findings.error(
                    new Fault(
                        Code.UNSAFE,
                        entry.target() + " is not up to date.",
                        states.warning(entry))));
    requireLoaded(all.units(), states);
    List<TableName> unfinished =
        states.all().stream()
            .filter(entry -> !entry.unfinished().isEmpty())
            .map(TableStates.Entry::target)
            .toList();
    if (!unfinished.isEmpty()) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "CREATETABLES has not made all indexes and constraints of "
                  + Listing.of(unfinished)
                  + ".",
              "Run LOAD " + link.replicat().title() + " again."));
    }
    link.copySequences(source, session)
        .forEach(
            problem -> findings.error(new Fault(Code.UNSAFE, problem, "Then run CUTOVER again.")));
  }

  /** A table that came into a MAP late has no state, and nothing else would name it. */
  private void requireLoaded(List<Unit> units, TableStates states) throws SQLException {
    Catalog catalog = new Catalog(session.connection());
    for (Unit unit : units) {
      boolean isUnknown =
          unit.takesRows()
              && !unit.isHistory()
              && unit.feeders().stream()
                  .allMatch(feeder -> states.find(feeder.oid(), feeder.route().target()) == null);
      TableDescription table = isUnknown ? catalog.table(unit.target()).orElse(null) : null;
      if (table != null
          && !session.hasRows(table)
          && hasRows(unit.readable(source, link.source()))) {
        findings.error(
            new Fault(
                Code.UNSAFE,
                unit.target() + " is empty and was never loaded, though its source has rows.",
                "Run LOAD " + link.replicat().title() + ", TABLE " + unit.target() + "."));
      }
    }
  }

  private boolean hasRows(Unit unit) throws SQLException {
    for (Feeder feeder : unit.feeders()) {
      for (Part part : feeder.rows().parts()) {
        if (Sql.holds(source, "SELECT true FROM ONLY " + part.name().sql() + " LIMIT 1")) {
          return true;
        }
      }
    }
    return false;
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

  private void compareSchemas(Unit.All all) throws SQLException {
    for (Fault missed : all.missed()) {
      if (missed.code() == Code.TABLE_UNKNOWN) {
        findings.warning(Code.NOT_REPLICATED, missed.problem(), missed.remedy());
      } else {
        findings.error(missed);
      }
    }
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
            .filter(Unit::takesRows)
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
