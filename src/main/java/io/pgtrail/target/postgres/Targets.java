package io.pgtrail.target.postgres;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.trail.TrailRecord;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Remembers where each source table's changes go.
 *
 * <p>What it knows of the target is forgotten at every rollback and after a while, so that a table
 * which the DBA has altered is described anew.
 */
public final class Targets {
  /** Where a source table's changes go. */
  public record Target(
      TableMap.Route route,
      Transform transform,
      TablePlan plan,
      ChangeCounters.Counter counter,
      @Nullable Target exceptions) {}

  private final Planner planner;
  private final ServedTables served;
  private final ChangeCounters changeCounters;
  private final Map<TableDefinition, List<Target>> resolved = new HashMap<>();

  /**
   * For the tables that have a route which is not planned yet, from which commit on it is needed.
   */
  private final Map<TableDefinition, Lsn> waiting = new HashMap<>();

  private final Set<TableDefinition> heldBack = new HashSet<>();
  private final Map<TableDefinition, ChangeCounters.Counter> unmapped = new HashMap<>();
  private final Set<Target> scopeUnknown = Collections.newSetFromMap(new IdentityHashMap<>());

  /** The chunk that is being applied, until its tables have been described. */
  private List<TrailRecord> coming = List.of();

  Targets(Planner planner, ServedTables served, ChangeCounters changeCounters) {
    this.planner = planner;
    this.served = served;
    this.changeCounters = changeCounters;
  }

  void forget() {
    resolved.clear();
    unmapped.clear();
    waiting.clear();
    heldBack.clear();
    scopeUnknown.clear();
    planner.forget();
  }

  /** Says which records come next; none, once they are done with. */
  void expect(List<TrailRecord> chunk) {
    coming = chunk;
    planner.endAhead();
  }

  /**
   * None if no MAP takes the table, or it waits for a load. A commit that a load has covered asks
   * nothing of the target, which may have other columns by now.
   */
  List<Target> of(TableDefinition source, Lsn commit) throws SQLException {
    List<Target> targets = resolved.get(source);
    if (targets == null || (!waiting.isEmpty() && hasComeDue(source, commit))) {
      targets = resolve(source, commit);
      resolved.put(source, targets);
    }
    return targets;
  }

  /** After {@link #of}: whether it has left out a route because of its table's state. */
  boolean holdsBack(TableDefinition source) {
    return !heldBack.isEmpty() && heldBack.contains(source);
  }

  /** For a change that has no target. It counts unless its table only waits for a load. */
  void passOver(TableDefinition source) {
    ChangeCounters.Counter counter = unmapped.get(source);
    if (counter != null) {
      counter.count(ChangeCounters.Measure.IGNORES);
    }
  }

  /** A constant may come from an earlier group, so only a row tells its value. */
  void learnScope(TableDefinition source, Target target, RowChange mapped) {
    if (!scopeUnknown.isEmpty() && scopeUnknown.remove(target)) {
      served.learnScope(
          source, target.route(), RowScope.of(target.plan(), mapped.table(), mapped.oldRow()));
    }
  }

  private boolean hasComeDue(TableDefinition source, Lsn commit) {
    Lsn due = waiting.get(source);
    return due != null && !commit.isBefore(due);
  }

  private List<Target> resolve(TableDefinition source, Lsn commit) throws SQLException {
    describeComing();
    waiting.remove(source);
    heldBack.remove(source);
    served.meet(source, commit);
    List<Target> targets = new ArrayList<>();
    Set<TableMap.Route> seen = new HashSet<>();
    for (Planner.Planned planned :
        planner.plan(source, route -> seen.add(route) && isDue(source, route, commit))) {
      TableMap.Route exceptions = TableMap.exceptionRoute(planned.route());
      served.feed(source, planned, commit);
      targets.add(
          target(
              source,
              planned,
              exceptions == null ? null : target(source, planner.plan(source, exceptions), null)));
    }
    targets.stream()
        .filter(target -> RowScope.exists(target.plan(), target.transform().output()))
        .forEach(scopeUnknown::add);
    if (seen.isEmpty()) {
      unmapped.put(
          source, changeCounters.counter(new ChangeCounters.Flow(null, source.name(), null)));
      served.tell("No MAP takes " + source.name() + ", so its changes are not applied.");
    }
    return targets;
  }

  private void describeComing() throws SQLException {
    List<TrailRecord> chunk = coming;
    coming = List.of();
    Set<TableDefinition> unknown = new HashSet<>();
    for (TrailRecord record : chunk) {
      if (record.event() instanceof Event.Ddl) {
        return;
      }
      if (record.event() instanceof RowChange change && !resolved.containsKey(change.table())) {
        unknown.add(change.table());
      }
    }
    if (unknown.size() > 1) {
      // Not those that are being loaded, whose locks would hold up the others.
      planner.describeAhead(
          unknown, (source, route) -> served.appliesFrom(source, route.target()) != null);
    }
  }

  private boolean isDue(TableDefinition source, TableMap.Route route, Lsn commit) {
    Lsn from = served.appliesFrom(source, route.target());
    if (from != null && !commit.isBefore(from)) {
      return true;
    }
    heldBack.add(source);
    if (from != null) {
      waiting.merge(source, from, (one, other) -> one.isBefore(other) ? one : other);
    }
    return false;
  }

  private Target target(
      TableDefinition source, Planner.Planned planned, @Nullable Target exceptions) {
    served.tell(planned.describe(source));
    return new Target(
        planned.route(),
        planned.transform(),
        planned.plan(),
        changeCounters.counter(
            new ChangeCounters.Flow(null, source.name(), planned.route().target())),
        exceptions);
  }
}
