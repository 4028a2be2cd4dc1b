package io.pgtrail.admin.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.pipeline.NamedPipeline.Side;
import io.pgtrail.admin.setup.ExtractAdmin;
import io.pgtrail.admin.setup.ParameterEditor;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.extract.Registration;
import io.pgtrail.manager.Manager;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.StartPoint;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.trail.Purge;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The set-up workflow of {@code pgtrail replicate} and of the console: check, consent, create, load
 * and start. A second run resumes, and skips the steps that are done.
 */
public final class PipelineSetup {
  private static final String HEADING = "Written by pgtrail replicate";

  /** What is brought beside the tables and their rows. */
  public record Scope(boolean isWholeDatabase, boolean hasRoles) {
    public static final Scope TABLES = new Scope(false, false);
  }

  /**
   * Whether the pipeline of a lost home is adopted, and whether the slot is to keep all that the
   * target lacks.
   */
  public record Recovery(boolean adopts, boolean confirmsApplied) {
    public static final Recovery NONE = new Recovery(false, false);
  }

  /**
   * What the operator asks for. The addresses may be left out once the pipeline exists.
   *
   * @param schemas the target's name for some of the source's schemas
   * @param addsIdentity whether later tables without a key may get REPLICA IDENTITY FULL too
   * @param recovery what is done about the loss of a home
   */
  public record Request(
      @Nullable String source,
      @Nullable String target,
      List<TablePattern> tables,
      Map<String, String> schemas,
      boolean addsIdentity,
      Scope scope,
      Recovery recovery) {
    /**
     * Returns the comment that begins both parameter files, and identifies them as this request's.
     */
    String heading() {
      return (HEADING + options()).replaceAll("\\p{Cntrl}", " ");
    }

    @Nullable String address(Side side) {
      return side == Side.SOURCE ? source : target;
    }

    private String options() {
      StringBuilder options = new StringBuilder();
      if (!tables.isEmpty()) {
        options.append(" --tables " + tables.stream().map(String::valueOf).collect(joining(",")));
      }
      schemas.forEach(
          (from, to) ->
              options.append(
                  " --map " + Identifiers.display(from) + "=" + Identifiers.display(to)));
      return options.toString();
    }
  }

  /**
   * What a new pipeline would be.
   *
   * @param keyless the tables that would get REPLICA IDENTITY FULL, or their key as identity
   */
  public record Plan(
      String source,
      String target,
      List<TableName> tables,
      List<TableName> keyless,
      String extractFile,
      String replicatFile,
      List<Findings.Finding> findings) {}

  /** Whether {@link #prepare} created the pipeline, or found it set up. */
  public enum Preparation {
    CREATED,
    RESUMED
  }

  @FunctionalInterface
  private interface PlanCheck {
    void require(Plan plan) throws IOException;
  }

  private final Admin admin;
  private final Home home;
  private final Request request;
  private final NamedPipeline pipeline;

  public PipelineSetup(Admin admin, String name, Request request) {
    this.admin = admin;
    this.home = admin.home();
    this.request = request;
    this.pipeline = new NamedPipeline(admin, name);
  }

  public NamedPipeline pipeline() {
    return pipeline;
  }

  /** Returns whether the pipeline exists. Throws if a different pipeline has the same name. */
  public boolean exists() throws IOException {
    if (!pipeline.exists()) {
      return false;
    }
    Path file = home.parameterPath(pipeline.groups().get(0));
    String heading =
        Files.exists(file) ? TextInput.lines(file).stream().findFirst().orElse("") : "";
    boolean isSame =
        heading.startsWith("-- " + HEADING)
            && (request.options().isEmpty() || heading.equals("-- " + request.heading()))
            && isSameDatabase(Side.SOURCE)
            && isSameDatabase(Side.TARGET);
    if (!isSame) {
      throw new Fault(
          Code.GROUP_EXISTS,
          "The groups %s of this home are for other databases or tables."
              .formatted(Listing.of(pipeline.groups())),
          "Choose another --name. To change that pipeline, edit its files in %s; to end it, run with --remove alone."
              .formatted(home.shorten(DurableFiles.directoryOf(file))));
    }
    return true;
  }

  /** Returns whether the pipeline only has to be resumed. */
  public boolean isSetUp() throws IOException {
    return exists() && pipeline.isSetUp();
  }

  private boolean isSameDatabase(Side side) throws IOException {
    return request.address(side) == null
        || Logins.named(home, pipeline.alias(side)).toString().equals(endpoint(side).toString());
  }

