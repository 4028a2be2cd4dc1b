package io.pgtrail.command.job;

import static java.util.Objects.requireNonNull;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.pipeline.NamedPipeline;
import io.pgtrail.admin.pipeline.PipelineChoice;
import io.pgtrail.admin.pipeline.PipelineRemoval;
import io.pgtrail.admin.pipeline.PipelineRequest;
import io.pgtrail.admin.pipeline.PipelineSetup;
import io.pgtrail.admin.pipeline.SetupPresenter;
import io.pgtrail.command.Prompts;
import io.pgtrail.command.RemoteUser;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.Reports;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.runtime.status.State;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.util.List;
import org.apache.commons.lang3.function.FailableRunnable;

/**
 * What each job does to the pipeline of a Replicat. Most are commands of the shell, run as the user
 * who has asked.
 */
public final class PipelineWork {
  private final Session session;
  private final JobOutput output;
  private final Admin admin;
  private final GroupName replicat;

  /** The tables of ADD_TABLES, and what the user agrees to for them or for SET_UP. */
  public record Options(List<TablePattern> tables, PipelineRequest.Consent consent) {}

  public PipelineWork(Home home, RemoteUser user, GroupName replicat, JobOutput output) {
    this.session = new Session(home, output, Prompts.NONE, user);
    this.output = output;
    this.admin = session.admin();
    this.replicat = replicat;
  }

  public void run(Job.Action action, Options options) throws IOException {
    switch (action) {
      case SET_UP ->
          setUp(
              named().name(),
              PipelineRequest.ofConsole(PipelineChoice.UNSTATED, options.consent()),
              () -> {});
      case ADD_TABLES ->
          setUp(
              named().name(),
              PipelineRequest.ofConsole(
                  requireNonNull(named().choice()).plus(options.tables()), options.consent()),
              () -> {});
      case VERIFY -> command("VERIFY REPLICAT " + replicat);
      case REPAIR -> mend(() -> command("VERIFY REPLICAT " + replicat + ", REPAIR"));
      case RELOAD -> mend(() -> command("LOAD REPLICAT " + replicat + ", REPLACE"));
      case CREATE_TABLES -> mend(this::createTables);
      case CHECK_CUTOVER -> command("CHECK CUTOVER REPLICAT " + replicat);
      case RESTART -> way().forEach(group -> command("RESTART " + group.title()));
      case APPLY_TRANSACTION -> command("START REPLICAT " + replicat + ", APPLYTRANSACTION");
      case RESET_SLOT -> resetSlot(way().get(0));
      case REMOVE -> remove();
    }
  }

  private void command(String text) {
    output.say("> " + text);
    session.runAll(List.of(text).iterator());
    if (session.hasFailed()) {
      throw output.lastError();
    }
  }

  private List<Group> way() throws IOException {
    return admin.groups().wayTo(admin.groups().require(GroupKind.REPLICAT, replicat));
  }

  private NamedPipeline named() throws IOException {
    NamedPipeline pipeline = NamedPipeline.ofReplicat(admin, replicat);
    if (pipeline == null) {
      throw new Fault(
          Code.BAD_COMMAND,
          "The parameter files of this pipeline were written by hand.",
          "Edit TABLE and MAP there, restart it, and load the new tables.");
    }
    return pipeline;
  }

  /** {@code prepared} runs once the pipeline exists, before its load. */
  public void setUp(String name, PipelineRequest request, Runnable prepared) throws IOException {
    SetupPresenter presenter =
        new SetupPresenter() {
          @Override
          public Fault checkFailed(PipelineSetup.Plan plan, Findings.Finding firstError) {
            return new Fault(Code.of(firstError.code()), firstError.problem(), firstError.remedy());
          }

          @Override
          public void requireConsentToFullIdentity(PipelineSetup.Plan plan) {
            throw new Fault(
                Code.NO_REPLICA_IDENTITY,
                "These tables have no key: " + Listing.of(plan.keyless()) + ".",
                "Agree to REPLICA IDENTITY FULL for them, or leave them out.");
          }

          @Override
          public void loaded(List<Load.Loaded> tables) {
            if (!tables.isEmpty()) {
              Reports.loaded(tables, output);
            }
          }
        };
    PipelineSetup setup = admin.replicate(name, request);
    output.say("Checking both servers, and preparing the source.");
    PipelineSetup.Preparation preparation = setup.prepare(presenter);
    prepared.run();
    setup.start(preparation, presenter);
    output.say("Streaming.");
  }

  /** A Replicat that somebody has stopped stays so. */
  private void mend(FailableRunnable<IOException> work) throws IOException {
    work.run();
    if (Observed.of(admin.home(), replicat).state() == State.ABENDED) {
      command("START REPLICAT " + replicat);
    }
  }

  private void createTables() throws IOException {
    LoadOrder order =
        new LoadOrder(
            null,
            TableRecord.Creating.TABLES,
            LoadOrder.Existing.KEEP_LOADED,
            CopyWorkers.usualWorkers());
    Reports.loaded(
        admin.migration(admin.groups().require(GroupKind.REPLICAT, replicat), null).load(order),
        output);
  }

  private void resetSlot(Group extract) throws IOException {
    command("REGISTER EXTRACT " + extract.name() + ", RESET");
    command("START " + extract.title());
    mend(() -> command("VERIFY REPLICAT " + replicat + ", REPAIR"));
  }

  private void remove() throws IOException {
    NamedPipeline pipeline = NamedPipeline.ofReplicat(admin, replicat);
    if (pipeline != null) {
      pipeline.requireNoOtherReader();
      PipelineRemoval removal = PipelineRemoval.of(admin, pipeline);
      pipeline.remove();
      output.say(removal.text("Removed"));
      return;
    }
    // The steps that need a server come first, since the pipeline has no page once its Replicat is
    // gone.
    List<Group> groups = PipelineRemoval.groupsOnlyFor(admin, way());
    groups.forEach(group -> command("STOP " + group.title()));
    for (Group group : groups) {
      if (group.captures()) {
        admin.extracts().unregister(group.name(), null);
      }
    }
    groups.forEach(group -> command("DELETE " + group.title()));
  }
}
