package io.pgtrail.admin.pipeline;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.MapRule;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.SourceMapping;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The TABLE and MAP statements of a link back. They take the tables that the forward link feeds,
 * and have its wildcards and partitioned tables, so that what is created later comes back as it
 * would have gone forward.
 */
final class MirroredRules {

  private final PipelineSpec spec;
  private final List<TableMap.Route> routes;
  private final boolean keepsNames;
  private final boolean keepsSchemas;
  private final Set<String> tables = new LinkedHashSet<>();
  private final Set<String> maps = new LinkedHashSet<>();
  private final Set<String> schemas = new LinkedHashSet<>();

  /** {@code existing} are all tables of the target. */
  MirroredRules(PipelineSpec spec, List<SourceMapping> feeders, List<SourceTable> existing) {
    this.spec = spec;
    Map<TableName, TableMap.Route> byTarget = new LinkedHashMap<>();
    feeders.forEach(feeder -> byTarget.putIfAbsent(feeder.route().target(), feeder.route()));
    routes = List.copyOf(byTarget.values());
    keepsNames = keepsNames();
    keepsSchemas =
        routes.stream().allMatch(route -> route.source().equals(route.target()))
            && spec.parameters().maps().stream()
                .anyMatch(rule -> rule.source().schema().exact() == null);
    List<TablePattern> wildcards = keepsNames ? wildcards() : List.of();
    Set<TableName> fed = new HashSet<>(byTarget.keySet());
    wildcards.forEach(pattern -> tables.add("TABLE " + pattern + ";"));
    for (SourceMapping feeder : feeders) {
      TableName root = rootOf(feeder);
      if (wildcards.stream().noneMatch(pattern -> pattern.matches(root))) {
        tables.add("TABLE " + root + ";");
      }
      fed.add(root);
      schemas.add(Identifiers.display(root.schema()));
    }
    Set<TableName> related =
        existing.stream()
            .filter(table -> table.lineage().stream().anyMatch(fed::contains))
            .flatMap(table -> table.lineage().stream())
            .collect(toSet());
    existing.stream()
        .filter(
            table ->
                table.logged()
                    && !related.contains(table.name())
                    && !table.name().schema().equals(spec.ownSchema()))
        .filter(table -> wildcards.stream().anyMatch(pattern -> pattern.matches(table.name())))
        .forEach(table -> tables.add("TABLEEXCLUDE " + table.name()));
    for (TablePattern pattern : wildcards) {
      schemas.add(pattern.schema().toString());
    }
    routes.forEach(route -> maps.add(mapOf(route)));
  }

  /**
   * Returns the forward link's patterns, in the target's schemas, under which a new table would
   * cross with its name.
   */
  private List<TablePattern> wildcards() {
    Stream<TablePattern> candidates =
        Stream.concat(
            spec.hops().stream().flatMap(hop -> hop.rules().stream()).map(TableRule::pattern),
            spec.parameters().maps().stream().map(MapRule::source));
    Map<String, TablePattern> mirrored = new LinkedHashMap<>();
    for (TablePattern pattern : candidates.filter(each -> each.exactName() == null).toList()) {
      TableName sample = new TableName(pattern.schema().example(), pattern.table().example());
      TableMap.Route route =
          spec.hops().stream().allMatch(hop -> hop.takes(List.of(sample)))
              ? spec.map().routeOf(sample)
              : null;
      if (route != null && route.target().name().equals(sample.name())) {
        String schema = route.target().schema();
        if (pattern.schema().exact() != null || (keepsSchemas && schema.equals(sample.schema()))) {
          TablePattern back =
              schema.equals(sample.schema())
                  ? pattern
                  : Words.whole(
                      Identifiers.display(schema) + "." + pattern.table(), Words::tablePattern);
          mirrored.putIfAbsent(back.toString(), back);
          maps.add(mapOf(back.schema().toString(), pattern.schema().toString()));
        }
      }
    }
    return List.copyOf(mirrored.values());
  }

  /**
   * Returns the target's name for the highest partitioned table above it that the forward link
   * takes, or else for the table itself.
   */
  private TableName rootOf(SourceMapping feeder) {
    TableName root = feeder.route().target();
    for (TableName ancestor : feeder.rows().definition().lineage()) {
      TableMap.Route route = spec.map().routeOf(ancestor);
      if (route != null && spec.hops().stream().allMatch(hop -> hop.takes(List.of(ancestor)))) {
        root = route.target();
      }
    }
    return root;
  }

  /**
   * Whether each schema of the target has the tables of one schema of the source, under their own
   * names. Only then can wildcards be turned round.
   */
  private boolean keepsNames() {
    return routes.stream().allMatch(route -> route.source().name().equals(route.target().name()))
        && routes.stream()
            .collect(
                groupingBy(
                    route -> route.target().schema(),
                    mapping(route -> route.source().schema(), toSet())))
            .values()
            .stream()
            .allMatch(origins -> origins.size() == 1);
  }

  /**
   * A whole schema is mapped where it can be, which also takes new partitions and what is no table.
   */
  private String mapOf(TableMap.Route route) {
    return keepsNames
        ? mapOf(
            Identifiers.display(route.target().schema()),
            Identifiers.display(route.source().schema()))
        : "MAP " + route.target() + ", TARGET " + route.source() + ";";
  }

  private String mapOf(String from, String to) {
    return keepsSchemas ? "MAP *.*, TARGET *.*;" : "MAP " + from + ".*, TARGET " + to + ".*;";
  }

  List<TableMap.Route> routes() {
    return routes;
  }

  /** An Extract that leaves anything out takes only the sequences that it is told to. */
  String extractStatements() {
    return Stream.concat(
            tables.stream(), schemas.stream().map(schema -> "SEQUENCE " + schema + ".*;"))
        .collect(joining("\n", "", "\n"));
  }

  String mapStatements() {
    return String.join("\n", maps) + "\n";
  }
}
