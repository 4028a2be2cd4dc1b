package io.pgtrail.schema.privileges;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.Described;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.Fact;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;

/**
 * Gives a target's objects the privileges of their descriptions. It starts from what the target
 * has, and not from what the source had, since the target's default privileges act on new objects.
 */
public final class TargetPrivileges {
  /** A REVOKE may cascade to grants that are wanted, and the next round makes those again. */
  private static final int ROUNDS = 4;

  private final Connection connection;
  private final Endpoint endpoint;
  private final Descriptions target;
  private final Consumer<String> beforeStatement;
  private final Consumer<String> remarks;
  private final int version;

  /** {@code beforeStatement} hears of each statement that changes the target. */
  public TargetPrivileges(
      Connection connection,
      Endpoint endpoint,
      Consumer<String> beforeStatement,
      Consumer<String> remarks)
      throws SQLException {
    this.connection = connection;
    this.endpoint = endpoint;
    this.target = new Descriptions(connection);
    this.beforeStatement = beforeStatement;
    this.remarks = remarks;
    this.version = Connections.version(connection);
  }

  /**
   * Schemas come first, since owners and grantors need rights there. A sequence follows its table.
   */
  public void give(Collection<DbObject> objects) throws SQLException {
    Comparator<DbObject> order =
        Comparator.comparing((DbObject object) -> !object.is(Kind.SCHEMA))
            .thenComparing(object -> object.is(Kind.SEQUENCE));
    for (DbObject object : objects.stream().sorted(order).toList()) {
      if (object.is(Kind.DEFAULT_PRIVILEGES)) {
        giveDefaults(object, acl(object));
      } else if (object.is(Fact.OWNER)) {
        give(object);
      }
    }
  }

  private void give(DbObject wanted) throws SQLException {
    DbObject found = target.counterpart(wanted);
    if (found == null) {
      remarks.accept("The target has no " + wanted + ".");
      return;
    }
    boolean followsTable = found.is(Kind.SEQUENCE) && found.table() != null;
    if (!found.owner().equals(wanted.owner())) {
      if (followsTable) {
        remarks.accept(
            wanted
                + " keeps its owner and grants, since its table has another owner on the target.");
        return;
      }
      setOwner(wanted, wanted.owner());
      found = requireNonNull(target.counterpart(wanted));
    }
    found =
        repeat(
            found,
            (now, inOrder) ->
                Grants.between(Grants.Subject.of(now, null), acl(now), acl(wanted), inOrder));
    // Columns come second, since a REVOKE on the table takes their privileges too.
    found = repeat(found, (now, inOrder) -> columnGrants(now, wanted, inOrder));
    setRowSecurity(found, wanted);
  }

  private Acl acl(Described described) {
    return Acl.parse(described.fact(Fact.ACL), version);
  }

  /** Runs statements until the target needs no more, and returns its object as it then is. */
  private DbObject repeat(DbObject found, BiFunction<DbObject, Boolean, List<String>> difference)
      throws SQLException {
    DbObject now = found;
    for (int round = 0; round < ROUNDS; round++) {
      List<String> statements = difference.apply(now, round == 0);
      if (statements.isEmpty()) {
        return now;
      }
      execute(statements);
      now = requireNonNull(target.counterpart(now));
    }
    remarks.accept(
        "The grants on "
            + found
            + " differ from the source's, since a role that gave some has other rights on the target.");
    return now;
  }

  private List<String> columnGrants(DbObject found, DbObject wanted, boolean inOrder) {
    List<String> statements = new ArrayList<>();
    for (DbObject.Member column : found.members()) {
      wanted.members().stream()
          .filter(other -> other.name().equals(column.name()))
          .map(
              other ->
                  Grants.between(
                      Grants.Subject.of(found, column.name()), acl(column), acl(other), inOrder))
          .forEach(statements::addAll);
    }
    return statements;
  }

