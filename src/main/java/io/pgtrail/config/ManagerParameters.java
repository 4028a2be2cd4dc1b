package io.pgtrail.config;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.syntax.CarriedOver;
import io.pgtrail.config.syntax.Grammar;
import io.pgtrail.config.syntax.NamePattern;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.Words;
import java.io.IOException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The parameter file of Manager.
 *
 * @param bindAddress where it listens once a peer is paired; null for all interfaces
 * @param accessRules in the order in which they are tried
 */
public record ManagerParameters(
    int port,
    @Nullable String bindAddress,
    List<GroupPattern> autostart,
    List<Restart> autorestart,
    List<Purge> purges,
    Duration checkInterval,
    LagLimits lag,
    List<AccessRule> accessRules,
    @Nullable WebRule web,
    @Nullable Listening metrics,
    Grammar.Transcript transcript) {
  public static final int DEFAULT_PORT = 7809;

  /**
   * Matches groups by their upper-case name. A null {@code kind} matches Extracts and Replicats.
   */
  public record GroupPattern(@Nullable String kind, NamePattern name) {
    public boolean matches(String groupKind, String groupName) {
      return (kind == null || kind.equals(groupKind)) && name.matches(groupName);
    }
  }

  /**
   * AUTORESTART: up to {@code retries} starts within {@code reset}, each {@code pause} after an
   * abend.
   */
  public record Restart(GroupPattern groups, int retries, Duration pause, Duration reset) {}

  /** PURGEOLDEXTRACTS. */
  public record Purge(String trails, int keptFiles, Duration keptFor) {}

  /** LAGINFO, LAGCRITICAL and LAGREPORT. A limit of zero is turned off. */
  public record LagLimits(Duration info, Duration critical, Duration reportEvery) {}

  private static final Grammar<Builder> GRAMMAR = newGrammar();

  private static Grammar<Builder> newGrammar() {
    Grammar<Builder> grammar =
        new Grammar<Builder>("Manager")
            .add(
                "PORT n",
                "The one port on which pumps connect (" + DEFAULT_PORT + ").",
                (words, builder) -> builder.port = words.port())
            .add(
                "BINDADDRESS address",
                "The address to listen on once a peer is paired; all by default. Until then it is loopback.",
                (words, builder) -> builder.bindAddress = words.word("an address"))
            .add(
                "ACCESSRULE, PROG {* | SERVER}, IPADDR address [, PRI n], {ALLOW | DENY}",
                "Where paired pumps may connect from: an address with wildcards, or a network such as 10.1.0.0/16. The first rule that matches decides, lowest PRI first. With any rule, what none matches is denied, loopback excepted.",
                (words, builder) -> AccessRule.parse(words).ifPresent(builder.accessRules::add))
            .add(
                "WEBPORT n [, BINDADDRESS address] [, CERTIFICATE file, KEY file] [, DEPLOYMENT name]",
                "Serves the [console, the API and CONNECT](web.md) by HTTPS, on loopback unless told otherwise.",
                (words, builder) -> builder.web = WebRule.parse(words))
            .add(
                Listening.METRICS_SYNTAX,
                "Serves all groups' [metrics and health](web.md#metrics) without a login, on loopback unless told otherwise.",
                (words, builder) -> builder.metrics = Listening.parse(words))
            .add(
                "AUTOSTART [EXTRACT | REPLICAT | ER] name",
                "Starts these groups when Manager starts, or when it finds this line added.",
                (words, builder) -> builder.autostart.add(groups(words)))
            .add(
                "AUTORESTART [EXTRACT | REPLICAT | ER] name [, RETRIES n] [, WAITMINUTES n] [, RESETMINUTES n]",
                "Starts these groups again after an abend or a crash, never after STOP or KILL: WAITMINUTES (2) later, and at most RETRIES (2) times within RESETMINUTES (120). WAITSECONDS and RESETSECONDS work too.",
                Builder::restart)
            .add(
                "PURGEOLDEXTRACTS trails [, USECHECKPOINTS] [, MINKEEPFILES n] [, MINKEEPHOURS n | MINKEEPDAYS n]",
                "Removes the trail files that every reader has finished, such as `dirdat/*`. A trail without readers is kept whole.",
                Builder::purge);
    timed(
        grammar,
        "CHECK",
        "How often trails are purged and lag is checked; every 10 seconds by default.",
        (builder, time) -> builder.checkInterval = time);
    timed(
        grammar,
        "LAGINFO",
        "Logs a group whose lag is over this.",
        (builder, time) -> builder.lagInfo = time);
    timed(
        grammar,
        "LAGCRITICAL",
        "Logs a warning for a group whose lag is over this, and a line when it is back under.",
        (builder, time) -> builder.lagCritical = time);
    timed(
        grammar,
        "LAGREPORT",
        "How often those lines are repeated; every 10 minutes by default.",
        (builder, time) -> builder.lagReport = time);
    return CarriedOver.manager(grammar);
  }

  /** Defines a parameter whose name ends in its unit. */
  private static void timed(
      Grammar<Builder> grammar,
      String stem,
      String description,
      BiConsumer<Builder, Duration> set) {
    grammar.family(
        stem + "{SECONDS | MINUTES | HOURS} n",
        description,
        Stream.of("SECONDS", "MINUTES", "HOURS").map(unit -> stem + unit).toList(),
        name ->
            (words, builder) -> set.accept(builder, time(words, name.substring(stem.length()))));
  }

  private static Duration time(Words words, String unit) {
    long count = words.number("a number of " + unit.toLowerCase(Locale.ROOT), 0, 1_000_000);
    return Duration.of(count, ChronoUnit.valueOf(unit));
  }

  /** Parses an option such as WAITMINUTES n, or returns null if another word comes next. */
  private static @Nullable Duration timedOption(Words words, String stem) {
    String option =
        words.acceptOneOf(stem + "MINUTES", stem + "SECONDS", stem + "HOURS", stem + "DAYS");
    return option == null ? null : time(words, option.substring(stem.length()));
  }

  private static GroupPattern groups(Words words) {
    String kind = words.acceptOneOf("EXTRACT", "REPLICAT", "ER");
    return new GroupPattern(
        "ER".equals(kind) ? null : kind,
        NamePattern.glob(words.word("a group's name").toUpperCase(Locale.ROOT)));
  }

  /**
   * Adds the rules of a pipeline's own file. The first rule that matches counts, so the pipeline's
   * quick restart wins, and so does a purge of these parameters, which may keep more.
   */
  public ManagerParameters with(ManagerParameters pipeline) {
    return new ManagerParameters(
        port,
        bindAddress,
        joined(autostart, pipeline.autostart),
        joined(pipeline.autorestart, autorestart),
        joined(purges, pipeline.purges),
        checkInterval,
        lag,
        accessRules,
        web,
        metrics,
        new Grammar.Transcript(
            joined(transcript.listing(), pipeline.transcript.listing()),
            transcript.notes(),
            joined(transcript.statements(), pipeline.transcript.statements())));
  }

  private static <T> List<T> joined(List<T> first, List<T> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  public static Grammar<?> grammar() {
    return GRAMMAR;
  }

  /** Returns the parameters of a Manager that has no parameter file. */
  public static ManagerParameters defaults() {
    return new Builder().build(Grammar.Transcript.EMPTY);
  }

  public static ManagerParameters read(ParameterFile file) throws IOException {
    Builder builder = new Builder();
    return builder.build(GRAMMAR.read(file, builder));
  }

  private static final class Builder {
    private final List<GroupPattern> autostart = new ArrayList<>();
    private final List<Restart> autorestart = new ArrayList<>();
    private final List<Purge> purges = new ArrayList<>();
    private final List<AccessRule> accessRules = new ArrayList<>();
    private int port = DEFAULT_PORT;
    private @Nullable String bindAddress;
    private @Nullable WebRule web;
    private @Nullable Listening metrics;
    private Duration checkInterval = Duration.ofSeconds(10);
    private Duration lagInfo = Duration.ZERO;
    private Duration lagCritical = Duration.ZERO;
    private Duration lagReport = Duration.ofMinutes(10);

    static void restart(Words words, Builder builder) {
      GroupPattern groups = groups(words);
      int retries = 2;
      Duration pause = Duration.ofMinutes(2);
      Duration reset = Duration.ofHours(2);
      while (!words.atEnd()) {
        Duration waited = timedOption(words, "WAIT");
        Duration window = waited == null ? timedOption(words, "RESET") : null;
        if (waited == null && window == null) {
          words.expect("RETRIES");
          retries = words.integer("RETRIES", 0, Integer.MAX_VALUE);
        }
        pause = requireNonNullElse(waited, pause);
        reset = requireNonNullElse(window, reset);
      }
      builder.autorestart.add(new Restart(groups, retries, pause, reset));
    }

    static void purge(Words words, Builder builder) {
      String trails = words.pathText("trails, such as dirdat/*");
      int keptFiles = 1;
      Duration keptFor = Duration.ZERO;
      while (!words.atEnd()) {
        if (words.peek().equalsIgnoreCase("NOUSECHECKPOINTS")) {
          throw words.error(
              "NOUSECHECKPOINTS would remove changes that a group has yet to read.",
              "Leave it out. DELETE a group that no longer needs its trail.");
        }
        if (words.accept("MINKEEPFILES")) {
          keptFiles = words.integer("MINKEEPFILES", 1, Integer.MAX_VALUE);
        } else if (timedOption(words, "FREQUENCY") != null) {
          words.note("FREQUENCY has no effect: CHECKMINUTES says how often trails are purged.");
        } else if (!words.accept("USECHECKPOINTS")) {
          Duration kept = timedOption(words, "MINKEEP");
          if (kept == null) {
            throw words.unexpected("an option");
          }
          keptFor = kept;
        }
      }
      builder.purges.add(new Purge(trails, keptFiles, keptFor));
    }

    ManagerParameters build(Grammar.Transcript transcript) {
      accessRules.sort(Comparator.comparingInt(AccessRule::priority));
      return new ManagerParameters(
          port,
          bindAddress,
          autostart,
          autorestart,
          purges,
          checkInterval,
          new LagLimits(lagInfo, lagCritical, lagReport),
          accessRules,
          web,
          metrics,
          transcript);
    }
  }
}
