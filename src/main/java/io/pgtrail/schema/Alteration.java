package io.pgtrail.schema;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/**
 * The statements that turn an object as it was into what it is. Names are changed first, and all
 * else goes by the new ones.
 */
final class Alteration {
  private static final Pattern OPTION = Pattern.compile("(?:^|, )([\\w.\"]+) = '");

  private final DbObject before;
  private final DbObject after;
  private final List<String> statements = new ArrayList<>();
  private final String alter;

  private Alteration(DbObject before, DbObject after) {
    this.before = before;
    this.after = after;
    this.alter = "ALTER " + after.sql();
  }

  /** What belongs to a table has moved with it by now. */
  static List<String> rename(DbObject before, DbObject after) {
    List<String> statements = new ArrayList<>();
    String newName = Identifiers.quote(after.name().name());
    boolean movesItself = after.table() == null && after.kind() != DbObject.Kind.SCHEMA;
    if (movesItself && !before.name().schema().equals(after.name().schema())) {
      statements.add(
          "ALTER " + before.sql() + " SET SCHEMA " + Identifiers.quote(after.name().schema()));
    }
    DbObject moved =
        before.with(
            new TableName(after.name().schema(), before.name().name()),
            after.table(),
            before.facts(),
            before.members(),
            before.parents());
    if (!before.name().name().equals(after.name().name())
        && !(after.is("inherited") && !after.is("indexId"))) {
      statements.add(
          after.kind() == DbObject.Kind.CONSTRAINT
              ? "ALTER TABLE "
                  + after.requireTable().sql()
                  + " RENAME CONSTRAINT "
                  + Identifiers.quote(before.name().name())
                  + " TO "
                  + newName
              : "ALTER " + moved.sql() + " RENAME TO " + newName);
    }
    for (DbObject.Member member : after.members()) {
      DbObject.Member old = before.member(member.number());
      if (old != null && !old.name().equals(member.name()) && !member.is("inherited")) {
        UnaryOperator<String> quote =
            after.kind() == DbObject.Kind.ENUM ? Sql::literal : Identifiers::quote;
        statements.add(
            "ALTER "
                + after.sql()
                + " RENAME "
                + switch (after.kind()) {
                  case ENUM -> "VALUE ";
                  case COMPOSITE -> "ATTRIBUTE ";
                  case DOMAIN -> "CONSTRAINT ";
                  default -> "COLUMN ";
                }
                + quote.apply(old.name())
                + " TO "
                + quote.apply(member.name()));
      }
    }
    return statements;
  }

  /** All but its names, and a table's columns and parents. */
  static List<String> of(DbObject before, DbObject after) {
    Alteration alteration = new Alteration(before, after);
    alteration.derive();
    return alteration.statements;
  }

  private boolean changed(String fact) {
    return !Objects.equals(before.fact(fact), after.fact(fact));
  }

  private void addIf(boolean condition, String statement) {
    if (condition) {
      statements.add(statement);
    }
  }

  private void derive() {
    switch (after.kind()) {
      case ENUM -> labels();
      case DOMAIN -> domain();
      case COMPOSITE -> attributes();
      case FUNCTION ->
          addIf(changed("definition") && before.name().equals(after.name()), after.definition());
      case SEQUENCE -> sequence();
      case TABLE, INDEX -> options();
      case VIEW -> {
        addIf(
            changed("definitionId") && !after.is("materialized"),
            Creation.view(after, "CREATE OR REPLACE "));
        options();
      }
      case CONSTRAINT -> {
        String table = "ALTER TABLE " + after.requireTable().sql();
        String name = " CONSTRAINT " + Identifiers.quote(after.name().name());
        addIf(
            changed("validated") && after.is("validated") && !after.is("inherited"),
            table + " VALIDATE" + name);
        addIf(
            changed("deferral") && !after.is("inherited"),
            table
                + " ALTER"
                + name
                + " "
                + requireNonNullElse(after.fact("deferral"), "NOT DEFERRABLE"));
      }
      case TRIGGER -> {
        addIf(
            changed("definitionId") && !after.is("inherited"),
            after.definition().replaceFirst("^CREATE TRIGGER", "CREATE OR REPLACE TRIGGER"));
        addIf(changed("enabled"), Creation.enable(after));
      }
      case SCHEMA, EXTENSION, COLLATION, RANGE -> {}
    }
    addIf(changed("comment"), Creation.comment(after.sql(), after.fact("comment")));
    for (DbObject.Member member : after.members()) {
      DbObject.Member old = before.member(member.number());
      addIf(
          !Objects.equals(old == null ? null : old.fact("comment"), member.fact("comment")),
          Creation.comment(after, member));
    }
  }

