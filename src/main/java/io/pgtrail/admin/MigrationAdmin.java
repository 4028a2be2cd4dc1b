package io.pgtrail.admin;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.apply.CheckpointTable;
import io.pgtrail.apply.Control;
import io.pgtrail.change.SourceId;
import io.pgtrail.change.TableName;
import io.pgtrail.copy.Crew;
import io.pgtrail.copy.Gauge;
import io.pgtrail.copy.Link;
import io.pgtrail.cutover.Cutover;
import io.pgtrail.fault.Code;
import io.pgtrail.fault.Fault;
import io.pgtrail.fault.Findings;
import io.pgtrail.fault.Listing;
import io.pgtrail.fault.Outage;
import io.pgtrail.home.Group;
import io.pgtrail.home.GroupName;
import io.pgtrail.home.Home;
import io.pgtrail.home.Logins;
import io.pgtrail.load.ExportLoad;
import io.pgtrail.load.Load;
import io.pgtrail.load.LoadOrder;
import io.pgtrail.mapping.TableMap;
import io.pgtrail.params.Login;
import io.pgtrail.params.ReplicatParameters;
import io.pgtrail.params.TablePattern;
import io.pgtrail.pgoutput.ReplicationConnection;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.trail.Trail;
import io.pgtrail.trail.TrailHeader;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.verify.Verify;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** LOAD, VERIFY and CUTOVER. A Replicat has one of them at a time. */
public final class MigrationAdmin {
  /** What VERIFY found, and what REPAIR then did. */
  public record Verified(Verify.Report report, List<Load.Loaded> repaired) {}

  /** What CUTOVER found; {@code reverse} are the groups of the link back. */
  public record CutOver(Findings findings, List<GroupName> reverse) {}

  @FunctionalInterface
  private interface Task<T> {
    T run(Link link) throws IOException;
  }

  private final Admin admin;
  private final Home home;
  private final Group replicat;
  private final @Nullable Login source;
  private final Gauge gauge = new Gauge();

  MigrationAdmin(Admin admin, Group replicat, @Nullable Login source) {
    this.admin = admin;
    this.home = admin.home();
    this.replicat = replicat;
    this.source = source;
  }

  /** How far the command has got, for another thread to show. */
  public Gauge gauge() {
    return gauge;
  }

  public List<Load.Loaded> load(LoadOrder order) throws IOException {
    ExportAdmin export = ExportAdmin.of(admin, replicat);
    if (export == null) {
      return run(link -> Load.run(link, order, gauge));
    }
    try (TaskProgress progress = new TaskProgress(home, replicat, gauge)) {
      Feed feed = feed(parameters());
      return export.load(
          new ExportLoad.Source(
              feed.source(), identify(feed), feed.selections(), feed::capturedTables),
          order,
          gauge);
    }
  }

  /**
   * From the Replicat's own process: loads the tables whose rows DDL has made and the trail does
   * not have. It waits while another task is at work.
   */
  public void reloadAfterDdl() throws IOException {
    TrailHeader header = requireNonNull(TrailReader.currentHeader(replicat.inputTrail(home)));
    Set<TableName> tables = Set.of();
    try {
      tables =
          Admin.on(
              Logins.resolve(home, replicat.replicatParameters(home).common()),
              "read the tables' states",
              connection ->
                  new Control(
                          connection,
                          new CheckpointTable(requireNonNull(replicat.checkpointTable())),
                          header.source(),
                          replicat.name())
                      .states()
                      .toReload());
      if (!tables.isEmpty()) {
        load(
            new LoadOrder(
                null,
                LoadOrder.Creating.NOTHING,
                LoadOrder.Existing.REPAIR,
                Crew.usualLanes(),
                tables::contains));
        admin
            .notices()
            .tell(Code.LOAD_EVENT, "Loaded again after DDL: " + Listing.of(tables) + ".");
      }
    } catch (Fault fault) {
      if (!(fault instanceof Outage)
          && fault.code() != Code.TASK_RUNNING
          && fault.code() != Code.UNREACHABLE) {
        throw new Fault(
            Code.DDL_FAILED,
            "DDL has made rows of "
                + Listing.of(tables)
                + " that are not in the trail, and the Replicat cannot load them by itself: "
                + fault.problem(),
            fault.remedy()
                + " Run LOAD "
                + replicat.title()
                + ", TABLE "
                + tables.stream().findFirst().map(String::valueOf).orElse("...")
                + ", REPLACE; then START it.",
            fault);
      }
    }
  }

