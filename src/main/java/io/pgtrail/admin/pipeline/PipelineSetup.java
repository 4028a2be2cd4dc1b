package io.pgtrail.admin.pipeline;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.pipeline.NamedPipeline.Side;
import io.pgtrail.admin.setup.ExtractAdmin;
import io.pgtrail.admin.setup.ParameterEditor;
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
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The set-up workflow of {@code pgtrail replicate} and of the console: check, consent, create, load
 * and start. A second run resumes, and skips the steps that are done.
 */
public final class PipelineSetup {
  /**
   * What a new pipeline would be.
   *
   * @param keyless the tables that would get REPLICA IDENTITY FULL, or their key as identity
   * @param occupied the tables of the target whose rows would be replaced
   * @param managerFile null unless Manager is to keep the pipeline
   * @param steps what would be done to the servers, in sentences
   */
  public record Plan(
      String source,
      String target,
      List<TableName> tables,
      List<TableName> keyless,
      String extractFile,
      String replicatFile,
      List<Findings.Finding> findings,
      List<TableName> occupied,
      @Nullable String managerFile,
      List<String> steps) {
    Plan resuming(List<String> others) {
      return new Plan(
          source,
          target,
          tables,
          keyless,
          extractFile,
          replicatFile,
          findings,
          occupied,
          managerFile,
          others);
    }
  }

  /** Whether {@link #prepare} created the pipeline, or found it set up. */
  public enum Preparation {
    CREATED,
    RESUMED
  }

  private final Admin admin;
  private final Home home;
  private final NamedPipeline pipeline;
  private final PipelineRequest request;
  private final List<PipelineChoice> choices;
  private final @Nullable PipelineChoice earlier;

  public PipelineSetup(Admin admin, String name, PipelineRequest asked) throws IOException {
    this.admin = admin;
    this.home = admin.home();
    this.pipeline = new NamedPipeline(admin, name);
    this.choices = pipeline.files().choices();
    this.earlier = choices.isEmpty() ? null : choices.get(choices.size() - 1);
    this.request = earlier == null ? asked : asked.with(asked.choice().after(earlier));
  }

  public NamedPipeline pipeline() {
    return pipeline;
  }

  /** Returns whether the pipeline exists. Throws if a different pipeline has the same name. */
  public boolean exists() throws IOException {
    if (!pipeline.exists()) {
      return false;
    }
    if (earlier == null
        || !earlier.schemas().equals(request.choice().schemas())
        || !isSameDatabase(Side.SOURCE)
        || !isSameDatabase(Side.TARGET)) {
      throw new Fault(
          Code.GROUP_EXISTS,
          "The groups %s of this home are for other databases or schemas, which are not changed."
              .formatted(Listing.of(pipeline.groups())),
          request
              .mode()
              .remedy(
                  "Choose another --name. To end that pipeline, run with --remove alone.",
                  "Choose another name, or remove that pipeline."));
    }
    return true;
  }

  /** Returns whether the pipeline only has to be resumed. */
  public boolean isSetUp() throws IOException {
    return exists() && pipeline.isSetUp();
  }

  /** Returns how the request changes the tables of a pipeline that {@link #isSetUp}. */
  public TableChange tableChange() {
    return new TableChange(
        admin, pipeline, choices.isEmpty() ? List.of(request.choice()) : choices, request);
  }

  private boolean isSameDatabase(Side side) throws IOException {
    return request.address(side) == null
        || Logins.named(home, pipeline.alias(side)).toString().equals(toStore(side).toString());
  }

  /** A password from the environment is stored only for Manager, which does not have that. */
  private Endpoint toStore(Side side) throws IOException {
    String address = request.address(side);
    if (address != null) {
      return Endpoint.parse(
          address,
          null,
          (request.mode() == PipelineRequest.Mode.DETACHED ? home : home.without("PGPASSWORD"))
              .environment());
    }
    if (earlier == null) {
      throw new Fault(
          Code.BAD_COMMAND,
          "The " + side + " is not named.",
          "Add --" + side + " postgresql://user@host:5432/database.");
    }
    return Logins.named(home, pipeline.alias(side));
  }

