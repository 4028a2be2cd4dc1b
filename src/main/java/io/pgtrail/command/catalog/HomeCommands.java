package io.pgtrail.command.catalog;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Access;
import io.pgtrail.command.Policy.Audit;
import io.pgtrail.command.Policy.Content;
import io.pgtrail.command.Policy.Forwarding;
import io.pgtrail.command.Policy.Prompt;
import io.pgtrail.command.RemoteHome;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.runtime.disk.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Commands about the home and its files. */
final class HomeCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "CREATE SUBDIRS",
              "",
              "Creates the home's directories.",
              Policy.CHANGE,
              HomeCommands::createSubdirectories),
          new Command(
              "EDIT PARAMS",
              "{name | MGR | ./GLOBALS}",
              "Opens a parameter file in the editor that VISUAL or EDITOR names, or in vi, and checks it afterwards.",
              new Policy(
                  Access.HOST_ONLY, Audit.AFTER, Forwarding.LOCAL, Prompt.NONE, Content.PLAIN),
              HomeCommands::edit),
          new Command(
              "VIEW PARAMS",
              "{name | MGR | ./GLOBALS}",
              "Shows a parameter file, without its passwords.",
              Policy.QUERY,
              (words, session) -> {
                String name = name(words);
                view(
                    session.hasRemoteUser()
                        ? session.admin().editor(name).read().lines().toList()
                        : session.admin().files().parameters(name),
                    session);
              }),
          new Command(
              "VIEW REPORT",
              "{name | MGR}",
              "Shows the report of a group's present or last run.",
              Policy.QUERY,
              (words, session) -> {
                GroupSelector groups = Arguments.groups(words);
                words.end();
                session.forEach(
                    groups, group -> view(session.admin().files().report(group), session));
              }),
          new Command(
              "VIEW GGSEVT",
              "",
              "Shows ggserr.log.",
              Policy.QUERY,
              (words, session) -> {
                words.end();
                view(session.admin().files().errorLog(), session);
              }));

  private HomeCommands() {}

  private static void createSubdirectories(Words words, Session session) throws IOException {
    words.end();
    Map<String, Boolean> made = session.admin().createSubdirectories();
    session
        .output()
        .show(
            made,
            made.entrySet().stream()
                .map(
                    entry -> entry.getKey() + (entry.getValue() ? ": created" : ": already exists"))
                .collect(joining("\n")));
  }

  private static String name(Words words) {
    String name = words.word("a group's name");
    words.end();
    return name;
  }

  private static void view(List<String> lines, Session session) {
    session.output().show(Map.of("lines", lines), String.join("\n", lines));
  }

  private static void edit(Words words, Session session) throws IOException {
    String name = name(words);
    Path file = session.admin().files().parameterPath(name);
    Map<String, String> environment = session.home().environment();
    String editor =
        environment.getOrDefault(
            "VISUAL",
            environment.getOrDefault("EDITOR", session.prompts().isTerminal() ? "vi" : ""));
    if (editor.isBlank()) {
      throw words.error(
          "there is no terminal for an editor.", "Write " + file + " from the script instead.");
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
      session.admin().checks().parameters(name).all().stream()
          .filter(finding -> finding.severity() == Code.Severity.ERROR)
          .forEach(
              finding ->
                  session
                      .output()
                      .show(
                          finding,
                          Output.message(
                              Code.Severity.WARNING,
                              finding.code(),
                              finding.problem() + "\n" + finding.remedy())));
    }
  }
}
