package io.pgtrail.migrate.cutover;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.SchemaDifference;
import io.pgtrail.migrate.SchemaDifference.Topic;
import io.pgtrail.migrate.database.DatabaseSettings;
import io.pgtrail.migrate.database.UnloggedTables;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.schema.ConstraintType;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.Fact;
import io.pgtrail.schema.MissedTables;
import io.pgtrail.schema.Unreplicated;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.LeftToCutover;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All in which a target is not as its source, but for the rows of the stream. */
final class Verdict {
  private static final int MAX_SHOWN = 30;

  /**
   * Any DDL on a lasting object changes this, and reading it takes only a scan of some catalogs.
   * Our own schema is left out, since the link back creates its tables there.
   */
  private static final String CATALOG_STAMP =
      """
      SELECT count(*) || ' ' || sum(xmin::text::int8) FROM (
        SELECT xmin FROM pg_class WHERE relpersistence <> 't' AND relkind NOT IN ('m', 't', 'i')
          AND relnamespace NOT IN (SELECT oid FROM pg_namespace WHERE nspname = ?)
        UNION ALL SELECT xmin FROM pg_policy UNION ALL SELECT xmin FROM pg_proc WHERE oid >= 16384 UNION ALL SELECT xmin FROM pg_trigger) rows
      """;

  private final PipelineSpec spec;
  private final String stamp;
  private final LeftToCutover left;
  private final TargetTable.All all;
  private final List<SourceTable> unlogged;
  private final List<SchemaDifference> heldBack = new ArrayList<>();
  private final List<SchemaDifference> differences = new ArrayList<>();

  Verdict(PipelineSpec spec, Connection source, ApplySession target)
      throws SQLException, IOException {
    this.spec = spec;
    stamp = Sql.string(source, CATALOG_STAMP, spec.ownSchema());
    left = spec.leftToCutover().read();
    all = TargetTable.survey(spec, source, target);
    unlogged = left.wholeDatabase() ? UnloggedTables.of(spec, source) : List.of();
    List<SchemaDifference> found =
        SchemaComparison.of(spec, source, target.connection(), all.targetTables(), unlogged);
    Set<DbObject.Id> missing =
        found.stream()
            .map(SchemaDifference::missing)
            .filter(Objects::nonNull)
            .map(DbObject::id)
            .collect(toSet());
    for (SchemaDifference each : found) {
      (isHeldBack(each.missing(), missing) ? heldBack : differences).add(each);
    }
    differences.addAll(new DatabaseSettings(source, target).differences());
    differences.sort(Comparator.comparing(SchemaDifference::topic));
  }

  private boolean isHeldBack(@Nullable DbObject object, Set<DbObject.Id> missing) {
    return object != null
        && left.holdsBack(object)
        && !missing.contains(DbObject.Id.ofRelation(object.tableOid()))
        && object.needs().stream().noneMatch(other -> missing.contains(other.id()))
        && (!object.is(ConstraintType.FOREIGN_KEY)
            || object.referencedTables().allMatch(table -> spec.map().routeOf(table) != null));
  }

  List<TargetTable> tables() {
    return all.targetTables();
  }

  /** Returns the foreign keys, triggers and rules that the cutover is to add. */
  List<DbObject> heldBack() {
    return heldBack.stream().map(each -> requireNonNull(each.missing())).toList();
  }

  /**
   * Returns the statements for the unlogged tables that were made after the load, since DDL passes
   * those over.
   */
  List<String> missingUnloggedTables() {
    return differences.stream()
        .filter(each -> each.missing() != null && each.missing().is(Fact.UNLOGGED))
        .flatMap(each -> each.statements().stream())
        .toList();
  }

  /** Whether the source has had no DDL since this was made. */
  boolean isCurrent(Connection source) throws SQLException {
    return stamp.equals(Sql.string(source, CATALOG_STAMP, spec.ownSchema()));
  }