  public Verified verify(@Nullable TablePattern tables, boolean repair, int lanes)
      throws IOException {
    return run(
        link -> {
          Verify.Report report = Verify.run(link, tables, lanes, gauge);
          // Where the Replicat has stopped, a table that looks equal may still have changes ahead
          // of it that do not fit.
          Set<TableName> suspect =
              report.tables().stream()
                  .filter(table -> !table.equal() || (!report.isExact() && table.wasCompared()))
                  .map(Verify.Verdict::table)
                  .collect(toSet());
          return new Verified(
              report,
              !repair || suspect.isEmpty()
                  ? List.of()
                  : Load.run(
                      link,
                      new LoadOrder(
                          tables,
                          LoadOrder.Creating.NOTHING,
                          LoadOrder.Existing.REPAIR,
                          lanes,
                          suspect::contains),
                      gauge));
        });
  }

  public CutOver cutOver(boolean fence, boolean reverse) throws IOException {
    return run(
        anywhere -> {
          Link link = anywhere.atPrimary();
          ReverseLink back = reverse ? new ReverseLink(admin, link) : null;
          Findings obstacles = back == null ? new Findings() : back.obstacles();
          Findings findings =
              obstacles.errors().isEmpty() ? Cutover.run(link, fence, gauge) : obstacles;
          if (back == null || findings.count(Code.Severity.ERROR) > 0) {
            return new CutOver(findings, List.of());
          }
          gauge.begin("Setting up the link back", 0);
          return new CutOver(findings, back.open());
        });
  }

  private <T> T run(Task<T> task) throws IOException {
    if (replicat.task()) {
      throw new Fault(
          Code.BAD_COMMAND,
          replicat.title() + " reads the files of a load.",
          "Name the Replicat of the changes.");
    }
    ExportAdmin export = ExportAdmin.of(admin, replicat);
    if (export != null) {
      throw export.unfit("This command", "It needs a target whose rows can be read back.");
    }
    try (TaskProgress progress = new TaskProgress(home, replicat, gauge)) {
      return task.run(link());
    }
  }

  private ReplicatParameters parameters() throws IOException {
    ReplicatParameters parameters = replicat.replicatParameters(home);
    TableMap.checkExpressions(parameters);
    return parameters;
  }

  private SourceId identify(Feed feed) throws IOException {
    Trail trail = replicat.inputTrail(home);
    SourceId id =
        Admin.on(
            feed.source(),
            "identify the source",
            connection -> ReplicationConnection.sourceOf(feed.source(), "shell"));
    TrailHeader header = TrailReader.currentHeader(trail);
    if (header != null && !header.source().equals(id)) {
      throw new Fault(
          Code.SOURCE_CHANGED,
          "Trail "
              + trail
              + " comes from "
              + header.source()
              + " (system/database), and "
              + feed.source()
              + " is "
              + id
              + ".",
          "Log in to the Extract's source.");
    }
    return id;
  }

  private Link link() throws IOException {
    ReplicatParameters parameters = parameters();
    Feed feed = feed(parameters);
    SourceId id = identify(feed);
    String ownSchema = home.globals().schema();
    return new Link(
        home,
        ownSchema,
        replicat,
        parameters,
        new TableMap(parameters, id.database(), ownSchema),
        feed.source(),
        id,
        Logins.resolve(home, parameters.common()),
        feed.selections(),
        feed::capturedTables,
        admin.notices());
  }

  private Feed feed(ReplicatParameters parameters) throws IOException {
    Feed.requireCurrent(home, replicat, parameters.common());
    Trail trail = replicat.inputTrail(home);
    Feed local = Feed.inHome(home, trail);
    Endpoint given = source == null ? null : Logins.resolve(home, source, home.environment());
    if (local == null) {
      if (given == null) {
        throw new Fault(
            Code.NO_FEED,
            "No Extract of this home leads to trail " + trail + ".",
            "Add SOURCE and an alias of the credential store that logs in to the source.");
      }
      return Feed.askGroups(home, trail, given);
    }
    for (Feed.Hop hop : local.hops()) {
      Feed.requireCurrent(home, requireNonNull(hop.group()), hop.parameters().common());
    }
    // Only now does a starting Extract have its registration.
    Feed settled = requireNonNull(Feed.inHome(home, trail));
    return given == null
        ? settled
        : new Feed(given, settled.hops(), settled.selections(), settled.ownPublications());
  }
}
