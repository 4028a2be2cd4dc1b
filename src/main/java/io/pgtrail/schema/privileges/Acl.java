package io.pgtrail.schema.privileges;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.schema.SqlText;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An access control list, in the server's order. */
record Acl(List<Item> items) {
  private static final String ROLE = "(\"(?:[^\"]|\"\")*+\"|[^\"=/,]*+)";
  private static final Pattern ITEM = Pattern.compile(ROLE + "=([a-zA-Z*]*+)/" + ROLE);

  /** The privileges on the kinds of object that are described, with their letters in an ACL. */
  enum Privilege {
    SELECT("r"),
    INSERT("a"),
    UPDATE("w"),
    DELETE("d"),
    TRUNCATE("D"),
    REFERENCES("x"),
    TRIGGER("t"),
    MAINTAIN("m"),
    EXECUTE("X"),
    USAGE("U"),
    CREATE("C"),
    CONNECT("c"),
    TEMPORARY("T");

    private final String letter;

    Privilege(String letter) {
      this.letter = letter;
    }
  }

  /**
   * What one role has granted to another.
   *
   * @param grantee empty for PUBLIC
   * @param grantable those of the privileges that come with the grant option
   */
  record Item(String grantee, String grantor, Set<Privilege> privileges, Set<Privilege> grantable) {
    boolean hasRolesOf(Item other) {
      return grantee.equals(other.grantee) && grantor.equals(other.grantor);
    }

    Item emptied() {
      return new Item(grantee, grantor, Set.of(), Set.of());
    }
  }

  /** Reads an ACL fact, without the privileges that a server of this major version lacks. */
  static Acl parse(@Nullable String text, int version) {
    return new Acl(
        ITEM.matcher(requireNonNullElse(text, ""))
            .results()
            .map(found -> item(found, version))
            .filter(item -> !item.privileges().isEmpty())
            .toList());
  }

  private static Item item(MatchResult found, int version) {
    String letters = requireNonNull(found.group(2));
    Set<Privilege> privileges = EnumSet.allOf(Privilege.class);
    privileges.removeIf(
        each -> !letters.contains(each.letter) || (each == Privilege.MAINTAIN && version < 17));
    Set<Privilege> grantable = EnumSet.copyOf(privileges);
    grantable.removeIf(each -> !letters.contains(each.letter + "*"));
    return new Item(
        SqlText.unquote(found.group(1)), SqlText.unquote(found.group(3)), privileges, grantable);
  }

  /** Returns the list as ALTER OWNER leaves it. */
  Acl passed(String from, String to) {
    UnaryOperator<String> role = name -> name.equals(from) ? to : name;
    return new Acl(
        items.stream()
            .map(
                item ->
                    new Item(
                        role.apply(item.grantee()),
                        role.apply(item.grantor()),
                        item.privileges(),
                        item.grantable()))
            .toList());
  }

  /** Returns what this list has between the same two roles, which may be nothing. */
  Item counterpart(Item like) {
    return items.stream().filter(like::hasRolesOf).findFirst().orElse(like.emptied());
  }
}
