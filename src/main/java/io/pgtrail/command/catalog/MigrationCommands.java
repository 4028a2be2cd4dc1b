package io.pgtrail.command.catalog;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.pipeline.MigrationAdmin;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.command.output.Output;
import io.pgtrail.command.output.ProgressReport;
import io.pgtrail.command.output.Reports;
import io.pgtrail.config.Login;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.snapshot.Difference;
import io.pgtrail.migrate.verify.Verify;
import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** LOAD and VERIFY. An instance holds the arguments of one command. */
final class MigrationCommands {
  static final String SOURCE = " [, SOURCE alias [DOMAIN d]]";

  static final List<Command> COMMANDS =
      List.of(
          new Command(
              "LOAD",
              "REPLICAT name [, TABLE schema.table] [, CREATETABLES [ALL]] [, ROLES] [, REPLACE] [, PARALLEL n]"
                  + SOURCE,
              "Copies the source's tables through the mapping, and hands them over to the stream exactly. Other tables keep flowing. Run again after an interruption, it keeps the tables that are finished. "
                  + "CREATETABLES makes the missing tables and what they need, and with ALL the whole database, with its settings and large objects. ROLES first creates the roles that the target lacks. REPLACE lets it replace rows. SOURCE logs in to the source where the Extract is in another home.",
              Policy.TASK,
              words -> new MigrationCommands(words, "CREATETABLES", "ROLES", "REPLACE")::load),
          new Command(
              "VERIFY",
              "REPLICAT name [, TABLE schema.table] [, REPAIR] [, PARALLEL n]" + SOURCE,
              "Compares the target's rows with the source's through the mapping, while both are live, and fails if any are missing, extra or different. REPAIR mends those.",
              Policy.TASK,
              words -> new MigrationCommands(words, "REPAIR")::verify));

  private final GroupName name;
  private final Set<String> switches = new HashSet<>();
  private @Nullable TablePattern tables;
  private @Nullable Login source;
  private int workers = CopyWorkers.usualWorkers();

  private MigrationCommands(Words words, String... known) {
    words.accept("REPLICAT");
    name = Arguments.group(words);
    while (!words.atEnd()) {
      String option = words.acceptOneOf(known);
      if (option != null) {
        switches.add(option.equals("CREATETABLES") && words.accept("ALL") ? "ALL" : option);
      } else if (words.accept("TABLE")) {
        tables = words.tablePattern();
      } else if (words.accept("PARALLEL")) {
        workers = words.integer("PARALLEL", 1, CopyWorkers.MAX_WORKERS);
      } else if (words.accept("SOURCE")) {
        source = source(words);
      } else {
        words.end();
      }
    }
  }

  /** Reads what follows SOURCE. */
  static Login source(Words words) {
    String alias = words.word("an alias");
    return new Login(
        null,
        alias,
        words.accept("DOMAIN") ? words.word("a domain") : Login.DEFAULT_DOMAIN,
        null,
        null);
  }

  private MigrationAdmin admin(Session session) throws IOException {
    Admin admin = session.admin();
    return admin.migration(admin.groups().require(GroupKind.REPLICAT, name), source);
  }

  static ProgressReport status(TaskProgress progress, Session session) {
    return ProgressReport.of(progress, session.output(), session.prompts().progressDisplay());
  }

  private void load(Session session) throws IOException {
    MigrationAdmin admin = admin(session);
    TableRecord.Creating creating =
        switches.contains("ALL")
            ? TableRecord.Creating.ALL
            : switches.contains("CREATETABLES")
                ? TableRecord.Creating.TABLES
                : TableRecord.Creating.NOTHING;
    LoadOrder.Existing existing =
        switches.contains("REPLACE") ? LoadOrder.Existing.REPLACE : LoadOrder.Existing.REFUSE;
    if (switches.contains("ROLES")) {
      admin.createRoles();
    }
    try (ProgressReport status = status(admin.progress(), session)) {
      Reports.loaded(
          admin.load(new LoadOrder(tables, creating, existing, workers)), session.output());
    }
  }

  private void verify(Session session) throws IOException {
    Output output = session.output();
    MigrationAdmin admin = admin(session);
    MigrationAdmin.Verified verified;
    try (ProgressReport status = status(admin.progress(), session)) {
      verified = admin.verify(tables, switches.contains("REPAIR"), workers);
    }
    Verify.Report report = verified.report();
    report.tables().forEach(verdict -> session.show(verdict, describe(verdict)));
    List<TableName> differing = report.where(verdict -> !verdict.equal());
    if (!report.isExact() && !differing.isEmpty()) {
      output.tell(
          Code.NOT_ALIGNED,
          "REPLICAT %s does not run, so the differences include the changes that it has yet to apply."
              .formatted(name));
    }
    if (!verified.repaired().isEmpty()) {
      output.say("\nRepair:");
      Reports.loaded(verified.repaired(), output);
    } else if (differing.isEmpty() && verified.failure() == null) {
      List<TableName> uncompared = report.where(verdict -> !verdict.wasCompared());
      String except =
          uncompared.isEmpty()
              ? ""
              : ", but for what cannot be compared: " + Listing.of(uncompared);
      output.say("The target equals the source as of LSN " + report.lsn() + except + ".");
    }
    if (verified.failure() != null) {
      throw verified.failure();
    }
  }

  private static String describe(Verify.Verdict verdict) {
    String result =
        !verdict.wasCompared()
            ? ""
            : InfoText.format(
                "%,14d rows  %s",
                verdict.rows(),
                verdict.equal() ? "equal" : Reports.differences(verdict.differences()));
    String key =
        verdict.key().isEmpty()
            ? ""
            : verdict.key().stream().map(Identifiers::display).collect(joining(", ", "(", ") = "));
    StringJoiner lines = new StringJoiner("\n    ");
    lines.add(InfoText.format("%-40s %s", verdict.table(), result).stripTrailing());
    for (Difference.Rows rows : verdict.differences()) {
      String more = rows.count() > rows.keys().size() ? ", ..." : "";
      lines.add(rows.kind() + ": " + key + String.join(", ", rows.keys()) + more);
    }
    if (verdict.remark() != null) {
      lines.add(verdict.remark());
    }
    return lines.toString();
  }
}
