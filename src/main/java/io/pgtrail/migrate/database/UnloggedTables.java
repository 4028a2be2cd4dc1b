package io.pgtrail.migrate.database;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.snapshot.CopyPipe;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SearchPath;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.target.postgres.ApplySession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * The source's unlogged tables, which write no WAL, and so can only be copied whole. Each is
 * replaced in one transaction.
 */
public record UnloggedTables(List<TableName> names) {
  private static final String COLUMNS =
      "SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = ?::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''";

  /**
   * Returns those that TABLE and MAP would take whole and under their own names, if they were
   * logged.
   */
  public static List<SourceTable> of(PipelineSpec spec, Connection source) throws SQLException {
    return SourceTable.all(source).stream()
        .filter(table -> !table.logged() && !table.partitioned() && isCopiedAsItIs(spec, table))
        .toList();
  }

  private static boolean isCopiedAsItIs(PipelineSpec spec, SourceTable table) {
    TableMap.Route route = spec.map().routeOf(table.name());
    return route != null
        && route.target().equals(table.name())
        && route.rule().isPlain()
        && route.rule().rows().isEmpty()
        && spec.hops().stream()
            .map(hop -> hop.ruleFor(table.lineage()))
            .allMatch(rule -> rule != null && rule.rows().isEmpty());
  }

  /** Returns those whose rows differ, going by their number and a sum of their hashes. */
  public List<TableName> differing(Connection source, ApplySession target) throws SQLException {
    List<TableName> differing = new ArrayList<>();
    for (TableName table : names) {
      String sql =
          "SELECT count(*) || ' ' || coalesce(sum(hashtextextended(ROW(%s)::text COLLATE \"C\", 0)), 0) FROM ONLY %s"
              .formatted(columnsOf(source, table), table.sql());
      if (!Sql.queryVerbatim(source, sql, row -> row.getString(1))
          .equals(Sql.queryVerbatim(target.connection(), sql, row -> row.getString(1)))) {
        differing.add(table);
      }
      target.connection().rollback();
    }
    return differing;
  }

  private static String columnsOf(Connection source, TableName table) throws SQLException {
    return requireNonNullElse(Sql.string(source, COLUMNS, table.sql()), "");
  }

  /** Replaces the rows of those that differ. */
  public void copy(Connection source, ApplySession target) throws SQLException {
    for (TableName table : differing(source, target)) {
      String columns = columnsOf(source, table);
      SearchPath.of(target.connection(), table).enter(target.connection());
      Sql.execute(target.connection(), "DELETE FROM ONLY " + table.sql());
      CopyPipe.run(
          source,
          "SELECT " + columns + " FROM ONLY " + table.sql(),
          target.connection(),
          table.sql() + (columns.isEmpty() ? "" : " (" + columns + ")"));
      target.commit();
    }
  }
}
