package io.pgtrail.migrate.snapshot;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.extract.publication.CapturedTables;
import io.pgtrail.mapping.Fidelity;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.HashPartitions;
import io.pgtrail.schema.MissedTables;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.Planner;
import io.pgtrail.target.postgres.checkpoint.TargetFeeders;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableState;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A target table with all of this Replicat's sources for it, which is loaded as a whole. */
public record TargetTable(TableName target, List<SourceMapping> feeders) {
  /** The tables that a Replicat feeds, and the source tables that TABLE names in vain. */
  public record All(List<TargetTable> targetTables, List<MissedTables> missed) {
    public Map<TableName, TargetTable> byTarget() {
      return targetTables.stream().collect(toMap(TargetTable::target, table -> table));
    }
  }

  /** Finds the Replicat's tables under the states that the target has now. */
  public static All survey(PipelineSpec spec, Connection source, ApplySession target)
      throws SQLException, IOException {
    return of(spec, source, target, spec.control(target.connection()).records().reload());
  }

  /** Finds the Replicat's tables. It ends the target's transaction. */
  public static All of(
      PipelineSpec spec, Connection source, ApplySession target, TableStates states)
      throws SQLException, IOException {
    CapturedTables.Found captured = spec.capture().read(source);
    Planner planner = new Planner(spec.map(), target);
    Map<TableName, List<SourceMapping>> byTarget = new LinkedHashMap<>();
    for (CapturedTable table : captured.tables()) {
      SourceRows rows = SourceRows.of(table, spec.hops());
      if (rows != null) {
        for (TableMap.Route route :
            planner.routes(rows.definition(), name -> states.get(name).isUnfinished())) {
          List<SourceMapping> feeders =
              byTarget.computeIfAbsent(route.target(), unused -> new ArrayList<>());
          feeders.stream()
              .limit(1)
              .forEach(other -> route.requireNoClashWith(other.route().source()));
          feeders.add(new SourceMapping(rows, route));
        }
      }
    }
    for (TableName parent :
        HashPartitions.parentsOf(target.connection(), byTarget.keySet()).values()) {
      byTarget.putIfAbsent(parent, new ArrayList<>());
    }
    joinPartitions(byTarget, new Catalog(target.connection()));
    target.connection().rollback();
    List<TargetTable> tables = new ArrayList<>();
    byTarget.forEach((name, feeders) -> tables.add(new TargetTable(name, feeders)));
    return new All(tables, captured.missed());
  }

  /** Merges a partition that a MAP names into its ancestor, if that is a target too. */
  private static void joinPartitions(Map<TableName, List<SourceMapping>> byTarget, Catalog catalog)
      throws SQLException {
    for (Map.Entry<TableName, TableName> pair :
        catalog.highestAncestors(List.copyOf(byTarget.keySet())).entrySet()) {
      List<SourceMapping> above = requireNonNull(byTarget.get(pair.getValue()));
      for (SourceMapping feeder : requireNonNull(byTarget.remove(pair.getKey()))) {
        if (above.stream()
            .filter(other -> other.oid() == feeder.oid())
            .allMatch(other -> TableMap.splits(other.route(), feeder.route()))) {
          above.add(feeder);
        }
      }
    }
  }

  /** Matches by the name of the target or of a source. A null pattern matches every table. */
  public boolean matches(@Nullable TablePattern pattern) {
    return pattern == null
        || pattern.matches(target)
        || feeders.stream()
            .flatMap(feeder -> feeder.rows().definition().lineage().stream())
            .anyMatch(pattern::matches);
  }

  /** Returns the fidelity of this Replicat's sources alone, without other groups that feed it. */
  public Fidelity fidelity() {
    return feeders.stream().map(SourceMapping::fidelity).reduce(Fidelity.MIRROR, Fidelity::and);
  }

  /** Returns whether VERIFY can compare its rows with the source's. */
  public boolean isComparable() {
    return fidelity().takesRows() && !fidelity().isHistory();
  }

