package io.pgtrail.cli;

import io.pgtrail.fault.Spelling;
import io.pgtrail.params.TextInput;
import io.pgtrail.params.Words;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Commands about the shell itself. */
final class ShellCommands {
  private static final int MOST_NESTING = 16;

  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "OBEY",
              "file",
              "Runs the commands in a file, carrying on after one that fails. Files may nest.",
              ShellCommands::obey),
          new Command(
              "HELP",
              "[command]",
              "Lists the commands, or explains those that begin with these words.",
              ShellCommands::help),
          new Command(
              "EXIT",
              "",
              "Leaves the shell. Groups go on running.",
              (words, session) -> {
                words.end();
                session.exit();
              }));

  private ShellCommands() {}

  private static void obey(Words words, Session session) throws IOException {
    Path file = words.path(session.home().root(), "a file of commands").toRealPath();
    words.end();
    Deque<Path> open = session.obeying();
    if (open.contains(file) || open.size() == MOST_NESTING) {
      throw words.error(
          file + " obeys itself, or files nest more than " + MOST_NESTING + " deep.",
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
