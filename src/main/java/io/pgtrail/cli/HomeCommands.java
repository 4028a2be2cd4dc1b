package io.pgtrail.cli;

import static java.util.stream.Collectors.joining;

import io.pgtrail.params.Words;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Commands about the home itself. */
final class HomeCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "CREATE SUBDIRS",
              "",
              "Creates the home's directories.",
              HomeCommands::createSubdirectories));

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
}
