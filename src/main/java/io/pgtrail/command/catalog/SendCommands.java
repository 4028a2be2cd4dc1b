package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.command.output.Output;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.runtime.Mailbox;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** SEND, which puts requests to running groups. */
final class SendCommands {
  private static final String[] REQUESTS = {
    "STATUS",
    "GETLAG",
    "LOGEND",
    "ROLLOVER",
    "SHOWTRANS",
    "CHILDSTATUS",
    "STOP",
    "FORCESTOP",
    "SKIPTRANS",
    "FORCETRANS",
    // The running process answers the rest itself, through its mailbox.
    "REPORT",
    "GETTCPSTATS",
    "GETPORTINFO",
    "GETPURGEOLDEXTRACTS",
    "HANDLECOLLISIONS",
    "NOHANDLECOLLISIONS"
  };

  static final List<Command> COMMANDS =
      List.of(
          new Command(
                  "SEND",
                  Arguments.GROUPS
                      + ", {STATUS | GETLAG | LOGEND | REPORT | ROLLOVER | SHOWTRANS | GETTCPSTATS | [NO]HANDLECOLLISIONS [schema.table] | STOP | FORCESTOP}",
                  "Asks running groups. LOGEND answers YES once a group has dealt with all that there is. REPORT puts its counts in the report. ROLLOVER begins new trail files. SHOWTRANS lists the open transactions of an Extract's source, and what it has spooled of them. GETTCPSTATS is a pump's. HANDLECOLLISIONS turns that on or off in a Replicat, until it ends.",
                  Policy.CHANGE,
                  words -> send(groups(words), words))
              .when(
                  ProcessCommands.ENDING_MANAGER,
                  words -> ProcessCommands.includesManager(groups(words)) && isStop(request(words)),
                  Policy.HOST_CHANGE),
          new Command(
                  "SEND MANAGER",
                  "{CHILDSTATUS | GETPORTINFO | GETPURGEOLDEXTRACTS}",
                  "Shows the running groups; the port and the pumps on it; or the trails that are purged, and who still needs them.",
                  Policy.CHANGE,
                  words -> send(Arguments.MANAGER, words))
              .when(
                  ProcessCommands.ENDING_MANAGER,
                  words -> isStop(request(words)),
                  Policy.HOST_CHANGE));

  private SendCommands() {}

  private static GroupSelector groups(Words words) {
    return Arguments.groups(words, REQUESTS);
  }

  private static String request(Words words) {
    return words.expectOneOf("a request", REQUESTS);
  }

  private static boolean isStop(String request) {
    return request.equals("STOP") || request.equals("FORCESTOP");
  }

  private static Action send(GroupSelector groups, Words words) {
    String request = request(words);
    if (request.equals("SKIPTRANS") || request.equals("FORCETRANS")) {
      throw words.error(
          "an open transaction can be neither skipped nor forced: it reaches the trail when it commits.",
          "SHOWTRANS lists them; SELECT pg_terminate_backend(pid) on the source ends one.");
    }
    words.accept("DETAIL");
    String tables =
        request.endsWith("COLLISIONS") && !words.atEnd() ? words.tablePattern().toString() : "";
    return Session.forEach(groups, (group, session) -> send(group, request, tables, session));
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
      case "STOP", "FORCESTOP" -> ProcessCommands.stop(group, session);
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
      case "CHILDSTATUS" -> {
        for (GroupView child : monitor.all()) {
          if (child.pid() != null && child.kind() != GroupKind.MANAGER) {
            output.show(child, InfoText.child(child));
          }
        }
      }
      default -> {
        Mailbox.Action action = Mailbox.Action.valueOf(request);
        String text = session.admin().processes().ask(group, action, tables).text();
        output.show(Map.of("group", group.name(), "text", text), text);
      }
    }
  }
}
