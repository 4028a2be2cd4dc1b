package io.pgtrail.apply;

import io.pgtrail.change.TableDefinition;
import io.pgtrail.fault.Code;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Tally;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Remembers where each source table's changes go, and records on the target that they do.
 *
 * <p>What it knows of the target is forgotten at every rollback and after a while, so that a table
 * which the DBA has altered is described anew.
 */
final class Targets {
  /** Where a source table's changes go. */
  record Target(TableMap.Route route, TablePlan plan, Tally.Counter counter) {}

  private final Planner planner;
  private final TableStates states;
  private final GroupRun run;
  private final Map<TableDefinition, List<Target>> resolved = new HashMap<>();
  private final Set<String> told = new HashSet<>();

  Targets(Planner planner, TableStates states, GroupRun run) {
    this.planner = planner;
    this.states = states;
    this.run = run;
  }

  Planner planner() {
    return planner;
  }

  void forget() {
    resolved.clear();
    planner.forget();
  }

  /** None if no MAP takes the table, or it waits for a load. */
  List<Target> of(TableDefinition source) throws SQLException {
    List<Target> targets = resolved.get(source);
    if (targets == null) {
      targets = states.isHeld(source.oid()) ? List.of() : resolve(source);
      resolved.put(source, targets);
    }
    return targets;
  }

  private List<Target> resolve(TableDefinition source) throws SQLException {
    List<Target> targets = new ArrayList<>();
    for (Planner.Planned planned : planner.plan(source)) {
      TableMap.Route route = planned.route();
      states.recordFeed(source, route);
      targets.add(
          new Target(
              route,
              planned.plan(),
              run.progress().tally().counter(new Tally.Flow(null, source.name(), route.target()))));
      tellOnce(
          source.name()
              + " goes to "
              + route.target()
              + " ("
              + route.rule().location()
              + "). "
              + planned.plan().describeLookup());
    }
    if (targets.isEmpty()) {
      tellOnce("No MAP takes " + source.name() + ", so its changes are not applied.");
    }
    return targets;
  }

  private void tellOnce(String text) {
    if (told.add(text)) {
      run.notices().tell(Code.TABLE_MAPPED, text);
    }
  }
}
