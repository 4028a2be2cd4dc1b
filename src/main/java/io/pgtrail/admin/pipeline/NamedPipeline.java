package io.pgtrail.admin.pipeline;

import static java.util.Objects.requireNonNull;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.setup.ExtractAdmin;
import io.pgtrail.admin.setup.NewGroup;
import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.Login;
import io.pgtrail.extract.Registration;
import io.pgtrail.extract.SourceCheck;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.extract.slot.Registrar;
import io.pgtrail.extract.slot.Takeover;
import io.pgtrail.migrate.Task;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Origins;
import io.pgtrail.runtime.Launcher;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.schema.Catalog;
import io.pgtrail.target.postgres.TargetReadiness;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.GroupRows;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailReaders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An Extract, its trail and a Replicat that share a name. Every set-up step is idempotent. */
public final class NamedPipeline {
  private static final int MAX_NAME_CHARACTERS = GroupName.MAX_CHARACTERS - 2;

  /** The two databases, by the words of the options and aliases. */
  enum Side {
    SOURCE,
    TARGET;

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private final Admin admin;
  private final Home home;
  private final GroupName name;
  private final GroupName extract;
  private final GroupName replicat;
  private final PipelineFiles files;

  NamedPipeline(Admin admin, String name) {
    this.admin = admin;
    this.home = admin.home();
    this.name = new GroupName(name.substring(0, Math.min(MAX_NAME_CHARACTERS, name.length())));
    this.extract = new GroupName(this.name + "_E");
    this.replicat = new GroupName(this.name + "_R");
    this.files = new PipelineFiles(home, this.name, extract, replicat, trail());
  }

  /** Returns the pipeline that a set-up has made with this Replicat, or null if none has. */
  public static @Nullable NamedPipeline ofReplicat(Admin admin, GroupName replicat)
      throws IOException {
    NamedPipeline pipeline =
        replicat.value().endsWith("_R")
            ? new NamedPipeline(admin, replicat.value().replaceFirst("_R$", ""))
            : null;
    return pipeline != null && pipeline.choice() != null ? pipeline : null;
  }

  public String name() {
    return name.lowerCase();
  }

  /**
   * Returns the latest, also if its load has not ended. It is null if no set-up has written the
   * files.
   */
  public @Nullable PipelineChoice choice() throws IOException {
    return files.choices().stream().reduce((earlier, later) -> later).orElse(null);
  }

  PipelineFiles files() {
    return files;
  }

  public List<GroupName> groups() {
    return List.of(extract, replicat);
  }

  public Group extract() throws IOException {
    return admin.groups().require(GroupKind.EXTRACT, extract);
  }

  public Group replicat() throws IOException {
    return admin.groups().require(GroupKind.REPLICAT, replicat);
  }

  String trail() {
    return "dirdat/" + name.lowerCase() + "_";
  }

  Path ddlScript() {
    return DdlCapture.scriptFile(home, extract);
  }

  String alias(Side side) {
    return name.lowerCase() + "_" + side;
  }

  /** Whether a set-up has at least begun. */
  public boolean exists() throws IOException {
    return Files.exists(home.parameterPath(extract))
        || admin.groups().find(extract) != null
        || admin.groups().find(replicat) != null;
  }

  /** Checks both parameter files, since an interrupted set-up or removal leaves only one. */
  boolean hasHeading(String heading) throws IOException {
    for (GroupName group : groups()) {
      if (files.lines(group).stream().limit(1).anyMatch(("-- " + heading)::equals)) {
        return true;
      }
    }
    return false;
  }

  /** Adding the Replicat is the last step, so its presence shows that the set-up finished. */
  boolean isSetUp() throws IOException {
    return admin.groups().find(replicat) != null;
  }

  String extractFile(String heading, String statements) {
    return "-- %s\nEXTRACT %s\nUSERIDALIAS %s\nEXTTRAIL %s\n%s"
        .formatted(heading, extract, alias(Side.SOURCE), trail(), statements);
  }

  String replicatFile(String heading, String statements) {
    return "-- %s\nREPLICAT %s\nUSERIDALIAS %s\n%s"
        .formatted(heading, replicat, alias(Side.TARGET), statements);
  }

  /** Checks the source, ignoring missing replica identities, which the set-up adds. */
  void checkSource(
      Connection connection, Endpoint source, ExtractParameters parameters, Findings findings)
      throws SQLException, IOException {
    Findings all = new Findings();
    new SourceCheck(home, extract, parameters, source, all).run(connection);
    all.errors().stream()
        .filter(error -> error.code() != Code.NO_REPLICA_IDENTITY)
        .forEach(findings::error);
    for (Findings.Finding finding : all.all()) {
      Code code = Code.of(finding.code());
      if (finding.severity() == Code.Severity.WARNING && code == Code.RIGHT_MISSING) {
        // An Extract can do without reading its tables, and a pipeline that is loaded and verified
        // cannot.
        findings.error(new Fault(code, finding.problem(), finding.remedy()));
      } else if (finding.severity() == Code.Severity.WARNING && code != Code.NO_REPLICA_IDENTITY) {
        findings.warning(code, finding.problem(), finding.remedy());
      }
    }
  }

  void checkTarget(Endpoint target, List<List<TableName>> tables, Findings findings)
      throws IOException {
    TargetReadiness.check(
        target, new CheckpointTable(home.globals().checkpointTable()), tables, findings);
  }

