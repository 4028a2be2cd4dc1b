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
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/**
 * Finds the target tables that the MAP statements give a source table, and plans for them. It
 * writes nothing.
 */
final class Planner {
  /** A route, and how rows go along it. */
  record Planned(TableMap.Route route, TablePlan plan) {}

  /** Source tables that are alike in this share a plan. */
  private record Shape(List<Column> columns, ReplicaIdentity identity, TableName target) {}

  private final TableMap map;
  private final Catalog catalog;
  private final ApplySession session;
  private final Map<Shape, TablePlan> plans = new HashMap<>();

  Planner(TableMap map, ApplySession session) {
    this.map = map;
    this.catalog = new Catalog(session.connection());
    this.session = session;
  }

  /** So that tables which have been altered are described anew. */
  void forget() {
    plans.clear();
  }

  /** None if no MAP takes the table. */
  List<Planned> plan(TableDefinition source) throws SQLException {
    List<Planned> planned = new ArrayList<>();
    for (List<TableMap.Route> routes : map.routes(source)) {
      TableMap.Route route = likeliest(routes);
      Optional<TableDescription> found = catalog.table(route.target());
      if (found.isEmpty()) {
        throw missing(route);
      }
      TableDescription table = found.get();
      // Two MAPs that reach the same rows, by name and by wildcard say, still apply a change once.
      if (planned.stream().noneMatch(other -> other.plan().target().overlaps(table))) {
        session.requireNoSideEffects(table);
        planned.add(
            new Planned(
                route,
                plans.computeIfAbsent(
                    new Shape(source.columns(), source.identity(), table.name()),
                    shape -> new TablePlan(source, table))));
      }
    }
    return planned;
  }

  /** The first whose table exists, or else the first. */
  TableMap.Route likeliest(List<TableMap.Route> routes) throws SQLException {
    Set<TableName> existing =
        routes.size() == 1
            ? Set.of()
            : catalog.existing(routes.stream().map(TableMap.Route::target).toList());
    return routes.stream()
        .filter(route -> existing.contains(route.target()))
        .findFirst()
        .orElse(routes.get(0));
  }

  /**
   * What is wrong with the MAP statements that name their tables, which shows before any row does.
   */
  List<Fault> missingNamedTargets(List<MapRule> rules) throws SQLException {
    List<TableMap.Route> routes =
        rules.stream().map(map::exactRoute).filter(Objects::nonNull).toList();
    Set<TableName> existing =
        catalog.existing(routes.stream().map(TableMap.Route::target).toList());
    List<Fault> faults = new ArrayList<>();
    for (TableMap.Route route : routes) {
      if (!existing.contains(route.target()) && faults.size() < 50) {
        faults.add(missing(route));
      }
    }
    return faults;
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
}
