package io.pgtrail.command.catalog;

import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** The commands that manage the users of the console and the API. */
final class UserCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD USER",
              "user, {VIEWER | OPERATOR} [, PASSWORD p]",
              "Lets a user log in to the [console and the API](web.md), or replaces one. A terminal asks for the password.",
              Policy.HOST_CHANGE.with(Policy.Content.SECRET),
              UserCommands::add),
          new Command(
              "DELETE USER",
              "user",
              "Removes one, and ends that user's sessions.",
              Policy.HOST_CHANGE.with(Policy.Prompt.SCRIPTED_YES),
              UserCommands::delete),
          new Command("INFO USER", "", "Lists them.", Policy.QUERY, words -> UserCommands::list));

  private UserCommands() {}

  private static Action add(Words words) {
    String name = words.word("a user");
    Users.Role role = words.choice(Users.Role.class);
    String typed = words.accept("PASSWORD") ? words.secret() : null;
    return session -> {
      Users.User user = session.admin().users().put(name, role, Arguments.password(typed, session));
      session.show(user, "User " + name + " added, as " + role + ".");
    };
  }

  private static Action delete(Words words) {
    String name = words.word("a user");
    return session -> {
      session.admin().users().delete(name);
      session.show(Map.of("user", name), "Deleted user " + name + ".");
    };
  }

  private static void list(Session session) throws IOException {
    List<Users.User> users = session.admin().users().all();
    StringJoiner text = new StringJoiner("\n").setEmptyValue("There are no users.");
    users.forEach(user -> text.add(InfoText.labelled(user.name(), user.role())));
    session.show(users, text.toString());
  }
}
