package io.pgtrail.target.postgres;

import static java.util.stream.Collectors.joining;

import io.pgtrail.config.MapRule;
import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Code;
import io.pgtrail.model.Column;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SearchPath;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.HashPartitions;
import io.pgtrail.schema.TableDescription;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Finds the target tables that the MAP statements give a source table, and plans for them. It
 * writes nothing.
 */
public final class Planner {
  public record Planned(TableMap.Route route, Transform transform, TablePlan plan) {
    /**
     * Two MAPs that reach the same rows, as through a partition and its root, apply a change once.
     */
    boolean duplicates(Planned other) {
      return other.plan.target().overlaps(plan.target()) && !TableMap.splits(route, other.route);
    }

    String describe(TableDefinition source) {
      String how =
          route.rule().toggles().writesHistory()
              ? "Changes become new rows."
              : plan.describeLookup();
      String leftOut =
          transform.leftOut().stream().map(Identifiers::display).collect(joining(", "));
      return "%s goes to %s (%s). %s"
              .formatted(source.name(), plan.target().name(), route.rule().location(), how)
          + (leftOut.isEmpty() ? "" : " The COLMAP leaves out " + leftOut + ".");
    }
  }

  /** Source tables that are alike in this share a plan. */
  private record Shape(
      List<Column> columns, ReplicaIdentity identity, TableName target, MapRule rule) {}

  /** The table that takes a route's rows: its target, or the {@link HashPartitions} parent. */
  private record Written(TableDescription table, SearchPath searchPath) {}

  private static final int MAX_FAULTS = 50;

  private final TableMap map;
  private Catalog catalog;
  private final ApplySession session;
  private final Map<Shape, TablePlan> plans = new HashMap<>();

  private Map<TableName, Written> describedAhead = Map.of();

  public Planner(TableMap map, ApplySession session) {
    this.map = map;
    this.catalog = new Catalog(session.connection());
    this.session = session;
  }

  /** Drops the cached plans, since their tables may have been altered. */
  void forget() {
    plans.clear();
    describedAhead = Map.of();
    catalog = new Catalog(session.connection());
  }

  /**
   * Describes the targets of many tables at once, for the plans until {@link #endAhead}. One by
   * one, each takes three round trips.
   */
  void describeAhead(
      Set<TableDefinition> sources, BiPredicate<TableDefinition, TableMap.Route> wanted)
      throws SQLException {
    Set<TableName> names = new HashSet<>();
    for (TableDefinition source : sources) {
      map.possibleRoutes(source)
          .filter(route -> wanted.test(source, route))
          .forEach(route -> names.add(route.target()));
    }
    describedAhead = describe(List.copyOf(names));
  }

  private Map<TableName, Written> describe(List<TableName> names) throws SQLException {
    Map<TableName, TableDescription> tables = new HashMap<>(catalog.tables(names));
    List<TableName> partitions =
        tables.values().stream()
            .filter(table -> !table.ancestors().isEmpty())
            .map(TableDescription::name)
            .toList();
    Map<TableName, TableName> hashed = HashPartitions.parentsOf(session.connection(), partitions);
    if (!hashed.isEmpty()) {
      Map<TableName, TableDescription> parents =
          catalog.tables(List.copyOf(Set.copyOf(hashed.values())));
      hashed.forEach(
          (partition, parent) ->
              tables.computeIfPresent(partition, (name, own) -> parents.get(parent)));
    }
    Map<TableName, SearchPath> paths =
        SearchPath.ofEach(
            session.connection(), tables.values().stream().map(TableDescription::name).toList());
    Map<TableName, Written> written = new HashMap<>();
    tables.forEach(
        (name, table) ->
            written.put(
                name, new Written(table, paths.getOrDefault(table.name(), SearchPath.NONE))));
    return written;
  }

  void endAhead() {
    describedAhead = Map.of();
  }

  List<Planned> plan(TableDefinition source, Predicate<TableMap.Route> wanted) throws SQLException {
    List<Planned> planned = new ArrayList<>();
    for (TableMap.Route route : routes(source, unused -> false)) {
      Planned next = wanted.test(route) ? plan(source, route) : null;
      if (next != null && planned.stream().noneMatch(next::duplicates)) {
        planned.add(next);
      }
    }
    return planned;
  }

  public Planned plan(TableDefinition source, TableMap.Route route) throws SQLException {
    Written ahead = describedAhead.get(route.target());
    Written written = ahead != null ? ahead : describe(List.of(route.target())).get(route.target());
    if (written == null) {
      throw missing(route);
    }
    TableDescription table = written.table();
    session.requireNoSideEffects(table);
    Transform transform = Transform.of(source, route.rule(), table);
    TableDefinition mapped = transform.output();
    Shape shape = new Shape(mapped.columns(), mapped.identity(), table.name(), route.rule());
    TablePlan plan =
        plans.computeIfAbsent(
            shape, unused -> new TablePlan(mapped, table, route.rule(), written.searchPath()));
    return new Planned(route, transform, plan);
  }

  /** For each MAP, the first route whose table exists or is {@code promised}, or else its first. */
  public List<TableMap.Route> routes(TableDefinition source, Predicate<TableName> promised)
      throws SQLException {
    List<TableMap.Route> likeliest = new ArrayList<>();
    for (List<TableMap.Route> routes : map.routes(source)) {
      Set<TableName> existing =
          routes.size() == 1
              ? Set.of()
              : catalog.existing(routes.stream().map(TableMap.Route::target).toList());
      likeliest.add(
          routes.stream()
              .filter(route -> existing.contains(route.target()) || promised.test(route.target()))
              .findFirst()
              .orElse(routes.get(0)));
    }
    return TableMap.chosen(likeliest);
  }

  /** Checks the MAPs without wildcards, so that a mistake shows before the first row arrives. */
  List<Fault> checkNamedTargets(List<MapRule> rules, Predicate<TableName> wanted)
      throws SQLException {
    List<TableMap.Route> routes =
        rules.stream()
            .map(map::exactRoute)
            .filter(route -> route != null && wanted.test(route.target()))
            .flatMap(route -> Stream.of(route, TableMap.exceptionRoute(route)))
            .filter(Objects::nonNull)
            .toList();
    Set<TableName> existing =
        catalog.existing(routes.stream().map(TableMap.Route::target).toList());
    List<Fault> faults = new ArrayList<>();
    for (int i = 0; i < routes.size() && faults.size() < MAX_FAULTS; i++) {
      TableMap.Route route = routes.get(i);
      try {
        if (!existing.contains(route.target())) {
          throw missing(route);
        }
        if (route.rule().rows().map() != null) {
          Transform.check(route.rule().rows(), catalog.table(route.target()).orElse(null));
        }
      } catch (Fault fault) {
        faults.add(fault);
      }
    }
    return faults;
  }

  private Fault missing(TableMap.Route route) throws SQLException {
    return new Fault(
        Code.TARGET_TABLE_MISSING,
        "There is no table %s in %s for the changes of %s (%s)."
            .formatted(route.target(), session.endpoint(), route.source(), route.rule().location()),
        Spelling.suggestion(route.target().toString(), catalog.tablesLike(route.target()))
            + "Create it (LOAD with CREATETABLES does), correct the MAP, or add MAPEXCLUDE %s; then try again."
                .formatted(route.source()));
  }

  /** Returns the target's names for those that a command has dropped or renamed. */
  List<TableName> namesGone(DdlCommand command) {
    return command.namesGone().stream().map(new Renames(map)::onTarget).toList();
  }
}
