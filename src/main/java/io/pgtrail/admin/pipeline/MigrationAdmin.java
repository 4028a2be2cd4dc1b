package io.pgtrail.admin.pipeline;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.admin.Admin;
import io.pgtrail.config.Login;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.TargetType;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.migrate.PipelineSpec;
import io.pgtrail.migrate.Task;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.migrate.TaskProgress;
import io.pgtrail.migrate.database.LargeObjects;
import io.pgtrail.migrate.database.RoleCopy;
import io.pgtrail.migrate.load.EventLoad;
import io.pgtrail.migrate.load.Handover;
import io.pgtrail.migrate.load.Load;
import io.pgtrail.migrate.load.LoadOrder;
import io.pgtrail.migrate.snapshot.CopyWorkers;
import io.pgtrail.migrate.verify.Verify;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Listing;
import io.pgtrail.model.Outage;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import io.pgtrail.replicat.Replicat;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Groups;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.schema.privileges.Roles;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.target.state.TableStates;
import io.pgtrail.trail.TrailReader;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** LOAD and VERIFY. A Replicat has one task at a time. */
public final class MigrationAdmin {

  /** What VERIFY found, what REPAIR then did, and why the command has failed, if it has. */
  public record Verified(
      Verify.Report report, List<Load.Loaded> repaired, @Nullable Fault failure) {}

  @FunctionalInterface
  private interface Work<T> {
    T run(PipelineSpec spec) throws IOException;
  }

  private final Admin admin;
  private final Home home;
  private final Group replicat;
  private final PipelineSpecs specs;
  private final TaskProgress progress = new TaskProgress();

  public MigrationAdmin(Admin admin, Group replicat, @Nullable Login source) {
    this.admin = admin;
    this.home = admin.home();
    this.replicat = replicat;
    this.specs = new PipelineSpecs(admin, home, replicat, source);
  }

  /** How far the command has got, for another thread to show. */
  public TaskProgress progress() {
    return progress;
  }

  public List<Load.Loaded> load(LoadOrder order) throws IOException {
    String command = "LOAD " + replicat.title() + order.options();
    ReplicatParameters parameters = replicat.replicatParameters(home);
    TargetType.Parameters target = parameters.target();
    if (target == null) {
      return run(TaskLog.Kind.LOAD, command, spec -> Load.run(spec, order, progress));
    }
    if (target.needsForeground()) {
      throw specs.unfit("LOAD", target, "Load with TARGETFILE.");
    }
    if (order.creating() != TableRecord.Creating.NOTHING) {
      throw specs.unfit(
          "CREATETABLES", target, "Leave it out: topics and files are made as they are needed.");
    }
    return Task.run(
        home,
        replicat.name(),
        TaskLog.Kind.LOAD,
        command,
        progress,
        log -> {
          specs.awaitPresentSource();
          Replicat own = Replicat.of(home, replicat, parameters, admin.notices());
          return new EventLoad(own, specs.toEvents(), order, log, progress).run();
        });
  }

  /**
   * From the Replicat's own process: finishes what a load that has died has left, and with {@code
   * reloads} loads the tables whose rows DDL has made. It does nothing while a task runs.
   */
  public void tendTables(boolean reloads) throws IOException {

    List<TableName> tables = List.of();
    try (Task task = Task.tryBegin(home, replicat.name(), progress)) {
      if (task == null) {
        return;
      }
      Replicat own =
          Replicat.of(home, replicat, replicat.replicatParameters(home), admin.notices());
      SourceId source =
          requireNonNull(TrailReader.currentHeader(replicat.inputTrail(home))).source();
      TableStates states = new Handover(home, own, source).settle();
      tables = reloads ? states.awaitingReload(own.map(source)) : tables;
      if (!tables.isEmpty()) {
        reload(tables);
      }
    } catch (Fault fault) {

      // The next round may find the source again, or find that later DDL has settled the matter.
      if (!(fault instanceof Outage)
          && !Set.of(
                  Code.UNREACHABLE,
                  Code.GROUP_NOT_RUNNING,
                  Code.SOURCE_CHANGED,
                  Code.TABLE_UNKNOWN,
                  Code.TABLE_CHANGED)
              .contains(fault.code())
          && !tables.isEmpty()) {
        throw new Fault(
            Code.DDL_FAILED,
            "DDL has made rows of %s that are not in the trail, and the Replicat cannot load them by itself: %s"
                .formatted(Listing.of(tables), fault.problem()),
            "%s Run LOAD %s, TABLE %s; then START it."
                .formatted(fault.remedy(), replicat.title(), tables.get(0)),
            fault);
      }
    }
  }

  private void reload(List<TableName> tables) throws IOException {
    specs.awaitPresentSource();
    PipelineSpec spec = specs.toDatabase(TaskLog.unrecorded());
    if (spec.upstream().stopped() == null) {
      List<Load.Loaded> loaded =
          loadAgain(spec, null, LoadOrder.Existing.RELOAD, CopyWorkers.usualWorkers(), tables);
      if (!loaded.isEmpty()) {
        List<TableName> names = loaded.stream().map(Load.Loaded::table).toList();
        admin.tell(Code.LOAD_EVENT, "Loaded again after DDL: " + Listing.of(names) + ".");
      }
    }
  }

  public Verified verify(@Nullable TablePattern tables, boolean repair, int workers)
      throws IOException {
    String options = (tables == null ? "" : ", TABLE " + tables) + (repair ? ", REPAIR" : "");
    return run(
        repair ? TaskLog.Kind.REPAIR : TaskLog.Kind.VERIFY,
        "VERIFY " + replicat.title() + options,
        spec -> verify(spec, tables, repair, workers));
  }

