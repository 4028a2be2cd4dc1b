package io.pgtrail.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Tags;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.admin.monitor.Readings;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.runtime.status.State;
import io.pgtrail.runtime.status.Statistics;
import io.pgtrail.target.state.TableSummary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Formats readings for Prometheus. Each scrape has a new registry, so deleted groups disappear. */
final class Metrics {
  static final String TYPE = "text/plain; version=0.0.4; charset=utf-8";

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  /** Keeps the counters' states from being collected, since Micrometer refers to them weakly. */
  private final List<Object> states = new ArrayList<>();

  private Metrics() {}

  static byte[] of(Readings readings) throws IOException {
    Metrics metrics = new Metrics();
    try {
      for (Readings.Station station : readings.stations()) {
        metrics.group(station);
        metrics.changes(station.group(), readings.counts(station.group().name()));
      }
      readings.disks().forEach(metrics::disk);
      return metrics.registry.scrape().getBytes(UTF_8);
    } finally {
      metrics.states.clear();
      metrics.registry.close();
    }
  }

  private static Tags tags(GroupView group) {
    return Tags.of(
        "group", group.name().value(), "kind", group.kind().name().toLowerCase(Locale.ROOT));
  }

  private void group(Readings.Station station) {
    GroupView group = station.group();
    Tags tags = tags(group);
    gauge("group.up", "1 if its process runs.", tags, group.pid() != null ? 1 : 0);
    gauge(
        "group.abended",
        "1 if its process has ended in a failure.",
        tags,
        group.state() == State.ABENDED ? 1 : 0);
    gauge(
        "group.waiting",
        "1 if something keeps it from working.",
        tags,
        group.waitingFor() != null ? 1 : 0);
    gauge(
        "group.warnings",
        "How many warnings INFO shows, such as for a table that is not LIVE.",
        tags,
        group.warnings().size());
    gauge(
        "lag.seconds",
        "The age of the oldest commit that it has not dealt with; NaN if that is not known.",
        tags,
        group.lagKnown() ? (double) group.lagSeconds() : Double.NaN);
    gauge("lag.known", "1 if its lag is known.", tags, group.lagKnown() ? 1 : 0);
    tables(group.tables(), tags);
    for (TaskLog.Kind kind : TaskLog.Kind.values()) {
      if ((kind == TaskLog.Kind.SETUP) == (group.kind() == GroupKind.EXTRACT)) {
        gauge(
            "task.failed",
            "1 if its last task of this kind has failed.",
            tags.and("task", kind.name().toLowerCase(Locale.ROOT)),
            group.tasks().stream()
                    .anyMatch(task -> task.kind() == kind && task.status() == TaskLog.Status.FAILED)
                ? 1
                : 0);
      }
    }
    gauge(
        "checkpoint.age.seconds",
        "How long ago it moved or confirmed its checkpoint.",
        tags,
        group.secondsSinceCheckpoint());
    Monitor.SlotView slot = station.slot();
    if (slot != null) {
      gauge(
          "slot.up",
          "1 if the source answers, and has the slot.",
          tags.and("slot", slot.name()),
          slot.problem() == null ? 1 : 0);
      if (slot.problem() == null) {
        gauge(
            "slot.retained.bytes",
            "The WAL that the source keeps for the slot.",
            tags.and("slot", slot.name()),
            slot.retainedBytes());
      }
    }
  }

  private void tables(@Nullable TableSummary tables, Tags tags) {
    if (tables != null) {
      Map.of(
              "live",
              tables.live(),
              "unproven",
              tables.unproven(),
              "needs_load",
              tables.needingLoad(),
              "loading",
              tables.loading(),
              "retired",
              tables.retired())
          .forEach(
              (state, count) ->
                  gauge(
                      "tables",
                      "How many of its tables are in this state.",
                      tags.and("state", state),
                      count));
    }
  }

  private void changes(GroupView group, List<Statistics.Entry> entries) {
    Map<TableName, ChangeCounters.Counts> byTable = new HashMap<>();
    entries.forEach(
        entry -> byTable.merge(entry.flow().source(), entry.counts(), ChangeCounters.Counts::plus));
    states.add(byTable);
    byTable.forEach(
        (table, counts) -> {
          for (ChangeCounters.Measure measure : ChangeCounters.Measure.values()) {
            if (counts.get(measure) > 0) {
              FunctionCounter.builder(
                      "pgtrail.changes", counts, counted -> (double) counted.get(measure))
                  .description("Changes by source table, since the process began.")
                  .tags(
                      tags(group)
                          .and(
                              "table",
                              table.toString(),
                              "operation",
                              measure.name().toLowerCase(Locale.ROOT)))
                  .register(registry);
            }
          }
        });
  }

  private void disk(Readings.Disk disk) {
    Tags tags = Tags.of("trail", disk.trail());
    gauge("trail.bytes", "The size of the trail's files.", tags, disk.bytes());
    gauge(
        "trail.disk.free.bytes",
        "The room that is left on its file system.",
        tags,
        disk.freeBytes());
    gauge("trail.disk.size.bytes", "The size of that.", tags, disk.sizeBytes());
  }

  private void gauge(String name, String help, Tags tags, Number value) {
    io.micrometer.core.instrument.Gauge.builder("pgtrail." + name, () -> value)
        .description(help)
        .tags(tags)
        .register(registry);
  }
}