  private void labels() {
    List<DbObject.Member> labels = after.members();
    String firstOld =
        labels.stream()
            .filter(label -> before.member(label.number()) != null)
            .findFirst()
            .map(label -> " BEFORE " + Sql.literal(label.name()))
            .orElse("");
    for (int i = 0; i < labels.size(); i++) {
      addIf(
          before.member(labels.get(i).number()) == null,
          alter
              + " ADD VALUE IF NOT EXISTS "
              + Sql.literal(labels.get(i).name())
              + (i == 0 ? firstOld : " AFTER " + Sql.literal(labels.get(i - 1).name())));
    }
  }

  private void domain() {
    addIf(changed("defaultId"), alter + Creation.defaultOf(after.facts()));
    addIf(changed("notNull"), alter + (after.is("notNull") ? " SET" : " DROP") + " NOT NULL");
    dropGoneMembers("CONSTRAINT IF EXISTS");
    for (DbObject.Member check : after.members()) {
      DbObject.Member old = before.member(check.number());
      addIf(old == null, Creation.domainCheck(after, check));
      addIf(
          old != null && !old.is("validated") && check.is("validated"),
          alter + " VALIDATE CONSTRAINT " + Identifiers.quote(check.name()));
    }
  }

  private void dropGoneMembers(String kind) {
    for (DbObject.Member old : before.members()) {
      addIf(
          after.member(old.number()) == null,
          alter + " DROP " + kind + " " + Identifiers.quote(old.name()));
    }
  }

  private void attributes() {
    dropGoneMembers("ATTRIBUTE");
    for (DbObject.Member attribute : after.members()) {
      DbObject.Member old = before.member(attribute.number());
      addIf(old == null, alter + " ADD ATTRIBUTE " + Creation.typed(attribute));
      addIf(
          old != null && !Objects.equals(old.fact("typeId"), attribute.fact("typeId")),
          alter
              + " ALTER ATTRIBUTE "
              + Identifiers.quote(attribute.name())
              + " TYPE "
              + Creation.type(attribute));
    }
  }

  private void sequence() {
    addIf(
        changed("options") || changed("type"),
        alter + " AS " + after.fact("type") + " " + after.fact("options"));
    if (after.is("identity")) {
      addIf(
          changed("identity"),
          Creation.alterColumn(after) + " SET GENERATED " + after.fact("identity"));
    } else if (changed("columnId")) {
      statements.addAll(
          after.table() == null ? List.of(alter + " OWNED BY NONE") : Creation.tie(after));
    }
  }

  private void options() {
    if (changed("options")) {
      List<String> gone = new ArrayList<>(optionNames(before));
      gone.removeAll(optionNames(after));
      addIf(!gone.isEmpty(), alter + " RESET (" + String.join(", ", gone) + ")");
      addIf(after.is("options"), alter + " SET (" + after.fact("options") + ")");
    }
  }

  private static List<String> optionNames(DbObject object) {
    return OPTION
        .matcher(requireNonNullElse(object.fact("options"), ""))
        .results()
        .map(option -> option.group(1))
        .toList();
  }
}
