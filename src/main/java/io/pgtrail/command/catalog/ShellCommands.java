package io.pgtrail.command.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.pgtrail.command.Command;
import io.pgtrail.command.CommandTable;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Access;
import io.pgtrail.command.Policy.Audit;
import io.pgtrail.command.Policy.Content;
import io.pgtrail.command.Policy.Forwarding;
import io.pgtrail.command.Policy.Prompt;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Commands about the shell itself. */
final class ShellCommands {
  private static final int MAX_NESTING = 16;

  private static final Policy SESSION_QUERY =
      new Policy(Access.READ, Audit.NONE, Forwarding.LOCAL, Prompt.NONE, Content.PLAIN);

  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "OBEY",
              "file",
              "Runs the commands in a file, carrying on after one that fails. Files may nest.",
              new Policy(
                  Access.HOST_ONLY, Audit.AFTER, Forwarding.LOCAL, Prompt.NONE, Content.PLAIN),
              ShellCommands::obey),
          new Command(
              "HELP",
              "[command]",
              "Lists the commands, or explains those that begin with these words.",
              SESSION_QUERY,
              ShellCommands::help),
          new Command(
              "HISTORY",
              "[n]",
              "Lists this session's commands, without those that hold a secret. `!n` runs one again, and `!` the last.",
              SESSION_QUERY,
              ShellCommands::history),
          new Command(
              "SHELL",
              "command",
              "Runs a command of the system's shell, in the home.",
              new Policy(
                  Access.HOST_ONLY, Audit.AFTER, Forwarding.LOCAL, Prompt.NONE, Content.VERBATIM),
              (words, session) -> runProgram(session, words.rest(), "")),
          new Command(
              "VERSIONS",
              "",
              "Shows the versions of pgtrail, Java and, after DBLOGIN, the server.",
              Policy.QUERY,
              (words, session) -> {
                words.end();
                Map<String, String> versions = session.admin().versions();
                session
                    .output()
                    .show(
                        versions,
                        versions.entrySet().stream()
                            .map(version -> InfoText.labelled(version.getKey(), version.getValue()))
                            .collect(joining("\n")));
              }),
          new Command(
              "ALLOWNESTED",
              "",
              "Has nothing to do: obey files may always nest.",
              Policy.CHANGE,
              (words, session) -> words.end()),
          new Command(
              "EXIT",
              "",
              "Leaves the shell. Groups go on running.",
              SESSION_QUERY,
              (words, session) -> {
                words.end();
                session.exit();
              }));

  private ShellCommands() {}

  private static void obey(Words words, Session session) throws IOException {
    Path file = words.path(session.home().root(), "a file of commands").toRealPath();
    words.end();
    Deque<Path> open = session.obeying();
    if (open.contains(file) || open.size() == MAX_NESTING) {
      throw words.error(
          file + " obeys itself, or files nest more than " + MAX_NESTING + " deep.",
          "Remove the cycle.");
    }
    List<String> lines = TextInput.lines(file);
    open.push(file);
    try {
      session.runAll(lines.iterator());
    } finally {
      open.pop();
    }
  }

  private static void history(Words words, Session session) {
    List<String> history = session.history().lines();
    int count =
        words.atEnd()
            ? history.size()
            : words.integer("a number of commands", 1, Integer.MAX_VALUE);
    words.end();
    for (int i = Math.max(0, history.size() - count); i < history.size(); i++) {
      session.output().show(history.get(i), InfoText.format("%4d: %s", i + 1, history.get(i)));
    }
  }

  /**
   * {@code argument} becomes $1. Without a terminal the program gets no input, or it would consume
   * the rest of the piped commands.
   */
  static void runProgram(Session session, String script, String argument) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder("/bin/sh", "-c", script, "sh", argument)
            .directory(session.home().root().toFile());
    Process process =
        (session.prompts().isTerminal()
                ? builder.inheritIO()
                : builder.redirectInput(new File("/dev/null")).redirectErrorStream(true))
            .start();
    try (BufferedReader printed = process.inputReader(UTF_8)) {
      printed.lines().forEach(line -> session.output().show(line, line));
    }
    int status = process.onExit().join().exitValue();
    if (status != 0) {
      throw new Fault(
          Code.BAD_COMMAND,
          "The program ended with status " + status + ".",
          "See what it printed.");
    }
  }

  private static void help(Words words, Session session) {
    String topic = words.rest().toUpperCase(Locale.ROOT).replaceAll("\\s+", " ");
    List<Command> all = CommandTable.commands();
    if (topic.isEmpty()) {
      all.forEach(command -> session.output().show(command.syntax(), command.syntax()));
      session.output().say("\nHELP and a command's name explains it.");
      return;
    }
    List<Command> found =
        all.stream()
            .filter(command -> (" " + command.name() + " ").contains(" " + topic + " "))
            .toList();
    if (found.isEmpty()) {
      found = all.stream().filter(command -> topic.startsWith(command.name() + " ")).toList();
    }
    if (found.isEmpty()) {
      throw words.error(
          "there is no help on that.",
          Spelling.suggestion(topic, all.stream().map(Command::name).toList())
              + "HELP lists the commands.");
    }
    found.forEach(
        command ->
            session
                .output()
                .show(
                    Map.of("syntax", command.syntax(), "description", command.description()),
                    command.syntax() + "\n    " + command.description() + "\n"));
  }
}
