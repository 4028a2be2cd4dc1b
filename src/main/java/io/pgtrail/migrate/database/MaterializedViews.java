package io.pgtrail.migrate.database;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.target.postgres.ApplySession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Fills a target's materialized views, whose rows no stream carries. */
public final class MaterializedViews {
  /** Each comes after all that it reads, also through plain views. */
  private static final String IN_ORDER =
      """
      WITH RECURSIVE reading(view, relation) AS (
        SELECT oid, oid FROM pg_class WHERE relkind = 'm'
        UNION SELECT view, refobjid FROM reading JOIN pg_rewrite r ON ev_class = relation
        JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid AND refclassid = 'pg_class'::regclass)
      SELECT nspname, relname FROM reading JOIN pg_class c ON c.oid = view JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relispopulated AND nspname = ANY (?) GROUP BY 1, 2 ORDER BY count(*), 1, 2
      """;

  private MaterializedViews() {}

  /** Refreshes those that have rows on the source. Returns a fault for each that could not be. */
  public static List<Fault> refresh(Connection source, List<String> schemas, ApplySession target)
      throws SQLException {
    List<Fault> failures = new ArrayList<>();
    for (TableName view :
        Sql.query(
            source,
            IN_ORDER,
            row -> new TableName(row.getString(1), row.getString(2)),
            (Object) schemas.toArray(String[]::new))) {
      String statement = "REFRESH MATERIALIZED VIEW " + view.sql();
      try {
        // Its query is to run as it would for the application.
        Sql.execute(
            target.connection(),
            "SET LOCAL search_path TO DEFAULT; SET LOCAL TimeZone TO DEFAULT; SET LOCAL row_security = on; "
                + statement);
        target.commit();
      } catch (SQLException e) {
        if (SqlFaults.isTransient(e)) {
          throw e;
        }
        target.connection().rollback();
        failures.add(
            new Fault(
                Code.NOT_REPLICATED,
                "Materialized view "
                    + view
                    + " could not be refreshed: "
                    + SqlFaults.message(e)
                    + ".",
                "On the target, run " + statement + ";"));
      }
    }
    return failures;
  }
}
