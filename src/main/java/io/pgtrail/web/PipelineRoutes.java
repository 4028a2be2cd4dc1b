package io.pgtrail.web;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.pipeline.PipelineSetup;
import io.pgtrail.admin.pipeline.SetupPresenter;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Notices;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.security.Users;
import io.pgtrail.target.state.TableRecord;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The routes of the console's set-up wizard. A load runs in a background thread whose state is kept
 * only in memory; if Manager ends meanwhile, the same request resumes it.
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

  /** A set-up that is running, or has failed. */
  public record Setup(String name, Exchange.@Nullable Failure failure) {}

  private static final PipelineSetup.Request NOTHING =
      new PipelineSetup.Request(
          null,
          null,
          List.of(),
          Map.of(),
          false,
          PipelineSetup.Scope.TABLES,
          PipelineSetup.Recovery.NONE);

  /**
   * The console shows the plan and the progress through other routes, and asks for consent first.
   */
  private static final SetupPresenter PRESENTER =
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
      };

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
            (call, wish) -> replicate(wish).planUnderManager()),
        Route.of(
            "POST /pipelines",
            Users.Role.OPERATOR,
            "Sets it up. Loading and starting go on after the answer, and show in the overview.",
            Wish.class,
            Setup.class,
            (call, wish) -> begin(wish)));
  }

  /** Lists the set-ups, dropping a failed one once its Replicat has been started or deleted. */
  List<Setup> setups() throws IOException {
    for (Setup setup : List.copyOf(setups.values())) {
      GroupName name = admin.replicate(setup.name(), NOTHING).pipeline().groups().get(1);
      Group replicat = admin.groups().find(name);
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
    boolean addsIdentity = Objects.equals(wish.addsIdentity(), true);
    return admin.replicate(
        wish.name(),
        new PipelineSetup.Request(
            wish.source(),
            wish.target(),
            tables,
            Map.of(),
            addsIdentity,
            PipelineSetup.Scope.TABLES,
            PipelineSetup.Recovery.NONE));
  }

  private synchronized Setup begin(Wish wish) throws IOException {
    Setup setup = new Setup(wish.name(), null);
    PipelineSetup replicate = replicate(wish);
    if (replicate.prepareConfined(PRESENTER) == PipelineSetup.Preparation.RESUMED
        && setup.equals(setups.get(wish.name()))) {
      return setup;
    }
    setups.put(wish.name(), setup);
    Daemons.start("setup", () -> start(replicate, wish));
    return setup;
  }

  private void start(PipelineSetup pipeline, Wish wish) {
    LoadOrder.Existing existing =
        Objects.equals(wish.replaces(), true)
            ? LoadOrder.Existing.REPLACE
            : LoadOrder.Existing.KEEP_LOADED;
    try {
      pipeline.start(TableRecord.Creating.TABLES, existing, PRESENTER);
      setups.remove(wish.name());
    } catch (IOException | RuntimeException e) {
      Fault fault = Fault.of(e);
      log.tell(Code.MANAGER_SETBACK, "Could not set up " + wish.name() + ": " + fault.text());
      setups.put(wish.name(), new Setup(wish.name(), Exchange.Failure.of(fault)));
    }
  }
}
