package io.pgtrail.command.catalog;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Prompt;
import io.pgtrail.command.Session;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.StartPoint;
import java.io.IOException;
import java.util.List;

/** The commands that alter and delete groups of any kind. */
final class GroupCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ALTER",
              Arguments.GROUPS
                  + ", {"
                  + Arguments.POSITION
                  + " | ETROLLOVER | TABLE schema.table, LIVE}",
              "Sends stopped groups to another place: a Replicat to any transaction in its trail, an Extract or a pump only forward. ETROLLOVER begins new trail files. LIVE declares that tables are as the source has them, so that a Replicat applies their changes and CUTOVER does not verify them.",
              Policy.CHANGE,
              GroupCommands::alter),
          new Command(
                  "DELETE",
                  Arguments.GROUPS + " [!]",
                  "Removes stopped groups: an Extract with its slot and publications, a Replicat with its checkpoint. Trail files stay. With !, an Extract goes even if its source cannot be reached, and a Replicat takes along the checkpoint of a namesake.",
                  Policy.REMOVAL,
                  GroupCommands::delete)
              .when(
                  "Deleting by wildcard",
                  GroupCommands::needsConfirmation,
                  Policy.REMOVAL.with(Prompt.CONFIRM_DELETE)));

  private GroupCommands() {}

  private static void alter(Words words, Session session) throws IOException {
    GroupSelector groups =
        Arguments.groups(
            words, "BEGIN", "EXTSEQNO", "EXTRBA", "LSN", "ETROLLOVER", "TRANLOG", "EOF", "TABLE");
    if (words.accept("TABLE")) {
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
      return;
    }
    words.accept("TRANLOG");
    StartPoint point = words.accept("EOF") ? StartPoint.now() : Arguments.position(words);
    if (point == null) {
      words.expect("ETROLLOVER");
    }
    words.end();
    session.forEach(
        groups,
        group -> {
          if (point == null) {
            session.admin().positions().rollOver(group);
          }
          session
              .output()
              .show(
                  point == null ? group : session.admin().positions().alter(group, point),
                  group.kind() + " altered.");
        });
  }

  private static boolean needsConfirmation(Words words) {
    return Arguments.groups(words).hasWildcard() && !words.accept('!');
  }

  private static void delete(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    boolean force = words.accept('!');
    words.end();
    if (!force
        && groups.hasWildcard()
        && session.prompts().isTerminal()
        && !session
            .prompts()
            .agrees(
                "Delete "
                    + groups.resolve(session.home()).stream()
                        .map(Group::title)
                        .collect(joining(", "))
                    + "?")) {
      return;
    }
    session.forEach(
        groups,
        group -> {
          switch (group.kind()) {
            case EXTRACT -> session.admin().extracts().delete(group, force);
            case REPLICAT -> session.admin().replicats().delete(group, force);
            case MANAGER ->
                throw words.error("Manager cannot be deleted.", "STOP MANAGER ends it.");
          }
          session.output().show(group, "Deleted " + group.title() + ".");
        });
  }
}
