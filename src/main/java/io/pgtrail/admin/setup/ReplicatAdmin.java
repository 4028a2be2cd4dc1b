package io.pgtrail.admin.setup;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.migrate.Task;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.load.Declaration;
import io.pgtrail.migrate.load.Handover;
import io.pgtrail.migrate.undo.Undo;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.disk.ExclusiveLock;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.runtime.status.RetentionMark;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.Target;
import io.pgtrail.target.postgres.PostgresTarget;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import io.pgtrail.target.postgres.checkpoint.Control;
import io.pgtrail.target.state.TableSummary;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sets Replicats and their checkpoint table up, and takes them down. */
public record ReplicatAdmin(Admin admin, Home home, Groups groups) {
  /** A checkpoint table, whether this command created it, and its rows. */
  public record Checkpoints(
      TableName table, boolean created, List<CheckpointTable.Entry> entries) {}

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

  public Group add(NewGroup request, Role role) throws IOException {
    try (ExclusiveLock lock = groups.lock(request.name())) {
      admin.requireNew(request.name());
      return admin.positions().saveNew(request.as(role));
    }
  }

  /**
   * Removes its rows on the target too, if that can be reached.
   *
   * @param force also if this group has never got anywhere, so that they may be those of a namesake
   */
  public void delete(Group group, boolean force) throws IOException {
    try (ExclusiveLock lock = groups.lock(group.name())) {
      // The group goes first, since one that outlived its checkpoint would start over.
      groups.delete(group.name());
      Status.delete(home, group.name());
      TableSummary.delete(home, group.name());
      if (group.input() != null) {
        RetentionMark retentionMark = new RetentionMark(home, group);
        if (force
            || retentionMark.hasMoved()
            || Files.exists(home.processFile(group.name(), Groups.TASK_LOCK))) {
          forgetCheckpoint(group, force);
        }
        retentionMark.ofLoad().remove();
        retentionMark.remove();
        Files.deleteIfExists(home.processFile(group.name(), Groups.TASK_LOCK));
        Files.deleteIfExists(home.processFile(group.name(), Groups.TARGET_LOCK));
      }
    }
  }

  private void forgetCheckpoint(Group group, boolean force) throws IOException {
    if (TrailReader.currentHeader(group.inputTrail(home)) == null
        && !new RetentionMark(home, group).hasMoved()) {
      return;
    }
    try {
      if (!Files.exists(group.parameterPath(home))) {
        PostgresTarget.forget(admin.requireLogin(), group, source(group));
        return;
      }
      try (Task task = Task.begin(home, group.name(), new TaskProgress())) {
        Target target = replicat(group).target();
        TrailHeader header = header(group);
        Checkpoint stored = force ? null : target.checkpoint(header.source());
        if (stored == null || stored.incarnation().equals(header.incarnation())) {
          target.forget(header.source());
        } else {
          admin.tell(
              Code.LEFT_BEHIND,
              "The checkpoint of %s stays on the target, since a group on another trail has it now."
                  .formatted(group.name()));
        }
      }
    } catch (Fault fault) {
      admin.tell(
          Code.LEFT_BEHIND,
          "%s So any checkpoint of %s is still on the target, and a new Replicat of that name would go on from there."
              .formatted(fault.problem(), group.name()));
    }
  }

  /** Takes the operator's word that these tables have been copied. Works while the group runs. */
  public List<TableName> declareLive(Group group, TablePattern tables) throws IOException {
    Replicat replicat = replicat(groups.require(GroupKind.REPLICAT, group.name()));
    SourceId source = source(group);
    try (Task task = Task.begin(home, group.name(), new TaskProgress())) {
      List<TableName> declared =
          replicat.target() instanceof PostgresTarget database
              ? declareInDatabase(replicat, database, source, tables)
              : Declaration.make(replicat, source, tables);
      if (declared.isEmpty()) {
        throw new Fault(
            Code.TABLE_UNKNOWN,
            "No table of " + group.title() + " that matches " + tables + " needs a load.",
            "INFO " + group.title() + " lists those that do.");
      }
      new TaskLog(home, group.name()).settle(declared);
      return declared;
    }
  }

  /** Writes the SQL that reverses the next transaction of a stopped Replicat. */
  public void printUndo(GroupName name, Writer out) throws IOException {
    Undo.print(
        home,
        replicat(groups.require(GroupKind.REPLICAT, name)),
        out,
        Runtime.getRuntime().maxMemory() / 4);
  }

  private Replicat replicat(Group group) throws IOException {
    return Replicat.of(home, group, group.replicatParameters(home), admin.notices());
  }

  private List<TableName> declareInDatabase(
      Replicat replicat, PostgresTarget target, SourceId source, TablePattern tables)
      throws IOException {
    new Handover(home, replicat, source).settle();
    GroupName name = replicat.group().name();
    return Admin.on(
        target.endpoint(),
        "change the tables' states",
        connection -> {
          Control control = new Control(connection, target.checkpoints(), source, name);
          List<TableName> declared =
              Sql.inTransaction(
                  connection,
                  () -> Declaration.make(control, connection, replicat.map(source), tables, name));
          TableSummary.of(control.records().states(), replicat.map(source), name).write(home, name);
          return declared;
        });
  }

  private SourceId source(Group group) throws IOException {
    return header(group).source();
  }

  private TrailHeader header(Group group) throws IOException {
    TrailHeader header = TrailReader.currentHeader(group.inputTrail(home));
    if (header == null) {
      throw new Fault(
          Code.TRAIL_FILE_MISSING,
          "Trail " + group.input() + " has no files.",
          "Start its writer first.");
    }
    return header;
  }

  /** Without a name, that of GLOBALS. */
  public CheckpointTable checkpointTable(@Nullable TableName name) throws IOException {
    return new CheckpointTable(name != null ? name : home.globals().checkpointTable());
  }
}
