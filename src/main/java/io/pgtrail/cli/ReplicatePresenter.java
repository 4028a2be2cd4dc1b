package io.pgtrail.cli;

import static java.util.stream.Collectors.joining;

import io.pgtrail.admin.pipeline.PipelineRequest;
import io.pgtrail.admin.pipeline.PipelineSetup;
import io.pgtrail.admin.pipeline.SetupPresenter;
import io.pgtrail.command.Prompts;
import io.pgtrail.command.output.Output;
import io.pgtrail.command.output.ProgressReport;
import io.pgtrail.command.output.Reports;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.Listing;
import java.util.List;

/** Presents the steps of a set-up as the output and the questions of {@code pgtrail replicate}. */
record ReplicatePresenter(PipelineRequest request, Output output, Prompts prompts)
    implements SetupPresenter {

  @Override
  public void planned(PipelineSetup.Plan plan) {
    output.show(
        plan,
        "From " + plan.source() + " to " + plan.target() + ": " + Listing.of(plan.tables()) + ".");
    Reports.findings(plan.findings(), output);
  }

  @Override
  public Fault checkFailed(PipelineSetup.Plan plan, Findings.Finding firstError) {
    if (!plan.keyless().isEmpty() && !request.consent().addsIdentity()) {
      output.say(
          keyless(plan)
              + " Give them a primary key, or agree to REPLICA IDENTITY FULL with --yes.");
    }
    return new Fault(
        Code.CHECK_FAILED,
        "The servers did not pass the check, and nothing was changed.",
        "Mend the errors above, and run this again.");
  }

  @Override
  public void requireConsentToFullIdentity(PipelineSetup.Plan plan) {
    if (!prompts.agrees(
        keyless(plan)
            + "\nREPLICA IDENTITY FULL makes the source log more WAL for them. Set it?")) {
      throw new Fault(
          Code.NO_REPLICA_IDENTITY,
          keyless(plan) + " Nothing was changed.",
          "Give them a primary key, leave them out with --tables, or agree to REPLICA IDENTITY FULL with --yes.");
    }
  }

  @Override
  public Runnable watch(TaskProgress progress) {
    return ProgressReport.of(progress, output, prompts.progressDisplay())::close;
  }

  @Override
  public void loaded(List<Load.Loaded> tables) {
    if (!tables.isEmpty()) {
      Reports.loaded(tables, output);
    }
  }

  void dryRun(PipelineSetup.Plan plan) {
    output.say(
        (plan.keyless().isEmpty()
                ? ""
                : keyless(plan) + " They would get REPLICA IDENTITY FULL, if you agree.\n")
            + (plan.occupied().isEmpty() || request.consent().replaces()
                ? ""
                : "The target has rows in "
                    + Listing.of(plan.occupied())
                    + ", so it takes --replace.\n")
            + plan.steps().stream()
                .collect(
                    joining(
                        "\n  - ",
                        "It would take these steps:\n  - ",
                        "\nIt would write these files:\n\n"))
            + plan.extractFile()
            + "\n"
            + plan.replicatFile()
            + (plan.managerFile() == null ? "" : "\n" + plan.managerFile())
            + "\nNothing was changed.");
  }

  private static String keyless(PipelineSetup.Plan plan) {
    return "These tables have no replica identity, which their updates and deletes need once they are published: %s."
        .formatted(Listing.of(plan.keyless()));
  }
}
