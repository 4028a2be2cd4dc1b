package io.pgtrail.migrate.cutover;

import io.pgtrail.migrate.SchemaDifference;
import io.pgtrail.migrate.SchemaDifference.Topic;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DbObject.Member;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.DdlScript;
import io.pgtrail.schema.Described;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.privileges.Ownership;
import io.pgtrail.schema.privileges.Privileges;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Compares one object of the source, under its mapped name, with the target's, and derives the
 * statements that would make them alike.
 */
record ObjectComparison(Respelling respelling, int version) {
  /** These differ between any two databases, or are pgtrail's own doing, or are compared apart. */
  private static final Set<Fact> IGNORED =
      EnumSet.of(
          Fact.ACL,
          Fact.COLUMN_ID,
          Fact.DEFAULT_ID,
          Fact.DEFINITION_ID,
          Fact.FORCE_ROW_SECURITY,
          Fact.HAS_CHILDREN,
          Fact.INDEX_ID,
          Fact.INHERITED,
          Fact.LOCAL,
          Fact.MERGED,
          Fact.MISSING,
          Fact.NOT_NULL_INHERITED,
          Fact.OF_TYPE_ID,
          Fact.OWNER,
          Fact.PARENT_COUNT,
          Fact.PARENT_ID,
          Fact.REMOVAL,
          Fact.ROW_SECURITY,
          Fact.TYPE_ID,
          Fact.TYPE_STORAGE);

  /** {@link DdlScript} tells a change of these facts by another. */
  private static final Map<Fact, Fact> TOLD_BY =
      Map.of(
          Fact.TYPE,
          Fact.TYPE_ID,
          Fact.COLLATION,
          Fact.TYPE_ID,
          Fact.DEFAULT,
          Fact.DEFAULT_ID,
          Fact.DEFINITION,
          Fact.DEFINITION_ID,
          Fact.OF_TYPE,
          Fact.OF_TYPE_ID,
          Fact.COLUMN,
          Fact.COLUMN_ID);

  private static final int MAX_SHOWN_CHARACTERS = 80;

  /** The statements that make an object with these parts, and give them their privileges. */
  List<String> creating(List<DbObject> objects) {
    List<String> statements =
        new ArrayList<>(script(objects.stream().map(object -> new Change(null, object)).toList()));
    for (DbObject object : objects) {
      statements.addAll(Privileges.rowSecurity(Privileges.without(object), object));
      statements.addAll(Ownership.between(null, object, version));
    }
    return statements;
  }

  List<String> dropping(DbObject object) {
    return script(List.of(new Change(object, null)));
  }

  private static List<String> script(List<Change> changes) {
    return DdlScript.of(changes, table -> DdlScript.Rows.KEPT).stream()
        .flatMap(step -> step.statements().stream())
        .toList();
  }

  List<SchemaDifference> between(DbObject found, DbObject wanted, Topic ofStructure)
      throws SQLException {
    List<String> problems = new ArrayList<>();
    DbObject aligned =
        wanted.with(
            wanted.name(),
            wanted.table(),
            facts(wanted, wanted, found, wanted.toString(), problems),
            members(found, wanted, problems),
            parents(found, wanted, problems));
    List<SchemaDifference> differences = new ArrayList<>();
    if (!problems.isEmpty()) {
      Topic topic = losesOptions(found, wanted) ? Topic.PROTECTION : ofStructure;
      differences.add(
          new SchemaDifference(
              topic, String.join("; ", problems), altering(found, aligned, wanted)));
    }
    List<String> rowSecurity = Privileges.rowSecurity(found, wanted);
    if (!rowSecurity.isEmpty()) {
      differences.add(
          new SchemaDifference(
              wanted.is(Fact.ROW_SECURITY) ? Topic.PROTECTION : Topic.STRUCTURE,
              wanted
                  + (wanted.is(Fact.ROW_SECURITY) && !found.is(Fact.ROW_SECURITY)
                      ? " has no row security"
                      : " has other row security"),
              rowSecurity));
    }
    List<String> privileges = Ownership.between(found, wanted, version);
    if (!privileges.isEmpty()) {
      boolean hasOtherOwner = !found.owner().equals(wanted.owner());
      // Policies do not bind a table's owner, and a SECURITY DEFINER function has its owner's
      // rights.
      boolean matters =
          isDefiner(found)
              || (hasOtherOwner
                  && wanted.is(Fact.ROW_SECURITY)
                  && !wanted.is(Fact.FORCE_ROW_SECURITY));
      differences.add(
          new SchemaDifference(
              matters ? Topic.PROTECTION : Topic.PRIVILEGES,
              wanted
                  + (isDefiner(found) ? ", which is SECURITY DEFINER," : "")
                  + (hasOtherOwner
                      ? " belongs to %s, and on the source to %s"
                          .formatted(found.owner(), wanted.owner())
                      : " has other grants"),
              privileges));
    }
    return differences;
  }

  private static boolean isDefiner(DbObject object) {
    return object.is(Kind.FUNCTION) && object.definition().contains(" SECURITY DEFINER");
  }

  /**
   * Whether the target's function runs with more rights, or its view shows more rows, than the
   * source's.
   */
  private static boolean losesOptions(DbObject found, DbObject wanted) {
    return (isDefiner(found) && !isDefiner(wanted))
        || (wanted.is(Kind.VIEW)
            && found.differs(wanted, Fact.OPTIONS)
            && String.valueOf(wanted.fact(Fact.OPTIONS)).contains("security_"));
  }

