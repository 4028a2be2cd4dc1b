package io.pgtrail.mapping;

import static java.util.Comparator.comparing;

import io.pgtrail.config.MapRule;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.model.Identifiers;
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

/** Finds the target tables to which a Replicat's MAP statements send each source table. */
public final class TableMap {
  /**
   * A target table that a MAP offers for a source table.
   *
   * @param source the name that the MAP matched: the table's own, or that of a table above it
   */
  public record Route(MapRule rule, TableName source, TableName target) {
    /** Fails if another source comes to this target only because a long name is truncated. */
    public void requireNoClashWith(TableName other) {
      TableName theirs = filled(rule, other);
      if (truncated(theirs).equals(target)
          && !theirs.equals(filled(rule, source))
          && rule.source().matches(other)) {
        throw rule.location()
            .error(
                "%s and %s both go to %s, since PostgreSQL keeps only 63 bytes of a name."
                    .formatted(other, source, target),
                "Shorten the TARGET, or add MAPEXCLUDE %s.".formatted(source));
      }
    }
  }

  /** A database truncates long names, and topics and files keep them. */
  private final boolean isDatabase;

  private final List<MapRule> rules;
  private final RuleIndex<MapRule> bySource;
  private final RuleIndex<MapRule> byTarget;
  private final RuleIndex<TablePattern> excluded;

  public TableMap(ReplicatParameters parameters, String database, String ownSchema) {
    isDatabase = parameters.target() == null;
    bySource = new RuleIndex<>(parameters.maps(), MapRule::source, database, ownSchema);
    excluded = new RuleIndex<>(parameters.excluded(), Function.identity(), database, ownSchema);
    rules =
        parameters.maps().stream()
            .filter(rule -> rule.source().database().matches(database))
            .toList();
    if (rules.isEmpty()) {
      Location first = parameters.maps().get(0).location();
      throw first.error(
          "every MAP is for another database than " + database + ", which the trail comes from.",
          "Correct SOURCECATALOG or the first part of the names, or leave it out.");
    }
    byTarget = new RuleIndex<>(rules, TableMap::targetInAnyDatabase, database, ownSchema);
  }

  private static TablePattern targetInAnyDatabase(MapRule rule) {
    return new TablePattern(NamePattern.ANY, rule.target().schema(), rule.target().table());
  }

  /**
   * Returns the routes of each MAP that takes the table, best first. A partition has one for each
   * level that the MAP matches, since the target may be partitioned otherwise, or not at all.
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

  private List<Route> routes(MapRule rule, List<TableName> lineage) {
    // If several levels lead to one target, the route of the highest level replaces the others.
    Map<TableName, Route> byTarget = new LinkedHashMap<>();
    for (TableName name : lineage) {
      if (rule.source().matches(name)) {
        Route route = route(rule, name);
        byTarget.put(route.target(), route);
      }
    }
    return List.copyOf(byTarget.values());
  }

  /** Returns the route of a MAP that names its source exactly, unless that source is excluded. */
  public @Nullable Route exactRoute(MapRule rule) {
    TableName source = rule.source().exactName();
    return source == null || !excluded.matching(List.of(source)).isEmpty()
        ? null
        : route(rule, source);
  }

  private Route route(MapRule rule, TableName source) {
    TableName target = filled(rule, source);
    return new Route(rule, source, isDatabase ? truncated(target) : target);
  }

  private static TableName filled(MapRule rule, TableName source) {
    return new TableName(
        rule.target().schema().fill(source.schema()), rule.target().table().fill(source.name()));
  }

  private static TableName truncated(TableName name) {
    return new TableName(Identifiers.truncate(name.schema()), Identifiers.truncate(name.name()));
  }

