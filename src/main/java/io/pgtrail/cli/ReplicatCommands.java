package io.pgtrail.cli;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.ReplicatAdmin;
import io.pgtrail.change.TableName;
import io.pgtrail.home.GroupKind;
import io.pgtrail.home.StartPoint;
import io.pgtrail.params.TablePattern;
import io.pgtrail.params.Words;
import io.pgtrail.process.Log;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Setting Replicats up, and taking them down. */
final class ReplicatCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD CHECKPOINTTABLE",
              "[schema.table]",
              "Creates the checkpoint table on the target: the one named, that of GLOBALS, or pgtrail.checkpoint.",
              ReplicatCommands::addCheckpointTable),
          new Command(
              "INFO CHECKPOINTTABLE",
              "[schema.table]",
              "Shows the checkpoints that the target holds.",
              ReplicatCommands::showCheckpointTable),
          new Command(
              "ADD REPLICAT",
              "name, EXTTRAIL path [, CHECKPOINTTABLE schema.table] [, BEGIN NOW] [, PARAMS file] [, DESC 'text']",
              "Creates a Replicat. It begins at the start of the trail, or with BEGIN NOW at the first commit after this moment.",
              ReplicatCommands::add),
          new Command(
              "ALTER REPLICAT",
              "name, TABLE schema.table, LIVE",
              "Declares that tables which needed a load have been copied, so that their changes are applied from here on.",
              ReplicatCommands::alter),
          new Command(
              "DELETE REPLICAT",
              "name [!]",
              "Removes a stopped Replicat, and its checkpoint on the target. With !, also one that a namesake in another home left.",
              ReplicatCommands::delete));

  private ReplicatCommands() {}

  private static void addCheckpointTable(Words words, Session session) throws IOException {
    ReplicatAdmin.Checkpoints table =
        session.admin().replicats().addCheckpointTable(optionalTable(words));
    session
        .output()
        .show(
            table,
            table.created()
                ? "Successfully created checkpoint table " + table.table() + "."
                : "Checkpoint table " + table.table() + " already exists.");
  }

  private static void showCheckpointTable(Words words, Session session) throws IOException {
    ReplicatAdmin.Checkpoints table = session.admin().replicats().checkpoints(optionalTable(words));
    session
        .output()
        .show(
            table,
            "Checkpoint table "
                + table.table()
                + " exists."
                + table.entries().stream()
                    .map(
                        entry ->
                            "\n  %-10s source %s, sequence %d, RBA %d, LSN %s, updated %s"
                                .formatted(
                                    entry.group(),
                                    entry.source(),
                                    entry.position().sequence(),
                                    entry.position().rba(),
                                    entry.lsn(),
                                    Log.time(entry.updated())))
                    .collect(joining()));
  }

  private static @Nullable TableName optionalTable(Words words) {
    TableName name = words.atEnd() ? null : words.tableName();
    words.end();
    return name;
  }

  private static void add(Words words, Session session) throws IOException {
    Arguments.NewGroupOptions options = new Arguments.NewGroupOptions(words);
    String trail = null;
    TableName checkpointTable = null;
    while (!words.atEnd()) {
      if (words.accept("EXTTRAIL")) {
        trail = words.pathText("a trail, such as dirdat/aa");
      } else if (words.accept("CHECKPOINTTABLE")) {
        checkpointTable = words.tableName();
      } else if (words.accept("BEGIN")) {
        words.expect("NOW");
        options.startAt(StartPoint.at(Instant.now()));
      } else if (words.peek().equalsIgnoreCase("NODBCHECKPOINT")) {
        throw words.error(
            "NODBCHECKPOINT is refused: only a checkpoint that commits with the rows keeps them from being applied twice.",
            "Run ADD CHECKPOINTTABLE, and leave the option out.");
      } else if (!options.accept(words)) {
        words.end();
      }
    }
    if (trail == null) {
      throw words.unexpected("EXTTRAIL and the trail to read");
    }
    session
        .output()
        .show(
            session.admin().replicats().add(options.build(), trail, checkpointTable),
            "REPLICAT added.");
  }

  private static void alter(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(GroupKind.REPLICAT, words, "TABLE");
    words.expect("TABLE");
    TablePattern tables = words.tablePattern();
    words.expect("LIVE");
    words.end();
    session.forEach(
        groups,
        group ->
            session
                .admin()
                .replicats()
                .declareLive(group, tables)
                .forEach(table -> session.output().show(table, "Table " + table + " is LIVE.")));
  }

  private static void delete(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(GroupKind.REPLICAT, words);
    boolean force = words.accept('!');
    words.end();
    session.forEach(
        groups,
        group -> {
          session.admin().replicats().delete(group, force);
          session.output().show(group, "Deleted " + group.title() + ".");
        });
  }
}
