package io.pgtrail.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.pipeline.ForegroundPipeline;
import io.pgtrail.admin.pipeline.NamedPipeline;
import io.pgtrail.admin.pipeline.PipelineChoice;
import io.pgtrail.admin.pipeline.PipelineRemoval;
import io.pgtrail.admin.pipeline.PipelineRequest;
import io.pgtrail.admin.pipeline.PipelineSetup;
import io.pgtrail.admin.pipeline.SetupPresenter;
import io.pgtrail.command.Prompts;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.command.output.Output;
import io.pgtrail.command.output.ProgressReport;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.runtime.concurrent.AtExit;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code pgtrail replicate}: sets a pipeline up, and supervises it until Ctrl-C. */
@CommandLine.Command(
    name = "replicate",
    description =
        "Checks both servers, creates the tables, loads them, and then keeps them up to date until Ctrl-C. Running it again resumes, and with other --tables changes them. Passwords may come from PGPASSWORD or .pgpass.")
public final class ReplicateTool implements Tool {
  private static final String WAYS_ON =
      "Run the same command to resume, or with --remove to end this pipeline for good.";

  @Option(
      names = "--source",
      paramLabel = "URL",
      description = "postgresql://user@host:5432/database")
  private @Nullable String source;

  @Option(names = "--target", paramLabel = "URL", description = "The same for the copy.")
  private @Nullable String target;

  @Option(
      names = "--tables",
      paramLabel = "SCHEMA.TABLE",
      arity = "1..*",
      description = "Only these, with commas between; wildcards work. Default: all.")
  private List<String> tables = new ArrayList<>();

  @Option(
      names = "--map",
      paramLabel = "FROM=TO",
      description = "Gives a schema another name on the target. May be repeated.")
  private List<String> schemas = new ArrayList<>();

  @Option(
      names = "--name",
      paramLabel = "N",
      description = "Names the groups, N_E and N_R. Default: ${DEFAULT-VALUE}.")
  private String name = "copy";

  @Option(
      names = "--whole-schema",
      description =
          "Bring the whole database: views, triggers, owners, grants, settings and large objects too.")
  private boolean wholeSchema;

  @Option(
      names = "--roles",
      description =
          "Create the roles that the target lacks, never as SUPERUSER, REPLICATION or BYPASSRLS.")
  private boolean roles;

  @Option(names = "--replace", description = "Replace the rows of target tables that have some.")
  private boolean replace;

  @Option(
      names = {"-y", "--yes"},
      description =
          "Give tables without a key REPLICA IDENTITY FULL without asking, later ones too.")
  private boolean yes;

  @Option(
      names = "--detach",
      description =
          "Return once it streams, and leave it to Manager, which restarts it and purges its trail. PGPASSWORD is then stored.")
  private boolean detaches;

  @Option(names = "--dry-run", description = "Show the plan, and change nothing.")
  private boolean dryRun;

  @Option(
      names = "--remove",
      description =
          "Take this pipeline off both servers. The target's tables stay. With both addresses, it needs no home.")
  private boolean remove;

  @Option(
      names = "--ddl-script",
      description =
          "Print the SQL with which a superuser lets the role of --source capture schema changes, and do nothing else.")
  private boolean printsDdlScript;

  @Option(
      names = "--adopt",
      description =
          "Take over the pipeline that a lost home has left. Give the options that it had.")
  private boolean adopts;

  @Option(
      names = "--confirm-applied",
      description =
          "Have the source keep all that the target lacks, so that --adopt needs no load.")
  private boolean confirmsApplied;

  private volatile boolean isStreaming;
  private boolean hasStopped;

  @Override
  public boolean run(Home home, Output output, @Nullable Keyboard keyboard) throws IOException {
    PipelineRequest request =
        new PipelineRequest(
            source,
            target,
            PipelineChoice.parse(tables, schemas, wholeSchema, roles),
            new PipelineRequest.Consent(yes, replace),
            new PipelineRequest.Recovery(adopts, confirmsApplied),
            detaches ? PipelineRequest.Mode.DETACHED : PipelineRequest.Mode.FOREGROUND);
    Admin admin = new Admin(home, output);
    PipelineSetup setup = admin.replicate(name, request);
    Prompts prompts = requireNonNullElse(keyboard, Prompts.NONE);
    ReplicatePresenter presenter = new ReplicatePresenter(request, output, prompts);
    String resuming = "Resuming " + Listing.of(setup.pipeline().groups()) + " in " + home;
    if (printsDdlScript) {
      String script = setup.ddlScript();
      output.show(script, script);
    } else if (remove) {
      remove(admin, setup, output);
    } else if (dryRun && setup.isSetUp()) {
      output.say(resuming + " is what would be done. " + setup.tableChange().describe());
    } else if (dryRun) {
      presenter.dryRun(setup.check(presenter));
    } else {
      PipelineSetup.Preparation preparation = setup.prepare(presenter);
      if (preparation == PipelineSetup.Preparation.RESUMED) {
        output.say(resuming + ". " + setup.tableChange().describe());
      }
      if (detaches) {
        detach(setup, preparation, presenter, output);
      } else {
        replicate(admin, setup, preparation, presenter, output, prompts);
      }
    }
    output.finish("replicate", true);
    return true;
  }

