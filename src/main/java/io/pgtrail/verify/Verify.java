package io.pgtrail.verify;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Control;
import io.pgtrail.apply.Planner;
import io.pgtrail.apply.StateTable;
import io.pgtrail.apply.TargetFeeders;
import io.pgtrail.change.Lsn;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Crew;
import io.pgtrail.copy.Difference;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Lane;
import io.pgtrail.copy.Link;
import io.pgtrail.copy.Part;
import io.pgtrail.copy.Share;
import io.pgtrail.copy.Unit;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.TablePattern;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.MissedTables;
import io.pgtrail.state.Advice;
import io.pgtrail.state.RecordedSource;
import io.pgtrail.state.TableEvent;
import io.pgtrail.state.TableRecord;
import io.pgtrail.state.TableStates;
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
  private static final int MOST_ROUNDS = 8;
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

  private final Link link;
  private final @Nullable TablePattern pattern;
  private final Predicate<TableName> targets;
  private final Gauge gauge;
  private final Map<TableName, Verdict> verdicts = new ConcurrentHashMap<>();
  private final Queue<Part.Changed> changed = new ConcurrentLinkedQueue<>();
  private boolean isExact = true;
  private Lsn lsn = Lsn.ZERO;

  private Verify(
      Link link, @Nullable TablePattern pattern, Predicate<TableName> targets, Gauge gauge) {
    this.link = link;
    this.pattern = pattern;
    this.targets = targets;
    this.gauge = gauge;
  }

  /** Of the tables that match, if there is a pattern, and are among {@code targets}. */
  public static Report run(
      Link link,
      @Nullable TablePattern pattern,
      Predicate<TableName> targets,
      int lanes,
      Gauge gauge)
      throws IOException {
    Verify verify = new Verify(link, pattern, targets, gauge);
    return link.withSessions(
        "verify",
        false,
        (source, session) -> {
          for (int round = 1; round == 1 || !verify.changed.isEmpty(); round++) {
            if (round > MOST_ROUNDS) {
              throw verify.changed.element();
            }
            verify.changed.clear();
            verify.round(source, session, lanes, round == 1);
          }
          return new Report(
              verify.verdicts.values().stream()
                  .sorted(Comparator.comparing(verdict -> verdict.table().toString()))
                  .toList(),
              verify.lsn,
              verify.isExact);
        });
  }

  private boolean isWanted(Unit unit) {
    return unit.matches(pattern)
        && targets.test(unit.target())
        && !verdicts.containsKey(unit.target());
  }

  private void round(Connection source, ApplySession session, int lanes, boolean isFirst)
      throws SQLException, IOException {
    gauge.begin("Looking at the tables", 0);
    Control control = link.control(session.connection());
    Unit.All all = Unit.of(link, source, session, control.records().reload());
    if (isFirst) {
      concludeMissed(all);
    }
    List<Unit> units = new ArrayList<>();
    for (Unit unit : all.units().stream().filter(this::isWanted).toList()) {
      units.add(unit.isComparable() ? unit.readable(source, link.source()) : unit);
    }
    if (isFirst && units.isEmpty() && verdicts.isEmpty()) {
      throw Unit.noneMatches(link, pattern);
    }
    gauge.begin("Waiting for the Replicat to reach the source's snapshot", 0);
    try (Alignment alignment = Alignment.take(link, source)) {
      isExact &= alignment.isExact();
      lsn = alignment.source().lsn();
      Map<TableName, Unit> now =
          Unit.of(link, source, session, control.records().states()).byTarget();
      Map<TableName, Unit> before = all.byTarget();
      Stream.concat(
              units.stream().filter(unit -> !unit.isUnchangedIn(now)),
              now.values().stream()
                  .filter(unit -> isWanted(unit) && !before.containsKey(unit.target())))
          .forEach(unit -> changed.add(new Part.Changed(unit.target())));
      units.removeIf(unit -> !unit.isUnchangedIn(now));
      List<Crew.Job> jobs = plan(units, alignment, session, control.records());
      gauge.begin("Comparing", units.stream().mapToLong(unit -> unit.pages() + 1).sum());
      Crew.run(link, "verify", false, lanes, jobs);
      if (alignment.isExact()) {
        record(units, session, control);
      }
    }
  }

  /** The tables that TABLE and MAP take, and whose changes the source does not send. */
  private void concludeMissed(Unit.All all) {
    Set<Integer> fed = all.units().stream().flatMap(unit -> unit.oids().stream()).collect(toSet());
    for (MissedTables missed : all.missed()) {
      if (missed.tables().isEmpty() && pattern == null) {
        link.notices().tell(Code.LEFT_OUT, missed.fault().text());
      }
      for (SourceTable table : missed.tables()) {
        boolean isTaken =
            !fed.contains(table.oid())
                && link.hops().stream().allMatch(hop -> hop.takes(table.lineage()));
        for (TableMap.Route route :
            isTaken
                ? link.map().nearest(TableDefinition.named(table.oid(), table.lineage()))
                : List.<TableMap.Route>of()) {
          if (targets.test(route.target())
              && (pattern == null
                  || pattern.matches(route.target())
                  || table.lineage().stream().anyMatch(pattern::matches))) {
            conclude(
                route.target(),
                !table.logged()
                    && all.units().stream().noneMatch(unit -> unit.target().equals(route.target())),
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
  private List<Crew.Job> plan(
      List<Unit> units, Alignment alignment, ApplySession session, StateTable records)
      throws SQLException {
    alignment.target().enter(session.connection());
    TableStates states = records.reload();
    TargetFeeders feeders = records.feedersOf(Unit.recordNames(units));
    Planner planner = new Planner(link.map(), session);
    List<Crew.Job> jobs = new ArrayList<>();
    for (Unit unit :
        units.stream().sorted(Comparator.comparingLong(one -> -one.pages())).toList()) {
      TableRecord record = unit.recordIn(states);
      try {
        if (!record.state().streams()) {
          conclude(
              unit.target(), false, requireNonNull(Advice.about(record, link.replicat().name())));
        } else if (!unit.fidelity().takesRows()) {
          conclude(unit.target(), true, "Not compared: it gets no inserts.");
        } else if (unit.fidelity().isHistory()) {
          unit.pipes(planner);
          conclude(unit.target(), true, "Not compared: it is a history.");
        } else {
          List<Share> shares =
              Share.of(
                  unit,
                  unit.pipes(planner),
                  alignment.source(),
                  feeders,
                  unit.fidelity().keepsDeletedRows());
          jobs.add(lane -> compare(unit, shares, alignment, lane));
        }
      } catch (Fault fault) {
        if (!MISFITS.contains(fault.code())) {
          throw fault;
        }
        conclude(unit.target(), false, fault.problem() + " " + fault.remedy());
      }
    }
    session.connection().rollback();
    return jobs;
  }

  private void conclude(TableName table, boolean equal, String remark) {
    verdicts.put(table, new Verdict(table, equal, 0, List.of(), List.of(), false, remark));
  }

  private void compare(Unit unit, List<Share> shares, Alignment alignment, Lane lane)
      throws SQLException, IOException {
    try {
      Verdict verdict = Comparison.of(unit, shares, alignment, lane);
      verdicts.put(unit.target(), verdict);
      gauge.add(unit.pages() + 1, verdict.rows());
    } catch (Part.Changed table) {
      changed.add(table);
    }
  }

  private void record(List<Unit> units, ApplySession session, Control control) throws SQLException {
    Map<TableName, List<RecordedSource>> equal = new HashMap<>();
    List<TableName> differing = new ArrayList<>();
    for (Unit unit : units) {
      Verdict verdict = verdicts.get(unit.target());
      if (verdict != null && verdict.wasCompared()) {
        if (verdict.equal()) {
          equal.putAll(unit.sources(link.map()));
        } else {
          differing.addAll(unit.recordNames());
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
    session.commit(Lsn.ZERO);
    link.show(states);
  }
}
