package io.pgtrail.schema;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.DbObject.Kind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The statements that make an object from nothing. */
public final class Creation {
  private Creation() {}

  /** Leaves a sequence unowned, and makes none for an identity column: {@link #tie} does both. */
  public static List<String> of(DbObject object) {
    if (object.is(Fact.IDENTITY)) {
      return List.of();
    }
    List<String> statements = new ArrayList<>();
    String create = "CREATE " + object.sql();
    switch (object.kind()) {
      case SCHEMA -> statements.add(create);
      case EXTENSION ->
          statements.add(
              create + " SCHEMA " + Identifiers.quote(object.name().schema()) + " CASCADE");
      case COLLATION, RANGE -> statements.add(create + " " + object.definition());
      case ENUM ->
          statements.add(
              create + " AS ENUM " + list(object.members(), label -> Sql.literal(label.name())));
      case COMPOSITE -> statements.add(create + " AS " + list(object.members(), Creation::typed));
      case DOMAIN -> {
        statements.add(
            create
                + " AS "
                + type(object)
                + clause(" DEFAULT ", object.fact(Fact.DEFAULT))
                + NotNulls.clause(object));
        object.members().forEach(check -> statements.add(domainCheck(object, check)));
      }

      case SEQUENCE -> statements.add(create + sequenceOptions(object));
      case TABLE -> table(object, statements);
      case VIEW -> {
        statements.add(view(object, "CREATE "));
        object.members().stream()
            .filter(column -> column.is(Fact.DEFAULT))
            .forEach(column -> statements.add(viewDefault(object, column)));
      }
      case INDEX -> statements.add(index(object));
      case CONSTRAINT -> statements.add(addConstraint(object, withIndexOptions(object)));
      case POLICY ->
          statements.add(
              create
                  + (object.is(Fact.RESTRICTIVE) ? " AS RESTRICTIVE" : "")
                  + " FOR "
                  + object.fact(Fact.COMMAND)
                  + policy(object));
      case DEFAULT_PRIVILEGES -> {}
      default -> statements.add(object.definition());
    }
    if (object.is(Fact.ENABLED)) {
      statements.add(enable(object));
    }
    statements.addAll(comments(object));
    return statements;
  }

  /** Ties a sequence to its column, which needs the table to exist. */
  public static List<String> tie(DbObject sequence) {
    if (!sequence.is(Fact.IDENTITY)) {
      String column = sequence.requireTable().sql() + "." + owningColumn(sequence);
      return List.of("ALTER " + sequence.sql() + " OWNED BY " + column);
    }
    String options =
        "SEQUENCE NAME "
            + sequence.name().sql()
            + (sequence.is(Fact.HAS_OWN_TYPE) ? "" : " " + sequence.fact(Fact.OPTIONS));
    String identity =
        " ADD GENERATED " + sequence.fact(Fact.IDENTITY) + " AS IDENTITY (" + options + ")";
    List<String> statements = new ArrayList<>(List.of(alterColumn(sequence) + identity));
    // ADD GENERATED takes no type, nor bounds beyond the column's.
    if (sequence.is(Fact.HAS_OWN_TYPE)) {
      statements.add("ALTER " + sequence.sql() + sequenceOptions(sequence) + " RESTART");
    }
    statements.addAll(comments(sequence));
    return statements;
  }

  /** Starts a statement about the column that owns a sequence. */
  static String alterColumn(DbObject sequence) {
    return alterTableOf(sequence) + " ALTER " + owningColumn(sequence);
  }

  private static String owningColumn(DbObject sequence) {
    return Identifiers.quote(sequence.require(Fact.COLUMN));
  }

  static String sequenceOptions(DbObject sequence) {
    return " AS " + sequence.fact(Fact.TYPE) + " " + sequence.fact(Fact.OPTIONS);
  }

  static String alterTableOf(DbObject part) {
    return "ALTER TABLE " + part.requireTable().sql();
  }

  /**
   * The server leaves them out of a key's definition, and a partitioned index cannot get them
   * later.
   */
  private static String withIndexOptions(DbObject constraint) {
    String definition = constraint.definition();
    if (constraint.is(ConstraintType.EXCLUSION)) {
      return definition;
    }
    String key = definition.replaceFirst(" DEFERRABLE( INITIALLY DEFERRED)?$", "");
    return key + options(constraint) + definition.substring(key.length());
  }

  static String addConstraint(DbObject constraint, String definition) {
    return alterTableOf(constraint)
        + " ADD CONSTRAINT "
        + constraint.quotedName()
        + " "
        + definition;
  }

  public static String dropConstraint(DbObject constraint) {
    return alterTableOf(constraint) + " DROP CONSTRAINT " + constraint.quotedName();
  }

  private static String index(DbObject index) {
    String create = index.is(Fact.UNIQUE) ? "CREATE UNIQUE INDEX " : "CREATE INDEX ";
    String table = (index.is(Fact.INVALID) ? "ONLY " : "") + index.requireTable().sql();
    return create + index.quotedName() + " ON " + table + " " + index.definition();
  }