  private void remove(Admin admin, PipelineSetup setup, Output output) throws IOException {
    NamedPipeline pipeline = setup.pipeline();
    String verb = dryRun ? "Would remove" : "Removed";
    if (setup.exists()) {
      if (setup.tableChange().namesOtherTables()) {
        throw new Fault(
            Code.GROUP_EXISTS,
            "--remove ends the whole pipeline, which has other tables than --tables names. Nothing was removed.",
            "To drop some tables, run without --remove, and name those that stay. To end the pipeline, run with --remove alone.");
      }
      pipeline.requireNoOtherReader();
      PipelineRemoval removal = PipelineRemoval.of(admin, pipeline);
      if (!dryRun) {
        pipeline.remove();
      }
      output.show(pipeline.groups(), removal.text(verb));
      return;
    }
    if (source == null && target == null) {
      throw new Fault(
          Code.GROUP_UNKNOWN,
          "This home has no pipeline named " + name + "." + others(admin),
          "Name it with --name, or its home with --home. If that is lost, give --source and --target.");
    }
    setup.requireLeft();
    if (!dryRun) {
      setup.removeLeft();
    }
    output.show(
        pipeline.groups(),
        "%s the slot, the publications and the checkpoint of %s. The target's tables stay."
            .formatted(verb, Listing.of(pipeline.groups())));
  }

  private static String others(Admin admin) throws IOException {
    List<String> names = new ArrayList<>();
    for (Group group : admin.groups().all()) {
      NamedPipeline other = NamedPipeline.ofReplicat(admin, group.name());
      if (other != null) {
        names.add(other.name());
      }
    }
    return names.isEmpty() ? "" : " It has " + Listing.of(names) + ".";
  }

  /**
   * A failure leaves the groups as they are, since they may have been running before this command.
   */
  private void detach(
      PipelineSetup setup,
      PipelineSetup.Preparation preparation,
      SetupPresenter presenter,
      Output output)
      throws IOException {
    try {
      setup.start(preparation, presenter);
    } catch (Fault fault) {
      if (setup.pipeline().exists()) {
        output.tell(Code.WAL_RETAINED, "The pipeline is not complete. " + WAYS_ON);
      }
      throw fault;
    }
    output.show(
        setup.pipeline().groups(),
        "Streaming. Manager restarts %s, and purges their trail.\npgtrail info all shows them. After a reboot, start Manager, or have it run as a service."
            .formatted(Listing.of(setup.pipeline().groups())));
  }

  private void replicate(
      Admin admin,
      PipelineSetup setup,
      PipelineSetup.Preparation preparation,
      SetupPresenter presenter,
      Output output,
      Prompts prompts)
      throws IOException {
    try (AtExit interrupted = new AtExit(() -> leave(setup, output))) {
      try {
        setup.start(preparation, presenter);
        stream(new ForegroundPipeline(admin, setup.pipeline()), output, prompts.progressDisplay());
      } catch (Fault fault) {
        if (setup.pipeline().exists()) {
          stop(setup, output);
        }
        throw fault;
      }
    }
  }

  private void stream(ForegroundPipeline running, Output output, ProgressReport.Display display)
      throws IOException {
    GroupName replicat = running.pipeline().groups().get(1);
    output.say("Streaming. Ctrl-C stops; pgtrail verify " + replicat + " compares the two sides.");
    output.finish("replicate", true);
    isStreaming = true;
    AtomicReference<String> line = new AtomicReference<>("");
    Set<String> told = new HashSet<>();
    try (ProgressReport status =
        new ProgressReport(output, display, () -> requireNonNull(line.get()))) {
      for (StopSignal clock = new StopSignal(); ; clock.pause(Duration.ofSeconds(1))) {
        List<GroupView> groups = running.supervise();
        groups.stream()
            .flatMap(group -> group.warnings().stream())
            .filter(told::add)
            .forEach(output::say);
        long applied = running.appliedChanges();
        line.set(
            "Lag "
                + InfoText.lagClock(groups.get(1))
                + (applied < 0 ? "" : InfoText.format(", %,d changes applied", applied))
                + groups.stream()
                    .map(GroupView::waitingFor)
                    .filter(Objects::nonNull)
                    .findFirst()
                    .map(obstacle -> ". Waiting for: " + obstacle)
                    .orElse(""));
      }
    }
  }

  /** The exit status is 0 once the pipeline streams, because Ctrl-C is then the normal end. */
  private void leave(PipelineSetup setup, Output output) {
    stop(setup, output);
    Runtime.getRuntime().halt(isStreaming ? 0 : 1);
  }

  /**
   * The shutdown hook and the main thread may both call this, and only the first stops the groups.
   */
  private synchronized void stop(PipelineSetup setup, Output output) {
    if (hasStopped) {
      return;
    }
    hasStopped = true;
    try {
      setup.pipeline().stop();
    } catch (IOException | Fault e) {
      output.tell(Fault.of(e).code(), Fault.of(e).text());
    }
    output.tell(
        Code.WAL_RETAINED,
        "Stopped. The slot on the source now retains WAL, and will fill its disk in time.\n"
            + WAYS_ON);
    output.finish("replicate", true);
  }
}
