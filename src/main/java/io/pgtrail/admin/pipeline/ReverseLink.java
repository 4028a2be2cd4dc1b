package io.pgtrail.admin.pipeline;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.SourceMapping;
import io.pgtrail.migrate.snapshot.SourceRows;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.migrate.verify.Verify;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableStates;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The link back after a cutover: a pipeline from the target to the old source, for the same tables.
 *
 * <p>It is set up, then the forward link is retired, and only then is it started; and it leaves out
 * what pgtrail has applied. So no change goes round. A kill before the retirement leaves a pipeline
 * that has never run, which the next CUTOVER removes. After it, the next CUTOVER starts the
 * pipeline.
 */
final class ReverseLink {
  private final Admin admin;
  private final PipelineSpec spec;
  private final TaskProgress progress;
  private final NamedPipeline pipeline;
  private final String heading;

  ReverseLink(Admin admin, PipelineSpec spec, TaskProgress progress) {
    this.admin = admin;
    this.spec = spec;
    this.progress = progress;
    String name = spec.replicat().name().value();
    pipeline = new NamedPipeline(admin, name.substring(0, Math.min(25, name.length())) + "_BACK");
    heading = "The link back from a cutover of " + spec.replicat().title() + ".";
  }

  List<GroupName> groups() {
    return pipeline.groups();
  }

  /**
   * Whether an earlier CUTOVER has got past the point of no return. What one has left before that
   * point is removed.
   */
  boolean hasBegun() throws IOException {
    boolean isOwn = pipeline.hasHeading(heading);
    boolean hasRun =
        isOwn
            && pipeline.isSetUp()
            && Observed.of(admin.home(), pipeline.replicat().name()).status() != null;
    if (hasRun
        || Admin.on(
            spec.target(),
            "read the tables' states",
            connection -> spec.control(connection).records().reload().isCutOver())) {
      return true;
    }
    if (isOwn) {
      pipeline.remove();
      admin.tell(
          Code.LOAD_EVENT,
          "Removed %s, which an interrupted CUTOVER had begun to set up."
              .formatted(Listing.of(groups())));
    }
    return false;
  }

  /** Fails if the mapping cannot be turned round. */
  private List<TableMap.Route> routes() throws IOException {
    List<TargetTable> targetTables =
        spec.withSessions(
            TaskLog.Kind.CUTOVER,
            (source, session) -> TargetTable.survey(spec, source, session).targetTables());
    targetTables.forEach(ReverseLink::requireReversible);
    Set<TableName> seen = new HashSet<>();
    return targetTables.stream()
        .flatMap(targetTable -> targetTable.feeders().stream())
        .map(SourceMapping::route)
        .filter(route -> seen.add(route.target()))
        .toList();
  }

  private static void requireReversible(TargetTable targetTable) {
    for (SourceMapping feeder : targetTable.feeders()) {
      MapRule rule = feeder.route().rule();
      SourceRows rows = feeder.rows();
      if (!rule.isPlain()
          || !rule.rows().keepsColumns()
          || !rows.definition().columns().equals(rows.table().definition().columns())
          || !feeder.route().source().equals(targetTable.feeders().get(0).route().source())) {
        throw rule.location()
            .error(
                "%s is no plain copy of %s, so its changes cannot be sent back."
                    .formatted(targetTable.target(), feeder.route().source()),
                "Leave REVERSE out, and set up that link by hand.");
      }
    }
  }

  /**
   * The errors that opening it would meet on either server. They must be known before the
   * application is stopped.
   */
  Findings obstacles() throws IOException {
    if (pipeline.exists()) {
      throw new Fault(
          Code.GROUP_EXISTS,
          "The link back would be " + Listing.of(groups()) + ", which exist already.",
          "DELETE those groups and remove their parameter files, or leave REVERSE out.");
    }
    List<TableMap.Route> routes = routes();
    Findings found = new Findings();
    ExtractParameters parameters =
        ExtractParameters.read(
            ParameterFile.received("the link back", extractStatements(routes)), "");
    Admin.on(
        spec.target(),
        "check the link back",
        connection -> {
          pipeline.checkSource(connection, spec.target(), parameters, found);
          return true;
        });
    pipeline.checkTarget(
        spec.source(),
        routes.stream().map(route -> List.of(route.source())).toList(),
        Set.of(),
        found);
    Findings errors = new Findings();
    for (Fault error : found.errors()) {
      errors.error(
          new Fault(error.code(), "For the link back: " + error.problem(), error.remedy()));
    }
    return errors;
  }

