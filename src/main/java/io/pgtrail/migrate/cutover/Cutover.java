package io.pgtrail.migrate.cutover;

import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.database.DatabaseSettings;
import io.pgtrail.migrate.database.MaterializedViews;
import io.pgtrail.migrate.database.UnstreamedRows;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.AtExit;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.target.postgres.ApplySession;
import io.pgtrail.target.postgres.TargetSequences;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Switches an application to a Replicat's target. All that is slow or may be refused comes before
 * the pause, and whatever fails in the pause is undone. {@link Switchover} has the record by which
 * the next CUTOVER finishes or undoes one that was killed.
 */
public final class Cutover {
  /**
   * What a cutover has found, and whether the application belongs on the target now, which it may
   * in spite of an error.
   */
  public record Outcome(
      Findings findings, boolean hasSwitched, boolean hasLinkBack, boolean hasMovedClients) {}

  private final PipelineSpec spec;
  private final CutoverOrder order;
  private final Switchover switchover;
  private final LinkBack back;
  private final TaskProgress progress;
  private final Connection source;
  private final ApplySession session;
  private final Fence fence;
  private final Findings findings;
  private final boolean repeats;
  private final Set<SequenceValue> setSequences = new HashSet<>();

  /** What is known of the tables. It is made anew if the source has had DDL since. */
  private record Survey(
      Verdict verdict, TableProofs proofs, UnstreamedRows unstreamed, HeldBackObjects heldBack) {}

  private Cutover(
      Rehearsal rehearsal,
      Switchover switchover,
      TaskProgress progress,
      Connection source,
      ApplySession session,
      Findings findings)
      throws SQLException {
    this.spec = rehearsal.spec();
    this.order = rehearsal.order();
    this.back = rehearsal.back();
    this.switchover = switchover;
    this.progress = progress;
    this.source = source;
    this.session = session;
    this.findings = findings;
    this.fence = new Fence(source, spec.source());
    this.repeats = switchover.hasSucceeded(fence) && !order.isForced();
  }

  /** The caller has had the switchover release its clients and undo an earlier pause. */
  public static Outcome run(
      PipelineSpec spec,
      CutoverOrder order,
      Switchover switchover,
      LinkBack back,
      TaskProgress progress)
      throws IOException {
    Findings findings = new Findings();
    if (switchover.isAt(Switchover.Step.FINISHING)) {
      findings.note(
          Code.LOAD_EVENT, "An interrupted CUTOVER had switched already, and is finished now.");
      switchover.finish(spec, back, findings);
      if (switchover.plan().reverses()) {
        back.verify(findings);
      }
    } else if (back.hasBeenOpened()) {
      back.open();
      back.verify(findings);
      return new Outcome(findings, true, true, false);
    } else {
      Rehearsal.requireRunning(spec);
      Rehearsal rehearsal = new Rehearsal(spec, order, back);
      if (!spec.withSessions(
          TaskLog.Kind.CUTOVER,
          (source, session) ->
              new Cutover(rehearsal, switchover, progress, source, session, findings)
                  .run(rehearsal))) {
        return new Outcome(findings, false, false, false);
      }
    }
    return new Outcome(
        findings, true, switchover.plan().reverses(), switchover.plan().hook() != null);
  }

  /** Returns whether it has switched. */
  private boolean run(Rehearsal rehearsal) throws SQLException, IOException {
    progress.begin("Checking the rights", 0);
    rehearsal.checkRights(source, session, findings);
    StopSignal stop = new StopSignal();
    try (Drain drain = new Drain(spec, source, session, stop)) {
      progress.begin("Waiting for the Replicat to catch up", 0);
      drain.catchUp();
      Survey survey = survey();
      survey.proofs().prove(progress, findings);
      if (!findings.errors().isEmpty()) {
        return false;
      }
      if (spec.leftToCutover().read().wholeDatabase() && !repeats) {
        progress.begin("Refreshing materialized views", 0);
        MaterializedViews.refresh(source, spec.schemas(source), session).forEach(findings::warning);
      }
      progress.begin("Copying what the stream does not carry", 0);
      copyUnstreamed(survey);
      return findings.errors().isEmpty() && switchOrUndo(survey, drain, stop);
    }
  }

  private Survey survey() throws SQLException, IOException {
    progress.begin("Comparing the schemas", 0);
    boolean isWhole =
        spec.leftToCutover().read().wholeDatabase() && !repeats && findings.errors().isEmpty();
    if (isWhole) {
      // The verdict names those that cannot be copied.
      new DatabaseSettings(source, session).copyMissing();
    }
    Verdict verdict = new Verdict(spec, source, session);
    if (isWhole && !verdict.missingUnloggedTables().isEmpty()) {
      Sql.execute(session.connection(), String.join("; ", verdict.missingUnloggedTables()));
      session.commit();
      verdict = new Verdict(spec, source, session);
    }
    verdict.report(source, order.isForced(), findings);
    return new Survey(
        verdict,
        new TableProofs(spec, session, verdict.tables()),
        new UnstreamedRows(spec, source, session),
        HeldBackObjects.of(verdict.heldBack(), session.connection()));
  }

