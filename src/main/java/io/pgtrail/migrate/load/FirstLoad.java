package io.pgtrail.migrate.load;

import io.pgtrail.mapping.Renames;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.schema.Catalog;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.Descriptions;
import io.pgtrail.schema.Fact;
import io.pgtrail.target.postgres.ddl.DdlPlan;
import io.pgtrail.target.state.Baseline;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Decides whether a first load may put the Replicat at its snapshot. It may unless DDL would be
 * lost by that: DDL whose result the target lacks, and which this load does not bring.
 *
 * @param creates whether the load creates what the target lacks
 */
record FirstLoad(TableMap map, Connection target, Baseline baseline, boolean creates) {
  private static final List<Fact> COLUMN_FACTS =
      List.of(Fact.TYPE, Fact.NOT_NULL, Fact.DEFAULT, Fact.ACL);

  boolean makesNeedless(Collection<DdlCommand.Change> netChanges) throws SQLException {
    for (DdlCommand.Change change : netChanges) {
      if (DdlPlan.isMapped(change, map)
          && !(change.both().allMatch(object -> baseline.covers(object, map))
              && hasResultOf(change))) {
        return false;
      }
    }
    return true;
  }

  private boolean hasResultOf(DdlCommand.Change change) throws SQLException {
    Renames renames = new Renames(map);
    Descriptions objects = new Descriptions(target);
    DbObject before = change.before() == null ? null : renames.apply(change.before(), null);
    DbObject after = change.after() == null ? null : renames.apply(change.after(), null);
    boolean hasOld = before != null && objects.find(before) != null;
    DbObject found = after == null ? null : objects.counterpart(after);
    if (after == null || (hasOld && change.renames())) {
      return !hasOld;
    }
    if (found == null) {
      return creates
          && (after.table() == null
              || new Catalog(target).existing(List.of(after.table())).isEmpty());
    }
    return members(found, after).equals(members(after, after))
        && (before == null || hasNewFacts(before, after, found));
  }

  /** Members are compared in order, since swapped enum labels differ in nothing else. */
  private static List<List<String>> members(DbObject object, DbObject wanted) {
    List<List<String>> members = new ArrayList<>();
    for (DbObject.Member member : object.members()) {
      Stream<String> facts =
          COLUMN_FACTS.stream()
              .filter(fact -> fact != Fact.ACL || wanted.is(Fact.OWNER))
              .map(fact -> String.valueOf(member.fact(fact)));
      members.add(Stream.concat(Stream.of(member.name()), facts).toList());
    }
    return members;
  }

  /** Compares by stored key, so that a fact which this version does not know counts too. */
  private static boolean hasNewFacts(DbObject before, DbObject after, DbObject found) {
    return Stream.concat(before.facts().keySet().stream(), after.facts().keySet().stream())
        .filter(key -> !Objects.equals(before.facts().get(key), after.facts().get(key)))
        .noneMatch(key -> Objects.equals(found.facts().get(key), before.facts().get(key)));
  }
}
