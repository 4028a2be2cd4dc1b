package io.pgtrail.schema;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The data of a source that no stream of row changes carries. */
public final class Unreplicated {
  private Unreplicated() {}

  /** Of the database, and of these schemas in it. */
  public static List<Fault> in(Connection connection, Set<String> schemas) throws SQLException {
    return Stream.of(
            largeObjects(connection),
            materializedViews(connection, schemas),
            foreignTables(connection, schemas))
        .flatMap(Optional::stream)
        .toList();
  }

  public static Optional<Fault> largeObjects(Connection connection) throws SQLException {
    return Sql.first(
        connection,
        "SELECT FROM pg_largeobject_metadata LIMIT 1",
        row ->
            new Fault(
                Code.NOT_REPLICATED,
                "The database has large objects, which are not replicated.",
                "LOAD with CREATETABLES ALL copies them, and CUTOVER then brings their difference. Or move them into bytea columns with lo_get()."));
  }

  public static Optional<Fault> materializedViews(Connection connection, Set<String> schemas)
      throws SQLException {
    List<String> views = relations(connection, schemas, "m");
    return views.stream()
        .findFirst()
        .map(
            first ->
                new Fault(
                    Code.NOT_REPLICATED,
                    "The rows of materialized views are not replicated: "
                        + String.join(", ", views)
                        + ".",
                    "After a LOAD with CREATETABLES ALL, CUTOVER refreshes them. Otherwise run this on the target: REFRESH MATERIALIZED VIEW "
                        + first
                        + ";"));
  }

  public static Optional<Fault> foreignTables(Connection connection, Set<String> schemas)
      throws SQLException {
    List<String> foreign = relations(connection, schemas, "f");
    return foreign.stream()
        .findFirst()
        .map(
            first ->
                new Fault(
                    Code.NOT_REPLICATED,
                    "The rows of foreign tables are not replicated: "
                        + String.join(", ", foreign)
                        + ".",
                    "Define the same foreign tables on the target."));
  }

  private static List<String> relations(Connection connection, Set<String> schemas, String kind)
      throws SQLException {
    return Sql.strings(
        connection,
        "SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = ANY (?) AND relkind::text = ? ORDER BY 1 LIMIT 20",
        schemas.toArray(String[]::new),
        kind);
  }
}
