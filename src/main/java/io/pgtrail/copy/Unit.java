package io.pgtrail.copy;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.ApplySession;
import io.pgtrail.apply.Planner;
import io.pgtrail.apply.TableStates;
import io.pgtrail.change.RowChange;
import io.pgtrail.change.TableName;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.TablePattern;
import io.pgtrail.params.Toggles;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.schema.Catalog;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A target table and all of this Replicat's sources for it. It is loaded and compared as a whole.
 */
public record Unit(TableName target, List<Feeder> feeders) {
  /** All that a Replicat feeds, and what it is asked to and does not. */
  public record All(List<Unit> units, List<Fault> missed) {}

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
            planner.routes(
                rows.definition(),
                name -> isBeingCreated(states.find(table.table().oid(), name)))) {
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

  private static boolean isBeingCreated(TableStates.@Nullable Entry entry) {
    return entry != null && !entry.unfinished().isEmpty();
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

  /** False on a link that carries structure only. */
  public boolean takesRows() {
    return feeders.stream()
        .noneMatch(feeder -> feeder.anyToggles(toggles -> !toggles.takes(RowChange.Kind.INSERT)));
  }

  public boolean isHistory() {
    return feeders.stream().anyMatch(feeder -> feeder.anyToggles(Toggles::writesHistory));
  }

  public boolean keepsDeletedRows() {
    return feeders.stream()
        .anyMatch(
            feeder ->
                feeder.anyToggles(Toggles::keepsDeletedRows)
                    || !feeder.rows().table().sendsDeletes());
  }

  public boolean followsUpdates() {
    return feeders.stream()
        .noneMatch(
            feeder ->
                feeder.anyToggles(toggles -> !toggles.takes(RowChange.Kind.UPDATE))
                    || !feeder.rows().table().sendsUpdates());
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
