package io.pgtrail.command;

import io.pgtrail.command.output.ProgressReport;
import org.jspecify.annotations.Nullable;

/** Asks the user of a session. The defaults are for scripts, where nobody can answer. */
public interface Prompts {
  Prompts NONE = new Prompts() {};

  default boolean isTerminal() {
    return false;
  }

  /** Returns null if no password was given. */
  default @Nullable String password() {
    return null;
  }

  default boolean agrees(String question) {
    return false;
  }

  default ProgressReport.Display progressDisplay() {
    return isTerminal() ? ProgressReport.Display.STATUS_LINE : ProgressReport.Display.PLAIN_LINES;
  }

  static boolean isYes(String answer) {
    return answer.equalsIgnoreCase("y") || answer.equalsIgnoreCase("yes");
  }
}
