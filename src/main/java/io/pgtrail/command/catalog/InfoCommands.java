package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** INFO, STATUS and LAG, which show the state of groups. */
final class InfoCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "INFO ALL",
              "",
              "One line for Manager and each group: its state, its lag, and the age of its checkpoint.",
              Policy.QUERY,
              InfoCommands::all),
          new Command(
              "INFO",
              Arguments.GROUPS_OR_MANAGER + " [, DETAIL | SHOWCH]",
              "Shows groups: state, lag, checkpoint, an Extract's slot, warnings, and the cause of an abend. DETAIL adds trails and files, SHOWCH the checkpoints.",
              Policy.QUERY,
              InfoCommands::info),
          new Command("STATUS ALL", "", "The same as INFO ALL.", Policy.QUERY, InfoCommands::all),
          new Command(
              "STATUS",
              Arguments.GROUPS_OR_MANAGER,
              "Says in one line whether a group runs.",
              Policy.QUERY,
              InfoCommands::status),
          new Command(
              "LAG",
              Arguments.GROUPS,
              "Shows how far running groups are behind the source, and what they wait for.",
              Policy.QUERY,
              InfoCommands::lag));

  private InfoCommands() {}

  private static void all(Words words, Session session) throws IOException {
    words.accept("ALLPROCESSES", "TASKS");
    words.end();
    session.output().say(InfoText.ALL_HEADING);
    session
        .admin()
        .monitor()
        .all()
        .forEach(view -> session.output().show(view, InfoText.summaryLine(view)));
    if (Home.SUBDIRECTORIES.stream().map(session.home()::resolve).noneMatch(Files::exists)) {
      session
          .output()
          .say(
              "\nNothing is set up in "
                  + session.home()
                  + ". --home or PGTRAIL_HOME names another home.");
    }
  }

  private static void info(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words, "DETAIL", "SHOWCH", "TASKS", "ALLPROCESSES");
    Set<String> options = new HashSet<>();
    while (!words.atEnd()) {
      options.add(
          Stream.of("DETAIL", "SHOWCH", "TASKS", "ALLPROCESSES")
              .filter(words::accept)
              .findFirst()
              .orElseThrow(() -> words.unexpected("an option")));
      if (words.atNumber()) {
        words.word("a number");
        words.note("Only the current checkpoints are kept.");
      }
    }
    session.forEach(
        groups, group -> info(group, options, session.admin().monitor(), session.output()));
  }

  private static void info(Group group, Set<String> options, Monitor monitor, Output output)
      throws IOException {
    GroupView view = monitor.view(group);
    if (group.kind() == GroupKind.MANAGER) {
      output.show(view, InfoText.manager(view, view.pid() == null ? 0 : monitor.managerPort()));
      return;
    }
    output.show(view, "\n" + InfoText.group(view));
    Monitor.SlotView slot = monitor.slot(group);
    if (slot != null) {
      output.show(slot, "\n" + InfoText.slot(slot));
    }
    List<Monitor.TrailView> trails = monitor.trails(group);
    if (options.contains("DETAIL")) {
      Monitor.Places files = monitor.files(group);
      output.show(
          Map.of("trails", trails, "files", files),
          "\n" + InfoText.detail(group.description(), trails, files));
    }
    if (options.contains("SHOWCH")) {
      output.show(Map.of("trails", trails), "\n" + InfoText.checkpoints(view, trails));
    }
  }

  private static void status(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words, "TASKS", "ALLPROCESSES");
    words.accept("ALLPROCESSES", "TASKS");
    words.end();
    session.forEach(
        groups,
        group -> {
          if (group.kind() == GroupKind.MANAGER) {
            info(group, Set.of(), session.admin().monitor(), session.output());
          } else {
            GroupView view = session.admin().monitor().view(group);
            session.output().show(view, group.title() + ": " + view.state());
          }
        });
  }

  private static void lag(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    words.end();
    session.forEach(
        groups,
        group -> {
          GroupView view = session.admin().monitor().running(group);
          session.output().show(view, InfoText.lag(view));
        });
  }
}
