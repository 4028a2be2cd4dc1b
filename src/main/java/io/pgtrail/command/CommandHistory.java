package io.pgtrail.command;

import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Fault;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The commands that a session has run, without those that may hold a secret. */
public final class CommandHistory {
  private final List<String> lines = new ArrayList<>();

  /** A line that is no command is never kept, since it may be a password meant for a prompt. */
  public static boolean mayKeep(String line) {
    try {
      CommandTable.find(Words.ofCommand(line));
      return !Secrets.mayHoldOne(line);
    } catch (Fault noCommand) {
      return false;
    }
  }

  public List<String> lines() {
    return List.copyOf(lines);
  }

  void add(String line) {
    if (mayKeep(line)) {
      lines.add(line);
    }
  }

  /**
   * Returns the command with this number, or the latest with this prefix; null if there is none.
   */
  @Nullable String find(String numberOrPrefix) {
    for (int number = lines.size(); number > 0; number--) {
      String line = lines.get(number - 1);
      if (numberOrPrefix.equals(Integer.toString(number))
          || line.regionMatches(true, 0, numberOrPrefix, 0, numberOrPrefix.length())) {
        return line;
      }
    }
    return null;
  }
}
