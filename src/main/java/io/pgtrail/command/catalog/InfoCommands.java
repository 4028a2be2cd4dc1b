package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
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

/** INFO, STATUS and LAG, which show the state of groups. */
final class InfoCommands {
  private static final String[] OPTIONS = {"DETAIL", "SHOWCH", "TASKS", "ALLPROCESSES"};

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
              words -> Session.forEach(Arguments.groups(words), InfoCommands::lag)));

  private InfoCommands() {}

  private static Action all(Words words) {
    words.accept("ALLPROCESSES", "TASKS");
    return session -> {
      Output output = session.output();
      List<GroupView> views = session.admin().monitor().all();
      int width = InfoText.groupWidth(views);
      output.say(InfoText.summaryHeading(width));
      views.forEach(view -> output.show(view, InfoText.summaryLine(view, width)));
      Home home = session.home();
      if (Home.SUBDIRECTORIES.stream().map(home::resolve).noneMatch(Files::exists)) {
        output.say(
            "\nNothing is set up in " + home + ". --home or PGTRAIL_HOME names another home.");
      }
    };
  }

  private static Action info(Words words) {
    GroupSelector groups = Arguments.groups(words, OPTIONS);
    Set<String> options = new HashSet<>();
    while (!words.atEnd()) {
      options.add(words.expectOneOf("an option", OPTIONS));
      if (words.atNumber()) {
        words.word("a number");
        words.note("Only the current checkpoints are kept.");
      }
    }
    return Session.forEach(groups, (group, session) -> info(group, options, session));
  }

  private static void info(Group group, Set<String> options, Session session) throws IOException {
    Monitor monitor = session.admin().monitor();
    GroupView view = monitor.view(group);
    if (group.kind() == GroupKind.MANAGER) {
      session.show(view, InfoText.manager(view, view.pid() == null ? 0 : monitor.managerPort()));
      return;
    }
    session.show(view, "\n" + InfoText.group(view));
    Monitor.SlotView slot = monitor.slot(group);
    if (slot != null) {
      session.show(slot, "\n" + InfoText.slot(slot));
    }
    List<Monitor.TrailView> trails = monitor.trails(group);
    if (options.contains("DETAIL")) {
      Monitor.Places files = monitor.files(group);
      session.show(
          Map.of("trails", trails, "files", files),
          "\n" + InfoText.detail(group.description(), trails, files));
    }
    if (options.contains("SHOWCH")) {
      session.show(Map.of("trails", trails), "\n" + InfoText.checkpoints(view, trails));
    }
  }

  private static Action status(Words words) {
    GroupSelector groups = Arguments.groups(words, "TASKS", "ALLPROCESSES");
    words.accept("ALLPROCESSES", "TASKS");
    return Session.forEach(groups, InfoCommands::status);
  }

  private static void status(Group group, Session session) throws IOException {
    if (group.kind() == GroupKind.MANAGER) {
      info(group, Set.of(), session);
    } else {
      GroupView view = session.admin().monitor().view(group);
      session.show(view, group.title() + ": " + view.state());
    }
  }

  private static void lag(Group group, Session session) throws IOException {
    GroupView view = session.admin().monitor().running(group);
    session.show(view, InfoText.lag(view));
  }
}
