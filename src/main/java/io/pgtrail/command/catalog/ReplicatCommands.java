package io.pgtrail.command.catalog;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.setup.NewGroup;
import io.pgtrail.admin.setup.ReplicatAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.Role;
import io.pgtrail.runtime.log.Log;
import io.pgtrail.target.postgres.checkpoint.CheckpointTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The commands for Replicats and checkpoint tables. */
final class ReplicatCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD CHECKPOINTTABLE",
              "[schema.table]",
              "Creates the checkpoint table on the target: the one named, that of GLOBALS, or pgtrail.checkpoint.",
              Policy.CHANGE,
              ReplicatCommands::addCheckpointTable),
          new Command(
              "INFO CHECKPOINTTABLE",
              "[schema.table]",
              "Shows the checkpoints that the target holds.",
              Policy.QUERY,
              ReplicatCommands::showCheckpointTable),
          new Command(
              "DELETE CHECKPOINTTABLE",
              "[schema.table] [!]",
              "Drops the checkpoint table; with !, even if it still holds checkpoints.",
              Policy.REMOVAL,
              ReplicatCommands::deleteCheckpointTable),
          new Command(
              "ADD REPLICAT",
              "name, {EXTTRAIL path | EXTFILE path | SPECIALRUN} [, CHECKPOINTTABLE schema.table] [, "
                  + Arguments.POSITION
                  + " | ADOPT] [, PARAMS file] [, DESC 'text']",
              "Creates a Replicat. It begins at the start of the trail unless it is given a place, or told to ADOPT the checkpoint of its namesake. With EXTFILE or SPECIALRUN it applies the files of a load, and then ends.",
              Policy.CHANGE,
              ReplicatCommands::add),
          new Command(
              "ADD HEARTBEATTABLE",
              "[TARGETONLY]",
              "Has nothing to do: heartbeats always travel in the trail, with no table and no scheduler.",
              Policy.CHANGE,
              ReplicatCommands::addHeartbeatTable));

  private ReplicatCommands() {}

  private static Action addCheckpointTable(Words words) {
    TableName name = words.atEnd() ? null : words.tableName();
    return session -> {
      ReplicatAdmin.Checkpoints table = session.admin().replicats().addCheckpointTable(name);
      session.show(
          table,
          table.created()
              ? "Successfully created checkpoint table " + table.table() + "."
              : "Checkpoint table " + table.table() + " already exists.");
    };
  }

  private static Action showCheckpointTable(Words words) {
    TableName name = words.atEnd() ? null : words.tableName();
    return session -> {
      ReplicatAdmin.Checkpoints table = session.admin().replicats().checkpoints(name);
      String rows = table.entries().stream().map(ReplicatCommands::describe).collect(joining());
      session.show(table, "Checkpoint table " + table.table() + " exists." + rows);
    };
  }

  private static String describe(CheckpointTable.Entry entry) {
    return InfoText.format(
        "\n  %-10s source %s, sequence %d, RBA %d, LSN %s, updated %s",
        entry.group(),
        entry.source(),
        entry.position().sequence(),
        entry.position().rba(),
        entry.lsn(),
        Log.time(entry.updated()));
  }

  private static Action add(Words words) {
    Arguments.NewGroupOptions options = new Arguments.NewGroupOptions(words);
    String trail = null;
    boolean task = false;
    boolean adopts = false;
    TableName checkpointTable = null;
    while (!words.atEnd()) {
      if (words.accept("EXTTRAIL")) {
        trail = words.pathText("a trail, such as dirdat/aa");
      } else if (words.accept("EXTFILE")) {
        trail = words.pathText("the files of a load");
        task = true;
      } else if (words.accept("ADOPT")) {
        adopts = true;
      } else if (words.accept("SPECIALRUN")) {
        task = true;
      } else if (words.accept("CHECKPOINTTABLE")) {
        checkpointTable = words.tableName();
      } else if (words.acceptOneOf("PARALLEL", "INTEGRATED", "COORDINATED") != null) {
        if (words.accept("MAXTHREADS")) {
          words.integer("MAXTHREADS", 1, 500);
        }
        words.note(
            "PARALLEL, INTEGRATED and COORDINATED have no effect: there is one kind of Replicat.");
      } else if (words.peek().equalsIgnoreCase("NODBCHECKPOINT")) {
        throw words.error(
            "NODBCHECKPOINT is refused: only a checkpoint that commits with the rows keeps them from being applied twice.",
            "Run ADD CHECKPOINTTABLE, and leave the option out.");
      } else if (!options.accept(words)) {
        words.end();
      }
    }
    if (trail == null && !task) {
      throw words.unexpected("EXTTRAIL and the trail to read");
    }
    NewGroup group = options.build();
    if (adopts && (task || group.start() != null)) {
      throw words.error(
          "with ADOPT, the checkpoint says where the Replicat of a trail begins.",
          "Leave the other option out.");
    }
    return add(adopts ? group.adopting() : group, task, trail, checkpointTable);
  }

  private static Action add(
      NewGroup group, boolean task, @Nullable String trail, @Nullable TableName checkpointTable) {
    return session -> {
      ReplicatAdmin replicats = session.admin().replicats();
      TableName table = replicats.checkpointTable(checkpointTable).name();
      Role role =
          task
              ? new Role.LoadReplicat(trail, table)
              : new Role.Replicat(requireNonNull(trail), table);
      session.show(replicats.add(group, role), "REPLICAT added.");
    };
  }

  private static Action deleteCheckpointTable(Words words) {
    TableName name = words.atEnd() || words.peek().equals("!") ? null : words.tableName();
    boolean force = words.accept('!');
    return session -> {
      TableName dropped = session.admin().replicats().deleteCheckpointTable(name, force);
      session.show(dropped, "Successfully deleted checkpoint table " + dropped + ".");
    };
  }

  private static Action addHeartbeatTable(Words words) {
    words.rest();
    words.note(
        "No heartbeat table is needed: heartbeats always travel in the trail, and LAG and INFO use them.");
    return Action.NOTHING;
  }
}
