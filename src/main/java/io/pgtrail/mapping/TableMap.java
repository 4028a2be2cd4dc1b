package io.pgtrail.mapping;

import io.pgtrail.config.MapRule;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.RuleDigest;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Where a Replicat's MAP statements send each source table. */
public final class TableMap {
  /**
   * A place that a MAP offers for a table.
   *
   * @param source the name that the MAP matched: the table's own, or that of a table above it
   */
  public record Route(MapRule rule, TableName source, TableName target) {}

  private final List<MapRule> rules;
  private final RuleIndex<MapRule> bySource;
  private final RuleIndex<MapRule> byTarget;
  private final RuleIndex<TablePattern> excluded;

  public TableMap(ReplicatParameters parameters, String database, String ownSchema) {
    bySource = new RuleIndex<>(parameters.maps(), MapRule::source, database, ownSchema);
    excluded = new RuleIndex<>(parameters.excluded(), Function.identity(), database, ownSchema);
    List<MapRule> applicable =
        parameters.maps().stream()
            .filter(rule -> rule.source().database().matches(database))
            .toList();
    if (applicable.isEmpty()) {
      throw parameters
          .maps()
          .get(0)
          .location()
          .error(
              "every MAP is for another database than "
                  + database
                  + ", which the trail comes from.",
              "Correct SOURCECATALOG or the first part of the names, or leave it out.");
    }
    rules = applicable;
    byTarget =
        new RuleIndex<>(
            applicable,
            rule ->
                new TablePattern(NamePattern.ANY, rule.target().schema(), rule.target().table()),
            database,
            ownSchema);
  }

  /**
   * For each MAP that takes the table, its routes in order of preference. A partition has one for
   * each level that the MAP matches, as the target may be partitioned otherwise, or not at all.
   */
  public List<List<Route>> routes(TableDefinition table) {
    List<TableName> lineage = table.lineage();
    if (!excluded.matching(lineage).isEmpty()) {
      return List.of();
    }
    return bySource.matching(lineage).stream().map(rule -> routes(rule, lineage)).toList();
  }

  /** Returns the routes of all MAPs and partition levels, before any is chosen. */
  public Stream<Route> possibleRoutes(TableDefinition table) {
    return routes(table).stream().flatMap(List::stream);
  }

  private static List<Route> routes(MapRule rule, List<TableName> lineage) {
    // Where several levels lead to one table, it stands for the highest of them.
    Map<TableName, Route> byTarget = new LinkedHashMap<>();
    lineage.stream()
        .filter(rule.source()::matches)
        .map(name -> route(rule, name))
        .forEach(route -> byTarget.put(route.target(), route));
    return List.copyOf(byTarget.values());
  }

  /**
   * The route of a MAP that names its source exactly; null for a wildcard, or an excluded source.
   */
  public @Nullable Route exactRoute(MapRule rule) {
    TableName source = rule.source().exactName();
    return source == null || !excluded.matching(List.of(source)).isEmpty()
        ? null
        : route(rule, source);
  }

  private static Route route(MapRule rule, TableName source) {
    return new Route(
        rule,
        source,
        new TableName(
            rule.target().schema().fill(source.schema()),
            rule.target().table().fill(source.name())));
  }

  /**
   * Another source that the file sends to the same target, as it is written there; null if none. A
   * wildcard may match no table at all, so it counts only against another wildcard.
   */
  public @Nullable String otherFeeder(Route route, List<TableName> ownLineage) {
    TableName target = route.target();
    for (MapRule rule : byTarget.matching(List.of(target))) {
      TablePattern source = rule.source();
      TableName feeder = feederOf(rule, target);
      boolean counts = source.exactName() != null || route.rule().source().exactName() == null;
      if (counts
          && feeder != null
          && source.matches(feeder)
          && !ownLineage.contains(feeder)
          && excluded.matching(List.of(feeder)).isEmpty()) {
        return feeder + " (" + rule.location() + ")";
      }
      if (counts && rule.target().table().exact() != null && source.table().exact() == null) {
        return source + " (" + rule.location() + ")";
      }
    }
    return null;
  }