  /** Ignores PGPASSWORD, so that a password from the environment is never stored. */
  private Endpoint endpoint(Side side) {
    String address = request.address(side);
    if (address == null) {
      throw new Fault(
          Code.BAD_COMMAND,
          "The " + side + " is not named.",
          "Add --" + side + " postgresql://user@host:5432/database.");
    }
    Map<String, String> environment = new HashMap<>(home.environment());
    environment.remove("PGPASSWORD");
    return Endpoint.parse(address, null, environment);
  }

  private Endpoint login(Side side) {
    return Endpoint.parse(endpoint(side).url(), null, home.environment());
  }

  private Plan plan() throws IOException {
    return new PipelinePlanner(home, request, pipeline)
        .plan(login(Side.SOURCE), login(Side.TARGET));
  }

  /** Returns the plan of a pipeline that relies on Manager to purge its trail. Nothing changes. */
  public Plan planUnderManager() throws IOException {
    // This throws if the name belongs to another pipeline.
    exists();
    Plan plan = plan();
    List<Findings.Finding> findings = new ArrayList<>(plan.findings());
    if (Manager.parameters(home).purges().isEmpty()) {
      findings.add(
          new Findings.Finding(
              Code.Severity.WARNING,
              Code.SERVER_RISK.id(),
              "Manager purges no trails, so this one would grow without end.",
              "Add PURGEOLDEXTRACTS dirdat/* under Settings, and restart Manager."));
    }
    return new Plan(
        plan.source(),
        plan.target(),
        plan.tables(),
        plan.keyless(),
        plan.extractFile(),
        plan.replicatFile(),
        findings);
  }

  /** Presents the plan, and throws if a server has failed its check. Nothing changes. */
  public Plan check(SetupPresenter presenter) throws IOException {
    Plan plan = plan();
    presenter.planned(plan);
    for (Findings.Finding finding : plan.findings()) {
      if (finding.severity() == Code.Severity.ERROR) {
        throw presenter.checkFailed(plan, finding);
      }
    }
    return plan;
  }

  /** Checks the servers, obtains consent and creates the pipeline, unless it is set up already. */
  public Preparation prepare(SetupPresenter presenter) throws IOException {
    return prepare(presenter, plan -> {});
  }

  private Preparation prepare(SetupPresenter presenter, PlanCheck lastCheck) throws IOException {
    if (isSetUp()) {
      return Preparation.RESUMED;
    }
    if (request.recovery().adopts()) {
      pipeline.requireLeftOn(login(Side.SOURCE));
    }
    Plan plan = check(presenter);
    if (!plan.keyless().isEmpty() && !request.addsIdentity()) {
      presenter.requireConsentToFullIdentity(plan);
    }
    lastCheck.require(plan);
    create(plan);
    return Preparation.CREATED;
  }

  /**
   * Does what {@link #prepare} does, for a remote user. That user chooses the source, whose names
   * end up in the parameter files, so the files must pass the same check as an edit through the
   * API.
   */
  public Preparation prepareConfined(SetupPresenter presenter) throws IOException {
    return prepare(
        presenter,
        plan -> {
          requireConfined(pipeline.groups().get(0), plan.extractFile());
          requireConfined(pipeline.groups().get(1), plan.replicatFile());
        });
  }

  private void requireConfined(GroupName group, String parameters) throws IOException {
    for (ParameterEditor.Mark mark : admin.editor(group.value()).check(parameters)) {
      if (mark.severity() == Code.Severity.ERROR) {
        throw new Fault(
            Code.of(mark.code()), mark.text(), "Run pgtrail replicate on the Manager's host.");
      }
    }
  }

  /** Such a pipeline is older than this command, which must never remove it. */
  private boolean isAdopted() throws IOException {
    Registration registration = Registration.read(home, pipeline.groups().get(0));
    return registration != null && registration.takeovers() > 0;
  }

  /** Fails unless the request names both sides of a pipeline that a lost home has left. */
  public void requireLeft() throws IOException {
    login(Side.TARGET);
    pipeline.requireLeftOn(login(Side.SOURCE));
  }

  public void removeLeft() throws IOException {
    pipeline.removeLeft(login(Side.SOURCE), login(Side.TARGET));
  }