  private static void table(DbObject table, List<String> statements) {
    boolean isPartition = table.is(Fact.BOUND);
    // A partition is made alone and then attached, as PARTITION OF would reorder its columns.
    Predicate<DbObject.Member> declared =
        column -> isPartition || !column.is(Fact.INHERITED) || column.is(Fact.LOCAL);
    List<String> elements = new ArrayList<>();
    for (DbObject.Member column : table.members()) {
      boolean ownsNotNull = isPartition || !column.is(Fact.NOT_NULL_INHERITED);
      if (declared.test(column)) {
        elements.add(column(ownsNotNull ? column : column.without(Fact.NOT_NULL)));
      } else if (ownsNotNull && column.is(Fact.NOT_NULL) && column.is(Fact.NOT_NULL_NAME)) {
        elements.add(NotNulls.constraint(column));
      }
    }
    statements.add(
        "CREATE "
            + (table.is(Fact.UNLOGGED) ? "UNLOGGED " : "")
            + table.sql()
            + " "
            + list(elements, element -> element)
            + (isPartition || table.parents().isEmpty()
                ? ""
                : " INHERITS " + list(table.parents(), parent -> parent.name().sql()))
            + clause(" PARTITION BY ", table.fact(Fact.PARTITION_KEY))
            + options(table));
    for (DbObject.Member column : table.members()) {
      String alter = "ALTER TABLE ONLY " + table.name().sql() + " ALTER " + column.quotedName();
      if (!declared.test(column) && !column.is(Fact.GENERATED)) {
        statements.add(alter + defaultOf(column));
      }
      if (!declared.test(column) && column.is(Fact.NOT_NULL) && !column.is(Fact.NOT_NULL_NAME)) {
        statements.add(alter + " SET NOT NULL");
      }
    }
  }

  /** Attaches a partition, which fails unless it has all the checks of its parent. */
  public static String attach(DbObject partition) {
    String parent = partition.parents().get(0).name().sql();
    String bound = partition.name().sql() + " " + partition.fact(Fact.BOUND);
    return "ALTER TABLE " + parent + " ATTACH PARTITION " + bound;
  }

  static String column(DbObject.Member column) {
    String value = column.fact(Fact.DEFAULT);
    return typed(column)
        + (column.is(Fact.GENERATED)
            ? " GENERATED ALWAYS AS (" + value + ") " + column.fact(Fact.GENERATED)
            : clause(" DEFAULT ", value))
        + NotNulls.clause(column);
  }

  static String typed(DbObject.Member column) {
    return column.quotedName() + " " + type(column);
  }

  static String type(Described column) {
    return column.fact(Fact.TYPE) + clause(" COLLATE ", column.fact(Fact.COLLATION));
  }

  static String defaultOf(Described column) {
    return column.is(Fact.DEFAULT) ? " SET DEFAULT " + column.fact(Fact.DEFAULT) : " DROP DEFAULT";
  }

  static String domainCheck(DbObject domain, DbObject.Member check) {
    String constraint = check.quotedName() + " " + check.fact(Fact.DEFINITION);
    return "ALTER " + domain.sql() + " ADD CONSTRAINT " + constraint;
  }

  static String view(DbObject view, String verb) {
    String data = view.is(Fact.MATERIALIZED) ? " WITH NO DATA" : "";
    return verb + view.sql() + options(view) + " AS " + view.definition() + data;
  }

  static String viewDefault(DbObject view, DbObject.Member column) {
    return "ALTER " + view.sql() + " ALTER " + column.quotedName() + defaultOf(column);
  }

  static String policy(DbObject policy) {
    return " TO " + policy.fact(Fact.ROLES) + " " + policy.definition();
  }

  /** Enables or disables a trigger or a rule. */
  static String enable(DbObject part) {
    String state = requireNonNullElse(part.fact(Fact.ENABLED), "ENABLE");
    return alterTableOf(part) + " " + state + " " + part.keyword() + " " + part.quotedName();
  }

  private static List<String> comments(DbObject object) {
    List<String> statements = new ArrayList<>();
    // An extension brings its own comment, and COMMENT fails if another role owns it.
    if (object.is(Fact.COMMENT) && !object.is(Kind.EXTENSION)) {
      statements.add(comment(object.sql(), object.fact(Fact.COMMENT)));
    }
    object.members().stream()
        .filter(member -> member.is(Fact.COMMENT))
        .forEach(member -> statements.add(comment(object, member)));
    return statements;
  }

  static String comment(DbObject object, DbObject.Member member) {
    String subject =
        object.is(Kind.DOMAIN)
            ? "CONSTRAINT " + member.quotedName() + " ON " + object.sql()
            : "COLUMN " + object.name().sql() + "." + member.quotedName();
    return comment(subject, member.fact(Fact.COMMENT));
  }

  static String comment(String subject, @Nullable String text) {
    return "COMMENT ON " + subject + " IS " + (text == null ? "NULL" : Sql.literal(text));
  }

  private static String options(DbObject object) {
    return object.is(Fact.OPTIONS) ? " WITH (" + object.fact(Fact.OPTIONS) + ")" : "";
  }

  private static String clause(String keyword, @Nullable String value) {
    return value == null ? "" : keyword + value;
  }

  private static <T> String list(List<T> items, Function<T, String> item) {
    return items.stream().map(item).collect(joining(", ", "(", ")"));
  }

  /**
   * Sorts objects after those that they need, and otherwise by kind. A sequence does not wait for
   * its table, whose default needs the sequence.
   */
  public static List<DbObject> inOrder(Collection<DbObject> objects) {
    Map<DbObject.Id, DbObject> waiting = new LinkedHashMap<>();
    objects.stream()
        .sorted(Comparator.comparing(DbObject::kind).thenComparing(object -> object.id().oid()))
        .forEach(object -> waiting.put(object.id(), object));
    List<DbObject> ordered = new ArrayList<>();
    List.copyOf(waiting.keySet()).forEach(id -> place(id, waiting, ordered));
    return ordered;
  }

  private static void place(
      DbObject.Id id, Map<DbObject.Id, DbObject> waiting, List<DbObject> ordered) {
    DbObject object = waiting.remove(id);
    if (object != null) {
      if (!object.is(Kind.SEQUENCE)) {
        object.needs().forEach(needed -> place(needed.id(), waiting, ordered));
      }
      ordered.add(object);
    }
  }
}
