package io.pgtrail.schema.privileges;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.privileges.Acl.Item;
import io.pgtrail.schema.privileges.Acl.Privilege;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Derives the GRANT and REVOKE statements that turn one ACL of an object into another. */
final class Grants {
  /**
   * What an ACL belongs to.
   *
   * @param name as GRANT names it
   * @param column null for the ACL of the object itself
   * @param prefix how each statement begins, which is empty but for default privileges
   */
  record Subject(String name, @Nullable String column, String owner, String prefix) {
    static Subject of(DbObject object, @Nullable String column) {
      String schema = object.name().schema();
      String prefix =
          !object.is(Kind.DEFAULT_PRIVILEGES)
              ? ""
              : "ALTER DEFAULT PRIVILEGES FOR ROLE "
                  + Identifiers.quote(object.owner())
                  + (schema.isEmpty() ? " " : " IN SCHEMA " + Identifiers.quote(schema) + " ");
      return new Subject(subject(object), column, object.owner(), prefix);
    }
  }

  private final Subject subject;
  private final List<String> statements = new ArrayList<>();

  private Grants(Subject subject) {
    this.subject = subject;
  }

  /**
   * With {@code inOrder}, items are also revoked and granted again to get them into the wanted
   * order, which pg_dump shows.
   */
  static List<String> between(Subject subject, Acl found, Acl wanted, boolean inOrder) {
    List<Item> kept = new ArrayList<>();
    for (Item item : found.items()) {
      Item other = wanted.counterpart(item);
      if (!other.privileges().isEmpty()) {
        if (inOrder && wanted.items().indexOf(other) != kept.size()) {
          break;
        }
        kept.add(other);
      }
    }
    Grants grants = new Grants(subject);
    // An item loses its place once it is empty, so it gains before it loses.
    kept.forEach(item -> grants.grant(found.counterpart(item), item));
    // A role revokes what it has passed on while it still has the grant option.
    for (int i = found.items().size() - 1; i >= 0; i--) {
      Item item = found.items().get(i);
      grants.revoke(item, new Acl(kept).counterpart(item));
    }
    wanted.items().stream()
        .filter(item -> !kept.contains(item))
        .forEach(item -> grants.grant(item.emptied(), item));
    return grants.statements;
  }

  private void grant(Item found, Item wanted) {
    Set<Privilege> plain = less(less(wanted.privileges(), found.privileges()), wanted.grantable());
    add(wanted, "GRANT %s TO %s", plain);
    add(wanted, "GRANT %s TO %s WITH GRANT OPTION", less(wanted.grantable(), found.grantable()));
  }

  private void revoke(Item found, Item wanted) {
    Set<Privilege> gone = less(found.privileges(), wanted.privileges());
    add(found, "REVOKE %s FROM %s CASCADE", gone);
    add(
        found,
        "REVOKE GRANT OPTION FOR %s FROM %s CASCADE",
        less(less(found.grantable(), wanted.grantable()), gone));
  }

  private static Set<Privilege> less(Set<Privilege> all, Set<Privilege> some) {
    Set<Privilege> rest = new TreeSet<>(all);
    rest.removeAll(some);
    return rest;
  }

  private void add(Item item, String form, Set<Privilege> privileges) {
    if (privileges.isEmpty()) {
      return;
    }
    String columns =
        subject.column() == null ? "" : " (" + Identifiers.quote(subject.column()) + ")";
    String statement =
        form.formatted(
            privileges.stream().map(each -> each + columns).collect(joining(", "))
                + " ON "
                + subject.name(),
            item.grantee().isEmpty() ? "PUBLIC" : Identifiers.quote(item.grantee()));
    if (!subject.prefix().isEmpty() || item.grantor().equals(subject.owner())) {
      statements.add(subject.prefix() + statement);
    } else {
      // GRANTED BY accepts only the current role.
      statements.add(
          "SET LOCAL ROLE "
              + Identifiers.quote(item.grantor())
              + "; "
              + statement
              + "; RESET ROLE");
    }
  }

  /** Returns the object as GRANT names it. */
  static String subject(DbObject object) {
    return switch (object.id().catalog()) {
      case "pg_class" -> (object.is(Kind.SEQUENCE) ? "SEQUENCE " : "TABLE ") + object.name().sql();
      case "pg_proc" -> "ROUTINE " + object.name().sql() + "(" + object.fact(Fact.ARGUMENTS) + ")";
      case "pg_type" -> "TYPE " + object.name().sql();
      case "pg_default_acl" -> object.name().name();
      default -> object.sql();
    };
  }
}
