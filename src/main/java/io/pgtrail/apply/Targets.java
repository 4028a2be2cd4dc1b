package io.pgtrail.apply;

import io.pgtrail.change.Column;
import io.pgtrail.change.ReplicaIdentity;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.change.TableName;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Spelling;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.MapRule;
import io.pgtrail.process.GroupRun;
import io.pgtrail.process.Tally;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the target tables of each source table, and plans for them.
 *
 * <p>What it knows of the target is forgotten at every rollback and after a while, so that a table
 * which the DBA has altered is described anew.
 */
final class Targets {
  /** Where a source table's changes go. */
  record Target(TableMap.Route route, TablePlan plan, Tally.Counter counter) {}

  /** Source tables that are alike in this share a plan. */
  private record Shape(List<Column> columns, ReplicaIdentity identity, TableName target) {}

  /** A route, and the table that it leads to. */
  private record Found(TableMap.Route route, TableDescription table) {}

  private final TableMap map;
  private final Catalog catalog;
  private final TableStates states;
  private final ApplySession session;
  private final GroupRun run;
  private final Map<TableDefinition, List<Target>> resolved = new HashMap<>();
  private final Map<Shape, TablePlan> plans = new HashMap<>();
  private final Set<String> told = new HashSet<>();

  Targets(TableMap map, TableStates states, ApplySession session, GroupRun run) {
    this.map = map;
    this.catalog = new Catalog(session.connection());
    this.states = states;
    this.session = session;
    this.run = run;
  }

  void forget() {
    resolved.clear();
    plans.clear();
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

  /**
   * Checks the MAP statements that name their tables, so that a mistake shows before a row does.
   */
  void requireNamedTargets(List<MapRule> rules) throws SQLException {
    List<TableMap.Route> routes =
        rules.stream().map(map::exactRoute).filter(Objects::nonNull).toList();
    Set<TableName> existing =
        catalog.existing(routes.stream().map(TableMap.Route::target).toList());
    for (TableMap.Route route : routes) {
      if (!existing.contains(route.target())) {
        throw missing(route);
      }
    }
  }

  private List<Target> resolve(TableDefinition source) throws SQLException {
    List<Target> targets = new ArrayList<>();
    for (List<TableMap.Route> routes : map.routes(source)) {
      Found found = firstExisting(routes);
      TableDescription table = found.table();
      // Two MAPs that reach the same rows, by name and by wildcard say, still apply a change once.
      if (targets.stream().noneMatch(target -> target.plan().target().overlaps(table))) {
        session.requireNoSideEffects(table);
        TablePlan plan =
            plans.computeIfAbsent(
                new Shape(source.columns(), source.identity(), table.name()),
                shape -> new TablePlan(source, table));
        states.recordFeed(source, found.route());
        targets.add(
            new Target(
                found.route(),
                plan,
                run.progress().tally().counter(new Tally.Flow(null, source.name(), table.name()))));
        tellOnce(
            source.name()
                + " goes to "
                + table.name()
                + " ("
                + found.route().rule().location()
                + "). "
                + plan.describeLookup());
      }
    }
    if (targets.isEmpty()) {
      tellOnce("No MAP takes " + source.name() + ", so its changes are not applied.");
    }
    return targets;
  }

  private Found firstExisting(List<TableMap.Route> routes) throws SQLException {

    for (TableMap.Route route : routes) {
      Optional<TableDescription> table = catalog.table(route.target());
      if (table.isPresent()) {
        return new Found(route, table.get());
      }
    }
    throw missing(routes.get(0));
  }

  /** For a table that may not be on the target yet. */
  TableMap.Route likeliest(List<TableMap.Route> routes) throws SQLException {
    Set<TableName> existing =
        catalog.existing(routes.stream().map(TableMap.Route::target).toList());
    return routes.stream()
        .filter(route -> existing.contains(route.target()))
        .findFirst()
        .orElse(routes.get(0));
  }

  private Fault missing(TableMap.Route route) throws SQLException {
    return new Fault(
        Code.TARGET_TABLE_MISSING,
        "There is no table "
            + route.target()
            + " in "
            + session.endpoint()
            + " for the changes of "
            + route.source()
            + " ("
            + route.rule().location()
            + ").",
        Spelling.suggestion(route.target().toString(), catalog.tablesLike(route.target()))
            + "Create it, correct the MAP, or add MAPEXCLUDE "
            + route.source()
            + "; then start the Replicat again.");
  }

  private void tellOnce(String text) {
    if (told.add(text)) {
      run.notices().tell(Code.TABLE_MAPPED, text);
    }
  }
}
