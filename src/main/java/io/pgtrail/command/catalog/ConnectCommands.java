package io.pgtrail.command.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.RemoteHome;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import javax.net.ssl.SSLContext;

/** CONNECT and DISCONNECT, and editing a parameter file of the connected home. */
final class ConnectCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
                  "CONNECT",
                  "https://host:port [DEPLOYMENT d] AS user [PASSWORD p] [FINGERPRINT f | !]",
                  "Runs the commands after it in [that Manager's home](web.md#connect). A certificate that no authority vouches for is pinned: by its fingerprint, at a prompt, or by `!` unseen.",
                  Policy.LOCAL.with(Policy.Content.SECRET),
                  ConnectCommands::connect)
              // If CONNECT fails, later commands meant for the other home must not run in this one.
              .withReset(Session::failToConnect),
          new Command(
              "DISCONNECT",
              "",
              "Comes back to this home.",
              Policy.LOCAL,
              words -> session -> session.connect(null)));

  private ConnectCommands() {}

  private static Action connect(Words words) {
    String address = words.word("an address");
    if (!address.matches("https://([a-zA-Z0-9.-]+|\\[[\\p{XDigit}:]+])(:\\d{1,5})?/?")
        || !hasHostAndPort(address)) {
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
    return session -> {
      URI manager = URI.create(address);
      int port = manager.getPort() < 0 ? 443 : manager.getPort();
      Predicate<String> accepts = seen -> takesAny || session.prompts().agrees(trustQuestion(seen));
      SSLContext trust =
          session.admin().pairing().trustIn(manager.getHost(), port, fingerprint, accepts);
      RemoteHome remote = new RemoteHome(manager, trust);
      Map<?, ?> login = remote.logIn(user, Arguments.password(typed, session), deployment);
      session.connect(remote);
      session.show(login, "Connected to " + address + " as " + user + ".");
    };
  }

  private static boolean hasHostAndPort(String address) {
    try {
      URI parsed = new URI(address);
      return parsed.getHost() != null && parsed.getPort() <= 65535;
    } catch (URISyntaxException e) {
      return false;
    }
  }

  private static String trustQuestion(String fingerprint) {
    return "Trust the certificate with the fingerprint %s? Its Manager's report has the right one."
        .formatted(fingerprint);
  }

  /** Edits a local copy of the remote parameter file, and sends it back. */
  static void edit(RemoteHome remote, String name, String editor, Session session)
      throws IOException {
    String route = "parameters/" + URLEncoder.encode(name.replaceFirst(".*/", ""), UTF_8);
    Map<?, ?> opened = remote.ask("GET", route, null);
    String text = String.valueOf(opened.get("text"));
    Path copy = Files.writeString(Files.createTempFile("pgtrail-", ".prm"), text);
    ShellCommands.runProgram(session, editor + " \"$1\"", copy.toString());
    Map<?, ?> answer;
    try {
      answer =
          remote.ask(
              "PUT",
              route,
              Map.of(
                  "text",
                  Files.readString(copy),
                  "version",
                  String.valueOf(opened.get("version"))));
    } catch (Fault refused) {
      throw new Fault(
          refused.code(), refused.problem(), refused.remedy() + " Your text is in " + copy + ".");
    }
    for (Object each : (List<?>) requireNonNull(answer.get("marks"))) {
      Map<?, ?> mark = (Map<?, ?>) each;
      Code.Severity severity = Code.Severity.valueOf(String.valueOf(mark.get("severity")));
      String line = mark.get("line") == null ? "" : "Line " + mark.get("line") + ": ";
      session.show(
          mark,
          Output.message(severity, String.valueOf(mark.get("code")), line + mark.get("text")));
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
