package io.pgtrail.command.catalog;

import io.pgtrail.admin.pipeline.CutoverAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.ProgressReport;
import io.pgtrail.command.output.Reports;
import io.pgtrail.config.Login;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.migrate.cutover.CutoverOrder;
import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.runtime.home.GroupKind;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.function.FailableFunction;
import org.jspecify.annotations.Nullable;

/** CUTOVER and CHECK CUTOVER. An instance holds the arguments of one command. */
record CutoverCommands(GroupName name, CutoverOrder order, @Nullable Login source) {
  private static final String SYNTAX =
      "REPLICAT name [, FENCE] [, REVERSE] [, HOOK 'program'] [, TIMEOUT seconds]"
          + MigrationCommands.SOURCE
          + " [!]";

  static final List<Command> COMMANDS =
      List.of(
          hookedOnlyOnHost(
              new Command(
                  "CUTOVER",
                  SYNTAX,
                  "Compares the two sides, waits until the target has all, sets its sequences, and fails unless it is safe to switch. FENCE makes the source read-only, REVERSE starts a link back, and HOOK holds and repoints the clients. "
                      + "A failure takes all that back, and after a kill the same command finishes or undoes it. With !, it also switches to a target that is less protected.",
                  Policy.TASK,
                  words -> parse(words)::cutOver)),
          hookedOnlyOnHost(
              new Command(
                  "CHECK CUTOVER",
                  SYNTAX,
                  "Lists all that would stand in the way of that CUTOVER: rights, stopped groups, lag, long transactions, and each difference with its SQL. It changes nothing, and does not run the hook.",
                  Policy.CHANGE,
                  words -> parse(words)::check)));

  private static Command hookedOnlyOnHost(Command command) {
    return command.when(
        "HOOK",
        words -> parse(words).order.hook() != null,
        command.policy().with(Policy.Access.HOST_ONLY));
  }

  private static CutoverCommands parse(Words words) {
    words.accept("REPLICAT");
    GroupName name = Arguments.group(words);
    Set<String> switches = new HashSet<>();
    String hook = null;
    Duration timeout = CutoverOrder.USUAL_TIMEOUT;
    Login source = null;
    while (!words.atEnd()) {
      String option = words.accept('!') ? "!" : words.acceptOneOf("FENCE", "REVERSE");
      if (option != null) {
        switches.add(option);
      } else if (words.accept("HOOK")) {
        hook = words.word("a program");
      } else if (words.accept("TIMEOUT")) {
        timeout = Duration.ofSeconds(words.integer("TIMEOUT", 1, 86_400));
      } else if (words.accept("SOURCE")) {
        source = MigrationCommands.source(words);
      } else {
        words.end();
      }
    }
    return new CutoverCommands(
        name,
        new CutoverOrder(
            switches.contains("FENCE"),
            switches.contains("REVERSE"),
            hook,
            timeout,
            switches.contains("!")),
        source);
  }

  private CutoverAdmin.CutOver run(
      Session session, FailableFunction<CutoverAdmin, CutoverAdmin.CutOver, IOException> work)
      throws IOException {
    CutoverAdmin admin =
        session.admin().cutover(session.admin().groups().require(GroupKind.REPLICAT, name), source);
    CutoverAdmin.CutOver done;
    try (ProgressReport status = MigrationCommands.status(admin.progress(), session)) {
      done = work.apply(admin);
    }
    Reports.findings(done.findings().all(), session.output());
    if (done.failure() != null) {
      throw done.failure();
    }
    return done;
  }

  private static String reservation(CutoverAdmin.CutOver done) {
    return done.findings().count(Code.Severity.WARNING) == 0
        ? "."
        : ", if the application can do without what the warnings name.";
  }

  private void check(Session session) throws IOException {
    session.show(
        Map.of("ready", true),
        "Nothing stands in the way of that CUTOVER"
            + reservation(run(session, admin -> admin.checkCutover(order))));
  }

  private void cutOver(Session session) throws IOException {
    CutoverAdmin.CutOver done = run(session, admin -> admin.cutOver(order));
    if (!done.reverse().isEmpty()) {
      session
          .output()
          .say(
              "%s now send the target's changes back to the source. REPLICAT %s applies none any more, and no fallback needs it: STOP and DELETE it and its Extract, now or later."
                  .formatted(Listing.of(done.reverse()), name));
    }
    session.show(
        Map.of("safe", true, "reverse", done.reverse()),
        done.hasMovedClients()
            ? "The clients are on the target now."
            : "The sequences are set. It is safe to switch to the target" + reservation(done));
  }
}
