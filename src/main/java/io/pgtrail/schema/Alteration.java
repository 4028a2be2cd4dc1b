package io.pgtrail.schema;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.model.Identifiers;
import io.pgtrail.postgres.Sql;
import io.pgtrail.schema.DbObject.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The statements that turn an object as it was into what it is. Names are changed first, and all
 * else goes by the new ones.
 */
final class Alteration {
  private static final Pattern MULTIRANGE =
      Pattern.compile("multirange_type_name = (%1$s)\\.(%1$s)".formatted(SqlText.NAME));

  private final DbObject before;
  private final DbObject after;
  private final List<String> statements = new ArrayList<>();
  private final String alter;

  private Alteration(DbObject before, DbObject after) {
    this.before = before;
    this.after = after;
    this.alter = "ALTER " + after.sql();
  }

  /** Renames an object and its members. A part of a table has changed schema with its table. */
  static List<String> rename(DbObject before, DbObject after) {
    List<String> statements = new ArrayList<>();

    if (after.is(Kind.SEQUENCE)
        && before.table() != null
        && before.differs(after, Fact.COLUMN_ID)) {
      // A sequence cannot leave the schema of the table that owns it.
      statements.add("ALTER " + before.sql() + " OWNED BY NONE");
    }
    if (!movesWithItsTable(before, after)
        && !after.is(Kind.SCHEMA)
        && !before.name().schema().equals(after.name().schema())) {
      statements.add(
          "ALTER " + before.sql() + " SET SCHEMA " + Identifiers.quote(after.name().schema()));
    }
    if (!before.name().name().equals(after.name().name())
        && !after.is(Fact.MERGED)
        && !(after.is(Fact.INHERITED) && !after.is(Fact.INDEX_ID))) {
      // A typed table refuses RENAME CONSTRAINT, and renaming a key's index renames the key too.
      String rename =
          after.isIndexConstraint()
              ? "ALTER INDEX " + before.movedTo(after).name().sql() + " RENAME"
              : after.is(Kind.CONSTRAINT)
                  ? Creation.alterTableOf(after) + " RENAME CONSTRAINT " + before.quotedName()
                  : "ALTER " + before.movedTo(after).sql() + " RENAME";
      statements.add(rename + " TO " + after.quotedName());
    }
    for (DbObject.Member member : after.members()) {
      DbObject.Member old = before.member(member.number());
      if (old != null && !old.name().equals(member.name()) && !member.is(Fact.INHERITED)) {
        String names = old.quotedName() + " TO " + member.quotedName();
        String subject =
            switch (after.kind()) {
              case ENUM -> "VALUE " + Sql.literal(old.name()) + " TO " + Sql.literal(member.name());
              case COMPOSITE -> "ATTRIBUTE " + names;
              case DOMAIN -> "CONSTRAINT " + names;
              default -> "COLUMN " + names;
            };
        statements.add("ALTER " + after.sql() + " RENAME " + subject);
      }
    }
    return statements;
  }

  static boolean movesWithItsTable(DbObject before, DbObject after) {
    return after.table() != null
        && !after.is(Kind.STATISTICS)
        && !before.differs(after, Fact.COLUMN_ID);
  }

  /**
   * Alters everything but names, {@link Settings}, what {@link Drops} removes, and the columns and
   * parents of a table.
   */
  static List<String> of(DbObject before, DbObject after) {
    Alteration alteration = new Alteration(before, after);
    alteration.derive();
    return alteration.statements;
  }

