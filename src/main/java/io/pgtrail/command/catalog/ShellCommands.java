package io.pgtrail.command.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.CommandTable;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Access;
import io.pgtrail.command.Policy.Audit;
import io.pgtrail.command.Policy.Content;
import io.pgtrail.command.Policy.Forwarding;
import io.pgtrail.command.Policy.Prompt;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;

/** Commands about the shell itself. */
final class ShellCommands {

  private static final Policy SESSION_QUERY =
      new Policy(Access.READ, Audit.NONE, Forwarding.LOCAL, Prompt.NONE, Content.PLAIN);

  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "OBEY",
              "file",
              "Runs the commands in a file, carrying on after one that fails. Files may nest.",
              Policy.LOCAL,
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
              Policy.LOCAL.with(Content.VERBATIM),
              ShellCommands::shell),
          new Command(
              "VERSIONS",
              "",
              "Shows the versions of pgtrail, Java and, after DBLOGIN, the server.",
              Policy.QUERY,
              words -> ShellCommands::versions),
          new Command(
              "ALLOWNESTED",
              "",
              "Has nothing to do: obey files may always nest.",
              Policy.CHANGE,
              words -> Action.NOTHING),
          new Command(
              "EXIT",
              "",
              "Leaves the shell. Groups go on running.",
              SESSION_QUERY,
              words -> Session::exit));

  private ShellCommands() {}

  private static Action obey(Words words) {
    String file = words.pathText("a file of commands", Confinement.Use.INCLUDE);
    return session -> session.obey(session.home().root().resolve(file).normalize().toRealPath());
  }

  private static Action history(Words words) {
    int most =
        words.atEnd()
            ? Integer.MAX_VALUE
            : words.integer("a number of commands", 1, Integer.MAX_VALUE);
    return session -> {
      List<String> history = session.history().lines();
      for (int i = Math.max(0, history.size() - most); i < history.size(); i++) {
        session.show(history.get(i), InfoText.format("%4d: %s", i + 1, history.get(i)));
      }
    };
  }

  private static void versions(Session session) throws IOException {
    Map<String, String> versions = session.admin().versions();
    StringJoiner text = new StringJoiner("\n");
    versions.forEach((name, version) -> text.add(InfoText.labelled(name, version)));
    session.show(versions, text.toString());
  }

  private static Action shell(Words words) {
    String script = words.rest();
    return session -> runProgram(session, script, "");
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
      printed.lines().forEach(line -> session.show(line, line));
    }
    int status = process.onExit().join().exitValue();
    if (status != 0) {
      throw new Fault(
          Code.BAD_COMMAND,
          "The program ended with status " + status + ".",
          "See what it printed.");
    }
  }

  private static Action help(Words words) {
    String topic = words.rest().toUpperCase(Locale.ROOT).replaceAll("\\s+", " ");
    List<Command> all = CommandTable.commands();
    if (topic.isEmpty()) {
      return session -> {
        all.forEach(command -> session.show(command.syntax(), command.syntax()));
        session.output().say("\nHELP and a command's name explains it.");
      };
    }
    List<Command> named =
        all.stream()
            .filter(command -> (" " + command.name() + " ").contains(" " + topic + " "))
            .toList();
    List<Command> found =
        named.isEmpty()
            ? all.stream().filter(command -> topic.startsWith(command.name() + " ")).toList()
            : named;
    if (found.isEmpty()) {
      throw words.error(
          "there is no help on that.",
          Spelling.suggestion(topic, all.stream().map(Command::name).toList())
              + "HELP lists the commands.");
    }
    return session -> {
      for (Command command : found) {
        session.show(
            Map.of("syntax", command.syntax(), "description", command.description()),
            command.syntax() + "\n    " + command.description() + "\n");
      }
    };
  }
}
