package io.pgtrail.migrate.cutover;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.migrate.verify.Verify;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.state.Advice;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Sees to it that each table of a cutover is known to equal its source. */
final class TableProofs {
  private final PipelineSpec spec;
  private final ApplySession session;
  private final List<TargetTable> tables;

  /**
   * These are missing or unlogged. A crash of the target empties an unlogged table, so only this
   * run can prove one.
   */
  private final Set<TableName> doubted = new HashSet<>();

  TableProofs(PipelineSpec spec, ApplySession session, List<TargetTable> tables)
      throws SQLException {
    this.spec = spec;
    this.session = session;
    this.tables = tables;
    Map<TableName, TableDescription> existing =
        new Catalog(session.connection()).tables(TargetTable.names(tables));
    session.connection().rollback();
    TargetTable.names(tables).stream()
        .filter(name -> !existing.containsKey(name) || existing.get(name).unlogged())
        .forEach(doubted::add);
  }

  /**
   * Adds an error for each table whose state says that it is not up to date. Returns those that no
   * load or VERIFY has proven equal under the current rules.
   */
  Set<TableName> check(Findings findings) throws SQLException {
    TableStates states = spec.control(session.connection()).records().reload();
    session.connection().rollback();
    for (TableName table : TargetTable.recordNames(tables)) {
      String advice = Advice.about(states.get(table), spec.replicat().name());
      if (advice != null) {
        findings.error(new Fault(Code.UNSAFE, table + " is not up to date.", advice));
      }
    }
    return tables.stream()
        .filter(table -> table.isComparable() && table.recordIn(states).state().streams())
        .filter(
            table ->
                doubted.contains(table.target())
                    || !table.sources(spec.map()).entrySet().stream()
                        .allMatch(own -> states.get(own.getKey()).isProvenFor(own.getValue())))
        .map(TargetTable::target)
        .collect(toSet());
  }

  /**
   * Does as {@link #check}, verifies the unproven tables, and adds an error for each that is not
   * equal.
   */
  void prove(TaskProgress progress, Findings findings) throws SQLException, IOException {
    Set<TableName> unproven = check(findings);
    if (unproven.isEmpty()) {
      return;
    }
    Verify.Report report =
        Verify.run(spec, null, unproven::contains, CopyWorkers.usualWorkers(), progress);
    Rehearsal.requireRunning(spec);
    doubted.removeAll(unproven);
    report.tables().stream()
        .filter(table -> !table.equal())
        .map(this::faultOf)
        .forEach(findings::error);
    List<TableName> equal = report.where(verdict -> verdict.equal() && verdict.wasCompared());
    if (!equal.isEmpty()) {
      findings.note(Code.LOAD_EVENT, "Verified, and equal: " + Listing.of(equal) + ".");
    }
  }

  /**
   * Does as {@link #check}, and adds an error for the unproven tables. It is for the pause, which
   * has no time to verify them.
   */
  void requireProven(TableProofs earlier, Findings findings) throws SQLException {
    TargetTable.names(earlier.tables).stream()
        .filter(name -> !earlier.doubted.contains(name))
        .forEach(doubted::remove);
    Set<TableName> unproven = check(findings);
    if (!unproven.isEmpty()) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "Since the tables were checked, these have missed a change or become unproven: "
                  + Listing.of(unproven)
                  + ".",
              "Run CUTOVER again, which verifies them before its pause."));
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
}
