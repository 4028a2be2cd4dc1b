package io.pgtrail.web;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.ProcessAdmin;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Readings;
import io.pgtrail.admin.setup.HomeFiles;
import io.pgtrail.admin.setup.ParameterEditor;
import io.pgtrail.command.Invocation;
import io.pgtrail.command.job.Job;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.runtime.security.Users;
import io.pgtrail.runtime.status.Statistics;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The routes that show groups, edit their parameters, and start and stop them. */
final class WatchRoutes {
  private static final int MAX_LINES = 500;

  /** The data of the console's first page. */
  public record Overview(
      List<Readings.Station> stations,
      List<Readings.Disk> trails,
      List<LastHour.Series> latest,
      List<PipelineRoutes.Setup> setups,
      List<Remedy> remedies,
      List<String> managerWarnings) {}

  /** The job that does what a group's abend asks for. */
  public record Remedy(GroupName group, Job.Action action) {}

  /** The ends of the reports of a group's earlier runs, newest first. */
  public record Reports(List<Lines> earlier) {}

  /** The last hour of every group. */
  public record History(List<LastHour.Series> groups) {}

  /** The changes of a group's last process, at most a few seconds old. */
  public record Counts(List<Statistics.Entry> tables) {}

  /** The end of a file. */
  public record Lines(List<String> lines) {}

  /** A group's latest DDL commands, oldest first. */
  public record Ddl(List<DdlHistory.Entry> commands) {}

  /**
   * The text of a parameter file, with its secrets masked. A save that gives the {@code version}
   * that it has read is refused if the file has changed since.
   */
  public record Text(String text, @Nullable String version) {}

  /** CHECK's findings. */
  public record Marks(List<ParameterEditor.Mark> marks) {}

  private WatchRoutes() {}

  static List<Route> of(
      Admin admin, Readings readings, LastHour lastHour, PipelineRoutes pipelines) {
    Users.Role viewer = Users.Role.VIEWER;
    Users.Role operator = Users.Role.OPERATOR;
    return List.of(
        Route.of(
            "GET /overview",
            viewer,
            "All groups, slots and trails, and the pipelines that are being set up.",
            Overview.class,
            call -> overview(admin, readings, lastHour, pipelines)),
        Route.of(
            "GET /history",
            viewer,
            "Lag and throughput of the last hour.",
            History.class,
            call -> new History(lastHour.series(Integer.MAX_VALUE))),
        Route.of(
            "GET /health",
            viewer,
            "Whether the groups make progress. The status is 503 if not.",
            Readings.Health.class,
            call -> MetricsPort.health(call.exchange(), readings)),
        Route.of(
                "GET /metrics",
                viewer,
                "Metrics for Prometheus.",
                null,
                call -> {
                  call.exchange().send(Metrics.TYPE, Metrics.of(readings));
                  return null;
                })
            .answering("text/plain"),
        Route.of(
            "GET /groups/{name}",
            viewer,
            "What INFO shows of a group.",
            GroupView.class,
            call -> admin.monitor().view(group(admin, call))),
        Route.of(
            "GET /groups/{name}/counts",
            viewer,
            "Its changes by table.",
            Counts.class,
            call -> new Counts(readings.latestCounts(group(admin, call).name()))),
        Route.of(
            "GET /groups/{name}/report",
            viewer,
            "The end of its report.",
            Lines.class,
            call -> new Lines(last(admin.files().report(group(admin, call))))),
        Route.of(
            "GET /groups/{name}/reports",
            viewer,
            "The ends of its earlier reports.",
            Reports.class,
            call -> reports(admin, group(admin, call))),
        Route.of(
            "GET /groups/{name}/ddl",
            viewer,
            "The DDL that it has applied or passed over.",
            Ddl.class,
            call -> new Ddl(last(admin.ddl().history(group(admin, call))))),
        Route.of(
            "GET /groups/{name}/discards",
            operator,
            "The end of its discard file, which has rows' values.",
            Lines.class,
            call -> new Lines(last(admin.files().discards(group(admin, call))))),
        Route.of(
            "POST /groups/{name}/start",
            operator,
            "START.",
            ProcessAdmin.Outcome.class,
            call -> admin.processes().start(group(admin, call), null)),
        Route.of(
            "POST /groups/{name}/stop",
            operator,
            "STOP.",
            ProcessAdmin.Outcome.class,
            call -> {
              Group group = group(admin, call);
              call.remoteUser().authorize(Invocation.of("STOP " + group.title()));
              return admin.processes().stop(group, false);
            }),
        Route.of(
            "GET /parameters/{name}",
            viewer,
            "A parameter file: a group's, MGR or GLOBALS.",
            Text.class,
            call -> {
              ParameterEditor editor = admin.editor(call.name());
              String version = editor.version();
              return new Text(editor.read(), version);
            }),
        Route.of(
            "POST /parameters/{name}/check",
            operator,
            "Checks a text for it, and saves nothing.",
            Text.class,
            Marks.class,
            (call, body) -> new Marks(admin.editor(call.name()).check(body.text()))),
        Route.of(
            "PUT /parameters/{name}",
            operator,
            "Saves a text that has no errors, and runs CHECK.",
            Text.class,
            ParameterEditor.Saved.class,
            (call, body) -> admin.editor(call.name()).save(body.text(), body.version())));
  }

  private static Overview overview(
      Admin admin, Readings readings, LastHour lastHour, PipelineRoutes pipelines)
      throws IOException {
    List<Readings.Station> stations = readings.stations();
    List<Remedy> remedies = new ArrayList<>();
    for (Readings.Station station : stations) {
      Job.Action action = Job.Action.remedyFor(requireNonNullElse(station.group().failure(), ""));
      if (action != null) {
        remedies.add(new Remedy(station.group().name(), action));
      }
    }
    return new Overview(
        stations,
        readings.disks(),
        lastHour.series(1),
        pipelines.setups(),
        remedies,
        admin.monitor().view(Group.MANAGER).warnings());
  }

  private static Reports reports(Admin admin, Group group) throws IOException {
    List<Lines> earlier = new ArrayList<>();
    for (Path file : admin.files().earlierReports(group)) {
      earlier.add(new Lines(List.copyOf(last(HomeFiles.lines(file, "")))));
    }
    return new Reports(earlier);
  }

  private static Group group(Admin admin, Route.Call call) throws IOException {
    return admin.groups().require(null, new GroupName(call.name()));
  }

  private static <T> List<T> last(List<T> all) {
    return all.subList(Math.max(0, all.size() - MAX_LINES), all.size());
  }
}
