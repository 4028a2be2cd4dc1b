package io.pgtrail.command.catalog;

import static java.util.stream.Collectors.joining;

import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Access;
import io.pgtrail.command.Policy.Audit;
import io.pgtrail.command.Policy.Content;
import io.pgtrail.command.Policy.Forwarding;
import io.pgtrail.command.Policy.Prompt;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** The commands that manage the users of the console and the API. */
final class UserCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD USER",
              "user, {VIEWER | OPERATOR} [, PASSWORD p]",
              "Lets a user log in to the [console and the API](web.md), or replaces one. A terminal asks for the password.",
              new Policy(
                  Access.HOST_ONLY, Audit.AFTER, Forwarding.FORWARDED, Prompt.NONE, Content.SECRET),
              UserCommands::addUser),
          new Command(
              "DELETE USER",
              "user",
              "Removes one, and ends that user's sessions.",
              new Policy(
                  Access.HOST_ONLY,
                  Audit.AFTER,
                  Forwarding.FORWARDED,
                  Prompt.SCRIPTED_YES,
                  Content.PLAIN),
              (words, session) -> {
                String name = words.word("a user");
                words.end();
                session.admin().users().delete(name);
                session.output().show(Map.of("user", name), "Deleted user " + name + ".");
              }),
          new Command(
              "INFO USER",
              "",
              "Lists them.",
              Policy.QUERY,
              (words, session) -> {
                words.end();
                List<Users.User> users = session.admin().users().all();
                session
                    .output()
                    .show(
                        users,
                        users.isEmpty()
                            ? "There are no users."
                            : users.stream()
                                .map(user -> InfoText.labelled(user.name(), user.role()))
                                .collect(joining("\n")));
              }));

  private UserCommands() {}

  private static void addUser(Words words, Session session) throws IOException {
    String name = words.word("a user");
    Users.Role role = words.choice(Users.Role.class);
    String typed = words.accept("PASSWORD") ? words.secret() : null;
    words.end();
    Users.User user =
        session.admin().users().put(name, role, Arguments.password(typed, words, session));
    session.output().show(user, "User " + name + " added, as " + role + ".");
  }
}
