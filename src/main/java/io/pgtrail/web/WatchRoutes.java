package io.pgtrail.web;

import io.pgtrail.admin.Admin;
import io.pgtrail.admin.ProcessAdmin;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Readings;
import io.pgtrail.admin.setup.ParameterEditor;
import io.pgtrail.command.Invocation;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.DdlHistory;
import io.pgtrail.runtime.security.Users;
import io.pgtrail.runtime.status.Statistics;
import java.io.IOException;
import java.util.List;

/** The routes that show groups, edit their parameters, and start and stop them. */
final class WatchRoutes {
  private static final int MAX_LINES = 500;

  /** The data of the console's first page. */
  public record Overview(
      List<Readings.Station> stations,
      List<Readings.Disk> trails,
      List<LastHour.Series> latest,
      List<PipelineRoutes.Setup> setups) {}

  /** The last hour of every group. */
  public record History(List<LastHour.Series> groups) {}

  /** A group's changes since its process started, at most a few seconds old. */
  public record Counts(List<Statistics.Entry> tables) {}

  /** The end of a file. */
  public record Lines(List<String> lines) {}

  /** A group's latest DDL commands, oldest first. */
  public record Ddl(List<DdlHistory.Entry> commands) {}

  /** The text of a parameter file, with its secrets masked. */
  public record Text(String text) {}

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
            call ->
                new Overview(
                    readings.stations(), readings.disks(), lastHour.series(1), pipelines.setups())),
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
            call -> new Counts(readings.counts(group(admin, call).name()))),
        Route.of(
            "GET /groups/{name}/report",
            viewer,
            "The end of its report.",
            Lines.class,
            call -> new Lines(last(admin.files().report(group(admin, call))))),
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
            call -> new Text(admin.editor(call.name()).read())),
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
            (call, body) -> admin.editor(call.name()).save(body.text())));
  }

  private static Group group(Admin admin, Route.Call call) throws IOException {
    return admin.groups().require(null, new GroupName(call.name()));
  }

  private static <T> List<T> last(List<T> all) {
    return all.subList(Math.max(0, all.size() - MAX_LINES), all.size());
  }
}