  /** Adds the differences to the findings, and writes all their statements to a file in dirrpt. */
  void report(Connection source, boolean isForced, Findings findings)
      throws SQLException, IOException {
    reportRows(source, findings);
    if (!heldBack.isEmpty()) {
      findings.note(
          Code.LOAD_EVENT, "CUTOVER adds what was held back: " + Listing.of(heldBack()) + ".");
    }
    Path script = spec.home().resolve("dirrpt/" + spec.replicat().name() + "_cutover.sql");
    if (differences.isEmpty()) {
      Files.deleteIfExists(script);
      return;
    }
    DurableFiles.createDirectories(DurableFiles.directoryOf(script));
    DurableFiles.publish(
        script,
        differences.stream()
            .map(Verdict::scriptOf)
            .collect(joining("\n", "SET check_function_bodies = off;\n\n", ""))
            .getBytes(UTF_8),
        DurableFiles.OWNER_ONLY);
    String where =
        spec.home().shorten(script)
            + " has all statements, for psql --single-transaction on the target.";
    String weaker = listing(EnumSet.of(Topic.PROTECTION));
    if (!weaker.isEmpty()) {
      Fault fault =
          new Fault(
              Code.UNSAFE,
              "The target is less protected than the source:" + weaker,
              where + (isForced ? "" : " With !, CUTOVER switches all the same."));
      if (isForced) {
        findings.warning(Code.SCHEMAS_DIFFER, fault.problem(), fault.remedy());
      } else {
        findings.error(fault);
      }
    }
    Stream.of(
            EnumSet.of(Topic.ROLES, Topic.STRUCTURE),
            EnumSet.of(Topic.SETTINGS, Topic.OWN_SETTINGS),
            EnumSet.of(Topic.PRIVILEGES))
        .map(this::listing)
        .filter(text -> !text.isEmpty())
        .forEach(
            text ->
                findings.warning(
                    Code.SCHEMAS_DIFFER,
                    "On the target:" + text,
                    "Run what the application needs of these. " + where));
  }

  private static String scriptOf(SchemaDifference difference) {
    return "-- "
        + difference.problem().replaceAll("\\R", " ")
        + "\n"
        + difference.statements().stream()
            .map(statement -> statement.strip() + ";\n")
            .collect(joining());
  }

  private String listing(Set<Topic> topics) {
    List<SchemaDifference> chosen =
        differences.stream().filter(each -> topics.contains(each.topic())).toList();
    StringBuilder text = new StringBuilder();
    for (SchemaDifference each : chosen.subList(0, Math.min(MAX_SHOWN, chosen.size()))) {
      text.append('\n').append(each.problem());
      List<String> lines =
          each.statements().stream()
              .flatMap(statement -> (statement.strip() + ";").lines())
              .toList();
      if (each.topic() != Topic.OWN_SETTINGS) {
        (lines.size() > 4 ? List.of(lines.get(0), "...") : lines)
            .forEach(line -> text.append("\n  ").append(line));
      }
    }
    return text
        + (chosen.size() > MAX_SHOWN ? "\nand " + (chosen.size() - MAX_SHOWN) + " more" : "");
  }

  private void reportRows(Connection source, Findings findings) throws SQLException {
    for (MissedTables missed : all.missed()) {
      if (missed.fault().code() != Code.TABLE_UNKNOWN) {
        findings.error(missed.fault());
      } else if (missed.tables().isEmpty() || !unlogged.containsAll(missed.tables())) {
        findings.warning(Code.NOT_REPLICATED, missed.fault().problem(), missed.fault().remedy());
      }
    }
    Set<TableName> replicated =
        tables().stream()
            .filter(table -> table.fidelity().takesRows())
            .flatMap(table -> table.feeders().stream())
            .map(feeder -> feeder.rows().definition().name())
            .collect(toSet());
    List<TableName> behind =
        SourceTable.all(source).stream()
            .filter(
                table -> !table.partitioned() && !table.name().schema().equals(spec.ownSchema()))
            .filter(
                table ->
                    !unlogged.contains(table)
                        && table.lineage().stream().noneMatch(replicated::contains))
            .map(SourceTable::name)
            .toList();
    if (!behind.isEmpty()) {
      findings.warning(
          Code.NOT_REPLICATED,
          "The rows of these tables are not replicated: " + Listing.of(behind) + ".",
          "Copy them if the application needs them.");
    }
    Set<String> schemas = Set.copyOf(spec.schemas(source));
    if (!left.largeObjects()) {
      Unreplicated.largeObjects(source).ifPresent(findings::warning);
    }
    if (!left.wholeDatabase()) {
      Unreplicated.materializedViews(source, schemas).ifPresent(findings::warning);
    }
    Unreplicated.foreignTables(source, schemas).ifPresent(findings::warning);
  }
}
