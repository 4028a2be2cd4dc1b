package io.pgtrail.cli;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.pipeline.MigrationAdmin;
import io.pgtrail.admin.pipeline.PipelineSetup;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Listing;
import io.pgtrail.runtime.concurrent.AtExit;
import io.pgtrail.runtime.concurrent.StopSignal;
import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** {@code pgtrail replicate}: from two addresses to a running copy. */
@CommandLine.Command(
    name = "replicate",
    description =
        "Checks both servers, creates the tables, loads them, and then keeps them up to date until Ctrl-C. Running it again resumes. Passwords may come from PGPASSWORD or .pgpass.")
public final class Replicate implements Tool {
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
      description = "Bring views, triggers, owners and grants too, by pg_dump.")
  private boolean wholeSchema;

  @Option(names = "--replace", description = "Replace the rows of target tables that have some.")
  private boolean replace;

  @Option(
      names = {"-y", "--yes"},
      description =
          "Give tables without a key REPLICA IDENTITY FULL without asking, later ones too.")
  private boolean yes;

  @Option(names = "--dry-run", description = "Show the plan, and change nothing.")
  private boolean dryRun;

  @Option(
      names = "--remove",
      description = "Take this pipeline off both servers. The target's tables stay.")
  private boolean remove;

  private volatile boolean isStreaming;
  private boolean hasStopped;

  @Override
  public boolean run(Home home, Output output, @Nullable Keyboard keyboard) throws IOException {
    PipelineSetup admin = new Admin(home, output).replicate(name, request());
    if (remove) {
      remove(admin, output);
    } else if (admin.isSetUp()) {
      output.say(
          "Resuming "
              + Listing.of(admin.pipeline().groups())
              + " in "
              + home
              + (dryRun ? " is what would be done." : "."));
      if (!dryRun) {
        replicate(admin, output, keyboard != null, false);
      }
    } else if (prepare(admin, output, requireNonNullElse(keyboard, Prompts.NONE))) {
      replicate(admin, output, keyboard != null, true);
    }
    output.finish("replicate", true);
    return true;
  }

  private PipelineSetup.Request request() {
    List<TablePattern> patterns = new ArrayList<>();
    for (Words words = Words.ofCommand(String.join(",", tables)); !words.atEnd(); ) {
      patterns.add(words.tablePattern());
    }
    Map<String, String> renamed = new LinkedHashMap<>();
    for (Words words = Words.ofCommand(String.join(",", schemas)); !words.atEnd(); ) {
      String from = words.name().exact();
      words.expect('=');
      String to = words.name().exact();
      if (from == null || to == null) {
        throw words.error("--map has a wildcard.", "Write --map public=shop.");
      }
      renamed.put(from, to);
    }
    return new PipelineSetup.Request(source, target, patterns, renamed, yes);
  }

  private void remove(PipelineSetup admin, Output output) throws IOException {
    if (!admin.exists()) {
      throw new Fault(
          Code.GROUP_UNKNOWN,
          "This home has no pipeline " + name + ".",
          "Name it with --name, or its home with --home.");
    }
    admin.pipeline().requireNoOtherReader();
    if (!dryRun) {
      admin.pipeline().remove();
    }
    output.show(
        admin.pipeline().groups(),
        (dryRun ? "Would remove " : "Removed ")
            + Listing.of(admin.pipeline().groups())
            + ", with their slot, publications, checkpoint and trail. The target's tables stay.");
  }

  /** Returns whether it has set the pipeline up. */
  private boolean prepare(PipelineSetup admin, Output output, Prompts prompts) throws IOException {
    PipelineSetup.Plan plan = admin.plan();
    output.show(
        plan,
        "From " + plan.source() + " to " + plan.target() + ": " + Listing.of(plan.tables()) + ".");
    CheckCommands.show(plan.findings(), output);
    String keyless =
        "These tables have no replica identity, which their updates and deletes need once they are published: "
            + Listing.of(plan.keyless())
            + ".";
    if (plan.findings().stream().anyMatch(finding -> finding.severity() == Code.Severity.ERROR)) {
      if (!plan.keyless().isEmpty() && !yes) {
        output.say(
            keyless + " Give them a primary key, or agree to REPLICA IDENTITY FULL with --yes.");
      }
      throw new Fault(
          Code.CHECK_FAILED,
          "The servers did not pass the check, and nothing was changed.",
          "Mend the errors above, and run this again.");
    }
    if (dryRun) {
      output.say(
          (plan.keyless().isEmpty()
                  ? ""
                  : keyless + " They would get REPLICA IDENTITY FULL, if you agree.\n")
              + "It would create a slot and publications on the source; create the missing tables on the target and load them; and stream, with these files:\n\n"
              + plan.extractFile()
              + "\n"
              + plan.replicatFile()
              + "\nNothing was changed.");
      return false;
    }
    if (!plan.keyless().isEmpty()
        && !yes
        && !prompts.agrees(
            keyless + "\nREPLICA IDENTITY FULL makes the source log more WAL for them. Set it?")) {
      throw new Fault(
          Code.NO_REPLICA_IDENTITY,
          keyless + " Nothing was changed.",
          "Give them a primary key, leave them out with --tables, or agree to REPLICA IDENTITY FULL with --yes.");
    }
    admin.setUp(plan);
    return true;
  }

  private void replicate(PipelineSetup admin, Output output, boolean isTerminal, boolean isNew)
      throws IOException {
    try (AtExit interrupted = new AtExit(() -> leave(admin, output))) {
      try {
        load(admin, output, isTerminal);
        admin.startApplying();
        stream(admin, output, isTerminal);
      } catch (Fault fault) {
        if (isNew
            && (fault.code() == Code.TARGET_NOT_EMPTY || fault.code() == Code.SECOND_FEEDER)) {
          admin.pipeline().remove();
          throw new Fault(
              fault.code(),
              fault.problem(),
              "Add --replace to replace those rows, or choose other tables with --tables.");
        }
        stop(admin, output);
        throw fault;
      }
    }
  }

  private void load(PipelineSetup admin, Output output, boolean isTerminal) throws IOException {
    MigrationAdmin migration = admin.startCapture();

    try (StatusLine status = StatusLine.of(migration.gauge(), output, isTerminal)) {
      List<Load.Loaded> loaded = admin.load(migration, wholeSchema, replace);
      if (!loaded.isEmpty()) {
        MigrationCommands.showLoaded(loaded, output);
      }
    }
  }

  private void stream(PipelineSetup admin, Output output, boolean isTerminal) throws IOException {
    output.say(
        "Streaming. Ctrl-C stops; pgtrail verify "
            + admin.pipeline().groups().get(1)
            + " compares the two sides.");
    output.finish("replicate", true);
    isStreaming = true;
    AtomicReference<String> line = new AtomicReference<>("");
    Set<String> told = new HashSet<>();
    try (StatusLine status = new StatusLine(output, isTerminal, () -> requireNonNull(line.get()))) {
      for (StopSignal clock = new StopSignal(); ; clock.pause(Duration.ofSeconds(1))) {
        List<GroupView> groups = admin.tend();
        groups.stream()
            .flatMap(group -> group.warnings().stream())
            .filter(told::add)
            .forEach(output::say);
        long applied = admin.applied();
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

  /** Once streaming, Ctrl-C is the ordinary way to end. */
  private void leave(PipelineSetup admin, Output output) {
    stop(admin, output);
    Runtime.getRuntime().halt(isStreaming ? 0 : 1);
  }

  /** Whichever thread comes second waits here for the end of the process. */
  private synchronized void stop(PipelineSetup admin, Output output) {
    if (hasStopped) {
      return;
    }
    hasStopped = true;
    try {
      admin.pipeline().stop();
    } catch (IOException | Fault e) {
      output.tell(Fault.of(e).code(), Fault.of(e).text());
    }
    output.tell(
        Code.WAL_RETAINED,
        "Stopped. The slot on the source now retains WAL, and will fill its disk in time.\nRun the same command to resume, or with --remove to end this pipeline for good.");
    output.finish("replicate", true);
  }
}
