package io.pgtrail.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Monitor;
import io.pgtrail.admin.monitor.Readings;
import io.pgtrail.migrate.TaskLog;
import io.pgtrail.runtime.home.GroupKind;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.runtime.status.State;
import io.pgtrail.runtime.status.Statistics;
import io.pgtrail.target.state.TableSummary;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Formats readings for Prometheus. Each scrape has a new registry, so deleted groups disappear. */
final class Metrics {
  static final String TYPE = "text/plain; version=0.0.4; charset=utf-8";

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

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
      metrics.registry.close();
    }
  }

  private static Tags tags(GroupView group) {
    return Tags.of("group", group.name().value(), "kind", label(group.kind()));
  }

  private static String label(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private void group(Readings.Station station) {
    GroupView group = station.group();
    Tags tags = tags(group);
    flag("group.up", "1 if its process runs.", tags, group.pid() != null);
    flag(
        "group.abended",
        "1 if its process has ended in a failure.",
        tags,
        group.state() == State.ABENDED);
    flag(
        "group.waiting", "1 if something keeps it from working.", tags, group.waitingFor() != null);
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
    flag("lag.known", "1 if its lag is known.", tags, group.lagKnown());
    gauge(
        "checkpoint.age.seconds",
        "How long ago it moved or confirmed its checkpoint.",
        tags,
        group.secondsSinceCheckpoint());
    tables(group.tables(), tags);
    for (TaskLog.Kind kind : TaskLog.Kind.values()) {
      if ((kind == TaskLog.Kind.SETUP) == (group.kind() == GroupKind.EXTRACT)) {
        boolean failed =
            group.tasks().stream()
                .anyMatch(task -> task.kind() == kind && task.status() == TaskLog.Status.FAILED);
        Tags ofTask = tags.and("task", label(kind));
        flag("task.failed", "1 if its last task of this kind has failed.", ofTask, failed);
      }
    }
    Monitor.SlotView slot = station.slot();
    if (slot != null) {
      Tags ofSlot = tags.and("slot", slot.name());
      flag("slot.up", "1 if the source answers, and has the slot.", ofSlot, slot.problem() == null);
      if (slot.problem() == null) {
        gauge(
            "slot.retained.bytes",
            "The WAL that the source keeps for the slot.",
            ofSlot,
            slot.retainedBytes());
      }
    }
  }

  private void tables(@Nullable TableSummary tables, Tags tags) {
    if (tables != null) {
      String help = "How many of its tables are in this state.";
      gauge("tables", help, tags.and("state", "live"), tables.live());
      gauge("tables", help, tags.and("state", "unproven"), tables.unproven());
      gauge("tables", help, tags.and("state", "needs_load"), tables.needingLoad());
      gauge("tables", help, tags.and("state", "loading"), tables.loading());
      gauge("tables", help, tags.and("state", "retired"), tables.retired());
    }
  }

  private void changes(GroupView group, List<Statistics.Entry> entries) {
    for (Statistics.Entry entry : entries) {
      Tags tags = tags(group).and("table", entry.flow().source().toString());
      for (ChangeCounters.Measure measure : ChangeCounters.Measure.values()) {
        long count = entry.counts().get(measure);
        if (count > 0 && measure.isPath()) {
          Counter.builder("pgtrail.apply.paths")
              .description(
                  "Changes by the way that they took to a database, since the process began.")
              .tags(tags.and("path", label(measure)))
              .register(registry)
              .increment((double) count);
        } else if (count > 0) {
          Counter.builder("pgtrail.changes")
              .description("Changes by source table, since the process began.")
              .tags(tags.and("operation", label(measure)))
              .register(registry)
              .increment((double) count);
        }
      }
    }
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

  private void flag(String name, String help, Tags tags, boolean isSet) {
    gauge(name, help, tags, isSet ? 1 : 0);
  }

  private void gauge(String name, String help, Tags tags, Number value) {
    Gauge.builder("pgtrail." + name, () -> value).description(help).tags(tags).register(registry);
  }
}