  /** If this fails, only the changed replica identities remain. */
  private void create(Plan plan) throws IOException {
    for (TableName table : plan.keyless()) {
      admin.as(login(Side.SOURCE)).trandata().add(table);
    }
    try {
      pipeline.setUp(
          endpoint(Side.SOURCE),
          endpoint(Side.TARGET),
          plan.extractFile(),
          plan.replicatFile(),
          request.recovery().adopts()
              ? ExtractAdmin.SlotOrigin.ADOPT
              : ExtractAdmin.SlotOrigin.NEW);
    } catch (Fault fault) {
      if (!isAdopted()) {
        pipeline.remove();
      }
      throw fault;
    }
    if (!takesDdl()) {
      DurableFiles.publish(
          pipeline.ddlScript(), admin.as(login(Side.SOURCE)).ddl().installation().getBytes(UTF_8));
    }
  }

  /**
   * Starts the Extract, loads the tables that are not loaded yet, and starts the Replicat.
   *
   * @param existing what the first load does with the rows that the target's tables already have
   */
  public void start(
      TableRecord.Creating creating, LoadOrder.Existing existing, SetupPresenter presenter)
      throws IOException {
    // A password in the request replaces the stored one.
    if (request.source() != null && request.target() != null) {
      pipeline.store(Side.SOURCE, endpoint(Side.SOURCE));
      pipeline.store(Side.TARGET, endpoint(Side.TARGET));
    }
    admin.processes().start(pipeline.extract(), null);
    MigrationAdmin migration = admin.migration(pipeline.replicat(), null);
    if (request.scope().hasRoles()) {
      migration.createRoles();
    }
    Runnable stopWatching = presenter.watch(migration.progress());
    try {
      presenter.loaded(load(migration, creating, existing));
    } finally {
      stopWatching.run();
    }
    admin.processes().start(pipeline.replicat(), null);
  }

  /**
   * Removes a pipeline that was just created if {@code failure} says that its target tables are in
   * use, so that its slot does not retain WAL for nothing. Returns whether it did.
   */
  public boolean undoIfTargetInUse(Preparation preparation, Fault failure) throws IOException {
    if (preparation == Preparation.RESUMED
        || isAdopted()
        || (failure.code() != Code.TARGET_NOT_EMPTY && failure.code() != Code.SECOND_FEEDER)) {
      return false;
    }
    pipeline.remove();
    return true;
  }

  /**
   * Skips the load once DDL streams: the source's tables may be ahead of the target's until then.
   */
  private List<Load.Loaded> load(
      MigrationAdmin migration, TableRecord.Creating creating, LoadOrder.Existing existing)
      throws IOException {
    StartPoint order = pipeline.replicat().start();
    boolean hasStreamed = hasStreamed();
    if ((hasStreamed && takesDdl()) || (order != null && order.adopts())) {
      return List.of();
    }
    return migration.load(
        new LoadOrder(
            null,
            creating,
            hasStreamed ? LoadOrder.Existing.KEEP_LOADED : existing,
            CopyWorkers.usualWorkers()));
  }

  /** Returns whether the first load has finished, since the Replicat starts only after it. */
  private boolean hasStreamed() throws IOException {
    // A load also moves the checkpoint when it meets DDL, so a moved checkpoint alone is no proof.
    Group replicat = pipeline.replicat();
    return new RetentionMark(home, replicat).hasMoved()
        && (Status.read(home, replicat.name()) != null
            || TaskLog.read(home, replicat.name()).outcomes().stream()
                .filter(task -> task.kind() == TaskLog.Kind.LOAD)
                .allMatch(task -> task.status() == TaskLog.Status.DONE));
  }

  private boolean takesDdl() throws IOException {
    return pipeline.extract().extractParameters(home).common().ddl().isOn();
  }

  /** Throws if a group has ended. It also purges the trail, since no Manager runs to do that. */
  public List<GroupView> supervise() throws IOException {
    Purge.finishedFiles(home.trail(pipeline.trail()), 1, Instant.now());
    List<GroupView> views =
        List.of(
            admin.monitor().view(pipeline.extract()), admin.monitor().view(pipeline.replicat()));
    for (GroupView view : views) {
      if (view.pid() == null) {
        throw new Fault(
            Code.GROUP_FAILED,
            view.title() + " has ended. " + requireNonNullElse(view.failure(), "It was stopped."),
            view.failure() == null ? "This command resumes it." : "Then run this command again.");
      }
    }
    return views;
  }

  /** Returns the changes applied since the Replicat started, or -1 if it does not answer. */
  public long appliedChanges() throws IOException {
    try {
      return admin.processes().totals(pipeline.replicat()).stream()
          .mapToLong(entry -> entry.counts().operations())
          .sum();
    } catch (Fault notNow) {
      return -1;
    }
  }
}
