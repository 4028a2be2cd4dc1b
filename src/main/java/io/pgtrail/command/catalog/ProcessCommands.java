package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.ProcessAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Access;
import io.pgtrail.command.Session;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.StartPoint;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The commands that start and stop processes. */
final class ProcessCommands {
  private static final String SKIPS = " [, SKIPTRANSACTION | ATCSN lsn | AFTERCSN lsn]";

  private static final String[] START_OPTIONS = {
    "SKIPTRANSACTION", "ATCSN", "AFTERCSN", "FILTERDUPTRANSACTIONS", "NOFILTERDUPTRANSACTIONS"
  };
  private static final Policy STOPPING = Policy.CHANGE.with(Policy.Prompt.SCRIPTED_YES);

  static final String ENDING_MANAGER = "Ending Manager, which serves this connection,";

  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "START",
              Arguments.GROUPS_OR_MANAGER + SKIPS,
              "Starts groups in the background, and returns once they work or have failed. ATCSN passes over the transactions that committed before that LSN, and AFTERCSN that one too. SKIPTRANSACTION puts a Replicat's next transaction in the discard file.",
              Policy.CHANGE,
              (words, session) -> start(words, session, false)),
          new Command(
                  "RESTART",
                  Arguments.GROUPS_OR_MANAGER + SKIPS,
                  "STOP, then START.",
                  Policy.CHANGE,
                  (words, session) -> start(words, session, true))
              .when(
                  ENDING_MANAGER,
                  words -> includesManager(Arguments.groups(words, START_OPTIONS)),
                  Policy.CHANGE.with(Access.HOST_ONLY)),
          new Command(
                  "STOP",
                  Arguments.GROUPS_OR_MANAGER + " [!]",
                  "Stops groups at a transaction's end, and returns once they have stopped. Groups outlive their Manager.",
                  STOPPING,
                  (words, session) -> end(words, session, false))
              .when(ENDING_MANAGER, ProcessCommands::namesManager, STOPPING.with(Access.HOST_ONLY)),
          new Command(
                  "KILL",
                  Arguments.GROUPS_OR_MANAGER,
                  "Ends processes at once. Nothing is lost, and Manager does not restart them.",
                  Policy.CHANGE,
                  (words, session) -> end(words, session, true))
              .when(
                  ENDING_MANAGER,
                  ProcessCommands::namesManager,
                  Policy.CHANGE.with(Access.HOST_ONLY)));

  private ProcessCommands() {}

  private static boolean namesManager(Words words) {
    return includesManager(Arguments.groups(words));
  }

  /** Manager can be named anywhere in a list of groups, but no wildcard matches it. */
  static boolean includesManager(GroupSelector groups) {
    return groups.patterns().stream()
        .anyMatch(
            name ->
                name.equalsIgnoreCase(GroupName.MANAGER.value())
                    || name.equalsIgnoreCase("MANAGER"));
  }

  private static void start(Words words, Session session, boolean stopFirst) throws IOException {
    GroupSelector groups = Arguments.groups(words, START_OPTIONS);
    StartPoint skip = skip(words);
    if (words.accept("FILTERDUPTRANSACTIONS") || words.accept("NOFILTERDUPTRANSACTIONS")) {
      words.note("FILTERDUPTRANSACTIONS has no effect: a trail never holds a transaction twice.");
    }
    words.accept('!');
    words.end();
    if (skip != null && groups.kind() == GroupKind.MANAGER) {
      throw words.error("Manager has no position.", "Leave the option out.");
    }
    session.forEach(
        groups,
        group -> {
          if (stopFirst) {
            stop(group, session, false);
          }
          ProcessAdmin.Outcome outcome = session.admin().processes().start(group, skip);
          String obstacle = outcome.group().waitingFor();
          String started =
              group.kind() == GroupKind.MANAGER ? "Manager started." : group.title() + " starting";
          session
              .output()
              .show(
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

  private static void end(Words words, Session session, boolean kill) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    words.accept('!');
    words.end();
    session.forEach(groups, group -> stop(group, session, kill));
  }

  static void stop(Group group, Session session, boolean kill) throws IOException {
    ProcessAdmin.Outcome outcome = session.admin().processes().stop(group, kill);
    String done =
        kill
            ? "Killed " + group.title() + "."
            : "Sending STOP request to "
                + group.title()
                + " ...\nRequest processed."
                + (group.kind() == GroupKind.MANAGER ? "\nManager stopped." : "");
    session
        .output()
        .show(outcome, outcome.changed() ? done : group.title() + " is already stopped.");
  }
}
