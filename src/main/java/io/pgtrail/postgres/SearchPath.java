package io.pgtrail.postgres;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import io.pgtrail.model.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The search_path under which the application's functions find what they name without a schema. Our
 * sessions have an empty one, and take this only for a statement that runs such functions.
 * pg_catalog comes first, but an overload elsewhere can still fit better, so such a statement must
 * qualify every function and operator of its own that has no exact match.
 *
 * @param schemas as the setting takes them; empty if no function needs any
 */
public record SearchPath(String schemas) {
  public static final SearchPath NONE = new SearchPath("");

  /** What the application's sessions begin with, as far as the database or our role says. */
  private static final String DEFAULT =
      "(SELECT nullif(reset_val, '') FROM pg_settings WHERE name = 'search_path')";

  /**
   * Follows pg_depend from a table through its partitions, indexes, constraints, defaults and
   * domains to the functions that resolve names when they run.
   */
  private static final String OF_TABLES =
      """
      SELECT nspname, relname, concat_ws(', ', quote_ident(nspname), found.schemas, %s)
      FROM unnest(?::text[], ?::text[]) wanted(schema, name)
      JOIN pg_namespace n ON nspname = schema JOIN pg_class c ON relnamespace = n.oid AND relname = name, LATERAL (
        WITH RECURSIVE reached(catalog, object) AS (
          SELECT 'pg_class'::regclass::oid, c.oid
          UNION SELECT refclassid, refobjid FROM pg_partition_ancestors(c.oid), LATERAL (
            SELECT * FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = relid AND refclassid = 'pg_proc'::regclass OFFSET 0) key
          UNION SELECT next.* FROM reached, LATERAL (
            SELECT refclassid, refobjid FROM pg_depend WHERE classid = catalog AND objid = object
              AND refclassid = ANY ('{pg_type, pg_proc, pg_operator}'::regclass[])
            UNION ALL SELECT classid, objid FROM pg_depend WHERE refclassid = catalog AND refobjid = object AND deptype IN ('a', 'i')
              AND classid = ANY ('{pg_class, pg_constraint, pg_attrdef}'::regclass[])
            UNION ALL SELECT 'pg_proc'::regclass, tgfoid FROM pg_trigger
            WHERE catalog = 'pg_class'::regclass AND tgrelid = object AND tgenabled IN ('A', 'R') OFFSET 0) next)
        SELECT string_agg(DISTINCT pronamespace::regnamespace::text, ', ') FROM reached, LATERAL (
          SELECT pronamespace FROM pg_proc p JOIN pg_language l ON l.oid = prolang
          WHERE catalog = 'pg_proc'::regclass AND p.oid = object AND lanname NOT IN ('c', 'internal') AND prosqlbody IS NULL
            AND NOT EXISTS (SELECT FROM unnest(proconfig) setting WHERE starts_with(setting, 'search_path=')) OFFSET 0) function) found(schemas)
      WHERE found.schemas IS NOT NULL
      """
          .formatted(DEFAULT);

  private static final Set<String> UNDEFINED = Set.of("42P01", "42883", "42704");

  /** Returns the path of each table that needs one: its schema, its functions', and the default. */
  public static Map<TableName, SearchPath> ofEach(
      Connection connection, Collection<TableName> tables) throws SQLException {
    List<TableName> names = tables.stream().distinct().toList();
    return Sql.query(
            connection,
            OF_TABLES,
            row ->
                Map.entry(
                    new TableName(row.getString(1), row.getString(2)),
                    new SearchPath(row.getString(3))),
            names.stream().map(TableName::schema).toArray(String[]::new),
            names.stream().map(TableName::name).toArray(String[]::new))
        .stream()
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** Returns the path for a statement on these tables. */
  public static SearchPath of(Connection connection, Collection<TableName> tables)
      throws SQLException {
    return new SearchPath(
        ofEach(connection, tables).values().stream()
            .map(SearchPath::schemas)
            .distinct()
            .collect(joining(", ")));
  }

  public static SearchPath of(Connection connection, TableName table) throws SQLException {
    return of(connection, List.of(table));
  }

  /** Returns these schemas, followed by the default. */
  public static SearchPath ofSchemas(Connection connection, Collection<String> schemas)
      throws SQLException {
    return new SearchPath(
        Sql.string(
            connection,
            "SELECT concat_ws(', ', string_agg(quote_ident(schema), ', '), %s) FROM unnest(?::text[]) schema"
                .formatted(DEFAULT),
            (Object) schemas.toArray(String[]::new)));
  }

  /** Whether a statement has failed because a function did not find something that it names. */
  public static boolean isMissedBy(SQLException failure) {
    return UNDEFINED.contains(SqlFaults.state(failure)) && SqlFaults.hasContext(failure);
  }

  /**
   * Plans a query of a table under its path. The server inlines the functions of its indexes for
   * that and keeps the result, so the queries that follow can do without the path.
   */
  public static String priming(Connection connection, TableName table) throws SQLException {
    return of(connection, table).around("SELECT FROM ONLY " + table.sql() + " LIMIT 0");
  }

  public boolean isEmpty() {
    return schemas.isEmpty();
  }

  /** Returns a query that sets this path for the rest of the transaction, and counts one row. */
  public String setting() {
    String value = Sql.literal(isEmpty() ? "" : "pg_catalog, " + schemas);
    return "SELECT pg_catalog.count(pg_catalog.set_config('search_path', " + value + ", true))";
  }

  /** Returns statements that run these under the path, and leave it empty again. */
  public String around(String statements) {
    return isEmpty() ? statements : setting() + "; " + statements + "; " + NONE.setting();
  }

  /** Runs work under this path. If it fails, the caller's rollback takes the path back. */
  public <T> T within(Connection connection, Sql.Work<T> work) throws SQLException {
    enter(connection);
    T result = work.run();
    leave(connection);
    return result;
  }

  public void enter(Connection connection) throws SQLException {
    if (!isEmpty()) {
      Sql.execute(connection, setting());
    }
  }

  public void leave(Connection connection) throws SQLException {
    if (!isEmpty()) {
      Sql.execute(connection, NONE.setting());
    }
  }
}
