package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Reports;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import java.io.IOException;
import java.util.List;

/** The CHECK commands, which find errors before a group is started. */
final class CheckCommands {
  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "CHECK PARAMS",
              "{name | MGR | GLOBALS}",
              "Reads a parameter file without any server, and lists every error with its line.",
              Policy.QUERY,
              CheckCommands::parameters),
          new Command(
              "CHECK",
              Arguments.GROUPS,
              "Checks the parameters and then the servers: settings, rights, publications, replica identities, target columns, a pump's pairing, and what will not be replicated. Each finding has its remedy. It changes nothing.",
              Policy.QUERY,
              CheckCommands::groups));

  private CheckCommands() {}

  private static void parameters(Words words, Session session) throws IOException {
    String name = words.word("a group's name");
    words.end();
    if (NamePattern.glob(name).exact() == null) {
      session.forEach(
          new GroupSelector(null, List.of(name)),
          group ->
              show(
                  group.title(),
                  session.admin().checks().parameters(group.name().value()),
                  session));
    } else {
      show(
          session.home().shorten(session.admin().files().parameterPath(name)),
          session.admin().checks().parameters(name),
          session);
    }
  }

  private static void groups(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words);
    words.end();
    session.forEach(
        groups, group -> show(group.title(), session.admin().checks().group(group), session));
  }

  /** Fails if any finding is an error. */
  private static void show(String subject, Findings findings, Session session) {
    Reports.findings(findings.all(), session.output());
    long warnings = findings.count(Code.Severity.WARNING);
    if (findings.count(Code.Severity.ERROR) > 0) {
      throw new Fault(
          Code.CHECK_FAILED,
          subject + " did not pass the check.",
          "Mend the errors above, and check again.");
    }
    session
        .output()
        .say(
            subject
                + " passed the check"
                + (warnings == 0
                    ? "."
                    : ", with " + warnings + (warnings == 1 ? " warning." : " warnings.")));
  }
}
