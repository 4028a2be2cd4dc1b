package io.pgtrail.web;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.pipeline.PipelineSetup;
import io.pgtrail.admin.setup.ParameterEditor;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.manager.Manager;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.security.Users;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The wizard's routes. A set-up runs on a thread of its own, and only how it stands is kept here:
 * the same request resumes one that Manager's end has cut short.
 */
final class PipelineRoutes {
  /**
   * A pipeline as {@code pgtrail replicate} takes it.
   *
   * @param tables null for all, and those that are created later
   * @param addsIdentity consent to REPLICA IDENTITY FULL for tables without a key
   * @param replaces consent to replacing the rows that the target's tables have
   */
  public record Wish(
      String name,
      String source,
      String target,
      @Nullable List<String> tables,
      @Nullable Boolean addsIdentity,
      @Nullable Boolean replaces) {
    @Override
    public String toString() {
      return name;
    }
  }

  /** One that is under way, or has failed. */
  public record Setup(String name, Exchange.@Nullable Failure failure) {}

  private static final PipelineSetup.Request NOTHING =
      new PipelineSetup.Request(null, null, List.of(), Map.of(), false);

  private final Admin admin;
  private final Notices log;
  private final Map<String, Setup> setups =
      new ConcurrentSkipListMap<>(String.CASE_INSENSITIVE_ORDER);

  PipelineRoutes(Admin admin, Notices log) {
    this.log = log;
    this.admin = admin;
  }

  List<Route> routes() {
    return List.of(
        Route.of(
            "POST /pipelines/check",
            Users.Role.OPERATOR,
            "Looks at both servers, and says what a pipeline would be. It changes nothing.",
            Wish.class,
            PipelineSetup.Plan.class,
            (call, wish) -> check(wish)),
        Route.of(
            "POST /pipelines",
            Users.Role.OPERATOR,
            "Sets it up. Loading and starting go on after the answer, and show in the overview.",
            Wish.class,
            Setup.class,
            (call, wish) -> begin(wish)));
  }

  /** A failure is forgotten once its Replicat has been started by hand, or deleted. */
  List<Setup> setups() throws IOException {
    for (Setup setup : List.copyOf(setups.values())) {
      Group replicat =
          new Groups(admin.home())
              .find(admin.replicate(setup.name(), NOTHING).pipeline().groups().get(1));
      if (setup.failure() != null
          && (replicat == null || admin.monitor().view(replicat).pid() != null)) {
        setups.remove(setup.name(), setup);
      }
    }
    return List.copyOf(setups.values());
  }

  private PipelineSetup replicate(Wish wish) {
    Stream.of(wish.source(), wish.target())
        .forEach(new Confinement(admin.home().root())::requireAddress);
    List<TablePattern> tables =
        requireNonNullElse(wish.tables(), List.<String>of()).stream()
            .map(table -> Words.whole(table, Words::tablePattern))
            .toList();
    return admin.replicate(
        wish.name(),
        new PipelineSetup.Request(
            wish.source(),
            wish.target(),
            tables,
            Map.of(),
            Objects.equals(wish.addsIdentity(), true)));
  }

  private PipelineSetup.Plan check(Wish wish) throws IOException {
    PipelineSetup replicate = replicate(wish);
    // It fails if the name is that of another pipeline.
    replicate.exists();
    PipelineSetup.Plan plan = replicate.plan();
    List<Findings.Finding> findings = new ArrayList<>(plan.findings());
    if (Manager.parameters(admin.home()).purges().isEmpty()) {
      findings.add(
          new Findings.Finding(
              Code.Severity.WARNING,
              Code.SERVER_RISK.id(),
              "Manager purges no trails, so this one would grow without end.",
              "Add PURGEOLDEXTRACTS dirdat/* under Settings, and restart Manager."));
    }
    return new PipelineSetup.Plan(
        plan.source(),
        plan.target(),
        plan.tables(),
        plan.keyless(),
        plan.extractFile(),
        plan.replicatFile(),
        findings);
  }

  private synchronized Setup begin(Wish wish) throws IOException {
    Setup setup = new Setup(wish.name(), null);
    PipelineSetup replicate = replicate(wish);
    if (!replicate.isSetUp()) {
      replicate.setUp(confined(replicate, agreed(replicate.plan(), wish)));
    } else if (setup.equals(setups.get(wish.name()))) {
      return setup;
    }
    setups.put(wish.name(), setup);
    Daemons.start(
        "setup",
        () -> {
          try {
            replicate.load(replicate.startCapture(), false, Objects.equals(wish.replaces(), true));
            replicate.startApplying();
            setups.remove(wish.name());
          } catch (IOException | RuntimeException e) {
            Fault fault = Fault.of(e);
            log.tell(Code.MANAGER_SETBACK, "Could not set up " + wish.name() + ": " + fault.text());
            setups.put(
                wish.name(),
                new Setup(
                    wish.name(),
                    new Exchange.Failure(fault.code().id(), fault.problem(), fault.remedy())));
          }
        });
    return setup;
  }

  /** The files have names in them that come from a server of the operator's choice. */
  private PipelineSetup.Plan confined(PipelineSetup replicate, PipelineSetup.Plan plan)
      throws IOException {
    List<GroupName> groups = replicate.pipeline().groups();
    for (int i = 0; i < groups.size(); i++) {
      for (ParameterEditor.Mark mark :
          admin
              .editor(groups.get(i).value())
              .check(i == 0 ? plan.extractFile() : plan.replicatFile())) {
        if (mark.severity() == Code.Severity.ERROR) {
          throw new Fault(
              Code.of(mark.code()), mark.text(), "Run pgtrail replicate on the Manager's host.");
        }
      }
    }
    return plan;
  }

  private static PipelineSetup.Plan agreed(PipelineSetup.Plan plan, Wish wish) {
    for (Findings.Finding finding : plan.findings()) {
      if (finding.severity() == Code.Severity.ERROR) {
        throw new Fault(Code.of(finding.code()), finding.problem(), finding.remedy());
      }
    }
    if (!plan.keyless().isEmpty() && !Objects.equals(wish.addsIdentity(), true)) {
      throw new Fault(
          Code.NO_REPLICA_IDENTITY,
          "These tables have no key: " + Listing.of(plan.keyless()) + ".",
          "Agree to REPLICA IDENTITY FULL for them, or leave them out.");
    }
    return plan;
  }
}
