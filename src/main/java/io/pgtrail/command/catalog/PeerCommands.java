package io.pgtrail.command.catalog;

import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Access;
import io.pgtrail.command.Policy.Audit;
import io.pgtrail.command.Policy.Content;
import io.pgtrail.command.Policy.Forwarding;
import io.pgtrail.command.Policy.Prompt;
import io.pgtrail.command.Session;
import io.pgtrail.config.ManagerParameters;
import io.pgtrail.config.RemoteHost;
import io.pgtrail.config.syntax.Words;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** The commands that pair a pump's home with the home of a receiving Manager. */
final class PeerCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "ADD PEER",
              "peer",
              "In the receiving home: lets one other home send trails, and prints the token for its ADD REMOTE, once. Manager then listens beyond loopback.",
              new Policy(
                  Access.HOST_ONLY, Audit.AFTER, Forwarding.FORWARDED, Prompt.NONE, Content.PLAIN),
              PeerCommands::addPeer),
          new Command(
              "DELETE PEER",
              "peer",
              "Revokes a peer's token, and ends its connections.",
              new Policy(
                  Access.HOST_ONLY,
                  Audit.AFTER,
                  Forwarding.FORWARDED,
                  Prompt.SCRIPTED_YES,
                  Content.PLAIN),
              (words, session) -> {
                String name = peer(words);
                session.admin().pairing().deletePeer(name);
                session.output().show(Map.of("peer", name), "Deleted peer " + name + ".");
              }),
          new Command(
              "INFO PEER",
              "",
              "Lists the homes that may send trails here.",
              Policy.QUERY,
              (words, session) ->
                  list(words, session.admin().pairing().peers(), "No peer is paired.", session)),
          new Command(
              "ADD REMOTE",
              "host [, MGRPORT port], TOKEN token",
              "In the sending home: stores the token for the Manager that RMTHOST names in the same way.",
              Policy.SECRET_CHANGE,
              PeerCommands::addRemote),
          new Command(
              "DELETE REMOTE",
              "host [, MGRPORT port]",
              "Forgets that token.",
              Policy.REMOVAL,
              (words, session) -> {
                String address = address(words);
                words.end();
                session.admin().pairing().deleteRemote(address);
                session.output().show(Map.of("remote", address), "Deleted remote " + address + ".");
              }),
          new Command(
              "INFO REMOTE",
              "",
              "Lists the Managers that this home may send trails to.",
              Policy.QUERY,
              (words, session) ->
                  list(
                      words,
                      session.admin().pairing().remotes(),
                      "No remote is paired.",
                      session)));

  private PeerCommands() {}

  private static String peer(Words words) {
    String name = words.word("a name for the other home");
    words.end();
    if (!name.matches("[\\w.-]{1,64}")) {
      throw words.error(
          "that cannot be a peer's name.",
          "Use up to 64 letters, digits, dots, hyphens and underscores.");
    }
    return name;
  }

  private static void addPeer(Words words, Session session) throws IOException {
    String name = peer(words);
    int port = session.admin().monitor().managerPort();
    String token = session.admin().pairing().addPeer(name);
    session
        .output()
        .show(
            Map.of("peer", name, "port", port, "token", token),
            "Peer "
                + name
                + " added. In its home, run this, with the name that its RMTHOST has for this host:\n\n  ADD REMOTE <host>, MGRPORT "
                + port
                + ", TOKEN "
                + token
                + "\n\nThe token is not shown again.");
  }

  private static void addRemote(Words words, Session session) throws IOException {
    String address = address(words);
    words.expect("TOKEN");
    String token = words.secret();
    words.end();
    session.admin().pairing().addRemote(address, token);
    session.output().show(Map.of("remote", address), "Remote " + address + " added.");
  }

  private static String address(Words words) {
    String host = words.word("the host's name");
    return RemoteHost.address(
        host, words.accept("MGRPORT", "PORT") ? words.port() : ManagerParameters.DEFAULT_PORT);
  }

  private static void list(Words words, List<String> names, String ifNone, Session session) {
    words.accept("*");
    words.end();
    session.output().show(names, names.isEmpty() ? ifNone : String.join("\n", names));
  }
}
