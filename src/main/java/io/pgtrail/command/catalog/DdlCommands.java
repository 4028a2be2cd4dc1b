package io.pgtrail.command.catalog;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.setup.DdlAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.extract.ddl.DdlCapture;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.runtime.log.Log;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The commands that show DDL capture and replicated DDL. */
final class DdlCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "INFO DDL",
              "[SQL]",
              "Shows whether the capture of DDL is installed, enabled and published: in the DBLOGIN's database, or else in those of the Extracts. SQL prints what a superuser has to run for the DBLOGIN's role.",
              Policy.QUERY,
              words -> words.accept("SQL") ? DdlCommands::installation : DdlCommands::info),
          new Command(
              "VIEW DDL",
              Arguments.GROUPS,
              "Lists the DDL that groups have captured, applied or skipped, with time, role and statements.",
              Policy.QUERY,
              words -> Session.forEach(Arguments.groups(words), DdlCommands::view)));

  private DdlCommands() {}

  private static void installation(Session session) throws IOException {
    String sql = session.admin().ddl().installation();
    session.show(Map.of("sql", sql), sql);
  }

  private static void info(Session session) throws IOException {
    for (DdlAdmin.Source source : session.admin().ddl().info()) {
      session.show(
          source, "DDL capture in " + source.database() + " is " + describe(source.standing()));
    }
  }

  private static String describe(DdlCapture.Standing standing) {
    String enabled =
        standing.enabled()
            ? "enabled."
            : "DISABLED. RESTART an Extract that has the DDL parameter.";
    StringBuilder text =
        new StringBuilder(
            standing.installed()
                ? "installed and " + enabled
                : "not installed. An Extract that has the DDL parameter installs it at its start.");
    if (standing.old()) {
      text.append("\n  It is an old one. " + DdlCapture.RENEWAL);
    }
    for (DdlCapture.Subscriber subscriber : standing.subscribers()) {
      String published =
          subscriber.published() ? "published." : "NOT published. RESTART its Extract.";
      text.append("\n  For slot " + subscriber.slot() + " it is " + published);
    }
    return text.toString();
  }

  private static void view(Group group, Session session) throws IOException {
    List<DdlHistory.Entry> entries = session.admin().ddl().history(group);
    entries.forEach(entry -> session.show(entry, describe(entry)));
    if (entries.isEmpty()) {
      String hint = "An Extract captures it only with the DDL parameter.";
      session.output().say(group.title() + " has seen no DDL. " + hint);
    }
  }

  private static String describe(DdlHistory.Entry entry) {
    String outcome = entry.outcome().name().replace('_', ' ');
    return InfoText.format(
            "%s  %-14s %s by %s, LSN %s",
            Log.time(entry.committed()), outcome, entry.command(), entry.role(), entry.lsn())
        + Stream.concat(entry.statements().stream(), Stream.of(entry.remark()))
            .filter(text -> !text.isEmpty())
            .map(text -> "\n" + text.indent(4).stripTrailing())
            .collect(joining());
  }
}
