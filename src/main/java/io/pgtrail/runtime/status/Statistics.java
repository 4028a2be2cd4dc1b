package io.pgtrail.runtime.status;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.ReportCount;
import io.pgtrail.model.Code;
import io.pgtrail.model.Notices;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.status.ChangeCounters.Counts;
import io.pgtrail.runtime.status.ChangeCounters.Flow;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A running group's counts by period, for STATS and the report. They begin with the process, and
 * are not stored. The thread that reads the mailbox owns it.
 */
public final class Statistics {
  /** Since the start, since midnight, since the full hour, and since the last RESET. */
  public enum Period {
    TOTAL,
    DAILY,
    HOURLY,
    LATEST
  }

  /** One flow's counts in one period. */
  public record Entry(Flow flow, Period period, Instant since, Counts counts) {}

  private record Baseline(Instant since, Map<Flow, Counts> counts) {}

  private final ChangeCounters changeCounters;
  private final Notices notices;
  private final Map<Period, Baseline> baselines = new EnumMap<>(Period.class);
  private volatile ReportCount reportCount = ReportCount.NEVER;
  private Instant nextHour = Instant.MIN;
  private Instant reportedAt;
  private long reportedOperations;

  public Statistics(ChangeCounters changeCounters, Notices notices, Instant start) {
    this.changeCounters = changeCounters;
    this.notices = notices;
    this.reportedAt = start;
    for (Period period : Period.values()) {
      baselines.put(period, new Baseline(start, new HashMap<>()));
    }
  }

  public void reportEvery(ReportCount count) {
    reportCount = count;
  }

  /** Begins the periods that are due, and reports the count if that is. */
  public void tick(ZonedDateTime now) {
    changeCounters.mergeRetired(() -> baselines.values().stream().map(Baseline::counts).toList());
    if (!now.toInstant().isBefore(nextHour)) {
      Instant hour = now.truncatedTo(ChronoUnit.HOURS).toInstant();
      beginAt(Period.DAILY, now.truncatedTo(ChronoUnit.DAYS).toInstant());
      beginAt(Period.HOURLY, hour);
      nextHour = hour.plus(1, ChronoUnit.HOURS);
    }
    ReportCount every = reportCount;
    if (every.equals(ReportCount.NEVER)) {
      return;
    }
    long operations = changeCounters.operations();
    Duration elapsed = Duration.between(reportedAt, now.toInstant());
    if (every.records() > 0
        ? operations / every.records() > reportedOperations / every.records()
        : elapsed.compareTo(every.interval()) >= 0) {
      long rate = (operations - reportedOperations) * 1000 / Math.max(1, elapsed.toMillis());
      notices.tell(
          Code.COUNTS,
          "%s records processed; %s a second since the last count.".formatted(operations, rate));
      reportedAt = now.toInstant();
      reportedOperations = operations;
    }
  }

  public void reset() {
    beginAt(Period.LATEST, Instant.now());
  }

  private void beginAt(Period period, Instant start) {
    if (start.isAfter(requireNonNull(baselines.get(period)).since())) {
      baselines.put(period, new Baseline(start, changeCounters.totals()));
    }
  }

  public List<Entry> entries() {
    List<Entry> entries = new ArrayList<>();
    for (Map.Entry<Flow, Counts> total : changeCounters.totals().entrySet()) {
      baselines.forEach(
          (period, baseline) -> {
            Counts before = baseline.counts().getOrDefault(total.getKey(), Counts.NONE);
            entries.add(
                new Entry(
                    total.getKey(), period, baseline.since(), total.getValue().minus(before)));
          });
    }
    return entries;
  }

  /** Puts the totals in the report. */
  public void report() {
    StringBuilder text =
        new StringBuilder("Changes since the start: " + changeCounters.operations() + ".");
    changeCounters
        .totals()
        .forEach((flow, counts) -> text.append("\n").append(describe(flow, counts)));
    notices.tell(Code.COUNTS, text.toString());
  }

  private static String describe(Flow flow, Counts counts) {
    TableName target = flow.target();
    if (target == null) {
      return flow.source() + ": " + counts.ignores() + " changes that no MAP takes";
    }
    return "%s to %s: %s inserts, %s updates, %s deletes, %s truncates, %s discards"
        .formatted(
            flow.source(),
            requireNonNullElse(flow.trail(), target),
            counts.inserts(),
            counts.updates(),
            counts.deletes(),
            counts.truncates(),
            counts.discards());
  }
}
