package io.pgtrail.migrate.database;

import io.pgtrail.model.Code;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Notices;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.target.postgres.ApplySession;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Creates the source's roles that the target lacks, with their memberships, in one transaction. It
 * changes no role that exists, and gives none SUPERUSER, REPLICATION or BYPASSRLS, nor a membership
 * that leads to them or to the server's files.
 */
public final class RoleCopy {
  /** Managed services keep their own roles under these names. */
  private static final String ROLES =
      """
      SELECT rolname, concat_ws(' ', CASE WHEN rolcanlogin THEN 'LOGIN' END, CASE WHEN NOT rolinherit THEN 'NOINHERIT' END,
          CASE WHEN rolcreatedb THEN 'CREATEDB' END, CASE WHEN rolcreaterole THEN 'CREATEROLE' END, 'CONNECTION LIMIT ' || rolconnlimit,
          'VALID UNTIL ' || quote_literal(rolvaliduntil)),
        rolcanlogin, rolsuper OR rolreplication OR rolbypassrls
      FROM pg_roles WHERE rolname !~ '^(pg_|rds_|rdsadmin$|rdsrepladmin$|rdstopmgr$|cloudsql|alloydb|azure_|azuresu$)' ORDER BY 1
      """;

  private static final String MEMBERSHIPS =
      """
      SELECT DISTINCT pg_get_userbyid(roleid), pg_get_userbyid(member), admin_option, to_jsonb(m) ->> 'inherit_option', to_jsonb(m) ->> 'set_option'
      FROM pg_auth_members m ORDER BY 1, 2, 3, 4, 5
      """;

  private static final String POWERFUL =
      """
      SELECT rolname FROM pg_roles r WHERE EXISTS (SELECT FROM pg_roles above WHERE pg_has_role(r.oid, above.oid, 'MEMBER')
        AND (rolsuper OR rolreplication OR rolbypassrls OR rolname ~ '^pg_(execute|read|write)_server_'))
      """;

  private record Role(String name, String options, boolean logsIn, boolean isPowerful) {}

  /** The last two options are null before PostgreSQL 16. */
  private record Membership(
      String role, String member, boolean admin, @Nullable String inherit, @Nullable String set) {
    String statement(int version) {
      String options =
          version >= 16 && inherit != null
              ? " WITH ADMIN %s, INHERIT %s, SET %s".formatted(admin, inherit, set)
              : admin ? " WITH ADMIN OPTION" : "";
      return "GRANT " + Identifiers.quote(role) + " TO " + Identifiers.quote(member) + options;
    }
  }

  private final Connection source;
  private final ApplySession target;
  private final Notices notices;

  public RoleCopy(Connection source, ApplySession target, Notices notices) {
    this.source = source;
    this.target = target;
    this.notices = notices;
  }

  /**
   * Creates the roles in the target's open transaction, which the caller ends. Returns their names.
   */
  public List<String> create(Set<String> owners) throws SQLException {
    Set<String> existing =
        Set.copyOf(Sql.strings(target.connection(), "SELECT rolname FROM pg_roles"));
    List<Role> missing =
        Sql.query(
                source,
                ROLES,
                row ->
                    new Role(
                        row.getString(1), row.getString(2), row.getBoolean(3), row.getBoolean(4)))
            .stream()
            .filter(role -> !existing.contains(role.name()))
            .toList();
    Map<String, String> passwords =
        Sql.holds(source, "SELECT has_table_privilege('pg_authid', 'SELECT')")
            ? Sql.map(
                source,
                "SELECT rolname, coalesce(rolpassword, '') FROM pg_authid",
                row -> row.getString(1),
                row -> row.getString(2))
            : Map.of();
    for (Role role : missing) {
      create(role, passwords.getOrDefault(role.name(), ""));
    }
    List<String> names = missing.stream().map(Role::name).toList();
    addMemberships(Set.copyOf(names));
    if (!Sql.holds(
        target.connection(), "SELECT rolsuper FROM pg_roles WHERE rolname = current_user")) {
      for (String owner : names.stream().filter(owners::contains).toList()) {
        Sql.execute(target.connection(), "GRANT " + Identifiers.quote(owner) + " TO CURRENT_USER");
      }
    }
    tell(
        "These roles have none of SUPERUSER, REPLICATION and BYPASSRLS on the target: ",
        missing,
        Role::isPowerful);
    tell(
        "The source shows passwords only to a role that may read pg_authid, so set those of ",
        missing,
        role -> role.logsIn() && passwords.isEmpty());
    return names;
  }

  private void tell(String text, List<Role> roles, Predicate<Role> test) {
    List<String> names =
        roles.stream().filter(test).map(role -> Identifiers.display(role.name())).toList();
    if (!names.isEmpty()) {
      notices.tell(Code.LEFT_OUT, text + Listing.of(names) + ".");
    }
  }

  private void create(Role role, String password) throws SQLException {
    try {
      Sql.execute(
          target.connection(),
          "CREATE ROLE "
              + Identifiers.quote(role.name())
              + " "
              + role.options()
              + (password.isEmpty() ? "" : " PASSWORD " + Sql.literal(password)));
    } catch (SQLException e) {
      if (!SqlFaults.is(e, SqlFaults.NO_RIGHT)) {
        throw e;
      }
      String login = target.endpoint().role();
      throw SqlFaults.rightMissing(
          "%s may not create the role %s.".formatted(login, Identifiers.display(role.name())),
          target.endpoint(),
          "ALTER ROLE "
              + login
              + " CREATEROLE"
              + (role.options().contains("CREATEDB") ? " CREATEDB;" : ";"));
    }
    for (String statement : new DatabaseSettings(source, target).statementsFor(role.name())) {
      attempt("A setting of role " + Identifiers.display(role.name()), statement);
    }
  }

  private void addMemberships(Set<String> created) throws SQLException {
    int version = Connections.version(target.connection());
    Set<String> powerful = Set.copyOf(Sql.strings(target.connection(), POWERFUL));
    for (Membership each :
        Sql.query(
            source,
            MEMBERSHIPS,
            row ->
                new Membership(
                    row.getString(1),
                    row.getString(2),
                    row.getBoolean(3),
                    row.getString(4),
                    row.getString(5)))) {
      String what =
          "The membership of %s in %s"
              .formatted(Identifiers.display(each.member()), Identifiers.display(each.role()));
      if (created.contains(each.member()) && powerful.contains(each.role())) {
        notices.tell(
            Code.LEFT_OUT,
            what + " is left out, since that role has rights over the whole server.");
      } else if (created.contains(each.member()) || created.contains(each.role())) {
        attempt(what, each.statement(version));
      }
    }
  }

  private void attempt(String what, String statement) throws SQLException {
    try {
      target.runGuarded(() -> Sql.execute(target.connection(), statement));
    } catch (SQLException e) {
      if (SqlFaults.isTransient(e)) {
        throw e;
      }
      // The statement of a role may have its password.
      String remedy =
          statement.startsWith("GRANT ")
              ? "\nIf the application needs it, have an administrator run this on the target: "
                  + statement
                  + ";"
              : "";
      notices.tell(
          Code.LEFT_OUT, what + " could not be copied: " + SqlFaults.message(e) + "." + remedy);
    }
  }
}