  /**
   * Describes another source that the file sends to the same target, or returns null. A wildcard
   * may match no table at all, so it counts only against another wildcard.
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
   * Keeps one route for each target: one whose MAP names its source exactly, or else the first.
   * Several routes to one target are kept only if each has a filter.
   */
  public static List<Route> chosen(List<Route> candidates) {
    if (candidates.size() <= 1) {
      return candidates;
    }
    List<Route> chosen = new ArrayList<>();
    Comparator<Route> exactFirst = comparing(route -> route.rule().source().exactName() == null);
    for (Route route : candidates.stream().sorted(exactFirst).toList()) {
      if (chosen.stream()
          .noneMatch(other -> other.target().equals(route.target()) && !splits(route, other))) {
        chosen.add(route);
      }
    }
    return chosen;
  }

  /** Returns whether both routes have a filter, so that they may share a target. */
  public static boolean splits(Route one, Route other) {
    return !one.rule().rows().filters().isEmpty() && !other.rule().rows().filters().isEmpty();
  }

  /** Returns the route of the MAPEXCEPTION for this route's failed changes, if there is one. */
  public static @Nullable Route exceptionRoute(Route route) {
    MapRule rule = route.rule().exceptions();
    return rule == null
        ? null
        : new Route(rule, route.source(), truncated(filled(rule, route.source())));
  }

  /** Returns the best route for any object of this name: no history, and an exact name first. */
  public @Nullable Route routeOf(TableName name) {
    return !excluded.matching(List.of(name)).isEmpty()
        ? null
        : bySource.matching(List.of(name)).stream()
            .min(
                comparing((MapRule rule) -> rule.toggles().writesHistory())
                    .thenComparing(rule -> rule.source().exactName() == null))
            .map(rule -> route(rule, name))
            .orElse(null);
  }

  /** Returns true if no MAP filters or changes rows or columns. */
  public boolean hidesNothing() {
    return rules.stream().allMatch(rule -> rule.rows().isEmpty());
  }

  /** Returns the target schema of the first MAP that takes from this schema, if any does. */
  public @Nullable String schemaOf(String schema) {
    return rules.stream()
        .filter(rule -> rule.source().schema().matches(schema))
        .min(comparing(rule -> rule.source().table().exact() != null))
        .map(rule -> route(rule, new TableName(schema, "")).target().schema())
        .orElse(null);
  }

  /** Checks all expressions as far as that is possible without the tables. */
  public static void checkExpressions(ReplicatParameters parameters) {
    parameters.maps().stream()
        .flatMap(rule -> Stream.concat(Stream.of(rule), Stream.ofNullable(rule.exceptions())))
        .forEach(rule -> Transform.check(rule.rows(), null));
  }

  /** Returns the MAPs that take this table, in the form that a {@link RenameGuard} checks. */
  public List<RenameGuard.Rule> guarded(List<TableName> lineage) {
    return nearest(TableDefinition.named(0, lineage)).stream()
        .map(Route::rule)
        .map(rule -> new RenameGuard.Rule(rule.location(), rule.source(), rule.rows()))
        .toList();
  }

  /** Routes a table by its own name, or a partition by the nearest ancestor that a MAP names. */
  public List<Route> nearest(TableDefinition table) {
    return chosen(routes(table).stream().map(levels -> levels.get(0)).toList());
  }

  /** Returns the digest of the MAPs that send this source to this target, or null if none does. */
  public @Nullable RuleDigest digestOf(TableName source, TableName target) {
    return nearest(TableDefinition.named(0, List.of(source))).stream()
        .filter(route -> route.target().equals(target))
        .map(route -> RuleDigests.of(route.rule().rows(), route.rule().toggles()))
        .reduce(RuleDigest::plus)
        .orElse(null);
  }

  /** Returns a source table that some MAP would send to this target, or null if there is none. */
  public @Nullable TableName sourceOf(TableName target) {
    return byTarget.matching(List.of(target)).stream()
        .map(rule -> feederOf(rule, target))
        .filter(source -> source != null && digestOf(source, target) != null)
        .findFirst()
        .orElse(null);
  }

  /** Returns the rule's source for this target, or null if a wildcard leaves that open. */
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
