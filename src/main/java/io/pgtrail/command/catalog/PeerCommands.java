package io.pgtrail.command.catalog;

import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.config.ManagerParameters;
import io.pgtrail.config.RemoteHost;
import io.pgtrail.config.syntax.Words;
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
              Policy.HOST_CHANGE,
              PeerCommands::addPeer),
          new Command(
              "DELETE PEER",
              "peer",
              "Revokes a peer's token, and ends its connections.",
              Policy.HOST_CHANGE.with(Policy.Prompt.SCRIPTED_YES),
              PeerCommands::deletePeer),
          new Command(
              "INFO PEER",
              "",
              "Lists the homes that may send trails here.",
              Policy.QUERY,
              PeerCommands::peers),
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
              PeerCommands::deleteRemote),
          new Command(
              "INFO REMOTE",
              "",
              "Lists the Managers that this home may send trails to.",
              Policy.QUERY,
              PeerCommands::remotes));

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

  private static Action addPeer(Words words) {
    String name = peer(words);
    return session -> {
      int port = session.admin().monitor().managerPort();
      String token = session.admin().pairing().addPeer(name);
      session.show(
          Map.of("peer", name, "port", port, "token", token),
          """
          Peer %s added. In its home, run this, with the name that its RMTHOST has for this host:

            ADD REMOTE <host>, MGRPORT %s, TOKEN %s

          The token is not shown again."""
              .formatted(name, port, token));
    };
  }

  private static Action deletePeer(Words words) {
    String name = peer(words);
    return session -> {
      session.admin().pairing().deletePeer(name);
      session.show(Map.of("peer", name), "Deleted peer " + name + ".");
    };
  }

  private static Action addRemote(Words words) {
    String address = address(words);
    words.expect("TOKEN");
    String token = words.secret();
    return session -> {
      session.admin().pairing().addRemote(address, token);
      session.show(Map.of("remote", address), "Remote " + address + " added.");
    };
  }

  private static Action deleteRemote(Words words) {
    String address = address(words);
    return session -> {
      session.admin().pairing().deleteRemote(address);
      session.show(Map.of("remote", address), "Deleted remote " + address + ".");
    };
  }

  private static String address(Words words) {
    String host = words.word("the host's name");
    return RemoteHost.address(
        host, words.accept("MGRPORT", "PORT") ? words.port() : ManagerParameters.DEFAULT_PORT);
  }

  private static Action peers(Words words) {
    words.accept("*");
    return session -> list(session.admin().pairing().peers(), "No peer is paired.", session);
  }

  private static Action remotes(Words words) {
    words.accept("*");
    return session -> list(session.admin().pairing().remotes(), "No remote is paired.", session);
  }

  private static void list(List<String> names, String ifNone, Session session) {
    session.show(names, names.isEmpty() ? ifNone : String.join("\n", names));
  }
}
