package io.pgtrail.extract.ddl;

import static java.util.Objects.requireNonNull;

import io.pgtrail.model.TableName;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Described;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.Renaming;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Applies one command's changes of an object to its latest description. The command's own
 * description has missed what other transactions committed after its snapshot, so only its
 * differences from what that snapshot saw count.
 */
final class Merge {
  /** These have catalogs of their own, so a snapshot may see a column and not them. */
  private static final List<Fact> STORED_APART =
      List.of(Fact.DEFAULT, Fact.DEFAULT_ID, Fact.COMMENT, Fact.DEFINITION, Fact.DEFINITION_ID);

  /**
   * Stands for text that the capture could not read without waiting. It is long, as a description
   * may cut off its start.
   */
  static final String UNREAD = "\u0001".repeat(400);

  private Merge() {}

  /** Puts the known text in place of that which the capture could not read. */
  static DbObject withUnread(DbObject logged, @Nullable DbObject known) {
    if (!hasUnread(logged)) {
      return logged;
    }
    requireNonNull(known);
    return logged.with(
        logged.name(),
        logged.table(),
        unreadFacts(logged, known),
        logged.members().stream()
            .map(
                member ->
                    new DbObject.Member(
                        member.number(),
                        member.name(),
                        unreadFacts(member, known.member(member.number()))))
            .toList(),
        logged.parents());
  }

  private static Map<String, String> unreadFacts(Described logged, @Nullable Described known) {
    Map<String, String> facts = new HashMap<>(logged.facts());
    logged.facts().keySet().stream()
        .filter(key -> isUnread(logged.facts().get(key)))
        // The fact that tells a change of this text waits with it.
        .flatMap(key -> Stream.of(key, key + "Id"))
        .forEach(
            key ->
                facts.compute(key, (unused, own) -> known == null ? null : known.facts().get(key)));
    return facts;
  }

  private static boolean isUnread(@Nullable String text) {
    return text != null && text.contains(UNREAD.substring(0, 20));
  }

  static boolean hasUnread(DbObject logged) {
    return Stream.concat(Stream.of(logged), logged.members().stream())
        .anyMatch(each -> each.facts().values().stream().anyMatch(Merge::isUnread));
  }

  /**
   * @param seen what the snapshot saw; null if the object is younger than that
   * @param dropped the numbers of the members that the command has dropped
   */
  static DbObject of(@Nullable DbObject seen, DbObject after, DbObject latest, Set<Long> dropped) {
    List<DbObject.Member> members = new ArrayList<>();
    for (DbObject.Member member : latest.members()) {
      DbObject.Member own = after.member(member.number());
      DbObject.Member old = seen == null ? null : seen.member(member.number());
      if (own != null) {
        members.add(
            new DbObject.Member(
                own.number(),
                pick(old == null ? null : old.name(), own.name(), member.name()),
                facts(old, own, member)));
      } else if (!dropped.contains(member.number())) {
        members.add(member);
      }
    }
    for (int i = 0; i < after.members().size(); i++) {
      DbObject.Member added = after.members().get(i);
      if (latest.member(added.number()) == null
          && (seen == null || seen.member(added.number()) == null)) {
        // A label stands before the one that follows it, and a column comes last.
        long next =
            after.is(DbObject.Kind.ENUM) && i + 1 < after.members().size()
                ? after.members().get(i + 1).number()
                : 0;
        members.add(
            (int) members.stream().takeWhile(member -> member.number() != next).count(), added);
      }
    }
    DbObject placed =
        (seen == null ? after.parents().isEmpty() : seen.parents().equals(after.parents()))
            ? latest
            : after;
    TableName name =
        new TableName(
            pick(
                seen == null ? null : seen.name().schema(),
                after.name().schema(),
                latest.name().schema()),
            pick(
                seen == null ? null : seen.name().name(),
                after.name().name(),
                latest.name().name()));
    // A command that has only locked an index may describe its table by a name that another has
    // changed since.
    boolean isRelation = after.table() == null;
    boolean keepsTable =
        seen != null
            && seen.tableOid() == after.tableOid()
            && latest.tableOid() == after.tableOid()
            && Objects.equals(seen.table(), after.table());
    TableName table = keepsTable ? latest.table() : after.table();
    DbObject merged =
        new DbObject(
            after.version(),
            after.kind(),
            after.id(),
            name,
            table,
            after.tableOid(),
            pick(seen == null ? null : seen.owner(), after.owner(), latest.owner()),
            facts(seen, after, latest),
            members,
            Stream.concat(
                    after.lineage().stream()
                        .limit(1)
                        .map(own -> isRelation ? name : requireNonNull(table)),
                    placed.lineage().stream().skip(1))
                .toList(),
            placed.parents(),
            Stream.concat(
                    after.needs().stream(),
                    latest.needs().stream()
                        .filter(
                            other ->
                                after.needs().stream()
                                    .noneMatch(own -> own.id().equals(other.id()))))
                .toList());
    return name.equals(after.name()) ? merged : Renaming.inText(merged, after.name(), name);
  }

  /** Takes only the columns from {@code after}. */
  static DbObject ofColumns(DbObject after, DbObject latest, Set<Long> dropped) {
    return latest.withMembers(of(null, after, latest, dropped).members());
  }

  private static String pick(@Nullable String seen, String after, String latest) {
    return after.equals(seen) ? latest : after;
  }

  private static Map<String, String> facts(
      @Nullable Described seen, Described after, Described latest) {
    Map<String, String> merged = new HashMap<>(after.facts());
    if (seen == null) {
      STORED_APART.stream()
          .filter(latest::is)
          .forEach(fact -> merged.putIfAbsent(fact.key(), latest.require(fact)));
      return merged;
    }
    Stream.concat(after.facts().keySet().stream(), latest.facts().keySet().stream())
        .filter(key -> Objects.equals(seen.facts().get(key), after.facts().get(key)))
        .forEach(key -> merged.compute(key, (unused, own) -> latest.facts().get(key)));
    return merged;
  }
}
