package io.pgtrail.admin.setup;

import static java.util.Objects.requireNonNull;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.migrate.Task;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.load.Declaration;
import io.pgtrail.migrate.load.Handover;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Origins;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Logins;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sets Replicats and their checkpoint table up, and takes them down. */
public final class ReplicatAdmin {
  /** A checkpoint table, whether this command created it, and its rows. */
  public record Checkpoints(
      TableName table, boolean created, List<CheckpointTable.Entry> entries) {}

  private final Admin admin;
  private final Home home;
  private final Groups groups;

  public ReplicatAdmin(Admin admin) {
    this.admin = admin;
    this.home = admin.home();
    this.groups = admin.groups();
  }

  /** Without a name, that of GLOBALS. */
  public Checkpoints addCheckpointTable(@Nullable TableName name) throws IOException {
    CheckpointTable table = checkpointTable(name);
    Endpoint endpoint = admin.requireLogin();
    return Admin.on(
        endpoint,
        "create the checkpoint table",
        connection ->
            new Checkpoints(
                table.name(), table.create(connection, endpoint), table.entries(connection)));
  }

  public Checkpoints checkpoints(@Nullable TableName name) throws IOException {
    CheckpointTable table = checkpointTable(name);
    Endpoint endpoint = admin.requireLogin();
    return Admin.on(
        endpoint,
        "read the checkpoint table",
        connection -> {
          table.require(connection, endpoint);
          return new Checkpoints(table.name(), false, table.entries(connection));
        });
  }

  public TableName deleteCheckpointTable(@Nullable TableName name, boolean force)
      throws IOException {
    CheckpointTable table = checkpointTable(name);
    Endpoint endpoint = admin.requireLogin();
    return Admin.on(
        endpoint,
        "drop the checkpoint table",
        connection -> {
          table.drop(connection, endpoint, force);
          return table.name();
        });
  }

  public Group add(NewGroup request, @Nullable String trail, @Nullable TableName checkpointTable)
      throws IOException {
    try (ExclusiveLock lock = groups.lock(request.name())) {
      admin.requireNew(request.name());
      return admin
          .positions()
          .saveNew(request.as(GroupKind.REPLICAT, trail, checkpointTable(checkpointTable).name()));
    }
  }

  /**
   * Removes its rows on the target too, if that can be reached.
   *
   * @param force also if this group has never got anywhere, so that they may be those of a namesake
   */
  public void delete(Group group, boolean force) throws IOException {
    try (ExclusiveLock lock = groups.lock(group.name())) {
      // The group first: with its checkpoint gone and itself left, it would start over.
      groups.delete(group.name());
      Status.delete(home, group.name());
      TableSummary.delete(home, group.name());
      if (group.input() != null) {
        RetentionMark retentionMark = new RetentionMark(home, group);
        if (force
            || retentionMark.hasMoved()
            || Files.exists(home.processFile(group.name(), Groups.TASK_LOCK))) {
          forgetCheckpoint(group);
        }
        retentionMark.ofLoad().remove();
        retentionMark.remove();
        Files.deleteIfExists(home.processFile(group.name(), Groups.TASK_LOCK));
        Files.deleteIfExists(home.processFile(group.name(), Groups.TARGET_LOCK));
      }
    }
  }

  private void forgetCheckpoint(Group group) throws IOException {
    if (TrailReader.currentHeader(group.inputTrail(home)) == null
        && !new RetentionMark(home, group).hasMoved()) {
      return;
    }
    try {
      ExportAdmin export = ExportAdmin.of(admin, group);
      if (export != null) {
        export.forget(source(group));
        return;
      }
      onTarget(
          group,
          "remove the checkpoint",
          (connection, table, source) -> {
            table.forget(connection, source, group.name());
            Origins.drop(connection, group.uniqueName(), worker -> true);
            return true;
          });
    } catch (Fault fault) {
      admin
          .notices()
          .tell(
              Code.LEFT_BEHIND,
              fault.problem()
                  + " So any checkpoint of "
                  + group.name()
                  + " is still on the target, and a new Replicat of that name would go on from there.");
    }
  }

  /** Takes the operator's word that these tables have been copied. Works while the group runs. */
  public List<TableName> declareLive(Group group, TablePattern tables) throws IOException {
    groups.require(GroupKind.REPLICAT, group.name());
    ExportAdmin export = ExportAdmin.of(admin, group);
    List<TableName> declared =
        export != null
            ? export.declareLive(source(group), tables)
            : declareInDatabase(group, tables);
    if (declared.isEmpty()) {
      throw new Fault(
          Code.TABLE_UNKNOWN,
          "No table of " + group.title() + " that matches " + tables + " needs a load.",
          "INFO " + group.title() + " lists those that do.");
    }
    try (Task task = Task.begin(home, group.name(), new TaskProgress())) {
      new TaskLog(home, group.name()).settle(declared);
    }
    return declared;
  }

  private List<TableName> declareInDatabase(Group group, TablePattern tables) throws IOException {
    ReplicatParameters parameters = group.replicatParameters(home);
    Endpoint target = Logins.resolve(home, parameters.common());
    SourceId source = source(group);
    TableMap map = new TableMap(parameters, source.database(), home.globals().schema());
    try (Task task = Task.begin(home, group.name(), new TaskProgress())) {
      new Handover(home, group, parameters, target, source, admin.notices()).settle();
      return onTarget(
          group,
          "change the tables' states",
          (connection, table, unused) -> {
            Control control = new Control(connection, table, source, group.name());
            List<TableName> declared =
                Sql.inTransaction(
                    connection,
                    () -> Declaration.make(control, connection, map, tables, group.name()));
            TableSummary.of(control.records().states(), map, group.name())
                .write(home, group.name());
            return declared;
          });
    }
  }

  @FunctionalInterface
  private interface TargetWork<T> {
    T run(Connection connection, CheckpointTable table, SourceId source) throws SQLException;
  }

  private SourceId source(Group group) throws IOException {
    TrailHeader header = TrailReader.currentHeader(home.trail(requireNonNull(group.input())));
    if (header == null) {
      throw new Fault(
          Code.TRAIL_FILE_MISSING,
          "Trail " + group.input() + " has no files.",
          "Start its writer first.");
    }
    return header.source();
  }

  /** By the group's own login where it has one, as the session's may be to another database. */
  private <T> T onTarget(Group group, String doing, TargetWork<T> work) throws IOException {
    SourceId source = source(group);
    Endpoint endpoint =
        Files.exists(group.parameterPath(home))
            ? Logins.resolve(home, group.replicatParameters(home).common())
            : admin.requireLogin();
    return Admin.on(
        endpoint,
        doing,
        connection -> work.run(connection, checkpointTable(group.checkpointTable()), source));
  }

  private CheckpointTable checkpointTable(@Nullable TableName name) throws IOException {
    return new CheckpointTable(name != null ? name : home.globals().checkpointTable());
  }
}