  /**
   * One route for each MAP that takes the table. Of two that lead to one table, the one that names
   * its source counts, or else the first; both do only if each has a filter.
   */
  public static List<Route> chosen(List<Route> candidates) {
    List<Route> chosen = new ArrayList<>();
    candidates.stream()
        .sorted(Comparator.comparing(route -> route.rule().source().exactName() == null))
        .forEach(
            route -> {
              if (chosen.stream()
                  .noneMatch(
                      other -> other.target().equals(route.target()) && !splits(route, other))) {
                chosen.add(route);
              }
            });
    return chosen;
  }

  /** Whether each takes only some rows. */
  public static boolean splits(Route one, Route other) {
    return !one.rule().rows().filters().isEmpty() && !other.rule().rows().filters().isEmpty();
  }

  /** Where the failed changes of a route go; null if nowhere. */
  public static @Nullable Route exceptionRoute(Route route) {
    MapRule rule = route.rule().exceptions();
    return rule == null ? null : route(rule, route.source());
  }

  /**
   * The route of the MAP that best takes a table, or anything else, of this name; null if none
   * does.
   */
  public @Nullable Route routeOf(TableName name) {
    return !excluded.matching(List.of(name)).isEmpty()
        ? null
        : bySource.matching(List.of(name)).stream()
            .min(
                Comparator.comparing((MapRule rule) -> rule.toggles().writesHistory())
                    .thenComparing(rule -> rule.source().exactName() == null))
            .map(rule -> route(rule, name))
            .orElse(null);
  }

  /** Whether no MAP chooses or changes rows or columns. */
  public boolean hidesNothing() {
    return rules.stream().allMatch(rule -> rule.rows().isEmpty());
  }

  /** Where the first MAP that takes anything from a schema sends it; null if none does. */
  public @Nullable String schemaOf(String schema) {
    return rules.stream()
        .filter(rule -> rule.source().schema().matches(schema))
        .min(Comparator.comparing(rule -> rule.source().table().exact() != null))
        .map(rule -> rule.target().schema().fill(schema))
        .orElse(null);
  }

  /** Refuses an expression that is wrong whatever the tables are. */
  public static void checkExpressions(ReplicatParameters parameters) {
    parameters.maps().stream()
        .flatMap(rule -> Stream.concat(Stream.of(rule), Stream.ofNullable(rule.exceptions())))
        .forEach(rule -> Transform.check(rule.rows(), null));
  }

  /** The MAPs that take a table with this lineage, for a {@link RenameGuard}. */
  public List<RenameGuard.Rule> guarded(List<TableName> lineage) {
    return nearest(TableDefinition.named(0, lineage)).stream()
        .map(
            route ->
                new RenameGuard.Rule(
                    route.rule().location(), route.rule().source(), route.rule().rows()))
        .toList();
  }

  /**
   * The table's routes where a partition goes by its own name, unless a MAP names only a table
   * above it.
   */
  public List<Route> nearest(TableDefinition table) {
    return chosen(routes(table).stream().map(levels -> levels.get(0)).toList());
  }

  /** The digest of the MAPs that send this source to this target; null if none does. */
  public @Nullable RuleDigest digestOf(TableName source, TableName target) {
    return nearest(TableDefinition.named(0, List.of(source))).stream()
        .filter(route -> route.target().equals(target))
        .map(route -> RuleDigests.of(route.rule().rows(), route.rule().toggles()))
        .reduce(RuleDigest::plus)
        .orElse(null);
  }

  /** A source table that some MAP would send to this target; null if there can be none. */
  public @Nullable TableName sourceOf(TableName target) {
    return byTarget.matching(List.of(target)).stream()
        .map(rule -> feederOf(rule, target))
        .filter(source -> source != null && digestOf(source, target) != null)
        .findFirst()
        .orElse(null);
  }

  /** Null if a wildcard leaves open which table the rule sends there. */
  private static @Nullable TableName feederOf(MapRule rule, TableName target) {
    String schema =
        rule.target().schema().exact() == null
            ? rule.target().schema().sourceOf(target.schema())
            : rule.source().schema().exact();
    String table =
        rule.target().table().exact() == null
            ? rule.target().table().sourceOf(target.name())
            : rule.source().table().exact();
    return schema == null || table == null ? null : new TableName(schema, table);
  }
}
