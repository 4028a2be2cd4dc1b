package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A database object as its catalog describes it; {@code describe.sql} gives its {@link Fact}s. One
 * description serves CREATETABLES, the comparison of schemas, and DDL.
 *
 * @param table the one that an index, constraint, trigger, rule, statistics object or owned
 *     sequence belongs to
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
    List<Reference> needs)
    implements Described {
  public static final int VERSION = 2;

  /** The kinds stand in an order in which most objects can be created. */
  public enum Kind {
    SCHEMA,
    EXTENSION,
    COLLATION,
    ENUM,
    RANGE,
    DOMAIN,
    COMPOSITE,
    FUNCTION,
    CAST,
    CONVERSION,
    OPERATOR,
    OPERATOR_FAMILY,
    OPERATOR_CLASS,
    TEXT_SEARCH_PARSER,
    TEXT_SEARCH_TEMPLATE,
    TEXT_SEARCH_DICTIONARY,
    TEXT_SEARCH_CONFIGURATION,
    SEQUENCE,
    TABLE,
    VIEW,
    INDEX,
    CONSTRAINT,
    STATISTICS,
    TRIGGER,
    RULE,
    POLICY,
    DEFAULT_PRIVILEGES
  }

  /** Identifies an object in its own database, and survives a rename. */
  public record Id(String catalog, long oid) {
    public static Id ofRelation(long oid) {
      return new Id("pg_class", oid);
    }
  }

  /** A column, attribute, label or domain constraint. Its number survives a rename. */
  public record Member(long number, String name, Map<String, String> facts) implements Described {
    public String quotedName() {
      return Identifiers.quote(name);
    }

    public Member with(Fact fact, String value) {
      return new Member(number, name, plus(facts, fact, value));
    }

    public Member without(Fact... dropped) {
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

  public boolean is(Kind wanted) {
    return kind == wanted;
  }

  public @Nullable Member member(long number) {
    return members.stream().filter(member -> member.number() == number).findFirst().orElse(null);
  }

  public @Nullable Member member(String wanted) {
    return members.stream().filter(member -> member.name().equals(wanted)).findFirst().orElse(null);
  }

  public String definition() {
    return require(Fact.DEFINITION);
  }

  public boolean is(ConstraintType type) {
    return kind == Kind.CONSTRAINT && require(Fact.TYPE).equals(type.code());
  }

  /** Whether it serves the whole database, so that TABLE and MAP take it whatever they name. */
  public boolean isDatabaseWide() {
    return kind == Kind.EXTENSION || name.schema().isEmpty();
  }

  /** Whether this is a check or NOT NULL constraint, which child tables inherit. */
  public boolean isCheck() {
    return is(ConstraintType.CHECK) || is(ConstraintType.NOT_NULL);
  }

  public boolean isNotEnforced() {
    return kind == Kind.CONSTRAINT && definition().endsWith(" NOT ENFORCED");
  }

  public boolean isAggregate() {
    return keyword().equals("AGGREGATE");
  }

  public boolean needs(DbObject other) {
    return needs.stream().anyMatch(needed -> needed.id().equals(other.id));
  }

  /**
   * Returns the bare names of the functions that a function's body calls, which the catalog does
   * not count among its needs.
   */
  public Set<String> calls() {
    return kind == Kind.FUNCTION ? SqlText.calls(definition()) : Set.of();
  }

  public boolean isIndexConstraint() {
    return is(ConstraintType.PRIMARY_KEY)
        || is(ConstraintType.UNIQUE)
        || is(ConstraintType.EXCLUSION);
  }

  /** Whether this is a trigger or rule that fires where session_replication_role is replica. */
  public boolean firesOnReplica() {
    return is(Fact.ENABLED) && !require(Fact.ENABLED).equals("DISABLE");
  }

  /**
   * Whether this is a foreign key, trigger or rule, which acts again on replicated rows unless
   * their session is a replica.
   */
  public boolean actsOnRows() {
    return is(ConstraintType.FOREIGN_KEY) || kind == Kind.TRIGGER || kind == Kind.RULE;
  }

  /** Returns the source's names of the tables, other than its own, that a foreign key refers to. */
  public Stream<TableName> referencedTables() {
    return needs.stream()
        .filter(other -> other.relation() && other.id().oid() != tableOid)
        .map(Reference::name);
  }

  /** Returns its own schema and those of what it needs. */
  public List<String> namedSchemas() {
    return Stream.concat(Stream.of(name), needs.stream().map(Reference::name))
        .map(TableName::schema)
        .filter(schema -> !schema.isEmpty())
        .distinct()
        .toList();
  }

  /** Returns the name without its schema. */
  public String quotedName() {
    return Identifiers.quote(name.name());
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

  public DbObject with(Fact fact, String value) {
    return with(name, table, plus(facts, fact, value), members, parents);
  }

  /** Returns this object under its old name, in the schema and table that {@code after} has. */
  DbObject movedTo(DbObject after) {
    return with(
        new TableName(after.name.schema(), name.name()), after.table, facts, members, parents);
  }

  public DbObject without(Fact... dropped) {
    return with(name, table, less(facts, dropped), members, parents);
  }

  /** Returns this table as one that is no partition and inherits nothing. */
  public DbObject standingAlone() {
    List<Member> own =
        members.stream()
            .map(member -> member.without(Fact.INHERITED, Fact.NOT_NULL_INHERITED))
            .toList();
    return with(name, table, less(facts, Fact.BOUND), own, List.of());
  }

  private static Map<String, String> plus(Map<String, String> facts, Fact fact, String value) {
    Map<String, String> more = new HashMap<>(facts);
    more.put(fact.key(), value);
    return more;
  }

  private static Map<String, String> less(Map<String, String> facts, Fact... dropped) {
    Map<String, String> rest = new HashMap<>(facts);
    List.of(dropped).forEach(fact -> rest.remove(fact.key()));
    return rest;
  }

  /** Returns the kind as SQL spells it. */
  public String keyword() {
    return switch (kind) {
      case ENUM, RANGE, COMPOSITE -> "TYPE";
      // Only the definition tells a function from a procedure or an aggregate.
      case FUNCTION -> definition().split(" ", 5)[3];
      case VIEW -> is(Fact.MATERIALIZED) ? "MATERIALIZED VIEW" : "VIEW";
      default -> kind.name().replace('_', ' ');
    };
  }

  /** Returns the kind and name as DROP and COMMENT take them. */
  public String sql() {
    return keyword()
        + " "
        + switch (kind) {
          case SCHEMA, EXTENSION -> quotedName();
          case FUNCTION ->
              name.sql()
                  + "("
                  + (isAggregate() && require(Fact.ARGUMENTS).isEmpty()
                      ? "*"
                      : fact(Fact.ARGUMENTS))
                  + ")";
          case CAST -> "(" + fact(Fact.ARGUMENTS) + ")";
          case OPERATOR ->
              Identifiers.quote(name.schema())
                  + "."
                  + name.name()
                  + " ("
                  + fact(Fact.ARGUMENTS)
                  + ")";
          case OPERATOR_CLASS, OPERATOR_FAMILY -> name.sql() + " USING " + fact(Fact.ACCESS_METHOD);
          case CONSTRAINT, TRIGGER, RULE, POLICY -> quotedName() + " ON " + requireTable().sql();
          default -> name.sql();
        };
  }

  /** Returns the kind and name as messages show them. */
  @Override
  public String toString() {
    return keyword().toLowerCase(Locale.ROOT)
        + " "
        + switch (kind) {
          case SCHEMA, EXTENSION -> Identifiers.display(name.name());
          case CAST, OPERATOR -> sql().substring(keyword().length() + 1);
          case CONSTRAINT, TRIGGER, RULE, POLICY ->
              Identifiers.display(name.name()) + " on " + table;
          case DEFAULT_PRIVILEGES ->
              "of " + Identifiers.display(owner) + " on " + name.name().toLowerCase(Locale.ROOT);
          default -> name.toString();
        };
  }
}
