package io.pgtrail.schema.privileges;

import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DbObject.Kind;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.DdlCommand.Change;
import io.pgtrail.schema.Fact;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Tells the privileges in a description from its structure. */
public final class Privileges {
  private static final List<Fact> FACTS =
      List.of(Fact.OWNER, Fact.ACL, Fact.ROW_SECURITY, Fact.FORCE_ROW_SECURITY);

  private Privileges() {}

  /** Returns a command as a trail gets it without DDLOPTIONS PRIVILEGES. */
  public static DdlCommand without(DdlCommand command) {
    List<Change> changes =
        command.changes().stream()
            .filter(change -> isStructure(change.object()))
            .filter(
                change ->
                    !changesOnlyPrivileges(change) || command.refillOf(change.relation()) != null)
            .map(Privileges::without)
            .toList();
    return command
        .with(command.statement(), changes, command.refills())
        .needing(without(command.olderObjects()));
  }

  private static Change without(Change change) {
    Change bare = change.map(Privileges::without);
    return new Change(bare.before(), bare.after(), change.unmapped());
  }

  /** Returns what is left of these objects without DDLOPTIONS PRIVILEGES. */
  public static List<DbObject> without(List<DbObject> objects) {
    return objects.stream().filter(Privileges::isStructure).map(Privileges::without).toList();
  }

  public static DbObject without(DbObject object) {
    return object
        .without(FACTS.toArray(Fact[]::new))
        .withMembers(object.members().stream().map(column -> column.without(Fact.ACL)).toList());
  }

  private static boolean isStructure(DbObject object) {
    return !object.is(Kind.POLICY) && !object.is(Kind.DEFAULT_PRIVILEGES);
  }

  private static boolean changesOnlyPrivileges(Change change) {
    return change.both().distinct().count() == 2
        && change.both().map(Privileges::structureOf).distinct().count() == 1;
  }

  /** Every description names an owner for NOCROSSUSER, which this leaves out too. */
  private static List<Object> structureOf(DbObject object) {
    DbObject bare = without(object);
    return List.of(
        bare.name(),
        bare.tableOid(),
        bare.facts(),
        bare.members(),
        bare.lineage(),
        bare.parents(),
        bare.needs());
  }

  /** Whether a change brings an object with its privileges, or alters those. */
  public static boolean areChanged(Change change) {
    DbObject before = change.before();
    DbObject after = change.after();
    return after != null
        && after.is(Fact.OWNER)
        && (before == null
            || FACTS.stream().anyMatch(fact -> before.differs(after, fact))
            || !columnAcls(before).equals(columnAcls(after)));
  }

  private static List<String> columnAcls(DbObject object) {
    return object.members().stream()
        .flatMap(
            column ->
                Stream.ofNullable(column.fact(Fact.ACL)).map(acl -> column.number() + " " + acl))
        .toList();
  }

  /** Returns the statements that give a table the row security that is wanted. */
  public static List<String> rowSecurity(DbObject found, DbObject wanted) {
    List<String> verbs = new ArrayList<>();
    if (found.differs(wanted, Fact.ROW_SECURITY)) {
      verbs.add(wanted.is(Fact.ROW_SECURITY) ? "ENABLE" : "DISABLE");
    }
    if (found.differs(wanted, Fact.FORCE_ROW_SECURITY)) {
      verbs.add(wanted.is(Fact.FORCE_ROW_SECURITY) ? "FORCE" : "NO FORCE");
    }
    return verbs.stream()
        .map(verb -> "ALTER TABLE " + wanted.name().sql() + " " + verb + " ROW LEVEL SECURITY")
        .toList();
  }
}
