package io.pgtrail.admin.pipeline;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.setup.ExtractAdmin;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.MapRule;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.cutover.LinkBack;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.SourceMapping;
import io.pgtrail.migrate.snapshot.SourceRows;
import io.pgtrail.migrate.snapshot.TargetTable;
import io.pgtrail.migrate.verify.Verify;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.SourceTable;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.target.postgres.LeftToCutover;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.state.TableEvent;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;

/**
 * The link back after a cutover: a pipeline from the target to the old source, for the same tables.
 *
 * <p>It is set up, then the forward link is retired, and only then is it started; and it leaves out
 * what pgtrail has applied. So no change goes round. A kill before the switch leaves a pipeline
 * that the next CUTOVER removes. After it, the next CUTOVER starts the pipeline.
 */
final class ReverseLink implements LinkBack {
  private final Admin admin;
  private final PipelineSpec spec;
  private final NamedPipeline pipeline;
  private final String heading;

  /** These are found at the set-up, so that the pause has nothing to search. */
  private List<Successor> successors = List.of();

  /**
   * The first release wrote this one, and retired no table, so only a start shows that its link was
   * opened.
   */
  private final String firstHeading;

  ReverseLink(Admin admin, PipelineSpec spec) {
    this.admin = admin;
    this.spec = spec;
    pipeline = pipelineOf(admin, spec.replicat().name());
    firstHeading = "The link back from a cutover of " + spec.replicat().title() + ".";
    heading = firstHeading + " CUTOVER starts it.";
  }

  static NamedPipeline pipelineOf(Admin admin, GroupName replicat) {
    return new NamedPipeline(admin, StringUtils.left(replicat.value(), 25) + "_BACK");
  }

  List<GroupName> groups() {
    return pipeline.groups();
  }

