package io.pgtrail.target.postgres;

import io.pgtrail.model.Findings;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.TableDescription;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Checks, without changing it, whether a database could be the target of a new pipeline. */
public final class TargetReadiness {
  private static final String MISSING_CREATE =
      """
      SELECT DISTINCT CASE WHEN n.oid IS NULL
        THEN format('GRANT CREATE ON DATABASE %I TO %I;', current_database(), current_user)
        ELSE format('GRANT USAGE, CREATE ON SCHEMA %I TO %I;', wanted, current_user) END
      FROM unnest(?::text[]) wanted LEFT JOIN pg_namespace n ON nspname = wanted
      WHERE NOT CASE WHEN n.oid IS NULL THEN has_database_privilege(current_database(), 'CREATE')
        ELSE has_schema_privilege(n.oid, 'CREATE') AND has_schema_privilege(n.oid, 'USAGE') END
      """;

  private TargetReadiness() {}

  /**
   * Adds all that is missing to the findings.
   *
   * @param lineages for each table that is to get rows, its name and those of the partitioned
   *     tables above it. The first that exists gets them; if none does, it would be created
   */
  public static void check(
      Endpoint endpoint,
      CheckpointTable checkpoints,
      List<List<TableName>> lineages,
      Findings findings)
      throws IOException {
    try (ApplySession session = ApplySession.open(endpoint, "check the target")) {
      Connection connection = session.connection();
      findings.attempt(() -> checkpoints.create(connection, endpoint));
      connection.rollback();

      Catalog catalog = new Catalog(connection);
      Set<TableName> found =
          catalog.existing(lineages.stream().flatMap(List::stream).distinct().toList());
      List<TableName> tables =
          lineages.stream()
              .map(names -> names.stream().filter(found::contains).findFirst().orElse(names.get(0)))
              .distinct()
              .toList();
      Map<TableName, TableDescription> existing = catalog.tables(tables);
      List<TableName> missing =
          tables.stream().filter(table -> !existing.containsKey(table)).toList();
      findings.attempt(
          () -> {
            for (TableDescription table : existing.values()) {
              session.requireNoSideEffects(table);
            }
          });

      String[] schemas = missing.stream().map(TableName::schema).distinct().toArray(String[]::new);
      Set<String> grants = new TreeSet<>(Sql.strings(connection, MISSING_CREATE, (Object) schemas));
      for (TableDescription table : existing.values()) {
        grants.addAll(
            catalog.missingGrants(
                table.name(), TargetCheck.PRIVILEGES, List.copyOf(table.columns().keySet())));
      }
      if (!grants.isEmpty()) {
        String problem = "Role " + endpoint.role() + " may not create or change all of the tables.";
        findings.error(SqlFaults.rightMissing(problem, endpoint, String.join(" ", grants)));
      }
    } catch (SQLException e) {
      throw SqlFaults.of(e, endpoint, "check the target");
    }
  }
}
