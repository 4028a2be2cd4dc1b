package io.pgtrail.schema;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The data of a source that no stream of row changes carries. */
public final class Unreplicated {
  private Unreplicated() {}

  /** Of the database, and of these schemas in it. */
  public static List<Fault> in(Connection connection, Set<String> schemas) throws SQLException {
    List<Fault> found = new ArrayList<>();
    if (Sql.holds(connection, "SELECT true FROM pg_largeobject_metadata LIMIT 1")) {
      found.add(
          new Fault(
              Code.NOT_REPLICATED,
              "The database has large objects, which are not replicated.",
              "Copy them with pg_dump --data-only --blobs --exclude-table='*.*', or move them into bytea columns with lo_get()."));
    }
    List<String> views = relations(connection, schemas, "m");
    if (!views.isEmpty()) {
      found.add(
          new Fault(
              Code.NOT_REPLICATED,
              "The rows of materialized views are not replicated: "
                  + String.join(", ", views)
                  + ".",
              "On the target, run REFRESH MATERIALIZED VIEW " + views.get(0) + ";"));
    }
    List<String> foreign = relations(connection, schemas, "f");
    if (!foreign.isEmpty()) {
      found.add(
          new Fault(
              Code.NOT_REPLICATED,
              "The rows of foreign tables are not replicated: " + String.join(", ", foreign) + ".",
              "Define the same foreign tables on the target."));
    }
    return found;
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
