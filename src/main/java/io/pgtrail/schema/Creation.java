package io.pgtrail.schema;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Sql;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The statements that make an object from nothing. */
public final class Creation {
  private Creation() {}

  /**
   * A sequence is not tied to its column yet, and one of an identity does not exist: see {@link
   * #tie}.
   */
  public static List<String> of(DbObject object) {
    if (object.is("identity")) {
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
                + object.fact("type")
                + clause(" COLLATE ", object.fact("collation"))
                + clause(" DEFAULT ", object.fact("default"))
                + (object.is("notNull") ? " NOT NULL" : ""));
        object.members().forEach(check -> statements.add(domainCheck(object, check)));
      }
      case FUNCTION -> statements.add(object.definition());
      case SEQUENCE ->
          statements.add(create + " AS " + object.fact("type") + " " + object.fact("options"));
      case TABLE -> table(object, statements);
      case VIEW -> statements.add(view(object, "CREATE "));
      case INDEX ->
          statements.add(
              "CREATE "
                  + (object.is("unique") ? "UNIQUE " : "")
                  + "INDEX "
                  + Identifiers.quote(object.name().name())
                  + " ON "
                  + (object.is("invalid") ? "ONLY " : "")
                  + object.requireTable().sql()
                  + " "
                  + object.definition());
      case CONSTRAINT ->
          statements.add(
              "ALTER TABLE "
                  + object.requireTable().sql()
                  + " ADD CONSTRAINT "
                  + Identifiers.quote(object.name().name())
                  + " "
                  + object.definition());
      case TRIGGER -> {
        statements.add(object.definition());
        Stream.ofNullable(object.fact("enabled")).forEach(state -> statements.add(enable(object)));
      }
    }
    statements.addAll(comments(object));
    return statements;
  }

  /** Once a sequence's table exists. */
  public static List<String> tie(DbObject sequence) {
    String column = Identifiers.quote(requireNonNull(sequence.fact("column")));
    if (!sequence.is("identity")) {
      return List.of(
          "ALTER " + sequence.sql() + " OWNED BY " + sequence.requireTable().sql() + "." + column);
    }
    return Stream.concat(
            Stream.of(
                alterColumn(sequence)
                    + " ADD GENERATED "
                    + sequence.fact("identity")
                    + " AS IDENTITY (SEQUENCE NAME "
                    + sequence.name().sql()
                    + " "
                    + sequence.fact("options")
                    + ")"),
            comments(sequence).stream())
        .toList();
  }

  /** The start of a statement about the column that owns a sequence. */
  static String alterColumn(DbObject sequence) {
    return "ALTER TABLE "
        + sequence.requireTable().sql()
        + " ALTER "
        + Identifiers.quote(requireNonNull(sequence.fact("column")));
  }

  private static void table(DbObject table, List<String> statements) {
    boolean isPartition = table.is("bound");
    // A partition is made by itself and attached, as its columns may have another order than its
    // parent's.
    Predicate<DbObject.Member> declared =
        column -> isPartition || !column.is("inherited") || column.is("local");
    statements.add(
        "CREATE "
            + (table.is("unlogged") ? "UNLOGGED " : "")
            + table.sql()
            + " "
            + list(table.members().stream().filter(declared).toList(), Creation::column)
            + (isPartition || table.parents().isEmpty()
                ? ""
                : " INHERITS " + list(table.parents(), parent -> parent.name().sql()))
            + clause(" PARTITION BY ", table.fact("partitionKey"))
            + options(table));
    for (DbObject.Member column : table.members()) {
      String alter =
          "ALTER TABLE ONLY " + table.name().sql() + " ALTER " + Identifiers.quote(column.name());
      if (!declared.test(column) && !column.is("generated")) {
        statements.add(alter + defaultOf(column.facts()));
      }
      if (!declared.test(column) && column.is("notNull")) {
        statements.add(alter + " SET NOT NULL");
      }
      if (column.is("storage")) {
        statements.add(alter + " SET STORAGE " + column.fact("storage"));
      }
    }
  }

  /** Once a partition and its parent exist, and it has the parent's checks. */
  public static String attach(DbObject partition) {
    return "ALTER TABLE "
        + partition.parents().get(0).name().sql()
        + " ATTACH PARTITION "
        + partition.name().sql()
        + " "
        + partition.fact("bound");
  }

  static String column(DbObject.Member column) {
    String value = column.fact("default");
    return typed(column)
        + (column.is("generated")
            ? " GENERATED ALWAYS AS (" + value + ") " + column.fact("generated")
            : clause(" DEFAULT ", value))
        + (column.is("notNull")
            ? clause(
                    " CONSTRAINT ",
                    column.is("notNullName")
                        ? Identifiers.quote(requireNonNull(column.fact("notNullName")))
                        : null)
                + " NOT NULL"
            : "");
  }

  static String typed(DbObject.Member column) {
    return Identifiers.quote(column.name()) + " " + type(column);
  }

  static String type(DbObject.Member column) {
    return column.fact("type") + clause(" COLLATE ", column.fact("collation"));
  }

  static String defaultOf(Map<String, String> facts) {
    return facts.containsKey("default") ? " SET DEFAULT " + facts.get("default") : " DROP DEFAULT";
  }

  static String domainCheck(DbObject domain, DbObject.Member check) {
    return "ALTER "
        + domain.sql()
        + " ADD CONSTRAINT "
        + Identifiers.quote(check.name())
        + " "
        + check.fact("definition");
  }

  static String view(DbObject view, String verb) {
    return verb
        + view.sql()
        + options(view)
        + " AS "
        + view.definition()
        + (view.is("materialized") ? " WITH NO DATA" : "");
  }

  static String enable(DbObject trigger) {
    return "ALTER TABLE "
        + trigger.requireTable().sql()
        + " "
        + requireNonNullElse(trigger.fact("enabled"), "ENABLE")
        + " TRIGGER "
        + Identifiers.quote(trigger.name().name());
  }

  private static List<String> comments(DbObject object) {
    List<String> statements = new ArrayList<>();
    // An extension brings its own, and may belong to another role.
    if (object.is("comment") && object.kind() != DbObject.Kind.EXTENSION) {
      statements.add(comment(object.sql(), object.fact("comment")));
    }
    object.members().stream()
        .filter(member -> member.is("comment"))
        .forEach(member -> statements.add(comment(object, member)));
    return statements;
  }

  static String comment(DbObject object, DbObject.Member column) {
    return comment(
        "COLUMN " + object.name().sql() + "." + Identifiers.quote(column.name()),
        column.fact("comment"));
  }

  static String comment(String subject, @Nullable String text) {
    return "COMMENT ON " + subject + " IS " + (text == null ? "NULL" : Sql.literal(text));
  }

  private static String options(DbObject object) {
    return object.is("options") ? " WITH (" + object.fact("options") + ")" : "";
  }

  private static String clause(String keyword, @Nullable String value) {
    return value == null ? "" : keyword + value;
  }

  private static <T> String list(List<T> items, Function<T, String> item) {
    return items.stream().map(item).collect(joining(", ", "(", ")"));
  }

  /**
   * Each after what it needs, and otherwise by kind. A sequence needs no table, as it is tied
   * later.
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
      if (object.kind() != DbObject.Kind.SEQUENCE) {
        object.needs().forEach(needed -> place(needed.id(), waiting, ordered));
      }
      ordered.add(object);
    }
  }
}