  private Endpoint login(Side side) throws IOException {
    return request.address(side) == null
        ? toStore(side)
        : Endpoint.parse(toStore(side).url(), null, home.environment());
  }

  /**
   * Checks both servers, and changes nothing. It throws if the name belongs to another pipeline.
   */
  public Plan plan() throws IOException {
    Predicate<List<TableName>> isOwn =
        isSetUp() ? tableChange()::owns : table -> request.recovery().adopts();
    Plan plan =
        new PipelinePlanner(home, request, pipeline, isOwn)
            .plan(login(Side.SOURCE), login(Side.TARGET));
    return isSetUp()
        ? plan.resuming(
            List.of(
                "Resume the pipeline "
                    + pipeline.name()
                    + ", which exists and keeps its own files.",
                tableChange().describe()))
        : plan;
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

  /** Checks the servers, obtains consent, and creates the pipeline or changes its tables. */
  public Preparation prepare(SetupPresenter presenter) throws IOException {
    if (isSetUp()) {
      storeLogins();
      if (!tableChange().isEmpty()) {
        tableChange().edit(agree(presenter), login(Side.SOURCE));
      }
      return Preparation.RESUMED;
    }
    if (request.recovery().adopts()) {
      pipeline.requireLeftOn(login(Side.SOURCE));
    }
    create(agree(presenter));
    return Preparation.CREATED;
  }

  /** Makes the last checks, and then the first change: the identities that were agreed to. */
  private Plan agree(SetupPresenter presenter) throws IOException {
    Plan plan = check(presenter);
    if (!plan.occupied().isEmpty() && !request.consent().replaces()) {
      throw request.refusalOfRows(
          "The target has rows in " + Listing.of(plan.occupied()) + ". Nothing was changed.");
    }
    if (!plan.keyless().isEmpty() && !request.consent().addsIdentity()) {
      presenter.requireConsentToFullIdentity(plan);
    }
    if (request.mode() == PipelineRequest.Mode.CONSOLE) {
      requireConfined(pipeline.groups().get(0), plan.extractFile());
      requireConfined(pipeline.groups().get(1), plan.replicatFile());
    }
    startManagerIfWanted();
    for (TableName table : plan.keyless()) {
      admin.as(login(Side.SOURCE)).trandata().add(table);
    }
    return plan;
  }

  /**
   * A remote user chooses the source, whose names end up in the files, so they must pass the check
   * of an edit.
   */
  private void requireConfined(GroupName group, String parameters) throws IOException {
    for (ParameterEditor.Mark mark : admin.editor(group.value()).check(parameters)) {
      if (mark.severity() == Code.Severity.ERROR) {
        throw new Fault(
            Code.of(mark.code()), mark.text(), "Run pgtrail replicate on the Manager's host.");
      }
    }
  }

  /** Manager gets no PGPASSWORD, which its remote users could have it send to any server. */
  private void startManagerIfWanted() throws IOException {
    if (request.mode().isManaged()) {
      admin.createSubdirectories();
      // A Manager that runs would keep its earlier rules while a file has an error, and so never
      // get this pipeline's.
      Manager.parameters(home);
      new Admin(home.without("PGPASSWORD"), admin.notices()).processes().start(Group.MANAGER, null);
    }
  }

  /** Such a pipeline is older than this command, which must never remove it. */
  private boolean isAdopted() throws IOException {
    Registration registration = Registration.read(home, pipeline.groups().get(0));
    return registration != null && registration.takeovers() > 0;
  }

  /** Returns the SQL with which a superuser installs the capture of DDL for the source's role. */
  public String ddlScript() throws IOException {
    return admin.as(login(Side.SOURCE)).ddl().installation();
  }

  /** Fails unless the request names both sides of a pipeline that a lost home has left. */
  public void requireLeft() throws IOException {
    login(Side.TARGET);
    pipeline.requireLeftOn(login(Side.SOURCE));
  }

  /** Removes such a pipeline from both servers. */
  public void removeLeft() throws IOException {
    pipeline.removeLeft(login(Side.SOURCE), login(Side.TARGET));
  }

  private void create(Plan plan) throws IOException {
    try {
      pipeline.setUp(
          toStore(Side.SOURCE),
          toStore(Side.TARGET),
          plan.extractFile(),
          plan.replicatFile(),
          request.recovery().adopts()
              ? ExtractAdmin.SlotOrigin.ADOPT
              : ExtractAdmin.SlotOrigin.NEW);
    } catch (Fault fault) {
      if (!isAdopted()) {
        pipeline.remove();
      }
      throw fault.code() != Code.GROUP_EXISTS
          ? fault
          : new Fault(
              fault.code(),
              fault.problem(),
              request
                  .mode()
                  .remedy(
                      "To resume it, run this in that home, or name the home with --home. If that home is lost, add --adopt. For a second pipeline, choose another --name.",
                      "Choose another name, or remove it in that home."));
    }
    if (!takesDdl()) {
      DurableFiles.publish(pipeline.ddlScript(), ddlScript().getBytes(UTF_8));
    }
  }

  /** A login that Manager relies on is only replaced by one that has a password, and works. */
  private void storeLogins() throws IOException {
    boolean isKeptByManager = Files.exists(pipeline.files().managerPath());
    for (Side side : Side.values()) {
      boolean isNew =
          request.address(side) != null
              || (request.mode() == PipelineRequest.Mode.DETACHED && !isKeptByManager);
      if (isNew && (!isKeptByManager || toStore(side).properties().containsKey("password"))) {
        if (isKeptByManager) {
          Admin.on(login(side), "check the login to the " + side, connection -> true);
        }
        pipeline.store(side, toStore(side));
      }
    }
  }

  /**
   * Loads what is missing, and returns once both groups work. A pipeline that was just created is
   * removed again if its target tables are in use, so that its slot does not retain WAL for
   * nothing.
   */
  public void start(Preparation preparation, SetupPresenter presenter) throws IOException {
    startManagerIfWanted();
    try {
      admin.processes().start(pipeline.extract(), null);
      load(preparation, presenter);
    } catch (Fault fault) {
      if (preparation == Preparation.RESUMED
          || isAdopted()
          || (fault.code() != Code.TARGET_NOT_EMPTY && fault.code() != Code.SECOND_FEEDER)) {
        throw fault;
      }
      pipeline.remove();
      String problem = fault.problem() + " The set-up was undone.";
      throw fault.code() == Code.TARGET_NOT_EMPTY
          ? request.refusalOfRows(problem)
          : new Fault(
              fault.code(),
              problem,
              "Choose other tables or another target, or remove that other pipeline first.");
    }
    admin.processes().start(pipeline.replicat(), null);
    if (request.mode().isManaged()) {
      pipeline.files().handToManager();
    }
  }

  private void load(Preparation preparation, SetupPresenter presenter) throws IOException {
    MigrationAdmin migration = admin.migration(pipeline.replicat(), null);
    if (request.choice().createsRoles()) {
      migration.createRoles();
    }
    Runnable stopWatching = presenter.watch(migration.progress());
    try {
      presenter.loaded(loadAll(migration));
      if (preparation == Preparation.RESUMED && !tableChange().isEmpty()) {
        presenter.loaded(tableChange().finish(migration, login(Side.SOURCE)));
      }
    } finally {
      stopWatching.run();
    }
  }

  /**
   * Skips the load once DDL streams: the source's tables may be ahead of the target's until then.
   */
  private List<Load.Loaded> loadAll(MigrationAdmin migration) throws IOException {
    StartPoint order = pipeline.replicat().start();
    boolean hasStreamed = hasStreamed();
    if ((hasStreamed && (takesDdl() || !tableChange().isEmpty()))
        || (order != null && order.adopts())) {
      return List.of();
    }
    return migration.load(
        new LoadOrder(
            null,
            request.choice().wholeDatabase()
                ? TableRecord.Creating.ALL
                : TableRecord.Creating.TABLES,
            !hasStreamed && request.consent().replaces()
                ? LoadOrder.Existing.REPLACE
                : LoadOrder.Existing.KEEP_LOADED,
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
}
