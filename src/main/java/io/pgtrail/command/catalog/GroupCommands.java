package io.pgtrail.command.catalog;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Prompt;
import io.pgtrail.command.Session;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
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
              "%s, {%s | ETROLLOVER | TABLE schema.table, LIVE}"
                  .formatted(Arguments.GROUPS, Arguments.POSITION),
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
                  words -> Arguments.groups(words).hasWildcard() && !words.accept('!'),
                  Policy.REMOVAL.with(Prompt.CONFIRM_DELETE)));

  private GroupCommands() {}

  private static Action alter(Words words) {
    GroupSelector groups =
        Arguments.groups(
            words, "BEGIN", "EXTSEQNO", "EXTRBA", "LSN", "ETROLLOVER", "TRANLOG", "EOF", "TABLE");
    return Session.forEach(groups, alteration(words));
  }

  private static Session.GroupAction alteration(Words words) {
    if (words.accept("TABLE")) {
      TablePattern tables = words.tablePattern();
      words.expect("LIVE");
      return (group, session) -> {
        for (TableName table : session.admin().replicats().declareLive(group, tables)) {
          session.show(table, "Table " + table + " is LIVE.");
        }
      };
    }
    words.accept("TRANLOG");
    StartPoint point = words.accept("EOF") ? StartPoint.now() : Arguments.position(words);
    if (point != null) {
      return (group, session) ->
          session.show(session.admin().positions().alter(group, point), group.kind() + " altered.");
    }
    words.expect("ETROLLOVER");
    return (group, session) -> {
      session.admin().positions().rollOver(group);
      session.show(group, group.kind() + " altered.");
    };
  }

  private static Action delete(Words words) {
    GroupSelector groups = Arguments.groups(words);
    boolean force = words.accept('!');
    Action deleteAll = Session.forEach(groups, (group, session) -> delete(group, force, session));
    return session -> {
      boolean asks = !force && groups.hasWildcard() && session.prompts().isTerminal();
      if (!asks || confirms(groups.resolve(session.home()), session)) {
        deleteAll.run(session);
      }
    };
  }

  private static boolean confirms(List<Group> groups, Session session) {
    String titles = groups.stream().map(Group::title).collect(joining(", "));
    return session.prompts().agrees("Delete " + titles + "?");
  }

  private static void delete(Group group, boolean force, Session session) throws IOException {
    switch (group.kind()) {
      case EXTRACT -> session.admin().extracts().delete(group, force);
      case REPLICAT -> session.admin().replicats().delete(group, force);
      case MANAGER ->
          throw new Fault(Code.BAD_COMMAND, "Manager cannot be deleted.", "STOP MANAGER ends it.");
    }
    session.show(group, "Deleted " + group.title() + ".");
  }
}
