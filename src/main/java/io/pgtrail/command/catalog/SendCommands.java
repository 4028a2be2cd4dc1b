package io.pgtrail.command.catalog;

import static java.util.Objects.requireNonNull;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Policy.Access;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.Mailbox.Action;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** SEND, which puts requests to running groups. */
final class SendCommands {
  /** The running process answers these requests itself, through its mailbox. */
  private static final List<Action> BY_MAILBOX =
      List.of(
          Action.REPORT,
          Action.GETTCPSTATS,
          Action.GETPORTINFO,
          Action.GETPURGEOLDEXTRACTS,
          Action.HANDLECOLLISIONS,
          Action.NOHANDLECOLLISIONS);

  private static final List<String> REQUESTS =
      Stream.concat(
              Stream.of(
                  "STATUS",
                  "GETLAG",
                  "LOGEND",
                  "ROLLOVER",
                  "SHOWTRANS",
                  "CHILDSTATUS",
                  "STOP",
                  "FORCESTOP",
                  "SKIPTRANS",
                  "FORCETRANS"),
              BY_MAILBOX.stream().map(Action::name))
          .toList();

  static final List<Command> COMMANDS =
      List.of(
          new Command(
                  "SEND",
                  Arguments.GROUPS
                      + ", {STATUS | GETLAG | LOGEND | REPORT | ROLLOVER | SHOWTRANS | GETTCPSTATS | [NO]HANDLECOLLISIONS [schema.table] | STOP | FORCESTOP}",
                  "Asks running groups. LOGEND answers YES once a group has dealt with all that there is. REPORT puts its counts in the report. ROLLOVER begins new trail files. SHOWTRANS lists the open transactions of an Extract's source, and what it has spooled of them. GETTCPSTATS is a pump's. HANDLECOLLISIONS turns that on or off in a Replicat, until it ends.",
                  Policy.CHANGE,
                  (words, session) -> send(groups(words), words, session))
              .when(
                  ProcessCommands.ENDING_MANAGER,
                  words -> ProcessCommands.includesManager(groups(words)) && isStop(request(words)),
                  Policy.CHANGE.with(Access.HOST_ONLY)),
          new Command(
                  "SEND MANAGER",
                  "{CHILDSTATUS | GETPORTINFO | GETPURGEOLDEXTRACTS}",
                  "Shows the running groups; the port and the pumps on it; or the trails that are purged, and who still needs them.",
                  Policy.CHANGE,
                  (words, session) ->
                      send(
                          new GroupSelector(GroupKind.MANAGER, List.of(GroupName.MANAGER.value())),
                          words,
                          session))
              .when(
                  ProcessCommands.ENDING_MANAGER,
                  words -> isStop(request(words)),
                  Policy.CHANGE.with(Access.HOST_ONLY)));

  private SendCommands() {}

  private static GroupSelector groups(Words words) {
    return Arguments.groups(words, REQUESTS.toArray(String[]::new));
  }

  private static String request(Words words) {
    return REQUESTS.stream()
        .filter(words::accept)
        .findFirst()
        .orElseThrow(() -> words.unexpected("a request"));
  }

  private static boolean isStop(String request) {
    return request.equals("STOP") || request.equals("FORCESTOP");
  }

  private static void send(GroupSelector groups, Words words, Session session) throws IOException {
    String request = request(words);
    if (request.equals("SKIPTRANS") || request.equals("FORCETRANS")) {
      throw words.error(
          "an open transaction can be neither skipped nor forced: it reaches the trail when it commits.",
          "SHOWTRANS lists them; SELECT pg_terminate_backend(pid) on the source ends one.");
    }
    words.accept("DETAIL");
    String tables =
        request.endsWith("COLLISIONS") && !words.atEnd() ? words.tablePattern().toString() : "";
    words.end();
    session.forEach(groups, group -> send(group, request, tables, session));
  }

  private static void send(Group group, String request, String tables, Session session)
      throws IOException {
    Monitor monitor = session.admin().monitor();
    Output output = session.output();
    GroupView view = monitor.running(group);
    if (!request.equals("GETLAG") && !isStop(request)) {
      output.say("Sending " + request + " request to " + group.title() + " ...");
    }
    switch (request) {
      case "STATUS" -> output.show(view, InfoText.status(view, monitor.trails(group)));
      case "GETLAG" -> output.show(view, InfoText.lag(view));
      case "STOP", "FORCESTOP" -> ProcessCommands.stop(group, session, false);
      case "LOGEND" -> {
        boolean atEnd = monitor.isAtLogEnd(group);
        output.show(Map.of("group", group.name(), "atEnd", atEnd), atEnd ? "YES" : "NO");
      }
      case "ROLLOVER" -> {
        session.admin().positions().rollOver(group);
        output.show(view, "Request processed.");
      }
      case "SHOWTRANS" -> {
        List<String> open = monitor.openTransactions(group);
        output.show(
            Map.of("group", group.name(), "transactions", open),
            open.isEmpty() ? "No transactions found." : String.join("\n", open));
      }
      case "CHILDSTATUS" ->
          monitor.all().stream()
              .filter(child -> child.pid() != null && child.kind() != GroupKind.MANAGER)
              .forEach(
                  child ->
                      output.show(
                          child,
                          InfoText.format(
                              "%-10s %-10s %-10s PID %d",
                              child.kind(),
                              child.name(),
                              child.state(),
                              requireNonNull(child.pid()))));
      default -> {
        String text =
            session.admin().processes().ask(group, Action.valueOf(request), tables).text();
        output.show(Map.of("group", group.name(), "text", text), text);
      }
    }
  }
}