  /** Throws if other groups read the trail, because a removal would delete it under them. */
  public void requireNoOtherReader() throws IOException {
    Set<String> others = TrailReaders.groups(home.trail(trail()));
    others.remove(replicat.value());
    if (!others.isEmpty()) {
      throw new Fault(
          Code.TRAIL_IN_USE,
          "Trail " + trail() + " is also read by " + Listing.of(others) + ". Nothing was removed.",
          "Let that finish, DELETE it, and try again. If it is gone, remove its hidden .reader file beside the trail.");
    }
  }

  private Set<String> readers() throws IOException {
    Trail own = home.trail(trail());
    return Files.isDirectory(own.directory()) ? TrailReaders.all(own).keySet() : Set.of();
  }

  /** Compares names only, since an interrupted removal leaves the entry of a deleted Replicat. */
  private boolean isOwn(String reader) {
    return reader.startsWith(replicat + ".");
  }

  /**
   * Creates the groups and the slot. Changes are captured from this point on, or with ADOPT from
   * where a lost home has left off.
   */
  void setUp(
      Endpoint source,
      Endpoint target,
      String extractFile,
      String replicatFile,
      ExtractAdmin.SlotOrigin origin)
      throws IOException {
    admin.createSubdirectories();
    Task.run(
        home,
        extract,
        TaskLog.Kind.SETUP,
        "the command that set it up",
        new TaskProgress(),
        log -> {
          takeSteps(source, target, extractFile, replicatFile, origin, log);
          return true;
        });
  }

  private void takeSteps(
      Endpoint source,
      Endpoint target,
      String extractFile,
      String replicatFile,
      ExtractAdmin.SlotOrigin origin,
      TaskLog log)
      throws IOException {
    log.step("Writing the logins and the parameter files");
    store(Side.SOURCE, source);
    store(Side.TARGET, target);
    files.write(replicat, replicatFile);
    files.write(extract, extractFile);
    log.step("Creating the checkpoint table");
    admin.as(target).replicats().addCheckpointTable(null);
    log.step("Registering the Extract");
    if (admin.groups().find(extract) == null) {
      admin.extracts().add(new NewGroup(extract), new Role.Capture());
    }
    if (extract().outputs().isEmpty()) {
      admin.trails().add(extract, trail(), false, 100, 0);
    }
    Registration registration = Registration.read(home, extract);
    if (registration == null || registration.consistentPoint() == null) {
      admin.as(source).extracts().register(extract, null, origin);
    }
    log.step("Adding the Replicat");
    CheckpointTable checkpoints = new CheckpointTable(home.globals().checkpointTable());
    Registration made = requireNonNull(Registration.read(home, extract));
    boolean adopts = made.takeovers() > 0;
    boolean isKnown =
        Admin.on(
            admin.as(target).requireLogin(),
            "read the checkpoints",
            connection -> checkpoints.knows(connection, made.trailSource(), replicat));
    if (isKnown && !adopts) {
      throw new Fault(
          Code.GROUP_EXISTS,
          "Another home has a pipeline " + name + " between these two databases.",
          "Remove that one first.");
    }
    boolean hasCheckpoint =
        isKnown
            && Admin.on(
                admin.as(target).requireLogin(),
                "read the checkpoints",
                connection ->
                    new GroupRows(checkpoints, made.trailSource(), replicat)
                        .checkpointLsn(connection)
                        .isPresent());
    NewGroup group = new NewGroup(replicat);
    admin
        .replicats()
        .add(
            hasCheckpoint ? group.adopting() : group,
            new Role.Replicat(trail(), checkpoints.name()));
  }

  private Takeover takeover(Endpoint source) {
    return new Takeover(new Registrar(home, extract, source, admin.notices()));
  }

  /** Fails unless a lost home has left this pipeline's slot on the source. */
  void requireLeftOn(Endpoint source) throws IOException {
    if (Registration.read(home, extract) == null) {
      takeover(source).find();
    }
  }

  /**
   * Removes from both servers what a lost home has left. The slot goes last, since it shows what is
   * left.
   */
  void removeLeft(Endpoint source, Endpoint target) throws IOException {
    SourceId trailSource = takeover(source).find().trailSource();
    CheckpointTable checkpoints = new CheckpointTable(home.globals().checkpointTable());
    Admin.on(
        target,
        "remove the checkpoint",
        connection -> {
          if (new Catalog(connection).table(checkpoints.name()).isPresent()) {
            checkpoints.forget(connection, trailSource, replicat);
          }
          Origins.dropIdleNamesakes(connection, replicat, "");
          return true;
        });
    takeover(source).remove();
  }

  void store(Side side, Endpoint endpoint) throws IOException {
    admin
        .credentials()
        .put(
            endpoint.url(),
            null,
            Logins.passwordSourceOf(endpoint),
            alias(side),
            Login.DEFAULT_DOMAIN,
            true);
  }

  public void stop() throws IOException {
    for (GroupName group : List.of(replicat, extract)) {
      new Launcher(home).end(group, false);
    }
  }

  /** Removes the pipeline from both servers and from the home. The target's tables stay. */
  public void remove() throws IOException {
    files.takeFromManager();
    stop();
    if (admin.groups().find(replicat) != null) {
      admin.replicats().delete(replicat(), !admin.extracts().isTakenOver(extract));
    }
    if (admin.groups().find(extract) != null) {
      admin.extracts().delete(extract(), false);
    }
    for (String reader : readers()) {
      if (isOwn(reader)) {
        TrailReaders.remove(home.trail(trail()), reader);
      }
    }
    home.trail(trail()).delete();
    for (Side side : Side.values()) {
      admin.credentials().deleteIfPresent(alias(side));
    }
    DurableFiles.delete(home.checkpointFile(extract, Groups.TASKS));
    files.remove();
  }
}
