package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A database object as its catalog describes it; {@code describe.sql} has the facts of each kind.
 * One description serves CREATETABLES, the comparison of schemas, and DDL.
 *
 * @param table the one that an index, constraint, trigger or owned sequence belongs to
 * @param members columns, attributes, labels or a domain's constraints, in their order
 * @param lineage the table or view that it is or belongs to, and the partitioned tables above that,
 *     as the source calls them
 * @param parents the tables that it inherits from, or is a partition of
 * @param needs the other objects that its text may name
 */
public record DbObject(
    int version,
    Kind kind,
    Id id,
    TableName name,
    @Nullable TableName table,
    long tableOid,
    String owner,
    Map<String, String> facts,
    List<Member> members,
    List<TableName> lineage,
    List<Reference> parents,
    List<Reference> needs) {
  public static final int VERSION = 1;

  /** In an order in which most objects can be created. */
  public enum Kind {
    SCHEMA,
    EXTENSION,
    COLLATION,
    ENUM,
    RANGE,
    DOMAIN,
    COMPOSITE,
    FUNCTION,
    SEQUENCE,
    TABLE,
    VIEW,
    INDEX,
    CONSTRAINT,
    TRIGGER
  }

  /** Which object it is in its own database, whatever it is called. */
  public record Id(String catalog, long oid) {
    public static Id ofRelation(long oid) {
      return new Id("pg_class", oid);
    }
  }

  /** {@code number} stays the same when it is renamed. */
  public record Member(long number, String name, Map<String, String> facts) {
    public @Nullable String fact(String fact) {
      return facts.get(fact);
    }

    public boolean is(String fact) {
      return facts.containsKey(fact);
    }

    public Member with(String fact, String value) {
      Map<String, String> more = new HashMap<>(facts);
      more.put(fact, value);
      return new Member(number, name, more);
    }

    public Member without(String... dropped) {
      return new Member(number, name, less(facts, dropped));
    }
  }

  /**
   * Another object.
   *
   * @param relation whether it is a table or a view
   * @param table the one that owns it, if it is a sequence
   */
  public record Reference(Id id, TableName name, boolean relation, @Nullable TableName table) {}

  public @Nullable String fact(String fact) {
    return facts.get(fact);
  }

  public boolean is(String fact) {
    return facts.containsKey(fact);
  }

  public @Nullable Member member(long number) {
    return members.stream().filter(member -> member.number() == number).findFirst().orElse(null);
  }

  public String definition() {
    return requireNonNull(facts.get("definition"));
  }

  public boolean isConstraint(String types) {
    return kind == Kind.CONSTRAINT && types.contains(requireNonNull(facts.get("type")));
  }

  public TableName requireTable() {
    return requireNonNull(table);
  }

  public DbObject with(
      TableName newName,
      @Nullable TableName newTable,
      Map<String, String> newFacts,
      List<Member> newMembers,
      List<Reference> newParents) {
    return new DbObject(
        version,
        kind,
        id,
        newName,
        newTable,
        tableOid,
        owner,
        newFacts,
        newMembers,
        lineage,
        newParents,
        needs);
  }

  public DbObject withMembers(List<Member> newMembers) {
    return with(name, table, facts, newMembers, parents);
  }

  public DbObject without(String... dropped) {
    return with(name, table, less(facts, dropped), members, parents);
  }

  /** As a table that is no partition and inherits nothing. */
  public DbObject standingAlone() {
    return with(
        name,
        table,
        less(facts, "bound"),
        members.stream().map(member -> member.without("inherited")).toList(),
        List.of());
  }

  private static Map<String, String> less(Map<String, String> facts, String... dropped) {
    Map<String, String> rest = new HashMap<>(facts);
    List.of(dropped).forEach(rest::remove);
    return rest;
  }

  /** Its kind, as SQL has it. */
  public String keyword() {
    return switch (kind) {
      case ENUM, RANGE, COMPOSITE -> "TYPE";
      case FUNCTION ->
          definition().startsWith("CREATE OR REPLACE PROCEDURE") ? "PROCEDURE" : "FUNCTION";
      case VIEW -> is("materialized") ? "MATERIALIZED VIEW" : "VIEW";
      default -> kind.name();
    };
  }

  /** Its kind and name, as DROP and COMMENT take them. */
  public String sql() {
    return keyword()
        + " "
        + switch (kind) {
          case SCHEMA, EXTENSION -> Identifiers.quote(name.name());
          case FUNCTION -> name.sql() + "(" + fact("arguments") + ")";
          case CONSTRAINT, TRIGGER ->
              Identifiers.quote(name.name()) + " ON " + requireTable().sql();
          default -> name.sql();
        };
  }

  /** For people. */
  @Override
  public String toString() {
    return keyword().toLowerCase(Locale.ROOT)
        + " "
        + switch (kind) {
          case SCHEMA, EXTENSION -> Identifiers.display(name.name());
          case CONSTRAINT, TRIGGER -> Identifiers.display(name.name()) + " on " + table;
          default -> name.toString();
        };
  }
}