  /** Groups the sources by their state record. A partition that a MAP names has its own record. */
  public Map<TableName, List<RecordedSource>> sources(TableMap map) {
    Map<TableName, List<RecordedSource>> sources = new LinkedHashMap<>();
    for (SourceMapping feeder : feeders) {
      sources
          .computeIfAbsent(feeder.route().target(), unused -> new ArrayList<>())
          .add(feeder.recorded(map));
    }
    return sources;
  }

  /** Splits those tables into their partitions that stand only for {@link HashPartitions}. */
  public static List<TargetTable> asMapped(List<TargetTable> tables) {
    List<TargetTable> mapped = new ArrayList<>();
    for (TargetTable table : tables) {
      if (table.recordNames().contains(table.target())) {
        mapped.add(table);
      } else {
        table.feeders().stream()
            .collect(groupingBy(feeder -> feeder.route().target(), LinkedHashMap::new, toList()))
            .forEach((partition, feeders) -> mapped.add(new TargetTable(partition, feeders)));
      }
    }
    return mapped;
  }

  public static List<TableName> names(Collection<TargetTable> tables) {
    return tables.stream().map(TargetTable::target).toList();
  }

  public List<TableName> recordNames() {
    return feeders.stream().map(feeder -> feeder.route().target()).distinct().toList();
  }

  public static List<TableName> recordNames(Collection<TargetTable> tables) {
    return tables.stream().flatMap(table -> table.recordNames().stream()).toList();
  }

  /** Returns the table's record that is furthest from LIVE. */
  public TableRecord recordIn(TableStates states) {
    return recordNames().stream()
        .map(states::get)
        .min(
            Comparator.comparing((TableRecord record) -> record.state().streams())
                .thenComparing(record -> record.state() instanceof TableState.Live))
        .orElseThrow();
  }

  public @Nullable String otherSourceIn(TargetFeeders others, String scope) {
    List<RecordedSource> own =
        feeders.stream().map(feeder -> RecordedSource.of(feeder.oid(), feeder.route())).toList();
    return recordNames().stream()
        .map(name -> others.otherSource(name, own, scope))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** Whether a later survey has found the same source tables for it, with the same columns. */
  public boolean isUnchangedIn(Map<TableName, TargetTable> later) {
    TargetTable other = later.get(target);
    return other != null && sourceDefinitions().equals(other.sourceDefinitions());
  }

  private List<Object> sourceDefinitions() {
    return feeders.stream()
        .<Object>map(
            each ->
                List.of(
                    each.rows().table().definition(), each.route().source(), each.route().target()))
        .toList();
  }

  public Set<Integer> oids() {
    return feeders.stream().map(SourceMapping::oid).collect(toSet());
  }

  public long pages() {
    return feeders.stream().mapToLong(feeder -> feeder.rows().pages()).sum();
  }

  public TargetTable readable(Connection source, Endpoint endpoint) throws SQLException {
    List<SourceMapping> checked = new ArrayList<>();
    for (SourceMapping feeder : feeders) {
      checked.add(new SourceMapping(feeder.rows().readable(source, endpoint), feeder.route()));
    }
    return new TargetTable(target, checked);
  }

  /** Fails if the target table is missing, or does not fit. */
  public List<TableCopier> copiers(Planner planner) throws SQLException {
    List<TableCopier> copiers = new ArrayList<>();
    for (SourceMapping feeder : feeders) {
      TableMap.Route route =
          new TableMap.Route(feeder.route().rule(), feeder.route().source(), target);
      Planner.Planned planned = planner.plan(feeder.rows().definition(), route);
      copiers.add(new TableCopier(feeder, planned.transform(), planned.plan()));
    }
    return copiers;
  }

  public static Fault noneMatches(PipelineSpec spec, @Nullable TablePattern pattern) {
    return new Fault(
        Code.TABLE_UNKNOWN,
        spec.replicat().title()
            + " gets no table"
            + (pattern == null ? "." : " that matches " + pattern + "."),
        "A table must be in the Extract's TABLE and in a MAP. CHECK EXTRACT says why one is not captured.");
  }
}