  /**
   * After an earlier cutover the application may have written to the target, so nothing there is
   * then set back.
   */
  private void copyUnstreamed(Survey survey) throws SQLException {
    List<SequenceValue> moved = spec.sequences(source).values();
    List<SequenceValue> due =
        moved.stream().filter(value -> !setSequences.contains(value)).toList();
    setSequences.clear();
    setSequences.addAll(moved);
    for (String problem :
        spec.setSequences(
            due,
            repeats ? TargetSequences.Move.FORWARD_ONLY : TargetSequences.Move.EITHER_WAY,
            session)) {
      findings.error(new Fault(Code.UNSAFE, problem, "Then run CUTOVER again."));
    }
    if (!repeats) {
      survey.unstreamed().copy();
      return;
    }
    String difference = survey.unstreamed().compare().difference();
    if (difference != null) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "An earlier CUTOVER has succeeded, and the target now differs in " + difference + ".",
              "If the application has not worked on the target, add ! to have them copied again."));
    }
  }

  /** Ctrl-C ends the process only once the pause is over, one way or the other. */
  private boolean switchOrUndo(Survey prepared, Drain drain, StopSignal stop)
      throws SQLException, IOException {
    StopSignal settled = new StopSignal();
    Survey survey;
    try (AtExit interruption =
        new AtExit(
            () -> {
              stop.request();
              settled.pause(order.timeout().multipliedBy(4));
            })) {
      try {
        survey = pauseAndSwitch(prepared, drain);
      } finally {
        try {
          takeBackUnlessSwitched();
        } finally {
          settled.request();
        }
      }
    }
    if (survey == null) {
      return false;
    }
    if (order.fences()) {
      spec.tell(Code.FENCED, fence.notice());
    }
    if (order.holdsAllClients()) {
      progress.begin("Watching the source", 0);
      findings.attempt(() -> requireStillIdle(survey, drain));
    }
    switchover.finish(spec, back, findings);
    return true;
  }

  /** Returns null if an error was found in the pause. */
  private @Nullable Survey pauseAndSwitch(Survey prepared, Drain drain)
      throws SQLException, IOException {
    if (order.reverses()) {
      progress.begin("Setting up the link back", 0);
      back.setUp();
    }
    Switchover.Plan plan = plan(prepared);
    drain.catchUp();
    drain.requireNoStop();
    limitStatements();
    switchover.pause(plan, fence, order.timeout());
    progress.begin("Waiting for a marker to cross", 0);
    Lsn end = awaitLastChange(prepared, drain);
    findings.note(
        Code.LOAD_EVENT, "The target has all that the source committed up to LSN " + end + ".");
    Survey survey =
        findings.errors().isEmpty() && !prepared.verdict().isCurrent(source) ? survey() : prepared;
    if (findings.errors().isEmpty()) {
      // An error rule may have dropped one of the last changes.
      survey.proofs().requireProven(prepared.proofs(), findings);
      copyUnstreamed(survey);
    }
    if (!findings.errors().isEmpty()) {
      return null;
    }
    drain.requireNoStop();
    switchover.openTarget(spec, survey.heldBack(), session);
    if (order.reverses()) {
      back.beginAt(Slot.walEnd(session.connection()));
      session.connection().rollback();
    }
    switchover.switchClients();
    switchover.resume(findings);
    return survey;
  }

  private Switchover.Plan plan(Survey survey) throws SQLException {
    String line = order.hook();
    Hook hook =
        line == null
            ? null
            : Hook.of(
                line,
                order.timeout(),
                Connections.reached(source, spec.source()),
                Connections.reached(session.connection(), spec.target()));
    boolean targetIsFenced = new Fence(session.connection(), spec.target()).isUp();
    session.connection().rollback();
    return new Switchover.Plan(
        order.fences(),
        order.fences() && !fence.isUp(),
        targetIsFenced,
        order.reverses(),
        repeats,
        switchover.hasMovedClients(fence),
        hook,
        survey.heldBack());
  }

  /** Neither a lock nor a dead connection may keep the application stopped. */
  private void limitStatements() throws SQLException {
    String limit = "SET statement_timeout = " + order.timeout().toMillis();
    Sql.execute(source, limit);
    Sql.execute(session.connection(), limit);
    session.commit();
    for (Connection connection : List.of(source, session.connection())) {
      connection.setNetworkTimeout(
          Runnable::run, Math.toIntExact(order.timeout().plusSeconds(5).toMillis()));
    }
  }

  private Lsn awaitLastChange(Survey survey, Drain drain) throws SQLException, IOException {
    List<String> busy;
    if (order.holdsAllClients()) {
      busy = drain.writers(survey.verdict().tables());
    } else {
      drain.cross(Instant.now().plus(order.timeout()));
      busy = drain.watch(survey.verdict().tables());
    }
    if (!busy.isEmpty()) {
      findings.error(
          new Fault(
              Code.UNSAFE,
              "The source is still being written: " + String.join("; ", busy) + ".",
              "Stop the application, or add FENCE; then run CUTOVER again."));
    }
    return drain.cross(Instant.now().plus(order.timeout()));
  }

  private void takeBackUnlessSwitched() throws IOException {
    if (switchover.isAt(Switchover.Step.SWITCHING)
        || switchover.isAt(Switchover.Step.RESUMING)
        || switchover.isAt(Switchover.Step.FINISHING)) {
      return;
    }
    // An open transaction of this session would hold up the drops.
    Connections.discard(session.connection());
    switchover.undo(spec);
    if (order.reverses()) {
      back.remove();
    }
  }

  /** A session can override the fence, as one does that begins with BEGIN READ WRITE. */
  private void requireStillIdle(Survey survey, Drain drain) throws SQLException, IOException {
    List<String> busy = drain.watch(survey.verdict().tables());
    if (!busy.isEmpty()) {
      throw new Fault(
          Code.UNSAFE,
          "The clients are on the target, but something still writes to the source, past the hook and the fence: "
              + String.join("; ", busy)
              + ".",
          "Point it at the target. Its latest writes may be missing there.");
    }
  }
}
