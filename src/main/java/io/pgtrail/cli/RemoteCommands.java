package io.pgtrail.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** CONNECT, and the users that it logs in as. */
final class RemoteCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "CONNECT",
              "https://host:port [DEPLOYMENT d] AS user [PASSWORD p] [FINGERPRINT f | !]",
              "Runs the commands after it in [that Manager's home](web.md#connect). A certificate that no authority vouches for is pinned: by its fingerprint, at a prompt, or by `!` unseen.",
              RemoteCommands::connect),
          new Command(
              "DISCONNECT",
              "",
              "Comes back to this home.",
              (words, session) -> {
                words.end();
                session.connect(null);
              }),
          new Command(
              "ADD USER",
              "user, {VIEWER | OPERATOR} [, PASSWORD p]",
              "Lets a user log in to the [console and the API](web.md), or replaces one. A terminal asks for the password.",
              RemoteCommands::addUser),
          new Command(
              "DELETE USER",
              "user",
              "Removes one, and ends that user's sessions.",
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

  private RemoteCommands() {}

  private static void addUser(Words words, Session session) throws IOException {
    words.confidential();
    String name = words.word("a user");
    Users.Role role = words.choice(Users.Role.class);
    String typed = words.accept("PASSWORD") ? words.secret() : null;
    words.end();
    Users.User user = session.admin().users().put(name, role, password(typed, words, session));
    session.output().show(user, "User " + name + " added, as " + role + ".");
  }

  private static String password(@Nullable String typed, Words words, Session session) {
    String password = typed != null ? typed : session.prompts().password();
    if (password == null) {
      throw words.error(
          "there is no password.", "Add PASSWORD, or run this on a terminal, which asks for it.");
    }
    return password;
  }

  private static void connect(Words words, Session session) throws IOException {
    words.confidential();
    // Commands that were meant for there must not act here.
    session.failToConnect();
    String address = words.word("an address");
    if (!address.matches("https://([a-zA-Z0-9.-]+|\\[[\\p{XDigit}:]+])(:\\d{1,5})?/?")) {
      throw words.error(
          "this is no address of a Manager.",
          "Write https://host:port, with the port of its WEBPORT.");
    }
    String deployment = words.accept("DEPLOYMENT") ? words.word("a deployment") : null;
    words.expect("AS");
    String user = words.word("a user");
    String typed = words.accept("PASSWORD") ? words.secret() : null;
    String fingerprint =
        words.accept("FINGERPRINT")
            ? words.word("a fingerprint").replace(":", "").toLowerCase(Locale.ROOT)
            : null;
    boolean takesAny = words.accept('!');
    words.end();
    URI manager = URI.create(address);
    RemoteHome remote =
        new RemoteHome(
            manager,
            session
                .admin()
                .pairing()
                .trustIn(
                    manager.getHost(),
                    manager.getPort() < 0 ? 443 : manager.getPort(),
                    fingerprint,
                    seen ->
                        takesAny
                            || session
                                .prompts()
                                .agrees(
                                    "Trust the certificate with the fingerprint "
                                        + seen
                                        + "? Its Manager's report has the right one.")));
    Map<?, ?> login = remote.logIn(user, password(typed, words, session), deployment);
    session.connect(remote);
    session.output().show(login, "Connected to " + address + " as " + user + ".");
  }

  /** In a copy on this host, which is sent back. */
  static void edit(RemoteHome remote, String name, String editor, Session session)
      throws IOException {
    String route = "parameters/" + URLEncoder.encode(name.replaceFirst(".*/", ""), UTF_8);
    Path copy =
        Files.writeString(
            Files.createTempFile("pgtrail-", ".prm"),
            String.valueOf(remote.ask("GET", route, null).get("text")));
    ShellCommands.runProgram(session, editor + " \"$1\"", copy.toString());
    Map<?, ?> answer = remote.ask("PUT", route, Map.of("text", Files.readString(copy)));
    for (Object each : (List<?>) requireNonNull(answer.get("marks"))) {
      Map<?, ?> mark = (Map<?, ?>) each;
      session
          .output()
          .show(
              mark,
              Output.message(
                  Code.Severity.valueOf(String.valueOf(mark.get("severity"))),
                  String.valueOf(mark.get("code")),
                  (mark.get("line") == null ? "" : "Line " + mark.get("line") + ": ")
                      + mark.get("text")));
    }
    if (!Objects.equals(answer.get("saved"), true)) {
      throw new Fault(
          Code.BAD_PARAMETER,
          "The file was not saved, for those errors.",
          "Your text is in " + copy + ".");
    }
    Files.delete(copy);
  }
}