  private boolean changed(Fact fact) {
    return before.differs(after, fact);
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
      case RANGE -> multirange();
      case FUNCTION ->
          addIf(changed(Fact.DEFINITION) && before.name().equals(after.name()), after.definition());
      case SEQUENCE -> sequence();
      case TABLE, INDEX -> options();
      case RULE -> {
        addIf(changed(Fact.DEFINITION_ID), after.definition());
        addIf(changed(Fact.ENABLED), Creation.enable(after));
      }
      case VIEW -> {
        addIf(
            changed(Fact.DEFINITION_ID) && !after.is(Fact.MATERIALIZED),
            Creation.view(after, "CREATE OR REPLACE "));
        options();
        for (DbObject.Member column : after.members()) {
          DbObject.Member old = before.member(column.number());
          addIf(
              column.is(Fact.DEFAULT) && (old == null || old.differs(column, Fact.DEFAULT_ID)),
              Creation.viewDefault(after, column));
        }
      }
      case CONSTRAINT -> {
        if (!after.is(Fact.INHERITED)) {
          String table = Creation.alterTableOf(after);
          String name = " CONSTRAINT " + after.quotedName();
          String deferral = requireNonNullElse(after.fact(Fact.DEFERRAL), "NOT DEFERRABLE");
          addIf(
              before.is(Fact.INHERITED) && after.is(Fact.MERGED),
              Creation.addConstraint(after, after.definition()));
          addIf(changed(Fact.VALIDATED) && after.is(Fact.VALIDATED), table + " VALIDATE" + name);
          addIf(changed(Fact.DEFERRAL), table + " ALTER" + name + " " + deferral);
          addIf(
              after.is(ConstraintType.NOT_NULL) && isNoInherit(before) != isNoInherit(after),
              table + " ALTER" + name + (isNoInherit(after) ? " NO INHERIT" : " INHERIT"));
        } else if (after.isCheck()) {
          addIf(
              changed(Fact.VALIDATED) && after.is(Fact.VALIDATED),
              Creation.alterTableOf(after) + " VALIDATE CONSTRAINT " + after.quotedName());
        }
      }
      case TRIGGER -> {
        addIf(
            changed(Fact.DEFINITION_ID) && !after.is(Fact.INHERITED),
            after.definition().replaceFirst("^CREATE TRIGGER", "CREATE OR REPLACE TRIGGER"));
        addIf(changed(Fact.ENABLED), Creation.enable(after));
      }
      case POLICY -> addIf(changed(Fact.DEFINITION_ID), alter + Creation.policy(after));
      default -> definedMembers();
    }
    addIf(changed(Fact.COMMENT), Creation.comment(after.sql(), after.fact(Fact.COMMENT)));
    for (DbObject.Member member : after.members()) {
      DbObject.Member old = before.member(member.number());
      addIf(
          !Objects.equals(old == null ? null : old.fact(Fact.COMMENT), member.fact(Fact.COMMENT)),
          Creation.comment(after, member));
    }
  }

  private static boolean isNoInherit(DbObject constraint) {
    return constraint.definition().endsWith(" NO INHERIT NOT VALID");
  }

  /** Runs the statements that members carry. One that has only changed needs no removal. */
  private void definedMembers() {
    for (DbObject.Member old : before.members()) {
      if (old.is(Fact.REMOVAL)
          && after.members().stream().noneMatch(member -> member.name().equals(old.name()))) {
        statements.add(old.require(Fact.REMOVAL));
      }
    }
    after.members().stream()
        .filter(member -> before.member(member.number()) == null)
        .map(member -> member.require(Fact.DEFINITION))
        .distinct()
        .forEach(statements::add);
  }

  /**
   * Whether a multirange type moves with its range depends on the version, so that is left to the
   * target.
   */
  private void multirange() {
    Matcher old = MULTIRANGE.matcher(before.definition());
    Matcher now = MULTIRANGE.matcher(after.definition());
    if (before.name().equals(after.name()) && old.find() && now.find()) {
      addIf(
          !old.group(1).equals(now.group(1)),
          "ALTER TYPE " + old.group(1) + "." + old.group(2) + " SET SCHEMA " + now.group(1));
      addIf(
          !old.group(2).equals(now.group(2)),
          "ALTER TYPE " + now.group(1) + "." + old.group(2) + " RENAME TO " + now.group(2));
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
      DbObject.Member label = labels.get(i);
      String place = i == 0 ? firstOld : " AFTER " + Sql.literal(labels.get(i - 1).name());
      addIf(
          before.member(label.number()) == null,
          alter + " ADD VALUE IF NOT EXISTS " + Sql.literal(label.name()) + place);
    }
  }

  private void domain() {
    addIf(changed(Fact.DEFAULT_ID), alter + Creation.defaultOf(after));
    String notNull =
        after.is(Fact.NOT_NULL_NAME)
            ? " ADD" + NotNulls.clause(after)
            : (after.is(Fact.NOT_NULL) ? " SET" : " DROP") + " NOT NULL";
    addIf(changed(Fact.NOT_NULL), alter + notNull);

    for (DbObject.Member check : after.members()) {
      DbObject.Member old = before.member(check.number());
      addIf(old == null, Creation.domainCheck(after, check));
      addIf(
          old != null && !old.is(Fact.VALIDATED) && check.is(Fact.VALIDATED),
          alter + " VALIDATE CONSTRAINT " + check.quotedName());
    }
  }

  private void attributes() {

    for (DbObject.Member attribute : after.members()) {
      DbObject.Member old = before.member(attribute.number());
      addIf(old == null, alter + " ADD ATTRIBUTE " + Creation.typed(attribute));
      addIf(
          old != null && old.differs(attribute, Fact.TYPE_ID),
          alter
              + " ALTER ATTRIBUTE "
              + attribute.quotedName()
              + " TYPE "
              + Creation.type(attribute));
    }
  }

  private void sequence() {
    addIf(changed(Fact.OPTIONS) || changed(Fact.TYPE), alter + Creation.sequenceOptions(after));
    if (after.is(Fact.IDENTITY)) {
      addIf(
          changed(Fact.IDENTITY),
          Creation.alterColumn(after) + " SET GENERATED " + after.fact(Fact.IDENTITY));
    } else if (changed(Fact.COLUMN_ID) && after.table() != null) {
      statements.addAll(Creation.tie(after));
    }
  }

  private void options() {
    statements.addAll(Settings.options(alter, before, after));
  }
}
