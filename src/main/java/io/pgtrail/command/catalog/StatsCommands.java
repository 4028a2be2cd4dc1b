package io.pgtrail.command.catalog;

import io.pgtrail.admin.GroupSelector;
import io.pgtrail.command.Command;
import io.pgtrail.command.Command.Action;
import io.pgtrail.command.Policy;
import io.pgtrail.command.Session;
import io.pgtrail.command.output.InfoText;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.log.Log;
import io.pgtrail.runtime.status.ChangeCounters;
import io.pgtrail.runtime.status.Statistics;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** STATS, in the layout that GoldenGate's monitors parse. An instance holds the arguments. */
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

  /** The unit of REPORTRATE. */
  private enum Rate {
    HR("/hour", 3600),
    MIN("/minute", 60),
    SEC("/second", 1);

    final String suffix;
    final int seconds;

    Rate(String suffix, int seconds) {
      this.suffix = suffix;
      this.seconds = seconds;
    }
  }

  static final List<Command> COMMANDS =
      List.of(
          new Command(
                  "STATS",
                  Arguments.GROUPS
                      + " [, TOTAL | DAILY | HOURLY | LATEST] [, TABLE schema.table] [, TOTALSONLY schema.table] [, REPORTRATE {HR | MIN | SEC}] [, RESET]",
                  "Counts a running group's changes by table: since its start, since midnight, in this hour, and since the last RESET. TOTALSONLY adds the matching tables up.",
                  Policy.QUERY,
                  StatsCommands::parse)
              .when(
                  "Resetting the counts", words -> new StatsCommands(words).reset, Policy.CHANGE));

  private final GroupSelector groups;
  private final Set<Statistics.Period> periods = EnumSet.noneOf(Statistics.Period.class);
  private @Nullable TablePattern tables;
  private boolean totalsOnly;
  private @Nullable Rate rate;
  private boolean reset;

  private StatsCommands(Words words) {
    groups = Arguments.groups(words, OPTIONS);
    while (!words.atEnd()) {
      Statistics.Period period = words.acceptOneOf(Statistics.Period.values());
      if (period != null) {
        periods.add(period);
      } else if (words.accept("TABLE")) {
        tables = pattern(words);
      } else if (words.accept("TOTALSONLY")) {
        tables = pattern(words);
        totalsOnly = true;
      } else if (words.accept("REPORTRATE")) {
        rate = words.expectOneOf("HR, MIN or SEC", Rate.values());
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

  private static Action parse(Words words) {
    StatsCommands request = new StatsCommands(words);
    return Session.forEach(request.groups, request::show);
  }

  private void show(Group group, Session session) throws IOException {
    List<Statistics.Entry> entries =
        session.admin().processes().statistics(group, reset).stream().filter(this::wants).toList();
    session.show(
        Map.of("group", group.name(), "statistics", entries),
        "Sending STATS request to %s ...\n\nStart of Statistics at %s.\n%s%s\nEnd of Statistics."
            .formatted(group.title(), Log.time(Instant.now()), text(entries), unmapped(entries)));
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
      String verb = flow.trail() == null ? "Replicating" : "Extracting";
      String heading =
          totalsOnly
              ? "Cumulative totals for specified table(s):"
              : verb + " from " + flow.source() + " to " + flow.target() + ":";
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
    String period = StringUtils.capitalize(entry.period().name().toLowerCase(Locale.ROOT));
    String heading = "\n*** " + period + " statistics since " + Log.time(entry.since()) + " ***\n";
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
        + line("operations", counts.operations(), entry)
        + paths(counts);
  }

  /**
   * These lines do not begin with "Total", so that a monitor which adds those up counts no change
   * twice.
   */
  private static String paths(ChangeCounters.Counts counts) {
    return path("Fast path", counts.fastPath())
        + path("One by one: no unique key", counts.noUniqueKey())
        + path("One by one: triggers fire", counts.triggers())
        + path("One by one: conflict rules", counts.conflictRules())
        + path("One by one: NOBATCHSQL", counts.noBatchSql())
        + path("One by one: after a failure", counts.afterFailure());
  }

  private static String path(String label, long count) {
    return count == 0 ? "" : InfoText.format("        %-30s%25d\n", label, count);
  }

  private String line(String what, long count, Statistics.Entry entry) {
    long millis = Math.max(1, Duration.between(entry.since(), Instant.now()).toMillis());
    double value = rate == null ? count : count * (rate.seconds * 1000.0) / millis;
    String label = "Total " + what + (rate == null ? "" : rate.suffix);
    return InfoText.format("        %-30s%25.2f\n", label, value);
  }
}
