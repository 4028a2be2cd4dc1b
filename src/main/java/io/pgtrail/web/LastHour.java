package io.pgtrail.web;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.admin.monitor.GroupView;
import io.pgtrail.admin.monitor.Readings;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.concurrent.PeriodicTask;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Keeps each group's lag and throughput over the last hour, in Manager's memory only. */
final class LastHour implements AutoCloseable {
  private static final Duration INTERVAL = Duration.ofSeconds(2);
  private static final int SAMPLES = (int) Duration.ofHours(1).dividedBy(INTERVAL);

  /** {@code time} is in seconds since 1970. */
  public record Point(long time, long lagSeconds, long perSecond) {}

  /** One group's points, oldest first. */
  public record Series(GroupName group, List<Point> points) {}

  private record Count(long nanos, long operations) {}

  private final Readings readings;
  private final Map<GroupName, Deque<Point>> points = new TreeMap<>();
  private final Map<GroupName, Count> counts = new HashMap<>();
  private final PeriodicTask periodicTask;

  LastHour(Readings readings) {
    this.readings = readings;
    periodicTask = PeriodicTask.start("last-hour", INTERVAL, this::sample);
  }

  private void sample() {
    try {
      add(readings.stations());
    } catch (IOException | Fault e) {
      // This sample is skipped. The overview route meets the same error, and reports it.
    }
  }

  private synchronized void add(List<Readings.Station> stations) {
    points.keySet().retainAll(stations.stream().map(station -> station.group().name()).toList());
    for (Readings.Station station : stations) {
      GroupView group = station.group();
      Count now = new Count(System.nanoTime(), station.operations());
      Count before = requireNonNullElse(counts.put(group.name(), now), now);
      // A count that went down belongs to a restarted process, which counts from zero.
      long gained =
          now.operations() - (now.operations() < before.operations() ? 0 : before.operations());
      long perSecond = (long) Math.ceil(gained * 1e9 / Math.max(1, now.nanos() - before.nanos()));
      Deque<Point> series = points.computeIfAbsent(group.name(), name -> new ArrayDeque<>());
      series.addLast(new Point(Instant.now().getEpochSecond(), group.lagSeconds(), perSecond));
      if (series.size() > SAMPLES) {
        series.removeFirst();
      }
    }
  }

  /** Returns at most the latest {@code most} points of each group. */
  synchronized List<Series> series(int most) {
    periodicTask.check();
    List<Series> all = new ArrayList<>();
    points.forEach(
        (group, series) ->
            all.add(
                new Series(
                    group, series.stream().skip(Math.max(0, series.size() - most)).toList())));
    return all;
  }

  @Override
  public void close() {
    periodicTask.close();
  }
}
