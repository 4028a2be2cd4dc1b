package io.pgtrail.extract.publication;

import static java.util.Objects.requireNonNull;

import io.pgtrail.config.TableRule;
import io.pgtrail.mapping.Selection;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Listing;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Spelling;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Compares TABLE with the source's current catalog, and changes nothing. */
public final class TableSurvey {

  /** Something that TABLE asks for and will not get; {@code named} if it asks by the exact name. */
  public record Finding(Fault fault, boolean named, List<SourceTable> tables) {
    Finding(Fault fault, boolean named) {
      this(fault, named, List.of());
    }
  }

  private final Selection selection;
  private final List<SourceTable> all;
  private final Map<TableName, SourceTable> byName = new HashMap<>();
  private final List<SourceTable> selected = new ArrayList<>();
  private final Set<SourceTable> named = new HashSet<>();
  private final List<Finding> findings = new ArrayList<>();

  /** {@code isFormerName} says which statements may name a table that has been renamed since. */
  public TableSurvey(
      List<SourceTable> all,
      Selection selection,
      String database,
      Predicate<TableName> isFormerName) {
    this.all = all;
    this.selection = selection;
    Set<TableRule> matched = new HashSet<>();
    List<SourceTable> unlogged = new ArrayList<>();
    for (SourceTable table : all) {
      byName.put(table.name(), table);
      List<TableRule> rules = selection.rulesFor(table.lineage());
      matched.addAll(rules);
      if (rules.stream().anyMatch(rule -> rule.pattern().exactName() != null)) {
        named.add(table);
      }
      if (!rules.isEmpty() && !table.partitioned()) {
        (table.logged() ? selected : unlogged).add(table);
      }
    }
    selection.rules().stream()
        .filter(rule -> !matched.contains(rule))
        .forEach(rule -> reportUnmatched(rule, database, isFormerName));
    report(
        unlogged,
        Code.TABLE_UNKNOWN,
        "Unlogged tables are not in the WAL, and cannot be captured: ",
        table ->
            "ALTER TABLE "
                + table
                + " SET LOGGED; or leave it out with TABLEEXCLUDE. After a LOAD with CREATETABLES ALL, CUTOVER copies it.");
  }

  List<SourceTable> all() {
    return all;
  }

  /** Returns the logged leaf tables that TABLE selects. */
  public List<SourceTable> selected() {
    return selected;
  }

  public List<Finding> findings() {
    return findings;
  }

  boolean isNamed(SourceTable table) {
    return named.contains(table);
  }

  /** Reports the tables that have no replica identity, and returns the others. */
  public List<SourceTable> withIdentity(List<SourceTable> tables) {
    report(
        tables.stream().filter(table -> !table.hasIdentity() && !table.canBeFull()).toList(),
        Code.NO_REPLICA_IDENTITY,
        "The source refuses updates and deletes of a published table that has a virtual generated column, unless a key is its replica identity: ",
        table ->
            "Give "
                + table
                + " a primary key and REPLICA IDENTITY DEFAULT, or leave it out with TABLEEXCLUDE.");
    report(
        tables.stream().filter(table -> !table.hasIdentity() && table.canBeFull()).toList(),
        Code.NO_REPLICA_IDENTITY,
        "The source refuses updates and deletes of a published table without a replica identity, and these have none: ",
        table ->
            "Run ADD TRANDATA "
                + table
                + " (wildcards work), give it a primary key, or leave it out with TABLEEXCLUDE.");
    return tables.stream().filter(SourceTable::hasIdentity).toList();
  }