  /** An Extract that leaves anything out takes only the sequences that it is told to. */
  private String extractStatements(List<TableMap.Route> routes) throws IOException {
    String tag = requireNonNullElse(spec.parameters().tag(), Origins.DEFAULT_TAG);
    boolean isTagged =
        Admin.on(
            spec.target(),
            "check the link back",
            connection -> Origins.exists(connection, tag, spec.replicat().uniqueName()));
    return "TRANLOGOPTIONS "
        + (isTagged ? "EXCLUDETAG " + tag : "FILTERTABLE " + spec.checkpoints().name())
        + "\n"
        + routes.stream().map(route -> "TABLE " + route.target() + ";\n").collect(joining())
        + routes.stream()
            .map(route -> "SEQUENCE " + Identifiers.display(route.target().schema()) + ".*;\n")
            .distinct()
            .collect(joining());
  }

  /** When it returns, its groups run. */
  void open() throws IOException {
    progress.begin("Setting up the link back", 0);
    List<TableMap.Route> routes = routes();
    try {
      addIdentities(routes.stream().map(TableMap.Route::target).collect(toSet()));
      pipeline.setUp(
          spec.target(),
          spec.source(),
          pipeline.extractFile(heading, extractStatements(routes)),
          pipeline.replicatFile(
              heading,
              routes.stream()
                  .map(route -> "MAP " + route.target() + ", TARGET " + route.source() + ";\n")
                  .collect(joining())));
      admin.checks().group(pipeline.replicat()).requireNoError();
    } catch (IOException | RuntimeException e) {
      pipeline.remove();
      throw e;
    }
    retireForward(routes);
    start();
  }

  private void addIdentities(Set<TableName> targets) throws IOException {
    Admin.on(
        spec.target(),
        "give the tables a replica identity",
        connection -> {
          for (SourceTable table : SourceTable.all(connection)) {
            if (!table.hasIdentity() && table.lineage().stream().anyMatch(targets::contains)) {
              admin.as(spec.target()).trandata().add(table.name());
            }
          }
          return true;
        });
  }

  /**
   * Completes a link that {@link #hasBegun}. The forward link brings nothing any more, so only a
   * comparison can show that the source has not been written since.
   */
  Findings finish() throws IOException {
    if (!pipeline.isSetUp()) {
      throw new Fault(
          Code.TABLE_STATE,
          spec.replicat().title() + " has been cut over, and its link back has been removed since.",
          "DELETE it. To copy the source again, add a new Replicat.");
    }
    retireForward(routes());
    start();
    Findings findings = new Findings();
    Verify.Report report =
        Verify.run(
            new PipelineSpecs(admin, admin.home(), pipeline.replicat(), null)
                .toDatabase(TaskLog.unrecorded()),
            null,
            table -> true,
            CopyWorkers.usualWorkers(),
            progress);
    List<TableName> differing = report.where(verdict -> !verdict.equal());
    if (!differing.isEmpty()) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "An earlier CUTOVER has retired %s, and the source has been written since: %s."
                  .formatted(spec.replicat().title(), Listing.of(differing)),
              "VERIFY %s shows the rows. Make those changes on the target too, and have REPAIR of that Replicat bring the source into line."
                  .formatted(pipeline.replicat().title())));
    }
    return findings;
  }

  /**
   * Retires the tables on the target, so that what comes back to the source is never applied there
   * again, whoever starts the Replicat.
   */
  private void retireForward(List<TableMap.Route> routes) throws IOException {
    progress.begin("Retiring the forward link", 0);
    spec.show(
        Admin.on(
            spec.target(),
            "retire the forward link",
            connection ->
                Sql.inTransaction(connection, () -> retire(spec.control(connection), routes))));
  }

  private static TableStates retire(Control control, List<TableMap.Route> routes)
      throws SQLException {
    control.lock();
    TableStates states = control.records().reload();
    List<TableName> tables = new ArrayList<>(states.where(state -> true));
    routes.forEach(route -> tables.add(route.target()));
    control.records().apply(tables, new TableEvent.Retire(null));
    return states;
  }

  private void start() throws IOException {
    progress.begin("Starting the link back", 0);
    admin.processes().start(pipeline.extract(), null);
    admin.processes().start(pipeline.replicat(), null);
  }
}
