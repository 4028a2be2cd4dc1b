package io.pgtrail.admin.pipeline;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.Login;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.Task;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.cutover.Cutover;
import io.pgtrail.migrate.cutover.CutoverOrder;
import io.pgtrail.migrate.cutover.Rehearsal;
import io.pgtrail.migrate.cutover.Switchover;
import io.pgtrail.migrate.load.Handover;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** CUTOVER, and its rehearsal. */
public final class CutoverAdmin {
  /** What CUTOVER found; {@code reverse} are the groups of the link back. */
  public record CutOver(
      Findings findings,
      List<GroupName> reverse,
      boolean hasMovedClients,
      @Nullable Fault failure) {}

  private final Admin admin;
  private final Home home;
  private final Group replicat;
  private final PipelineSpecs specs;
  private final TaskProgress progress = new TaskProgress();

  public CutoverAdmin(Admin admin, Group replicat, @Nullable Login source) {
    this.admin = admin;
    this.home = admin.home();
    this.replicat = replicat;
    this.specs = new PipelineSpecs(admin, home, replicat, source);
  }

  /** How far the command has got, for another thread to show. */
  public TaskProgress progress() {
    return progress;
  }

  public CutOver cutOver(CutoverOrder order) throws IOException {
    specs.requireDatabase();
    return Task.run(
        home,
        replicat.name(),
        TaskLog.Kind.CUTOVER,
        "CUTOVER " + replicat.title() + order.options(),
        progress,
        log -> {
          // An application that a killed cutover has left stopped comes first, with as little as
          // possible that could fail before.
          Switchover switchover = new Switchover(home, replicat.name(), admin.notices(), progress);
          switchover.releaseClients();
          if (!Successor.followsCutoverOf(
              home, replicat, Upstream.inHome(home, replicat.inputTrail(home)))) {
            specs.awaitPresentSource();
          }
          PipelineSpec spec = specs.toDatabase(log).atPrimary();
          switchover.undo(spec);
          Handover.of(spec).settle();
          ReverseLink back = new ReverseLink(admin, spec);
          Cutover.Outcome outcome = Cutover.run(spec, order, switchover, back, progress);
          Fault failure = failureOf(outcome);
          if (failure == null) {
            log.settleAll();
          }
          log.end(failure);
          return new CutOver(
              outcome.findings(),
              outcome.hasLinkBack() ? back.groups() : List.of(),
              outcome.hasMovedClients(),
              failure);
        });
  }

  private @Nullable Fault failureOf(Cutover.Outcome outcome) {
    if (outcome.findings().errors().isEmpty()) {
      return null;
    }
    return outcome.hasMovedClients()
        ? new Fault(
            Code.UNSAFE,
            "The clients have been switched to the target of "
                + replicat.title()
                + ", but not all is well.",
            "Mend the errors above.")
        : unsafe();
  }

  private Fault unsafe() {
    return new Fault(
        Code.UNSAFE,
        "It is NOT safe to switch to the target of " + replicat.title() + ".",
        "Mend the errors above, and run CUTOVER again.");
  }

  /** Rehearses a cutover. It takes no lock and leaves no record, since it changes nothing. */
  public CutOver checkCutover(CutoverOrder order) throws IOException {
    specs.requireDatabase();
    specs.awaitPresentSource();
    PipelineSpec spec = specs.toDatabase(TaskLog.unrecorded()).atPrimary();
    Findings findings = new Rehearsal(spec, order, new ReverseLink(admin, spec)).run(progress);
    return new CutOver(findings, List.of(), false, findings.errors().isEmpty() ? null : unsafe());
  }
}
