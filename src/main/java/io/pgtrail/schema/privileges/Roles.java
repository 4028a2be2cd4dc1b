package io.pgtrail.schema.privileges;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Listing;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Memberships;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Described;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.SqlText;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The roles that a target must have before it can get some objects. Roles belong to the server and
 * may log in, so pgtrail creates them only when it is told to.
 *
 * @param acting those that own or grant something, as which the target's login must be able to act
 */
public record Roles(Set<String> named, Set<String> acting) {
  public static Roles of(Collection<DbObject> objects) {
    Set<String> named = new TreeSet<>();
    Set<String> acting = new TreeSet<>();
    for (DbObject object : objects) {
      Stream.ofNullable(object.fact(Fact.OWNER)).forEach(acting::add);
      Stream.ofNullable(object.fact(Fact.ROLES))
          .filter(roles -> !roles.equals("PUBLIC"))
          .forEach(roles -> named.addAll(SqlText.names(roles)));
      Stream.<Described>concat(Stream.of(object), object.members().stream())
          .flatMap(each -> Acl.parse(each.fact(Fact.ACL), Integer.MAX_VALUE).items().stream())
          .forEach(
              item -> {
                named.add(item.grantee());
                acting.add(item.grantor());
              });
    }
    named.remove("");
    named.addAll(acting);
    return new Roles(named, acting);
  }

  /**
   * Returns the roles of the application's objects, as pg_dump writes them. Without its owner,
   * pg_restore would leave a SECURITY DEFINER function to run as the target's login.
   */
  public static Roles inDatabase(Connection source, String ownSchema) throws SQLException {
    Set<String> named = new TreeSet<>();
    Set<String> acting = new TreeSet<>();
    Sql.query(
            source,
            """
            SELECT DISTINCT pg_get_userbyid(refobjid), deptype = 'o'
            FROM pg_shdepend d, pg_identify_object(classid, objid, 0) object
            WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
              AND refclassid = 'pg_authid'::regclass AND deptype IN ('o', 'a', 'r')
              AND classid = ANY ('{pg_namespace, pg_class, pg_type, pg_proc, pg_policy, pg_default_acl}'::regclass[])
              AND coalesce(schema, identity) <> quote_ident(?) AND coalesce(schema, identity) !~ '^pg_(toast_)?temp'
              AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = d.classid AND objid = d.objid AND deptype IN ('e', 'i'))
            """,
            row -> Map.entry(row.getString(1), row.getBoolean(2)),
            ownSchema)
        .forEach(role -> (role.getValue() ? acting : named).add(role.getKey()));
    Roles others = ofLargeObjects(source);
    acting.addAll(others.acting);
    named.addAll(others.named);
    named.addAll(acting);
    return new Roles(named, acting);
  }

  public static Roles ofLargeObjects(Connection source) throws SQLException {
    Set<String> owners =
        new TreeSet<>(
            Sql.strings(
                source,
                "SELECT pg_get_userbyid(lomowner) FROM pg_largeobject_metadata GROUP BY lomowner"));
    Set<String> named =
        new TreeSet<>(
            Sql.strings(
                source,
                "SELECT pg_get_userbyid(grantee) FROM pg_largeobject_metadata, aclexplode(lomacl) WHERE grantee <> 0 GROUP BY grantee"));
    named.addAll(owners);
    return new Roles(named, owners);
  }

  /** Fails with the statements that give the target what it lacks. */
  public void require(Connection connection, Endpoint target) throws SQLException {
    if (named.isEmpty()) {
      return;
    }
    List<String> missing = missingOn(connection);
    List<String> foreign =
        select(
            connection,
            acting,
            "NOT EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND rolsuper"
                + " OR rolname = name AND pg_has_role(oid, 'USAGE'))");
    List<String> superusers =
        select(
                connection,
                acting,
                "EXISTS (SELECT FROM pg_roles r WHERE rolname = name AND "
                    + Memberships.isSuperuser("r.oid")
                    + ")")
            .stream()
            .filter(foreign::contains)
            .toList();
    if (!superusers.isEmpty()) {
      throw new Fault(
          Code.RIGHT_MISSING,
          "Objects of the source belong to %s, a superuser on the target, and %s cannot give them that owner."
              .formatted(Listing.of(superusers), target.role()),
          "Give them to an ordinary role on the source, by ALTER ... OWNER TO. Or leave owners behind, with neither DDLOPTIONS PRIVILEGES nor CREATETABLES ALL.");
    }
    if (!missing.isEmpty() || !foreign.isEmpty()) {
      throw SqlFaults.rightMissing(
          missing.isEmpty()
              ? "%s cannot give objects the source's owners and grants, since it is no member of %s."
                  .formatted(target.role(), Listing.of(foreign))
              : "The target has no role %s, which the source's privileges name."
                  .formatted(Listing.of(missing)),
          target,
          Stream.concat(
                  missing.stream().map(role -> "CREATE ROLE " + role + ";"),
                  foreign.stream().map(role -> "GRANT " + role + " TO " + target.role() + ";"))
              .collect(joining(" ")));
    }
  }

  /** Returns those that the server lacks, as SQL. */
  public List<String> missingOn(Connection connection) throws SQLException {
    return select(connection, named, "NOT EXISTS (SELECT FROM pg_roles WHERE rolname = name)");
  }

  private static List<String> select(Connection connection, Set<String> roles, String condition)
      throws SQLException {
    String sql = "SELECT name FROM unnest(?::text[]) name WHERE " + condition;
    return Sql.strings(connection, sql, (Object) roles.toArray(String[]::new)).stream()
        .map(Identifiers::display)
        .toList();
  }
}
