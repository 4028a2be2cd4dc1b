package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.command.Command;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.log.Log;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.runtime.status.Statistics;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** STATS, in the layout that GoldenGate's monitors parse. */
final class StatsCommands {
  private static final String[] OPTIONS = {
    "TOTAL",
    "DAILY",
    "HOURLY",
    "LATEST",
    "TABLE",
    "TOTALSONLY",
    "REPORTRATE",
    "RESET",
    "REPORTCDR",
    "REPORTDETAIL"
  };
  private static final Map<String, Duration> RATES =
      Map.of("SEC", Duration.ofSeconds(1), "MIN", Duration.ofMinutes(1), "HR", Duration.ofHours(1));
  private static final Map<String, String> RATE_NAMES =
      Map.of("SEC", "/second", "MIN", "/minute", "HR", "/hour");

  static final List<Command> COMMANDS =
      List.of(
          new Command(
                  "STATS",
                  Arguments.GROUPS
                      + " [, TOTAL | DAILY | HOURLY | LATEST] [, TABLE schema.table] [, TOTALSONLY schema.table] [, REPORTRATE {HR | MIN | SEC}] [, RESET]",
                  "Counts a running group's changes by table: since its start, since midnight, in this hour, and since the last RESET. TOTALSONLY adds the matching tables up.",
                  Policy.QUERY,
                  StatsCommands::stats)
              .when("Resetting the counts", StatsCommands::resets, Policy.CHANGE));

  private final Set<Statistics.Period> periods = EnumSet.noneOf(Statistics.Period.class);
  private @Nullable TablePattern tables;
  private boolean totalsOnly;
  private String rate = "";
  private boolean reset;

  private StatsCommands(Words words) {
    while (!words.atEnd()) {
      Optional<Statistics.Period> period =
          Arrays.stream(Statistics.Period.values())
              .filter(candidate -> words.accept(candidate.name()))
              .findFirst();
      if (period.isPresent()) {
        periods.add(period.get());
      } else if (words.accept("TABLE")) {
        tables = pattern(words);
      } else if (words.accept("TOTALSONLY")) {
        tables = pattern(words);
        totalsOnly = true;
      } else if (words.accept("REPORTRATE")) {
        rate =
            Stream.of("HR", "MIN", "SEC")
                .filter(words::accept)
                .findFirst()
                .orElseThrow(() -> words.unexpected("HR, MIN or SEC"));
      } else if (words.accept("RESET")) {
        reset = true;
      } else if (!words.accept("REPORTCDR") && !words.accept("REPORTDETAIL")) {
        words.end();
      }
    }
    if (periods.isEmpty()) {
      periods.addAll(List.of(Statistics.Period.values()));
    }
  }

  private static TablePattern pattern(Words words) {
    return words.atEnd() || words.accept("*")
        ? new TablePattern(NamePattern.ANY, NamePattern.ANY, NamePattern.ANY)
        : words.tablePattern();
  }

  private static boolean resets(Words words) {
    Arguments.groups(words, OPTIONS);
    return new StatsCommands(words).reset;
  }

  private static void stats(Words words, Session session) throws IOException {
    GroupSelector groups = Arguments.groups(words, OPTIONS);
    StatsCommands options = new StatsCommands(words);
    session.forEach(
        groups,
        group -> {
          List<Statistics.Entry> entries =
              session.admin().processes().statistics(group, options.reset).stream()
                  .filter(options::wants)
                  .toList();
          session
              .output()
              .show(
                  Map.of("group", group.name(), "statistics", entries),
                  "Sending STATS request to "
                      + group.title()
                      + " ...\n\nStart of Statistics at "
                      + Log.time(Instant.now())
                      + ".\n"
                      + options.text(entries)
                      + unmapped(entries)
                      + "\nEnd of Statistics.");
        });
  }

