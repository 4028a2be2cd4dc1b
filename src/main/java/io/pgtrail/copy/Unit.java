package io.pgtrail.copy;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Planner;
import io.pgtrail.apply.TargetFeeders;
import io.pgtrail.change.TableName;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.mapping.Fidelity;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.TablePattern;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.MissedTables;
import io.pgtrail.state.RecordedSource;
import io.pgtrail.state.TableRecord;
import io.pgtrail.state.TableState;
import io.pgtrail.state.TableStates;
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
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A target table and all of this Replicat's sources for it. It is loaded and compared as a whole.
 */
public record Unit(TableName target, List<Feeder> feeders) {
  /** All that a Replicat feeds, and what it is asked to and does not. */
  public record All(List<Unit> units, List<MissedTables> missed) {
    public Map<TableName, Unit> byTarget() {
      return units.stream().collect(toMap(Unit::target, unit -> unit));
    }
  }

  /** {@code states} have been read. */
  public static All of(Link link, Connection source, ApplySession target, TableStates states)
      throws SQLException, IOException {
    Link.Captured captured = link.capture().read(source);
    Planner planner = new Planner(link.map(), target);
    Map<TableName, List<Feeder>> byTarget = new LinkedHashMap<>();
    for (CapturedTable table : captured.tables()) {
      SourceRows rows = SourceRows.of(table, link.hops());
      if (rows != null) {
        for (TableMap.Route route :
            planner.routes(rows.definition(), name -> states.get(name).isUnfinished())) {
          byTarget
              .computeIfAbsent(route.target(), unused -> new ArrayList<>())
              .add(new Feeder(rows, route));
        }
      }
    }
    joinPartitions(byTarget, new Catalog(target.connection()));
    target.connection().rollback();
    return new All(
        byTarget.entrySet().stream().map(unit -> new Unit(unit.getKey(), unit.getValue())).toList(),
        captured.missed());
  }

  /** A partition that is fed by its own name is part of a table that is fed too. */
  private static void joinPartitions(Map<TableName, List<Feeder>> byTarget, Catalog catalog)
      throws SQLException {
    for (Map.Entry<TableName, TableName> pair :
        catalog.highestAncestors(List.copyOf(byTarget.keySet())).entrySet()) {
      List<Feeder> above = requireNonNull(byTarget.get(pair.getValue()));
      for (Feeder feeder : requireNonNull(byTarget.remove(pair.getKey()))) {
        if (above.stream()
            .noneMatch(
                other ->
                    other.oid() == feeder.oid()
                        && !TableMap.splits(other.route(), feeder.route()))) {
          above.add(feeder);
        }
      }
    }
  }

  /** By the name of its target or of a source. All do if there is no pattern. */
  public boolean matches(@Nullable TablePattern pattern) {
    return pattern == null
        || pattern.matches(target)
        || feeders.stream()
            .flatMap(feeder -> feeder.rows().definition().lineage().stream())
            .anyMatch(pattern::matches);
  }

  /** But for what other groups bring into it. */
  public Fidelity fidelity() {
    return feeders.stream().map(Feeder::fidelity).reduce(Fidelity.MIRROR, Fidelity::and);
  }

  /** Whether its rows can be held against the source's. */
  public boolean isComparable() {
    return fidelity().takesRows() && !fidelity().isHistory();
  }

  /**
   * Its sources, by the record that the Replicat keeps each in. A partition that is fed by its own
   * name has its own.
   */
  public Map<TableName, List<RecordedSource>> sources(TableMap map) {
    return feeders.stream()
        .collect(
            groupingBy(
                feeder -> feeder.route().target(),
                LinkedHashMap::new,
                Collectors.mapping(feeder -> feeder.recorded(map), Collectors.toList())));
  }

  /** The names of those records. */
  public List<TableName> recordNames() {
    return feeders.stream().map(feeder -> feeder.route().target()).distinct().toList();
  }

  public static List<TableName> recordNames(Collection<Unit> units) {
    return units.stream().flatMap(unit -> unit.recordNames().stream()).toList();
  }

  /** Of those records, the one that is furthest from LIVE. */
  public TableRecord recordIn(TableStates states) {
    return recordNames().stream()
        .map(states::get)
        .min(
            Comparator.comparing((TableRecord record) -> record.state().streams())
                .thenComparing(record -> record.state() instanceof TableState.Live))
        .orElseThrow();
  }

  /** Another feeder that {@link TargetFeeders#rival} finds; null if there is none. */
  public @Nullable String rivalIn(TargetFeeders others, String scope) {
    List<RecordedSource> own =
        feeders.stream().map(feeder -> RecordedSource.of(feeder.oid(), feeder.route())).toList();
    return recordNames().stream()
        .map(name -> others.rival(name, own, scope))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** Whether a later survey has found the same source tables for it, with the same columns. */
  public boolean isUnchangedIn(Map<TableName, Unit> later) {
    Unit other = later.get(target);
    return other != null && essence().equals(other.essence());
  }

  private List<List<Object>> essence() {
    return feeders.stream()
        .map(
            feeder ->
                List.<Object>of(
                    feeder.rows().table().definition(),
                    feeder.route().source(),
                    feeder.route().target()))
        .toList();
  }

  public Set<Integer> oids() {
    return feeders.stream().map(Feeder::oid).collect(toSet());
  }

  public long pages() {
    return feeders.stream()
        .flatMap(feeder -> feeder.rows().parts().stream())
        .mapToLong(Part::pages)
        .sum();
  }

  /** See {@link SourceRows#readable}. */
  public Unit readable(Connection source, Endpoint endpoint) throws SQLException {
    List<Feeder> checked = new ArrayList<>();
    for (Feeder feeder : feeders) {
      checked.add(new Feeder(feeder.rows().readable(source, endpoint), feeder.route()));
    }
    return new Unit(target, checked);
  }

  /** Fails if the target table is missing, or does not fit. */
  public List<Pipe> pipes(Planner planner) throws SQLException {
    List<Pipe> pipes = new ArrayList<>();
    for (Feeder feeder : feeders) {
      Planner.Planned planned =
          planner.plan(
              feeder.rows().definition(),
              new TableMap.Route(feeder.route().rule(), feeder.route().source(), target));
      pipes.add(new Pipe(feeder, planned.transform(), planned.plan()));
    }
    return pipes;
  }

  public static Fault noneMatches(Link link, @Nullable TablePattern pattern) {
    return new Fault(
        Code.TABLE_UNKNOWN,
        link.replicat().title()
            + " gets no table"
            + (pattern == null ? "." : " that matches " + pattern + "."),
        "A table must be in the Extract's TABLE and in a MAP. CHECK EXTRACT says why one is not captured.");
  }
}
