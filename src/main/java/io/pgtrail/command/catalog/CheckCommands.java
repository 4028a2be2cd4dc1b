package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Reports;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.runtime.home.Group;
import java.io.IOException;
import java.nio.file.Path;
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
              words -> Session.forEach(Arguments.groups(words), CheckCommands::check)));

  private CheckCommands() {}

  private static Action parameters(Words words) {
    String name = words.word("a group's name");
    GroupSelector groups = new GroupSelector(null, List.of(name));
    if (groups.hasWildcard()) {
      return Session.forEach(
          groups, (group, session) -> checkFile(group.title(), group.name().value(), session));
    }
    return session -> {
      Path file = session.admin().files().parameterPath(name);
      checkFile(session.home().shorten(file), name, session);
    };
  }

  private static void checkFile(String subject, String name, Session session) throws IOException {
    show(subject, session.admin().checks().parameters(name), session);
  }

  private static void check(Group group, Session session) throws IOException {
    show(group.title(), session.admin().checks().group(group), session);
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
    String remark =
        warnings == 0 ? "" : ", with " + warnings + (warnings == 1 ? " warning" : " warnings");
    session.output().say(subject + " passed the check" + remark + ".");
  }
}
