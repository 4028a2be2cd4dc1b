package io.pgtrail.command;

import io.pgtrail.command.catalog.AllCommands;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Spelling;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Finds the command that a line names. */
public final class CommandTable {
  private static final Map<String, String> SYNONYMS =
      Map.of("MANAGER", "MGR", "PARAMS", "PARAM", "EXIT", "QUIT", "SHELL", "SH", "HISTORY", "H");

  private static final List<Command> COMMANDS = AllCommands.COMMANDS;

  private CommandTable() {}

  public static List<Command> commands() {
    return COMMANDS;
  }

  /** Consumes the command's name. A name of two keywords wins over its first keyword alone. */
  static Command find(Words words) {
    String typed = words.peek();
    List<String> verbs = COMMANDS.stream().map(command -> keyword(command, 0)).distinct().toList();
    String verb =
        verbs.stream()
            .filter(candidate -> accept(words, candidate))
            .findFirst()
            .orElseThrow(() -> unknown(words, typed, verbs));
    List<Command> family =
        COMMANDS.stream().filter(command -> keyword(command, 0).equals(verb)).toList();
    return family.stream()
        .filter(command -> !command.name().equals(verb) && accept(words, keyword(command, 1)))
        .findFirst()
        .or(() -> family.stream().filter(command -> command.name().equals(verb)).findFirst())
        .orElseThrow(() -> words.unexpected("what to " + verb));
  }

  /**
   * Whether the line's first word names a command with {@link Policy.Content#VERBATIM} arguments.
   */
  static boolean isVerbatim(String line) {
    String first = line.strip().split("\\s", 2)[0];
    return COMMANDS.stream()
        .filter(command -> command.policy().content() == Policy.Content.VERBATIM)
        .flatMap(command -> Stream.of(spellings(command.name())))
        .anyMatch(first::equalsIgnoreCase);
  }

  private static Fault unknown(Words words, String typed, List<String> verbs) {
    String suggestion = Spelling.suggestion(typed, verbs);
    // The error repeats only a plain word, since the line may be a password meant for a prompt.
    boolean isWord = !suggestion.isEmpty() || typed.matches("[A-Z]+|[a-z]+");
    return words.error(
        isWord
            ? "there is no command " + typed.toUpperCase(Locale.ROOT) + "."
            : "the line does not begin with a command.",
        (typed.startsWith("#") ? "A comment begins with --. " : suggestion)
            + "HELP lists the commands.");
  }

  private static boolean accept(Words words, String keyword) {
    return words.accept(spellings(keyword));
  }

  private static String[] spellings(String keyword) {
    return new String[] {keyword, SYNONYMS.getOrDefault(keyword, keyword)};
  }

  private static String keyword(Command command, int place) {
    return command.name().split(" ", -1)[place];
  }
}