  private Verified verify(
      PipelineSpec spec, @Nullable TablePattern tables, boolean repair, int workers)
      throws IOException {
    Verify.Report report = Verify.run(spec, tables, target -> true, workers, progress);
    spec.task().settle(report.where(Verify.Verdict::equal));
    List<Load.Loaded> repaired = repair ? repair(spec, report, tables, workers) : List.of();
    Set<TableName> mended = repaired.stream().map(Load.Loaded::table).collect(toSet());
    List<Verify.Verdict> left =
        report.tables().stream()
            .filter(verdict -> !verdict.equal() && !mended.contains(verdict.table()))
            .toList();
    Fault failure =
        !left.isEmpty()
            ? differing(left)
            : tables == null ? verifyLargeObjects(spec, repair) : null;
    if (failure == null && tables == null) {
      spec.task().settleAll();
    }
    // The changes that a stopped Replicat has yet to apply are no cause for a standing warning.
    Stream<Verify.Verdict> proven =
        left.stream().filter(verdict -> report.isExact() && verdict.wasCompared());
    spec.task().expect(proven.map(Verify.Verdict::table).toList());
    spec.task().end(failure);
    return new Verified(report, repaired, failure);
  }

  /** Returns null if they are equal, or are no copy of the source's. */
  private @Nullable Fault verifyLargeObjects(PipelineSpec spec, boolean repair) throws IOException {
    if (!spec.leftToCutover().read().largeObjects()) {
      return null;
    }
    progress.begin("Comparing the large objects", 0);
    LargeObjects.Tally tally =
        spec.withSessions(
            TaskLog.Kind.VERIFY,
            (connection, session) -> {
              // Once the application has been on the target, a repair would undo its work.
              boolean mends =
                  repair && !Files.exists(home.checkpointFile(replicat.name(), Groups.CUTOVER));
              return LargeObjects.inSnapshot(
                  connection,
                  session,
                  objects -> {
                    if (mends) {
                      objects.copy(oid -> true);
                    }
                    return objects.compare();
                  });
            });
    if (tally.isEqual() && tally.total() > 0) {
      admin.tell(Code.LOAD_EVENT, "Large objects that are equal: " + tally.total() + ".");
    }
    return tally.isEqual()
        ? null
        : new Fault(
            Code.TABLES_DIFFER,
            "The tables are equal, and the large objects are not: " + tally + ".",
            "No stream carries them. CUTOVER brings their difference, and before that so does VERIFY "
                + replicat.title()
                + ", REPAIR.");
  }

  private List<Load.Loaded> repair(
      PipelineSpec spec, Verify.Report report, @Nullable TablePattern tables, int workers)
      throws IOException {
    // Where the Replicat has stopped, a table that looks equal may still have changes ahead of it
    // that do not fit.
    Set<TableName> suspect =
        Set.copyOf(
            report.where(table -> !table.equal() || (!report.isExact() && table.wasCompared())));
    try {
      return suspect.isEmpty()
          ? List.of()
          : loadAgain(spec, tables, LoadOrder.Existing.REPAIR, workers, suspect);
    } catch (Fault fault) {
      if (fault.code() != Code.TABLE_UNKNOWN) {
        throw fault;
      }
      // None of them is captured, as their verdicts say.
      return List.of();
    }
  }

  private List<Load.Loaded> loadAgain(
      PipelineSpec spec,
      @Nullable TablePattern pattern,
      LoadOrder.Existing existing,
      int workers,
      Collection<TableName> only)
      throws IOException {
    LoadOrder order =
        new LoadOrder(
            pattern,
            TableRecord.Creating.NOTHING,
            existing,
            workers,
            only::contains,
            source -> true);
    return Load.run(spec, order, progress);
  }

  private Fault differing(List<Verify.Verdict> verdicts) {
    List<String> remedies = new ArrayList<>();
    verdicts.stream()
        .filter(verdict -> !verdict.wasCompared())
        .findFirst()
        .ifPresent(verdict -> remedies.add("For " + verdict.table() + ": " + verdict.remark()));
    if (verdicts.stream().anyMatch(Verify.Verdict::wasCompared)) {
      String what = remedies.isEmpty() ? "that." : "the rows that differ.";
      remedies.add("VERIFY " + replicat.title() + ", REPAIR mends " + what);
    }
    String tables = Listing.of(verdicts.stream().map(Verify.Verdict::table).toList());
    return new Fault(
        Code.TABLES_DIFFER,
        "The target differs from the source in " + tables + ".",
        String.join(" ", remedies));
  }

  /** Creates the source's roles that the target lacks. */
  public void createRoles() throws IOException {
    specs.requireDatabase();
    PipelineSpec spec = specs.toDatabase(TaskLog.unrecorded());
    List<String> created =
        spec.withSessions(
            TaskLog.Kind.SETUP,
            (connection, session) -> {
              List<String> names =
                  new RoleCopy(connection, session, admin.notices())
                      .create(Roles.inDatabase(connection, spec.ownSchema()).acting());
              session.commit();
              return names;
            });
    if (!created.isEmpty()) {
      admin.tell(
          Code.LOAD_EVENT, "Created these roles on the target: " + Listing.of(created) + ".");
    }
  }

  private <T> T run(TaskLog.Kind kind, String command, Work<T> work) throws IOException {
    specs.requireDatabase();
    return Task.run(
        home,
        replicat.name(),
        kind,
        command,
        progress,
        log -> {
          specs.awaitPresentSource();
          PipelineSpec spec = specs.toDatabase(log);
          Handover.of(spec).settle();
          return work.run(spec);
        });
  }
}