  @Override
  public boolean hasBeenOpened() throws IOException {
    boolean isOwn = pipeline.hasHeading(heading) || pipeline.hasHeading(firstHeading);
    // A start says nothing of a newer link, since AUTOSTART may have done that before the switch.
    boolean hasRun =
        pipeline.hasHeading(firstHeading)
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
      removeSuccessors();
      pipeline.remove();
      admin.tell(
          Code.LOAD_EVENT,
          "Removed %s, which an interrupted CUTOVER had begun to set up."
              .formatted(Listing.of(groups())));
    }
    return false;
  }

  /** Fails if the mapping cannot be turned round. */
  private MirroredRules rules() throws IOException {
    return spec.withSessions(
        TaskLog.Kind.CUTOVER,
        (source, session) -> {
          List<TargetTable> tables = TargetTable.survey(spec, source, session).targetTables();
          TargetTable.asMapped(tables).forEach(ReverseLink::requireReversible);
          return new MirroredRules(
              spec,
              tables.stream().flatMap(table -> table.feeders().stream()).toList(),
              SourceTable.all(session.connection()));
        });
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

  @Override
  public void check(Findings findings) throws IOException {
    if (pipeline.exists() && !pipeline.hasHeading(heading) && !pipeline.hasHeading(firstHeading)) {
      throw new Fault(
          Code.GROUP_EXISTS,
          "The link back would be " + Listing.of(groups()) + ", which exist already.",
          "DELETE those groups and remove their parameter files, or leave REVERSE out.");
    }
    MirroredRules rules = rules();
    Findings found = new Findings();
    ExtractParameters parameters =
        ExtractParameters.read(
            ParameterFile.received("the link back", extractStatements(rules)), "");
    Admin.on(
        spec.target(),
        "check the link back",
        connection -> {
          pipeline.checkSource(connection, spec.target(), parameters, found);
          return true;
        });
    pipeline.checkTarget(
        spec.source(),
        rules.routes().stream().map(route -> List.of(route.source())).toList(),
        found);
    found
        .errors()
        .forEach(
            error ->
                findings.error(
                    new Fault(
                        error.code(), "For the link back: " + error.problem(), error.remedy())));
    for (Successor successor : Successor.of(admin, spec)) {
      successor.check(rules.routes(), findings);
    }
    warnOfReadersOfAnotherHomesTrail(findings);
    if (spec.upstream().capturesDdl() && !parameters.common().ddl().isOn()) {
      findings.warning(
          Code.DDL_NOT_REPLICATED,
          "The link back carries no DDL, since %s may not create event triggers on the target."
              .formatted(spec.target().role()),
          "To have it carried, DBLOGIN to the target before the cutover, and have a superuser run there what INFO DDL, SQL prints.");
    }
  }

  private void warnOfReadersOfAnotherHomesTrail(Findings findings) throws IOException {
    Set<String> others = TrailReaders.groups(spec.trail());
    others.remove(spec.replicat().name().value());
    if (!others.isEmpty() && Upstream.inHome(admin.home(), spec.trail()) == null) {
      findings.warning(
          Code.LEFT_BEHIND,
          Listing.of(others) + " cannot go on from the target: their Extract is in another home.",
          "They stay on the source, and get the application's changes only while the link back brings them there.");
    }
  }

  private String extractStatements(MirroredRules rules) throws IOException {
    String tag = requireNonNullElse(spec.parameters().tag(), Origins.DEFAULT_TAG);
    return Admin.on(
        spec.target(),
        "check the link back",
        connection -> {
          boolean isTagged = Origins.exists(connection, tag, spec.replicat().uniqueName());
          boolean takesDdl =
              spec.upstream().capturesDdl()
                  && new DdlCapture(connection, spec.target(), spec.ownSchema()).isAllowed();
          return "TRANLOGOPTIONS "
              + (isTagged ? "EXCLUDETAG " + tag : "FILTERTABLE " + spec.checkpoints().name())
              + "\n"
              + (takesDdl
                  ? "DDL INCLUDE MAPPED\nDDLOPTIONS ADDTRANDATA"
                      + (spec.takesPrivileges() ? ", PRIVILEGES\n" : "\n")
                  : "")
              + rules.extractStatements();
        });
  }

  @Override
  public void setUp() throws IOException {
    MirroredRules rules = rules();
    try {
      addIdentities(rules.routes().stream().map(TableMap.Route::target).collect(toSet()));
      pipeline.setUp(
          spec.target(),
          spec.source(),
          pipeline.extractFile(heading, extractStatements(rules)),
          pipeline.replicatFile(heading, rules.mapStatements()),
          ExtractAdmin.SlotOrigin.NEW);
      admin.checks().group(pipeline.replicat()).requireNoError();
      LeftToCutover left = spec.leftToCutover().read();
      if (left.wholeDatabase()) {
        new LeftToCutover.Stored(admin.home(), pipeline.replicat().name())
            .noteWholeDatabase(left.largeObjects());
      }
      successors = Successor.of(admin, spec);
      for (Successor successor : successors) {
        if (successor.check(rules.routes(), new Findings())) {
          successor.setUp();
        }
      }
    } catch (IOException | RuntimeException e) {
      removeSuccessors();
      pipeline.remove();
      throw e;
    }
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

  @Override
  public void remove() throws IOException {
    if (pipeline.hasHeading(heading)) {
      removeSuccessors();
      pipeline.remove();
    }
  }

  private void removeSuccessors() throws IOException {
    for (Successor successor : Successor.of(admin, spec)) {
      successor.remove();
    }
  }

  @Override
  public void beginAt(Lsn targetLsn) throws IOException {
    for (Successor successor : successors) {
      successor.beginAt(targetLsn);
    }
  }

  @Override
  public void open() throws IOException {
    if (!pipeline.isSetUp()) {
      throw new Fault(
          Code.TABLE_STATE,
          spec.replicat().title() + " has been cut over, and its link back has been removed since.",
          "DELETE it. To copy the source again, add a new Replicat.");
    }
    List<TableMap.Route> routes = rules().routes();
    // Once the tables are retired on the target, what comes back to the source is never applied
    // there again, whoever starts the Replicat.
    spec.show(
        Admin.on(
            spec.target(),
            "retire the forward link",
            connection ->
                Sql.inTransaction(connection, () -> retire(spec.control(connection), routes))));
    boolean hasRun = Observed.of(admin.home(), pipeline.replicat().name()).status() != null;
    for (Successor successor : Successor.of(admin, spec)) {
      successor.takeOver(hasRun);
    }
    admin.processes().start(pipeline.extract(), null);
    admin.processes().start(pipeline.replicat(), null);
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

  /**
   * The forward link brings nothing any more, so only a comparison can show that the source has not
   * been written since.
   */
  @Override
  public void verify(Findings findings) throws IOException {
    PipelineSpec back =
        new PipelineSpecs(admin, admin.home(), pipeline.replicat(), null)
            .toDatabase(TaskLog.unrecorded());
    List<TableName> differing =
        Verify.run(back, null, table -> true, CopyWorkers.usualWorkers(), new TaskProgress())
            .where(verdict -> !verdict.equal());
    if (!differing.isEmpty()) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "An earlier CUTOVER has retired %s, and the source has been written since: %s."
                  .formatted(spec.replicat().title(), Listing.of(differing)),
              "VERIFY %s shows the rows. Make those changes on the target too, and have REPAIR of that Replicat bring the source into line."
                  .formatted(pipeline.replicat().title())));
    }
  }
}
