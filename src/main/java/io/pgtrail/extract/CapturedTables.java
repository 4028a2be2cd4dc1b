package io.pgtrail.extract;

import static java.util.Objects.requireNonNull;

import io.pgtrail.change.Column;
import io.pgtrail.change.TableDefinition;
import io.pgtrail.mapping.Selection;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.Types;
import io.pgtrail.schema.CapturedTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Works out from the catalog which tables an Extract's stream brings, and with which columns and
 * rows.
 */
public final class CapturedTables {
  /** Through JSON, as the view has column lists and filters only from version 15. */
  private static final String COLUMNS =
      """
      WITH published AS (
        SELECT c.oid, bool_or(to_jsonb(t) ->> 'attnames' IS NULL) AS unlisted, jsonb_agg(to_jsonb(t) -> 'attnames') -> 0 AS names,
          CASE WHEN bool_and(to_jsonb(t) ->> 'rowfilter' IS NOT NULL) THEN string_agg('(' || (to_jsonb(t) ->> 'rowfilter') || ')', ' OR ') END AS filter
        FROM pg_publication_tables t JOIN pg_namespace n ON nspname = schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename
        WHERE pubname::text = ANY (?) GROUP BY c.oid)
      SELECT attrelid, attname, atttypid, atttypmod, filter,
        relreplident = 'f' OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])
          AND CASE relreplident WHEN 'd' THEN indisprimary AND indimmediate WHEN 'i' THEN indisreplident END) AS is_key
      FROM pg_attribute JOIN pg_class c ON c.oid = attrelid LEFT JOIN published p ON p.oid = attrelid
      WHERE attrelid = ANY (?::oid[]) AND attnum > 0 AND NOT attisdropped
        AND (attgenerated = '' OR (attgenerated = 's' AND current_setting('server_version_num')::int >= 180000))
        AND (coalesce(unlisted, true) OR jsonb_exists(names, attname))
      ORDER BY attrelid, attnum
      """;

  private CapturedTables() {}

  /** In one statement's snapshot each; the caller's transaction can make that the same one. */
  public static List<CapturedTable> of(
      Connection connection, Endpoint endpoint, Selection selection, List<String> typedPublications)
      throws SQLException {
    TableSurvey survey =
        new TableSurvey(SourceTable.all(connection), selection, endpoint.database());
    if (typedPublications.isEmpty()) {
      return describe(connection, survey.withIdentity(survey.selected()), List.of());
    }
    List<String> publications = NamedPublications.resolve(connection, endpoint, typedPublications);
    Map<Integer, NamedPublications.Member> members =
        NamedPublications.members(connection, publications);
    return describe(
        connection,
        survey.publishedBy(publications, members).stream()
            .map(table -> requireNonNull(survey.sentAs(table, members)))
            .distinct()
            .toList(),
        publications);
  }

  private static List<CapturedTable> describe(
      Connection connection, List<SourceTable> tables, List<String> publications)
      throws SQLException {
    Types types = new Types(connection);
    Map<Integer, List<Column>> columns = new HashMap<>();
    Map<Integer, @Nullable String> filters = new HashMap<>();
    Sql.query(
        connection,
        COLUMNS,
        row -> {
          int oid = Sql.oid(row, "attrelid");
          filters.put(oid, row.getString("filter"));
          return columns
              .computeIfAbsent(oid, unused -> new ArrayList<>())
              .add(
                  new Column(
                      row.getString("attname"),
                      row.getBoolean("is_key"),
                      types.resolve(Sql.oid(row, "atttypid"), row.getInt("atttypmod"))));
        },
        publications.toArray(String[]::new),
        tables.stream().mapToLong(table -> Sql.oidParameter(table.oid())).toArray());
    return tables.stream()
        .map(
            table ->
                new CapturedTable(
                    table,
                    new TableDefinition(
                        table.oid(),
                        table.name(),
                        table.ancestors(),
                        table.identity(),
                        List.copyOf(columns.getOrDefault(table.oid(), List.of()))),
                    filters.get(table.oid())))
        .toList();
  }
}
