package io.pgtrail.migrate.snapshot;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.config.TableRule;
import io.pgtrail.config.Toggles;
import io.pgtrail.mapping.Selection;
import io.pgtrail.mapping.Transform;
import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SearchPath;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.CapturedTable;
import io.pgtrail.schema.Catalog;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A source table's rows as the trail would bring them: what the publication sends, through each
 * TABLE on the way.
 */
public record SourceRows(
    CapturedTable table, List<LeafTable> parts, List<Transform> hops, List<Toggles> toggles) {

  /** Returns null if the Extract or a pump does not pass the table on. */
  public static @Nullable SourceRows of(CapturedTable table, List<Selection> selections) {
    List<Transform> hops = new ArrayList<>();
    List<Toggles> toggles = new ArrayList<>();
    TableDefinition definition = table.definition();
    for (Selection selection : selections) {
      TableRule rule = selection.ruleFor(definition.lineage());
      if (rule == null) {
        return null;
      }
      hops.add(Transform.of(definition, rule));
      toggles.add(rule.toggles());
      definition = hops.get(hops.size() - 1).output();
    }
    return new SourceRows(table, List.of(), hops, toggles);
  }

  /**
   * Returns these rows with their leaf tables, or fails if this role cannot read them all. The
   * connection must be in autocommit.
   *
   * @throws LeafTable.Changed if DDL has taken a table or a column away since it was described
   */
  public SourceRows readable(Connection source, Endpoint endpoint) throws SQLException {
    List<LeafTable> found = LeafTable.of(source, table.table());
    List<String> columns = columnNames();
    for (LeafTable part : found) {
      String probe =
          SearchPath.priming(source, part.name())
              + "; "
              + select(Slice.whole(part), columns)
              + " LIMIT 0";
      if (!mayRun(source, probe, part)) {
        List<String> grants =
            new Catalog(source).missingGrants(part.name(), List.of("SELECT"), columns);
        throw SqlFaults.rightMissing(
            "Role %s may not read all rows of %s, for want of a right or because of row-level security."
                .formatted(endpoint.role(), part.name()),
            endpoint,
            String.join(" ", grants));
      }
    }
    return new SourceRows(table, found, hops, toggles);
  }

  private static boolean mayRun(Connection source, String query, LeafTable part)
      throws SQLException {
    try {
      return Sql.succeeds(source, query, SqlFaults.NO_RIGHT);
    } catch (SQLException e) {
      if (SqlFaults.is(e, SqlFaults.UNDEFINED_TABLE, SqlFaults.UNDEFINED_COLUMN)) {
        throw new LeafTable.Changed(part.name());
      }
      throw e;
    }
  }

  /** Fails if the partitions are no longer those that were listed before the snapshot. */
  public void requireSameParts(Connection source) throws SQLException {
    SourceTable root = table.table();
    if (root.partitioned() && !oids(LeafTable.of(source, root)).equals(oids(parts))) {
      throw new LeafTable.Changed(root.name());
    }
  }

  private static Set<Integer> oids(List<LeafTable> tables) {
    return tables.stream().map(LeafTable::oid).collect(toSet());
  }

  public long pages() {
    return parts.stream().mapToLong(LeafTable::pages).sum();
  }

  /** Splits the leaf tables into enough slices to keep that many readers busy. */
  public List<Slice> slices(int readers) {
    return parts.stream().flatMap(part -> Slice.of(part, readers).stream()).toList();
  }

  List<String> columnNames() {
    return table.definition().columns().stream().map(Column::name).toList();
  }

  /** Returns the table as the trail describes it, after the last TABLE on the way. */
  public TableDefinition definition() {
    return hops.isEmpty() ? table.definition() : hops.get(hops.size() - 1).output();
  }

  /** Returns the SQL that follows FROM in a query for the slice. */
  public String from(Slice slice) {
    String filter = table.rowFilter() == null ? "" : " AND (" + table.rowFilter() + ")";
    return "ONLY " + slice.part().name().sql() + " WHERE " + slice.condition() + filter;
  }

  String select(Slice slice, List<String> columns) {
    String list = columns.stream().map(Identifiers::quote).collect(joining(", "));
    return "SELECT " + list + " FROM " + from(slice);
  }
}
