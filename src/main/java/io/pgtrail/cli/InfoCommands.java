package io.pgtrail.cli;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.GroupView;
import io.pgtrail.admin.Monitor;
import io.pgtrail.params.Words;
import java.io.IOException;
import java.util.List;

/** Commands that show how groups stand. */
final class InfoCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "INFO ALL",
              "",
              "One line for each group: its state, its lag, and the age of its checkpoint.",
              InfoCommands::all),
          new Command(
              "INFO",
              Arguments.GROUPS,
              "Shows groups: state, lag, checkpoint, an Extract's slot, warnings, and the cause of an abend.",
              InfoCommands::info),
          new Command(
              "LAG",
              Arguments.GROUPS,
              "Shows how far running groups are behind the source, and what they wait for.",
              InfoCommands::lag));

  private InfoCommands() {}

  private static void all(Words words, Session session) throws IOException {
    words.end();
    session.output().say(InfoText.ALL_HEADING);
    session
        .admin()
        .monitor()
        .all()
        .forEach(view -> session.output().show(view, InfoText.summaryLine(view)));
  }

  private static void info(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    words.end();
    session.forEach(
        groups,
        group -> {
          Monitor monitor = session.admin().monitor();
          GroupView view = monitor.view(group);
          session.output().show(view, "\n" + InfoText.group(view));
          Monitor.SlotView slot = monitor.slot(group);
          if (slot != null) {
            session.output().show(slot, "\n" + InfoText.slot(slot));
          }
        });
  }

  private static void lag(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    words.end();
    session.forEach(
        groups,
        group -> {
          GroupView view = session.admin().monitor().lag(group);
          session.output().show(view, InfoText.lag(view));
        });
  }
}
