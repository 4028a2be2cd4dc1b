package io.pgtrail.cli;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.ProcessAdmin;
import io.pgtrail.params.Words;
import java.io.IOException;
import java.util.List;

/** Starting and stopping groups. */
final class ProcessCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "START",
              Arguments.GROUPS,
              "Starts groups in the background, and returns once they work or have failed.",
              ProcessCommands::start),
          new Command(
              "STOP",
              Arguments.GROUPS + " [!]",
              "Stops groups at a transaction's end, and returns once they have stopped.",
              ProcessCommands::stop));

  private ProcessCommands() {}

  private static void start(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    words.end();
    session.forEach(
        groups,
        group -> {
          ProcessAdmin.Outcome outcome = session.admin().processes().start(group);
          String obstacle = outcome.group().waitingFor();
          session
              .output()
              .show(
                  outcome,
                  group.title()
                      + (outcome.changed() ? " starting" : " is already running.")
                      + (obstacle == null ? "" : "\nIt is waiting for: " + obstacle));
        });
  }

  private static void stop(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    words.accept('!');
    words.end();
    session.forEach(
        groups,
        group -> {
          ProcessAdmin.Outcome outcome = session.admin().processes().stop(group, false);
          session
              .output()
              .show(
                  outcome,
                  outcome.changed()
                      ? "Sending STOP request to " + group.title() + " ...\nRequest processed."
                      : group.title() + " is already stopped.");
        });
  }
}
