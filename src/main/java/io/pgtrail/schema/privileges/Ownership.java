package io.pgtrail.schema.privileges;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Identifiers;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.Fact;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The owner and the grants of something. Unlike {@link TargetPrivileges}, this only derives
 * statements, and needs no connection.
 *
 * @param acl its items, joined by commas
 */
public record Ownership(String owner, @Nullable String acl) {

  /**
   * Returns the statements for something that ALTER and GRANT name alike, as they do a database or
   * a large object.
   */
  public List<String> statementsTo(Ownership wanted, String name, int version) {
    Grants.Subject subject = new Grants.Subject(name, null, wanted.owner, "");
    List<String> statements = new ArrayList<>();
    if (!owner.equals(wanted.owner)) {
      statements.add("ALTER " + name + " OWNER TO " + Identifiers.quote(wanted.owner));
    }
    statements.addAll(
        Grants.between(
            subject,
            Acl.parse(acl, version).passed(owner, wanted.owner),
            Acl.parse(wanted.acl, version),
            false));
    return statements;
  }

  /**
   * Returns the statements that give the wanted grants, with those of its owner going to this one,
   * which stays.
   */
  public List<String> grantsTo(Ownership wanted, String name, int version) {
    return Grants.between(
        new Grants.Subject(name, null, owner, ""),
        Acl.parse(acl, version),
        Acl.parse(wanted.acl, version).passed(wanted.owner, owner),
        false);
  }

  /**
   * Returns the statements for an object and its columns. {@code found} is null for one that has
   * just been made.
   */
  public static List<String> between(@Nullable DbObject found, DbObject wanted, int version) {
    if (!wanted.is(Fact.OWNER)) {
      return List.of();
    }
    boolean isDefault = wanted.is(Kind.DEFAULT_PRIVILEGES);
    // The owner of a sequence changes with that of its table.
    String owner =
        isDefault || wanted.table() != null ? wanted.owner() : found == null ? "" : found.owner();
    String acl = found == null ? builtIn(wanted) : found.fact(Fact.ACL);
    Acl before =
        Acl.parse(acl, version)
            .passed(found == null ? wanted.owner() : found.owner(), wanted.owner());
    List<String> statements =
        new ArrayList<>(
            new Ownership(owner, null)
                .statementsTo(
                    new Ownership(wanted.owner(), null), isDefault ? "" : wanted.sql(), version));
    statements.addAll(
        Grants.between(
            Grants.Subject.of(wanted, null),
            before,
            Acl.parse(wanted.fact(Fact.ACL), version),
            false));
    for (DbObject.Member column : wanted.members()) {
      DbObject.Member other = found == null ? null : found.member(column.name());
      Acl granted =
          other == null
              ? new Acl(List.of())
              : Acl.parse(other.fact(Fact.ACL), version)
                  .passed(requireNonNull(found).owner(), wanted.owner());
      statements.addAll(
          Grants.between(
              Grants.Subject.of(wanted, column.name()),
              granted,
              Acl.parse(column.fact(Fact.ACL), version),
              false));
    }
    return statements;
  }

  /** Returns the ACL that such an object begins with. */
  private static String builtIn(DbObject object) {
    if (object.is(Kind.DEFAULT_PRIVILEGES) && !object.name().schema().isEmpty()) {
      return "";
    }
    String owner = Identifiers.quote(object.owner());
    String kind =
        object.is(Kind.DEFAULT_PRIVILEGES)
            ? object.name().name()
            : object.is(Kind.SEQUENCE) ? "SEQUENCES" : object.id().catalog();
    return switch (kind) {
      case "pg_proc", "FUNCTIONS" -> "=X/%1$s,%1$s=X/%1$s".formatted(owner);
      case "pg_type", "TYPES" -> "=U/%1$s,%1$s=U/%1$s".formatted(owner);
      case "pg_class", "TABLES" -> "%1$s=arwdDxtm/%1$s".formatted(owner);
      case "pg_namespace", "SCHEMAS" -> "%1$s=UC/%1$s".formatted(owner);
      case "SEQUENCES" -> "%1$s=rwU/%1$s".formatted(owner);
      default -> "";
    };
  }
}