  /**
   * Reports the selected tables whose changes the DBA's publications do not bring, and returns the
   * others.
   */
  public List<SourceTable> publishedBy(
      List<String> publications, Map<Integer, NamedPublications.Member> members) {
    List<SourceTable> published = new ArrayList<>();
    List<SourceTable> outside = new ArrayList<>();
    List<SourceTable> needIdentity = new ArrayList<>();
    List<SourceTable> unlikeRoot = new ArrayList<>();
    for (SourceTable table : selected) {
      SourceTable sentAs = sentAs(table, members);
      boolean arrives = sentAs != null && selection.takes(sentAs.lineage());
      (arrives ? published : outside).add(table);
      if (sentAs != null && requireNonNull(members.get(sentAs.oid())).changesRows()) {
        needIdentity.add(table);
        if (!sentAs.equals(table)
            && table.hasIdentity()
            && (sentAs.identity() != table.identity()
                || !sentAs.hasIdentity()
                || table.identity() == ReplicaIdentity.INDEX)) {
          unlikeRoot.add(table);
        }
      }
    }
    report(
        outside,
        Code.TABLE_NOT_PUBLISHED,
        "TABLE takes tables that are outside the publications "
            + String.join(", ", publications)
            + ": ",
        table ->
            "Run ALTER PUBLICATION %s ADD TABLE %s; or take it out of TABLE. Under publish_via_partition_root, TABLE must name the root."
                .formatted(Identifiers.display(publications.get(0)), table));
    withIdentity(needIdentity);
    report(
        unlikeRoot,
        Code.NO_REPLICA_IDENTITY,
        "Under publish_via_partition_root a change is described by the root's replica identity, and these partitions have another: ",
        table ->
            "Give the root and all partitions the primary key as their identity, or run ADD TRANDATA with ALLCOLS on the root.");
    return published;
  }

  /**
   * Returns the table under whose name this one's changes arrive: its highest published ancestor,
   * or itself. It is null if none is published.
   */
  @Nullable SourceTable sentAs(SourceTable table, Map<Integer, NamedPublications.Member> members) {
    return table.lineage().stream()
        .map(byName::get)
        .filter(level -> level != null && members.containsKey(level.oid()))
        .reduce((lower, higher) -> higher)
        .orElse(null);
  }

  private void reportUnmatched(TableRule rule, String database, Predicate<TableName> isFormerName) {
    TableName name = rule.pattern().exactName();
    if (!rule.pattern().database().matches(database)) {
      report(
          Code.TABLE_UNKNOWN,
          "%s: TABLE names the database %s, and the source is %s."
              .formatted(rule.location(), rule.pattern().database(), database),
          "Leave the first part out.");
    } else if (name == null) {
      report(
          Code.TABLE_NOT_CAPTURED,
          rule.location() + ": TABLE " + rule.pattern() + " matches no table now.",
          "Tables that match later are noticed.");
    } else if (!byName.containsKey(name) && isFormerName.test(name)) {
      report(
          Code.TABLE_NOT_CAPTURED,
          rule.location() + ": no table is called " + name + " any more.",
          "Remove the statement once the Extract has caught up.");
    } else if (!selection.excludes(
        byName.containsKey(name) ? byName.get(name).lineage() : List.of(name))) {
      String near =
          Spelling.suggestion(
              name.toString(), byName.keySet().stream().map(TableName::toString).toList());
      report(
          Code.TABLE_UNKNOWN,
          rule.location() + ": database " + database + " has no table " + name + ".",
          near
              + "Correct the name (one with capitals needs double quotes), or take it out of TABLE.");
    }
  }

  /** A statement that can never match is as grave as a named table that is not captured. */
  private void report(Code code, String problem, String remedy) {
    findings.add(new Finding(new Fault(code, problem, remedy), code == Code.TABLE_UNKNOWN));
  }

  private void report(
      List<SourceTable> tables, Code code, String problem, Function<TableName, String> remedy) {
    tables.stream()
        .collect(Collectors.partitioningBy(named::contains))
        .forEach(
            (byExactName, some) -> {
              if (!some.isEmpty()) {
                String advice = remedy.apply(some.get(0).name());
                Fault fault = new Fault(code, problem + list(some) + ".", advice);
                findings.add(new Finding(fault, byExactName, some));
              }
            });
  }

  static String list(List<SourceTable> tables) {
    return Listing.of(tables.stream().map(SourceTable::name).toList());
  }
}
