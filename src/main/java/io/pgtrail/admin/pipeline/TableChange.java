package io.pgtrail.admin.pipeline;

import static java.util.stream.Collectors.toSet;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.mapping.Selection;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Gives a pipeline more or fewer tables. The write that changes the Extract's TABLE statements also
 * adds a line that records the new choice as incomplete, and one last write moves that choice into
 * the first line. So after a failure or a kill, any later request loads each of its tables that one
 * of those choices has left out.
 */
public final class TableChange {
  private final Admin admin;
  private final NamedPipeline pipeline;
  private final List<PipelineChoice> choices;
  private final PipelineChoice latest;
  private final PipelineRequest request;
  private final GroupName extract;
  private final GroupName replicat;

  /** {@code choices} has the last complete choice, and then those that were begun since. */
  TableChange(
      Admin admin, NamedPipeline pipeline, List<PipelineChoice> choices, PipelineRequest request) {
    this.admin = admin;
    this.pipeline = pipeline;
    this.choices = choices;
    this.latest = choices.get(choices.size() - 1);
    this.request = request;
    this.extract = pipeline.groups().get(0);
    this.replicat = pipeline.groups().get(1);
  }

  private static List<String> onlyIn(PipelineChoice one, PipelineChoice other) {
    return one.patterns().stream().filter(pattern -> !other.patterns().contains(pattern)).toList();
  }

  private List<String> added() {
    return onlyIn(request.choice(), latest);
  }

  private List<String> dropped() {
    return onlyIn(latest, request.choice());
  }

  private static String statement(String pattern) {
    return "TABLE " + pattern + ";";
  }

  /** Returns whether the request names other tables than the last one did. */
  public boolean namesOtherTables() {
    return !added().isEmpty() || !dropped().isEmpty();
  }

  public boolean isEmpty() {
    return choices.size() == 1 && !namesOtherTables();
  }

  /** Returns what it does, or else which tables the pipeline keeps to. */
  public String describe() {
    if (isEmpty()) {
      return "Its tables stay " + Listing.of(latest.patterns()) + ".";
    }
    PipelineChoice earlier = namesOtherTables() ? latest : choices.get(choices.size() - 2);
    return "Its tables change from %s to %s."
            .formatted(Listing.of(earlier.patterns()), Listing.of(request.choice().patterns()))
        + (onlyIn(earlier, request.choice()).isEmpty()
            ? ""
            : " Those that it no longer has stay on the target as they are, and get no more changes.");
  }

  /** Returns whether the table's rows on the target are no obstacle, since they may be its own. */
  boolean owns(List<TableName> lineage) {
    return choices.stream().anyMatch(choice -> choice.takes(lineage));
  }

  /** Edits the files, and stops the groups that have to read them again. */
  void edit(PipelineSetup.Plan plan, Endpoint source) throws IOException {
    requirePlainStatements(source);
    List<String> maps = missingMaps(plan);
    pipeline
        .files()
        .change(
            extract,
            lines -> {
              lines.removeAll(dropped().stream().map(TableChange::statement).toList());
              added().stream()
                  .map(TableChange::statement)
                  .filter(line -> !lines.contains(line))
                  .forEach(lines::add);
              if (namesOtherTables()) {
                lines.add(PipelineFiles.INCOMPLETE + request.choice().heading());
              }
            });
    admin.processes().stop(pipeline.extract(), false);
    if (pipeline.files().change(replicat, lines -> lines.addAll(maps))) {
      admin.processes().stop(pipeline.replicat(), false);
    }
  }

  private List<String> missingMaps(PipelineSetup.Plan plan) throws IOException {
    List<MapRule> maps = pipeline.replicat().replicatParameters(admin.home()).maps();
    return plan.tables().stream()
        .map(TableName::schema)
        .distinct()
        .filter(schema -> maps.stream().noneMatch(rule -> rule.source().schema().matches(schema)))
        .map(schema -> PipelinePlanner.mapStatement(request.choice(), schema).strip())
        .toList();
  }

  /**
   * An edited statement may mask or filter, which a plain one beside it or in its place would not.
   */
  private void requirePlainStatements(Endpoint source) throws IOException {
    List<String> lines = pipeline.files().lines(extract);
    List<TablePattern> added =
        request.choice().tables().stream()
            .filter(pattern -> added().contains(pattern.toString()))
            .toList();
    List<List<TableName>> named =
        lineages(source).stream()
            .filter(lineage -> added.stream().anyMatch(pattern -> pattern.matchesAny(lineage)))
            .toList();
    for (TableRule rule : pipeline.extract().extractParameters(admin.home()).tables()) {
      String pattern = rule.pattern().toString();
      boolean wouldGo = dropped().contains(pattern) && !lines.contains(statement(pattern));
      boolean wouldYield =
          !rule.rows().isEmpty()
              && named.stream().anyMatch(lineage -> rule.pattern().matchesAny(lineage));
      if (wouldGo || wouldYield) {
        throw new Fault(
            Code.BAD_PARAMETER,
            "%s: TABLE %s has been edited, so the pipeline's tables are not changed."
                .formatted(rule.location(), pattern),
            "Change that file yourself, RESTART %s, and LOAD the new tables with CREATETABLES."
                .formatted(extract));
      }
    }
  }

  private static List<List<TableName>> lineages(Endpoint source) throws IOException {
    return Admin.on(source, "list the tables", SourceTable::all).stream()
        .filter(table -> !table.partitioned() && table.logged())
        .map(SourceTable::lineage)
        .toList();
  }

  /**
   * Loads the new tables, and records that the change is complete. A table that it once had may
   * still count as loaded, so the load compares, and trusts no record.
   */
  List<Load.Loaded> finish(MigrationAdmin migration, Endpoint source) throws IOException {
    Selection selection =
        new Selection(
            pipeline.extract().extractParameters(admin.home()),
            source.database(),
            admin.home().globals().schema());
    List<List<TableName>> due = new ArrayList<>(lineages(source));
    due.removeIf(
        lineage ->
            !selection.takes(lineage) || choices.stream().allMatch(each -> each.takes(lineage)));
    List<Load.Loaded> loaded = new ArrayList<>();
    for (TablePattern pattern : request.choice().tables()) {
      Set<TableName> sources =
          due.stream()
              .filter(lineage -> pattern.matchesAny(lineage))
              .map(lineage -> lineage.get(0))
              .collect(toSet());
      if (due.removeIf(lineage -> pattern.matchesAny(lineage))) {
        loaded.addAll(migration.load(order(pattern, sources)));
      }
    }
    for (GroupName group : List.of(replicat, extract)) {
      pipeline.files().change(group, this::markComplete);
    }
    return loaded;
  }

  private LoadOrder order(TablePattern pattern, Set<TableName> sources) {
    return new LoadOrder(
        pattern,
        TableRecord.Creating.TABLES,
        request.consent().replaces() ? LoadOrder.Existing.REPLACE : LoadOrder.Existing.REPAIR,
        CopyWorkers.usualWorkers(),
        target -> true,
        sources::contains);
  }

  private void markComplete(List<String> lines) {
    lines.removeIf(line -> line.startsWith(PipelineFiles.INCOMPLETE));
    lines.replaceAll(
        line -> PipelineChoice.ofHeading(line) == null ? line : "-- " + request.choice().heading());
  }
}
