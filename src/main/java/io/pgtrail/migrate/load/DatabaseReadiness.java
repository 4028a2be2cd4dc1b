package io.pgtrail.migrate.load;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.extract.publication.OwnPublications;
import io.pgtrail.migrate.database.LargeObjects;
import io.pgtrail.migrate.database.RoleCopy;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Listing;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.privileges.Roles;
import io.pgtrail.target.postgres.ApplySession;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import java.util.TreeMap;

/**
 * Finds, without changing anything, what a first load of roles or of a whole database would be
 * refused on either side.
 */
public record DatabaseReadiness(
    Home home, Connection source, Endpoint endpoint, ApplySession target, Findings findings) {
  /** pg_dump locks every table, and reads every sequence. */
  private static final String UNREADABLE =
      """
      SELECT true FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND nspname !~ '^pg_' AND nspname NOT IN ('information_schema', ?)
        AND NOT (has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')) LIMIT 1
      """;

  private static final String UNAVAILABLE_EXTENSIONS =
      """
      SELECT wanted FROM unnest(?::text[]) wanted WHERE NOT EXISTS (SELECT FROM pg_extension WHERE extname = wanted)
        AND NOT EXISTS (SELECT FROM pg_available_extension_versions WHERE name = wanted
          AND (trusted OR NOT superuser OR (SELECT rolsuper FROM pg_roles WHERE rolname = current_user)))
      """;

  private static final String TABLES =
      """
      SELECT format('%I.%I', nspname, relname), relowner::regrole::text, pg_has_role(relowner, 'USAGE')
      FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p') AND nspname !~ '^pg_' AND nspname NOT IN ('information_schema', ?)
        AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
      ORDER BY 1
      """;

  private record Table(String name, String owner, boolean isOwn) {}

  public void check(boolean createsRoles, boolean isWholeDatabase)
      throws SQLException, IOException {
    Connection connection = target.connection();
    String ownSchema = home.globals().schema();
    Roles roles = Roles.inDatabase(source, ownSchema);
    // The roles are made and rolled back, since managed services grant that right in ways of their
    // own.
    boolean hasRoles =
        !createsRoles
            || findings.attempt(
                () -> new RoleCopy(source, target, (code, text) -> {}).create(roles.acting()));
    if (hasRoles && isWholeDatabase) {
      findings.attempt(() -> roles.require(connection, target.endpoint()));
    }
    connection.rollback();
    if (isWholeDatabase) {
      findings.attempt(() -> new ClientPrograms(home.environment(), Connections.version(source)));
      findings.attempt(() -> LargeObjects.requireReadable(source, endpoint));
      if (Sql.holds(source, UNREADABLE, ownSchema)) {
        findings.error(
            SqlFaults.rightMissing(
                "pg_dump needs SELECT on every table of the source.",
                endpoint,
                "GRANT pg_read_all_data TO " + endpoint.role() + ";"));
      }
      checkTarget(connection);
      checkOwners(connection, ownSchema);
    }
  }

  /** pg_restore sets the owner and the grants of a table that the target has already. */
  private void checkOwners(Connection connection, String ownSchema) throws SQLException {
    Sql.RowReader<Table> reader =
        row -> new Table(row.getString(1), row.getString(2), row.getBoolean(3));
    Set<String> copied =
        Sql.query(source, TABLES, reader, ownSchema).stream().map(Table::name).collect(toSet());
    Sql.query(connection, TABLES, reader, ownSchema).stream()
        .filter(table -> !table.isOwn() && copied.contains(table.name()))
        .collect(groupingBy(Table::owner, TreeMap::new, mapping(Table::name, toList())))
        .forEach(
            (owner, tables) ->
                findings.error(
                    new Fault(
                        Code.RIGHT_MISSING,
                        "On the target, %s has %s already, which %s may not alter."
                            .formatted(owner, Listing.of(tables), target.endpoint().role()),
                        "Begin with an empty database, or have an administrator run this there: GRANT %s TO %s;"
                            .formatted(owner, target.endpoint().role()))));
  }

  private void checkTarget(Connection connection) throws SQLException {
    Endpoint login = target.endpoint();
    if (!Sql.holds(connection, "SELECT has_database_privilege(current_database(), 'CREATE')")) {
      findings.error(
          SqlFaults.rightMissing(
              "Role " + login.role() + " may not create schemas and extensions.",
              login,
              OwnPublications.grant(login)));
    }
    if (Sql.holds(
            source,
            "SELECT true FROM pg_class WHERE relrowsecurity AND relforcerowsecurity LIMIT 1")
        && !Sql.holds(
            connection,
            "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user")) {
      findings.error(
          SqlFaults.rightMissing(
              "Some tables force their row security on their owner, which would keep "
                  + login.role()
                  + " from their rows.",
              login,
              "ALTER ROLE " + login.role() + " BYPASSRLS;"));
    }
    // A managed service may let its administrator create more than the catalog says, so this is
    // only a warning.
    for (String extension :
        Sql.strings(
            connection,
            UNAVAILABLE_EXTENSIONS,
            (Object)
                Sql.strings(source, "SELECT extname FROM pg_extension").toArray(String[]::new))) {
      findings.warning(
          Code.CREATE_FAILED,
          "The target lacks the extension %s, or it takes a superuser.".formatted(extension),
          "Install it there, and have an administrator run CREATE EXTENSION "
              + Identifiers.display(extension)
              + ";");
    }
  }
}
