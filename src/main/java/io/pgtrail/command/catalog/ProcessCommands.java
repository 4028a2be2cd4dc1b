package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.ProcessAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Access;
import io.pgtrail.command.Session;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.StartPoint;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The commands that start and stop processes. */
final class ProcessCommands {
  private static final String SKIPS =
      " [, SKIPTRANSACTION | APPLYTRANSACTION | ATCSN lsn | AFTERCSN lsn]";

  private static final String[] START_OPTIONS = {
    "SKIPTRANSACTION",
    "APPLYTRANSACTION",
    "ATCSN",
    "AFTERCSN",
    "FILTERDUPTRANSACTIONS",
    "NOFILTERDUPTRANSACTIONS"
  };
  private static final Policy STOPPING = Policy.CHANGE.with(Policy.Prompt.SCRIPTED_YES);

  static final String ENDING_MANAGER = "Ending Manager, which serves this connection,";

  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "START",
              Arguments.GROUPS_OR_MANAGER + SKIPS,
              "Starts groups in the background, and returns once they work or have failed. ATCSN passes over the transactions that committed before that LSN, and AFTERCSN that one too. SKIPTRANSACTION puts a Replicat's next transaction in the discard file, and APPLYTRANSACTION lets through the one before which STOPBEFORE has stopped it.",
              Policy.CHANGE,
              words -> start(words, (group, session) -> {})),
          new Command(
                  "RESTART",
                  Arguments.GROUPS_OR_MANAGER + SKIPS,
                  "STOP, then START.",
                  Policy.CHANGE,
                  words -> start(words, ProcessCommands::stop))
              .when(
                  ENDING_MANAGER,
                  words -> includesManager(Arguments.groups(words, START_OPTIONS)),
                  Policy.HOST_CHANGE),
          new Command(
                  "STOP",
                  Arguments.GROUPS_OR_MANAGER + " [!]",
                  "Stops groups at a transaction's end, and returns once they have stopped. Groups outlive their Manager.",
                  STOPPING,
                  words -> end(words, ProcessCommands::stop))
              .when(ENDING_MANAGER, ProcessCommands::namesManager, STOPPING.with(Access.HOST_ONLY)),
          new Command(
                  "KILL",
                  Arguments.GROUPS_OR_MANAGER,
                  "Ends processes at once. Nothing is lost, and Manager does not restart them.",
                  Policy.CHANGE,
                  words -> end(words, ProcessCommands::kill))
              .when(ENDING_MANAGER, ProcessCommands::namesManager, Policy.HOST_CHANGE));

  private ProcessCommands() {}

  private static boolean namesManager(Words words) {
    return includesManager(Arguments.groups(words));
  }

  /** Manager can be named anywhere in a list of groups, but no wildcard matches it. */
  static boolean includesManager(GroupSelector groups) {
    return groups.patterns().stream().anyMatch(name -> name.matches("(?iu)MGR|MANAGER"));
  }

  private static Action start(Words words, Session.GroupAction first) {
    GroupSelector groups = Arguments.groups(words, START_OPTIONS);
    boolean releases = words.accept("APPLYTRANSACTION");
    StartPoint skip = releases ? null : skip(words);
    if (words.accept("FILTERDUPTRANSACTIONS") || words.accept("NOFILTERDUPTRANSACTIONS")) {
      words.note("FILTERDUPTRANSACTIONS has no effect: a trail never holds a transaction twice.");
    }
    words.accept('!');
    words.end();
    if (skip != null && groups.kind() == GroupKind.MANAGER) {
      throw words.error("Manager has no position.", "Leave the option out.");
    }
    return Session.forEach(
        groups,
        (group, session) -> {
          first.run(group, session);
          if (releases) {
            session.admin().positions().releaseBrake(group);
          }
          ProcessAdmin.Outcome outcome = session.admin().processes().start(group, skip);
          String obstacle = outcome.group().waitingFor();
          String started =
              group.kind() == GroupKind.MANAGER ? "Manager started." : group.title() + " starting";
          session.show(
              outcome,
              (outcome.changed() ? started : group.title() + " is already running.")
                  + (obstacle == null ? "" : "\nIt is waiting for: " + obstacle));
        });
  }

  private static @Nullable StartPoint skip(Words words) {
    if (words.accept("SKIPTRANSACTION")) {
      return StartPoint.afterNextTransaction();
    }
    if (words.accept("ATCSN")) {
      return StartPoint.at(words.lsn());
    }
    return words.accept("AFTERCSN") ? StartPoint.at(new Lsn(words.lsn().value() + 1)) : null;
  }

  private static Action end(Words words, Session.GroupAction how) {
    GroupSelector groups = Arguments.groups(words);
    words.accept('!');
    return Session.forEach(groups, how);
  }

  static void stop(Group group, Session session) throws IOException {
    ProcessAdmin.Outcome outcome = session.admin().processes().stop(group, false);
    String ending = group.kind() == GroupKind.MANAGER ? "\nManager stopped." : "";
    String done = "Sending STOP request to " + group.title() + " ...\nRequest processed." + ending;
    session.show(outcome, outcome.changed() ? done : group.title() + " is already stopped.");
  }

  private static void kill(Group group, Session session) throws IOException {
    ProcessAdmin.Outcome outcome = session.admin().processes().stop(group, true);
    String done = "Killed " + group.title() + ".";
    session.show(outcome, outcome.changed() ? done : group.title() + " is already stopped.");
  }
}