  /**
   * What no ALTER can change is dropped and made anew, unless it has rows or others depend on it.
   */
  private List<String> altering(DbObject found, DbObject aligned, DbObject wanted) {
    boolean isPart = wanted.table() != null && !wanted.is(Kind.SEQUENCE);
    boolean isOnlyUnvalidated =
        aligned.is(Kind.CONSTRAINT)
            && aligned.definition().equals(wanted.definition() + " NOT VALID");
    boolean isRedefined =
        Stream.of(
                Fact.DEFINITION,
                Fact.UNIQUE,
                Fact.INVALID,
                Fact.COMMAND,
                Fact.RESTRICTIVE,
                Fact.ROLES)
            .anyMatch(fact -> aligned.differs(wanted, fact));
    if ((isPart || wanted.is(Fact.MATERIALIZED)) && isRedefined && !isOnlyUnvalidated) {
      return Stream.concat(dropping(found).stream(), creating(List.of(wanted)).stream()).toList();
    }
    List<String> statements = new ArrayList<>(script(List.of(new Change(aligned, wanted))));
    if (aligned.differs(wanted, Fact.UNLOGGED)) {
      statements.add(
          "ALTER " + wanted.sql() + (wanted.is(Fact.UNLOGGED) ? " SET UNLOGGED" : " SET LOGGED"));
    }
    return statements;
  }

  /**
   * Returns the source's facts, with the target's in place of those that truly differ, which it
   * notes.
   */
  private Map<String, String> facts(
      DbObject object, Described wanted, Described found, String what, List<String> problems)
      throws SQLException {
    Map<String, String> facts = new HashMap<>(wanted.facts());
    for (Fact fact : Fact.values()) {
      if (differs(object, wanted, found, fact)) {
        facts.compute(fact.key(), (key, own) -> found.fact(fact));
        Stream.ofNullable(TOLD_BY.get(fact)).forEach(id -> facts.put(id.key(), "of the target"));
        String other = describe(fact, wanted);
        problems.add(
            describe(fact, found).length() + other.length() > 2 * MAX_SHOWN_CHARACTERS
                    || other.contains("\n")
                ? what + " has another " + fact.key()
                : what + " has " + describe(fact, found) + ", and on the source " + other);
      }
    }
    return facts;
  }

  private boolean differs(DbObject object, Described wanted, Described found, Fact fact)
      throws SQLException {
    if (IGNORED.contains(fact) || !wanted.differs(found, fact)) {
      return false;
    }
    return switch (fact) {
      // ADD TRANDATA sets it on whichever side is captured.
      case REPLICA_IDENTITY ->
          !"FULL".equals(wanted.fact(fact)) && !"FULL".equals(found.fact(fact));
      case NOT_NULL_NAME -> wanted.is(fact) && found.is(fact);
      case COMMENT -> !object.is(Kind.EXTENSION);
      default ->
          !wanted.is(fact)
              || !found.is(fact)
              || !respelling.isSame(object, wanted, fact, found.require(fact));
    };
  }

  private static String describe(Fact fact, Described holder) {
    String name = fact == Fact.NOT_NULL ? "NOT NULL" : fact.key();
    return !holder.is(fact)
        ? "no " + name
        : "true".equals(holder.fact(fact)) ? name : name + " " + holder.fact(fact);
  }

  /** Returns the target's members, under the numbers of the source's of their names. */
  private List<Member> members(DbObject found, DbObject wanted, List<String> problems)
      throws SQLException {
    List<Member> members = new ArrayList<>();
    for (Member own : found.members()) {
      Member other = wanted.member(own.name());
      String what = Identifiers.display(own.name()) + " of " + wanted;
      if (other == null) {
        problems.add(what + " is only on the target");
        members.add(new Member(Long.MIN_VALUE + members.size(), own.name(), own.facts()));
      } else {
        // A column that the mapping makes has a negative number, and no definition to compare.
        boolean isMade = wanted.is(Kind.TABLE) && other.number() < 0;
        members.add(
            isMade
                ? other
                : new Member(
                    other.number(), own.name(), facts(wanted, other, own, what, problems)));
      }
    }
    wanted.members().stream()
        .filter(member -> found.member(member.name()) == null)
        .forEach(
            member ->
                problems.add(Identifiers.display(member.name()) + " of " + wanted + " is missing"));
    if ((wanted.is(Kind.TABLE) || wanted.is(Kind.ENUM))
        && !namesAlsoIn(found, wanted).equals(namesAlsoIn(wanted, found))) {
      problems.add(
          wanted
              + " has its "
              + (wanted.is(Kind.ENUM) ? "labels" : "columns")
              + " in another order");
    }
    return members;
  }

  private static List<String> namesAlsoIn(DbObject object, DbObject other) {
    return object.members().stream()
        .map(Member::name)
        .filter(name -> other.member(name) != null)
        .toList();
  }

  private static List<DbObject.Reference> parents(
      DbObject found, DbObject wanted, List<String> problems) {
    Function<DbObject, List<TableName>> names =
        table -> table.parents().stream().map(DbObject.Reference::name).toList();
    if (names.apply(found).equals(names.apply(wanted))) {
      return wanted.parents();
    }
    problems.add(wanted + " has other parents");
    return found.parents().stream()
        .map(
            own ->
                wanted.parents().stream()
                    .filter(other -> other.name().equals(own.name()))
                    .findFirst()
                    .orElse(own))
        .toList();
  }
}
