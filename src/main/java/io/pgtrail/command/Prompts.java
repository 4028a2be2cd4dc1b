package io.pgtrail.command;

import io.pgtrail.command.output.ProgressReport;
import org.jspecify.annotations.Nullable;

/** How a session asks its operator. Off a terminal there is nobody to ask. */
public interface Prompts {
  Prompts NONE = new Prompts() {};

  default boolean isTerminal() {
    return false;
  }

  /** Null if none was given. */
  default @Nullable String password() {
    return null;
  }

  default boolean agrees(String question) {
    return false;
  }

  /** Returns how the progress of a long command is shown to this user. */
  default ProgressReport.Display progressDisplay() {
    return ProgressReport.PLAIN_LINES;
  }

  static boolean isYes(String answer) {
    return answer.equalsIgnoreCase("y") || answer.equalsIgnoreCase("yes");
  }
}
