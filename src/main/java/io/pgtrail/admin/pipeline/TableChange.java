package io.pgtrail.admin.pipeline;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.TableRule;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * Gives a pipeline more or fewer tables. The files' first lines go last, so after a kill the same
 * request finds the same change, and each step can be repeated.
 */
public final class TableChange {
  private final Admin admin;
  private final NamedPipeline pipeline;
  private final PipelineChoice earlier;
  private final PipelineRequest request;
  private final GroupName extract;
  private final GroupName replicat;

  TableChange(
      Admin admin, NamedPipeline pipeline, PipelineChoice earlier, PipelineRequest request) {
    this.admin = admin;
    this.pipeline = pipeline;
    this.earlier = earlier;
    this.request = request;
    this.extract = pipeline.groups().get(0);
    this.replicat = pipeline.groups().get(1);
  }

  private List<String> added() {
    return request.choice().patterns().stream()
        .filter(pattern -> !earlier.patterns().contains(pattern))
        .toList();
  }

  private List<String> dropped() {
    return earlier.patterns().stream()
        .filter(pattern -> !request.choice().patterns().contains(pattern))
        .toList();
  }

  private static String statement(String pattern) {
    return "TABLE " + pattern + ";";
  }

  public boolean isEmpty() {
    return added().isEmpty() && dropped().isEmpty();
  }

  /** Returns what it does, or else which tables the pipeline keeps to. */
  public String describe() {
    if (isEmpty()) {
      return "Its tables stay " + Listing.of(earlier.patterns()) + ".";
    }
    return "Its tables change from %s to %s."
            .formatted(Listing.of(earlier.patterns()), Listing.of(request.choice().patterns()))
        + (dropped().isEmpty()
            ? ""
            : " Those that it no longer has stay on the target as they are, and get no more changes.");
  }

  /** Returns the tables whose rows on the target are no obstacle, since they may be its own. */
  Predicate<List<TableName>> ownTables() throws IOException {
    boolean hasBegun =
        pipeline
            .files()
            .lines(extract)
            .containsAll(added().stream().map(TableChange::statement).toList());
    return lineage -> hasBegun || earlier.takes(lineage);
  }

  /** Edits the files, and stops the groups that have to read them again. */
  void edit(PipelineSetup.Plan plan) throws IOException {
    requirePlainStatements();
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
            });
    admin.processes().stop(pipeline.extract(), false);
    List<MapRule> maps = pipeline.replicat().replicatParameters(admin.home()).maps();
    List<String> missing =
        plan.tables().stream()
            .map(TableName::schema)
            .distinct()
            .filter(
                schema -> maps.stream().noneMatch(rule -> rule.source().schema().matches(schema)))
            .map(schema -> PipelinePlanner.mapStatement(request.choice(), schema).strip())
            .toList();
    if (pipeline.files().change(replicat, lines -> lines.addAll(missing))) {
      admin.processes().stop(pipeline.replicat(), false);
    }
  }

  /**
   * An edited statement may mask or filter, which a plain one beside it or in its place would not.
   */
  private void requirePlainStatements() throws IOException {
    List<String> lines = pipeline.files().lines(extract);
    for (TableRule rule : pipeline.extract().extractParameters(admin.home()).tables()) {
      String pattern = rule.pattern().toString();
      if (dropped().contains(pattern) && !lines.contains(statement(pattern))) {
        throw new Fault(
            Code.BAD_PARAMETER,
            "%s: TABLE %s has been edited, so the pipeline's tables are not changed."
                .formatted(rule.location(), pattern),
            "Change that file yourself, RESTART %s, and LOAD the new tables with CREATETABLES."
                .formatted(extract));
      }
    }
  }

  /** Loads the new tables, and records that the change is complete. */
  List<Load.Loaded> finish(MigrationAdmin migration) throws IOException {
    List<Load.Loaded> loaded = new ArrayList<>();
    LoadOrder.Existing existing =
        request.consent().replaces() ? LoadOrder.Existing.REPLACE : LoadOrder.Existing.KEEP_LOADED;
    for (TablePattern pattern : request.choice().tables()) {
      if (added().contains(pattern.toString())) {
        loaded.addAll(
            migration.load(
                new LoadOrder(
                    pattern, TableRecord.Creating.TABLES, existing, CopyWorkers.usualWorkers())));
      }
    }
    for (GroupName group : List.of(replicat, extract)) {
      pipeline
          .files()
          .change(
              group,
              lines ->
                  lines.replaceAll(
                      line ->
                          PipelineChoice.ofHeading(line) == null
                              ? line
                              : "-- " + request.choice().heading()));
    }
    return loaded;
  }
}
