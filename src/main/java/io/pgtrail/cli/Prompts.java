package io.pgtrail.cli;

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
}