  private boolean wants(Statistics.Entry entry) {
    return periods.contains(entry.period())
        && (tables == null
            || tables.matches(entry.flow().source())
            || (entry.flow().target() != null && tables.matches(entry.flow().target())));
  }

  /** Lists each unmapped table with its count in the longest period that was asked for. */
  private static String unmapped(List<Statistics.Entry> entries) {
    Map<TableName, Long> counts = new LinkedHashMap<>();
    entries.stream()
        .filter(entry -> entry.flow().target() == null)
        .forEach(entry -> counts.merge(entry.flow().source(), entry.counts().ignores(), Math::max));
    StringBuilder text =
        new StringBuilder(counts.isEmpty() ? "" : "\nChanges that no MAP takes:\n");
    counts.forEach(
        (table, count) -> text.append(InfoText.format("        %-30s%25d\n", table, count)));
    return text.toString();
  }

  private String text(List<Statistics.Entry> entries) {
    Map<String, Map<String, Map<Statistics.Period, Statistics.Entry>>> byTrail =
        new LinkedHashMap<>();
    for (Statistics.Entry entry : entries) {
      ChangeCounters.Flow flow = entry.flow();
      if (flow.target() == null) {
        continue;
      }
      String heading =
          totalsOnly
              ? "Cumulative totals for specified table(s):"
              : (flow.trail() == null ? "Replicating" : "Extracting")
                  + " from "
                  + flow.source()
                  + " to "
                  + flow.target()
                  + ":";
      byTrail
          .computeIfAbsent(
              flow.trail() == null ? "" : "\nOutput to " + flow.trail() + ":\n",
              unused -> new LinkedHashMap<>())
          .computeIfAbsent(heading, unused -> new EnumMap<>(Statistics.Period.class))
          .merge(
              entry.period(),
              entry,
              (one, other) ->
                  new Statistics.Entry(
                      flow, one.period(), one.since(), one.counts().plus(other.counts())));
    }
    StringBuilder text =
        new StringBuilder(
            byTrail.isEmpty() ? "\nNo database operations have been performed.\n" : "");
    byTrail.forEach(
        (trail, flows) -> {
          text.append(trail);
          flows.forEach(
              (heading, byPeriod) -> {
                text.append("\n").append(heading).append("\n");
                byPeriod.values().forEach(entry -> text.append(block(entry)));
              });
        });
    return text.toString();
  }

  private String block(Statistics.Entry entry) {
    String period = entry.period().name();
    String heading =
        "\n*** "
            + period.charAt(0)
            + period.substring(1).toLowerCase(Locale.ROOT)
            + " statistics since "
            + Log.time(entry.since())
            + " ***\n";
    ChangeCounters.Counts counts = entry.counts();
    if (counts.equals(ChangeCounters.Counts.NONE)) {
      return heading + "\n        No database operations have been performed.\n";
    }
    return heading
        + line("inserts", counts.inserts(), entry)
        + line("updates", counts.updates(), entry)
        + line("deletes", counts.deletes(), entry)
        + line("upserts", 0, entry)
        + (counts.truncates() > 0 ? line("truncates", counts.truncates(), entry) : "")
        + line("discards", counts.discards(), entry)
        + (counts.ignores() > 0 ? line("ignores", counts.ignores(), entry) : "")
        + (counts.collisions() > 0 ? line("collisions", counts.collisions(), entry) : "")
        + (counts.ddl() > 0 ? line("DDL operations", counts.ddl(), entry) : "")
        + line("operations", counts.operations(), entry);
  }

  private String line(String what, long count, Statistics.Entry entry) {
    Duration unit = RATES.get(rate);
    double value =
        unit == null
            ? count
            : count
                * (double) unit.toMillis()
                / Math.max(1, Duration.between(entry.since(), Instant.now()).toMillis());
    return InfoText.format(
        "        %-30s%25.2f\n", "Total " + what + RATE_NAMES.getOrDefault(rate, ""), value);
  }
}
