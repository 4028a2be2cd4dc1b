package io.pgtrail.migrate.cutover;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.database.LargeObjects;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Listing;
import io.pgtrail.model.TableName;
import io.pgtrail.postgres.Sessions;
import io.pgtrail.postgres.SourceSequences;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.schema.privileges.Roles;
import io.pgtrail.target.postgres.ApplySession;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * CHECK CUTOVER, and the first part of a cutover: all that can be known to stand in its way. It
 * changes nothing.
 */
public record Rehearsal(PipelineSpec spec, CutoverOrder order, LinkBack back) {
  private static final String LONG_TRANSACTIONS =
      """
      SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usesysid IS NOT NULL AND xact_start < now() - interval '3 s'
        AND pid NOT IN (%s) AND pid NOT IN (SELECT pid FROM pg_stat_replication)
      UNION SELECT 0 FROM pg_prepared_xacts WHERE database = current_database() AND prepared < now() - interval '3 s'
      """
          .formatted(Sessions.OURS);

  public Findings run(TaskProgress progress) throws IOException {
    Findings findings = new Findings();
    if (!findings.attempt(() -> requireRunning(spec))) {
      return findings;
    }
    return spec.withSessions(
        TaskLog.Kind.CUTOVER,
        (source, session) -> {
          progress.begin("Waiting for a marker to cross", 0);
          findings.attempt(() -> measureLag(source, session, findings));
          progress.begin("Comparing the schemas", 0);
          Verdict verdict = new Verdict(spec, source, session);
          verdict.report(source, order.isForced(), findings);
          Set<TableName> unproven =
              new TableProofs(spec, session, verdict.tables()).check(findings);
          if (!unproven.isEmpty()) {
            findings.note(
                Code.LOAD_EVENT,
                "CUTOVER verifies these before the pause: "
                    + Listing.of(unproven.stream().map(String::valueOf).sorted().toList())
                    + ".");
          }
          checkRights(source, session, findings);
          return findings;
        });
  }

  static void requireRunning(PipelineSpec spec) throws IOException {
    if (!spec.parameters().delay().isZero()) {
      throw new Fault(
          Code.UNSAFE,
          spec.replicat().title()
              + " has a DEFERAPPLYINTERVAL, for which the application would have to pause.",
          "Remove that line, RESTART the Replicat, and try again.");
    }
    if (!spec.replicatRuns()) {
      throw notRunning(spec.replicat().title());
    }
    if (spec.upstream().stopped() != null) {
      throw notRunning(spec.upstream().stopped());
    }
  }

  private static Fault notRunning(String title) {
    return new Fault(
        Code.GROUP_NOT_RUNNING,
        title + " is not running, so the target cannot be brought up to date.",
        "INFO " + title + " says why. START it, and try again.");
  }

  private void measureLag(Connection source, ApplySession session, Findings findings)
      throws SQLException, IOException {
    try (Drain drain = new Drain(spec, source, session, new StopSignal())) {
      Instant began = Instant.now();
      drain.cross(began.plus(order.timeout()));
      findings.note(
          Code.LOAD_EVENT,
          "A marker has crossed from the source to the target in "
              + Duration.between(began, Instant.now()).toMillis()
              + " ms.");
    }
  }

  /**
   * Adds what either login or the hook would be refused, and the transactions that a pause would
   * meet.
   */
  void checkRights(Connection source, ApplySession session, Findings findings)
      throws SQLException, IOException {
    String hook = order.hook();
    if (hook != null) {
      findings.attempt(() -> Hook.requireProgram(spec.home(), hook));
    }
    if (order.fences()) {
      new Fence(source, spec.source()).check(findings);
    }
    Fence ofTarget = new Fence(session.connection(), spec.target());
    if (ofTarget.isUp()) {
      ofTarget.checkOwner(findings);
    }
    SourceSequences sequences = spec.sequences(source);
    Stream.concat(
            sequences.problems(spec.source()).stream(),
            spec.targetSequences(session).obstacles(sequences.values()).stream())
        .forEach(
            problem -> findings.error(new Fault(Code.UNSAFE, problem, "Then run CUTOVER again.")));
    if (spec.leftToCutover().read().largeObjects()) {
      findings.attempt(() -> LargeObjects.requireReadable(source, spec.source()));
      findings.attempt(
          () -> Roles.ofLargeObjects(source).require(session.connection(), spec.target()));
    }
    session.connection().rollback();
    List<Integer> old = Sql.query(source, LONG_TRANSACTIONS, row -> row.getInt(1));
    if (!old.isEmpty()) {
      findings.warning(
          Code.SERVER_RISK,
          "The pause would wait for, or the fence would end, "
              + Sessions.describe(source, old)
              + ".",
          "Let that finish first.");
    }
    if (order.reverses()) {
      findings.attempt(() -> back.check(findings));
    }
  }
}
