package io.pgtrail.command.catalog;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.admin.setup.DdlAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.extract.ddl.DdlCapture;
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
              DdlCommands::info),
          new Command(
              "VIEW DDL",
              Arguments.GROUPS,
              "Lists the DDL that groups have captured, applied or skipped, with time, role and statements.",
              Policy.QUERY,
              DdlCommands::view));

  private DdlCommands() {}

  private static void info(Words words, Session session) throws IOException {
    boolean wantsSql = words.accept("SQL");
    words.end();
    if (wantsSql) {
      String sql = session.admin().ddl().installation();
      session.output().show(Map.of("sql", sql), sql);
      return;
    }
    for (DdlAdmin.Source source : session.admin().ddl().info()) {
      DdlCapture.Standing standing = source.standing();
      session
          .output()
          .show(
              source,
              "DDL capture in "
                  + source.database()
                  + " is "
                  + (!standing.installed()
                      ? "not installed. An Extract that has the DDL parameter installs it at its start."
                      : "installed and "
                          + (standing.enabled()
                              ? "enabled."
                              : "DISABLED. RESTART an Extract that has the DDL parameter."))
                  + standing.subscribers().stream()
                      .map(
                          subscriber ->
                              "\n  For slot "
                                  + subscriber.slot()
                                  + " it is "
                                  + (subscriber.published()
                                      ? "published."
                                      : "NOT published. RESTART its Extract."))
                      .collect(joining()));
    }
  }

  private static void view(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    words.end();
    session.forEach(
        groups,
        group -> {
          List<DdlHistory.Entry> entries = session.admin().ddl().history(group);
          entries.forEach(
              entry ->
                  session
                      .output()
                      .show(
                          entry,
                          InfoText.format(
                                  "%s  %-14s %s by %s, LSN %s",
                                  Log.time(entry.committed()),
                                  entry.outcome().name().replace('_', ' '),
                                  entry.command(),
                                  entry.role(),
                                  entry.lsn())
                              + Stream.concat(
                                      entry.statements().stream(), Stream.of(entry.remark()))
                                  .filter(text -> !text.isEmpty())
                                  .map(text -> "\n" + text.indent(4).stripTrailing())
                                  .collect(joining())));
          if (entries.isEmpty()) {
            session
                .output()
                .say(
                    group.title()
                        + " has seen no DDL. An Extract captures it only with the DDL parameter.");
          }
        });
  }
}