  private void setOwner(DbObject object, String owner) throws SQLException {
    String schema = object.name().schema();
    if (!object.is(Kind.SCHEMA)
        && !schema.isEmpty()
        && Sql.holds(
            connection,
            "SELECT NOT rolsuper AND NOT has_schema_privilege(?::name, ?::text, 'CREATE') FROM pg_roles WHERE rolname = current_user",
            owner,
            schema)) {
      String role = Identifiers.display(owner);
      throw SqlFaults.rightMissing(
          "Only a superuser can give %s to %s, which may not create objects in that schema."
              .formatted(object, role),
          endpoint,
          "GRANT CREATE ON SCHEMA " + Identifiers.display(schema) + " TO " + role + ";");
    }
    execute(List.of("ALTER " + object.sql() + " OWNER TO " + Identifiers.quote(owner)));
  }

  /** Fails if the policies would now keep the target's login from rows. */
  private void setRowSecurity(DbObject found, DbObject wanted) throws SQLException {
    execute(Privileges.rowSecurity(found, wanted));
    if (wanted.is(Fact.ROW_SECURITY)
        && Sql.holds(connection, "SELECT row_security_active(?::oid)", found.id().oid())) {
      throw SqlFaults.rightMissing(
          "The row security of " + wanted + " would keep " + endpoint.role() + " from its rows.",
          endpoint,
          "ALTER ROLE " + endpoint.role() + " BYPASSRLS;");
    }
  }

  /** Takes default privileges back to the built-in ones, as when the source has dropped them. */
  public void resetDefaults(DbObject defaults) throws SQLException {
    if (target.find(defaults) != null) {
      giveDefaults(defaults, builtIn(defaults));
    }
  }

  private void giveDefaults(DbObject defaults, Acl wanted) throws SQLException {
    String schema = defaults.name().schema();
    if (!schema.isEmpty() && !target.hasSchema(schema)) {
      execute(List.of("CREATE SCHEMA " + Identifiers.quote(schema)));
    }
    DbObject found = target.counterpart(defaults);
    execute(
        Grants.between(
            Grants.Subject.of(defaults, null),
            found == null ? builtIn(defaults) : acl(found),
            wanted,
            false));
  }

  /** Those of a schema are added to those of the database, and so begin empty. */
  private Acl builtIn(DbObject defaults) throws SQLException {
    return Acl.parse(
        defaults.name().schema().isEmpty()
            ? Sql.string(
                connection,
                "SELECT array_to_string(acldefault(?::\"char\", oid), ',') FROM pg_roles WHERE rolname = ?",
                defaults.require(Fact.TYPE).replace('S', 's'),
                defaults.owner())
            : null,
        version);
  }

  /** A sequence can only be tied to a table of the same owner, so this gives it that one. */
  public void prepareTie(DbObject sequence) throws SQLException {
    String owner =
        Sql.first(
                connection,
                """
                SELECT pg_get_userbyid(t.relowner) FROM pg_class t, pg_class s
                WHERE t.oid = to_regclass(?) AND s.oid = to_regclass(?) AND t.relowner <> s.relowner
                """,
                row -> row.getString(1),
                sequence.requireTable().sql(),
                sequence.name().sql())
            .orElse(null);
    if (owner != null) {
      execute(List.of("ALTER " + sequence.sql() + " OWNED BY NONE"));
      setOwner(sequence, owner);
    }
  }

  /**
   * Keeps PUBLIC from running a function as the target's login, which owns it only because the
   * description names no other owner.
   */
  public void guard(DbObject function) throws SQLException {
    DbObject.Id id = function.is(Fact.OWNER) ? null : target.find(function);
    if (id != null
        && Sql.holds(
            connection,
            """
            SELECT prosecdef AND pg_get_userbyid(proowner) = current_user AND has_function_privilege('public', oid, 'EXECUTE')
            FROM pg_proc WHERE oid = ?::oid
            """,
            id.oid())) {
      execute(List.of("REVOKE EXECUTE ON " + Grants.subject(function) + " FROM PUBLIC"));
      remarks.accept(
          "PUBLIC may not run %s on the target, where SECURITY DEFINER gives it the rights of %s."
              .formatted(function, endpoint.role()));
    }
  }

  private void execute(List<String> statements) throws SQLException {
    for (String statement : statements) {
      beforeStatement.accept(statement);
      Sql.execute(connection, statement);
    }
  }
}
