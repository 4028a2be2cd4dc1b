package io.pgtrail.postgres;

import io.pgtrail.model.Identifiers;

/** Keeps remedies from advising membership in a role that would make the login a superuser. */
public final class Memberships {
  private Memberships() {}

  /**
   * Returns a condition that the role of this OID is a superuser, or can become one by SET ROLE.
   */
  public static String isSuperuser(String oid) {
    return "EXISTS (SELECT FROM pg_roles above WHERE above.rolsuper AND pg_has_role("
        + oid
        + ", above.oid, 'MEMBER'))";
  }

  /**
   * Returns the statement that lets the login act as the owner of something, which {@code subject}
   * names as ALTER does.
   */
  public static String toActAsOwner(
      Endpoint endpoint, String subject, String owner, boolean ownerIsSuperuser) {
    String change = "ALTER " + subject + " OWNER TO ";
    return ownerIsSuperuser
        ? change + endpoint.role() + "; (or to a role that it is a member of)"
        : "GRANT %1$s TO %2$s; (or %3$sa role that %2$s is a member of)"
            .formatted(Identifiers.display(owner), endpoint.role(), change);
  }
}
