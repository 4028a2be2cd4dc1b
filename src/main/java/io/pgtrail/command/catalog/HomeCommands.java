package io.pgtrail.command.catalog;

import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.RemoteHome;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.home.Group;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Commands about the home and its files. */
final class HomeCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "CREATE SUBDIRS",
              "",
              "Creates the home's directories.",
              Policy.CHANGE,
              words -> HomeCommands::createSubdirectories),
          new Command(
              "EDIT PARAMS",
              "{name | MGR | ./GLOBALS}",
              "Opens a parameter file in the editor that VISUAL or EDITOR names, or in vi, and checks it afterwards.",
              Policy.LOCAL,
              HomeCommands::edit),
          new Command(
              "VIEW PARAMS",
              "{name | MGR | ./GLOBALS}",
              "Shows a parameter file, without its passwords.",
              Policy.QUERY,
              HomeCommands::viewParameters),
          new Command(
              "VIEW REPORT",
              "{name | MGR}",
              "Shows the report of a group's present or last run.",
              Policy.QUERY,
              words -> Session.forEach(Arguments.groups(words), HomeCommands::viewReport)),
          new Command(
              "VIEW GGSEVT",
              "",
              "Shows ggserr.log.",
              Policy.QUERY,
              words -> session -> view(session.admin().files().errorLog(), session)));

  private HomeCommands() {}

  private static void createSubdirectories(Session session) throws IOException {
    Map<String, Boolean> made = session.admin().createSubdirectories();
    StringJoiner text = new StringJoiner("\n");
    made.forEach((path, isNew) -> text.add(path + (isNew ? ": created" : ": already exists")));
    session.show(made, text.toString());
  }

  private static Action viewParameters(Words words) {
    String name = words.word("a group's name");
    return session ->
        view(
            session.hasRemoteUser()
                ? session.admin().editor(name).read().lines().toList()
                : session.admin().files().parameters(name),
            session);
  }

  private static void viewReport(Group group, Session session) throws IOException {
    view(session.admin().files().report(group), session);
  }

  private static void view(List<String> lines, Session session) {
    session.show(Map.of("lines", lines), String.join("\n", lines));
  }

  private static Action edit(Words words) {
    String name = words.word("a group's name");
    return session -> edit(name, session);
  }

  private static void edit(String name, Session session) throws IOException {
    Path file = session.admin().files().parameterPath(name);
    Map<String, String> environment = session.home().environment();
    String fallback = session.prompts().isTerminal() ? "vi" : "";
    String editor =
        environment.getOrDefault("VISUAL", environment.getOrDefault("EDITOR", fallback));
    if (editor.isBlank()) {
      throw new Fault(
          Code.BAD_COMMAND,
          "There is no terminal for an editor.",
          "Write " + file + " from the script instead.");
    }
    RemoteHome remote = session.remote();
    if (remote != null) {
      ConnectCommands.edit(remote, name, editor, session);
      return;
    }
    DurableFiles.createDirectories(DurableFiles.directoryOf(file));
    ShellCommands.runProgram(session, editor + " \"$1\"", file.toString());
    if (Files.exists(file)) {
      // Errors are shown as warnings, since the rest of the set-up may not have been done yet.
      for (Findings.Finding finding : session.admin().checks().parameters(name).all()) {
        if (finding.severity() == Code.Severity.ERROR) {
          String text = finding.problem() + "\n" + finding.remedy();
          session.show(finding, Output.message(Code.Severity.WARNING, finding.code(), text));
        }
      }
    }
  }
}
