package io.pgtrail.config;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.syntax.CarriedOver;
import io.pgtrail.config.syntax.Grammar;
import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Times;
import io.pgtrail.config.syntax.Words;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The parameter file of a Replicat.
 *
 * @param target null if the target is a database
 * @param batchChanges a batch ends at the first commit at which it has this many changes
 * @param fastPath false if every change is to be applied by itself
 * @param commitsAsynchronously false if a database is to flush each commit
 * @param tag the value of SETTAG; null if it is not given
 * @param files the path of EXTFILE; null if it is not given
 * @param delay how old a transaction must be before it is applied
 */
public record ReplicatParameters(
    CommonParameters common,
    TargetType.@Nullable Parameters target,
    EventFormat format,
    List<MapRule> maps,
    List<TablePattern> excluded,
    int batchChanges,
    boolean fastPath,
    boolean commitsAsynchronously,
    int workers,
    @Nullable String tag,
    @Nullable String files,
    EndPoint end,
    Duration delay,
    StopRule stopBefore) {

  private static final String[] BATCH_OPTIONS = {
    "BATCHESPERQUEUE",
    "BATCHTRANSOPS",
    "BYTESPERQUEUE",
    "OPSPERBATCH",
    "OPSPERQUEUE",
    "BATCHERRORMODE",
    "NOBATCHERRORMODE",
    "TRACE"
  };

  private static final Grammar<Builder> GRAMMAR =
      CarriedOver.replicat(
          targets(toggles(CommonParameters.<Builder>grammar("Replicat", "REPLICAT")))
              .add(
                  "MAP schema.table, TARGET schema.table [, COLS (...) | COLSEXCEPT (...)] [, KEYCOLS (...)] [, WHERE (...)] [, FILTER (...)] [, COLMAP (...)] [, REPERROR (...)] [, MAPEXCEPTION (...) | EXCEPTIONSONLY] [, COMPARECOLS (...)] [, RESOLVECONFLICT (...)];",
                  "Applies a source table's changes to a target table; columns match by name. In the target, `*` stands for the source's name. See [mapping](mapping.md).",
                  Builder::map)
              .add(
                  "MAPEXCLUDE schema.table",
                  "Takes source tables out of every MAP, wherever it stands.",
                  (words, builder) -> builder.excluded.add(builder.sourcePattern(words)))
              .add(
                  "REPERROR ({sqlstate | DEFAULT | DEFAULT2}, action [, MAXRETRIES n] [, DELAYSECS n]) | RESET",
                  "Positional. What is done with a change that fails: see [errors](mapping.md#errors).",
                  (words, builder) -> builder.errors = builder.errors.amend(words))
              .add(
                  "FORMAT {DEBEZIUM [, SCHEMAS] [, KEYORDER] [, SERVERNAME name] | WAL2JSON} [, DECIMALSASTEXT]",
                  "For a target that is no database: see [formats](events.md#formats). The default is DEBEZIUM, and Kafka takes no other.",
                  (words, builder) -> builder.format = EventFormat.parse(words))
              .add(
                  "SPECIALRUN",
                  "For the files of a load. The same as END RUNTIME.",
                  (words, builder) -> builder.end = new EndPoint.AtTime(Instant.now()))
              .add(
                  "END {RUNTIME | time | LSN lsn}",
                  "Stops before the first transaction that committed at or after that point. RUNTIME is the start, or the end of a load's files.",
                  (words, builder) -> builder.end = EndPoint.parse(words))
              .add(
                  "DEFERAPPLYINTERVAL n {SECONDS | MINUTES | HOURS | DAYS}",
                  "Applies a transaction only once it is that old: see [a delayed copy](recovery.md#a-delayed-copy).",
                  (words, builder) -> builder.delay = Times.duration(words))
              .add(
                  "STOPBEFORE {DELETES n | UPDATES n | TRUNCATE | DROP}",
                  "Stops before a transaction that deletes or updates n rows or more, truncates a table, or drops a table or a column: see [the brake](recovery.md#the-brake-and-undo). May be repeated.",
                  (words, builder) -> builder.stopBefore = builder.stopBefore.amend(words))
              .add(
                  "EXTFILE path",
                  "The files that a group added with SPECIALRUN reads.",
                  (words, builder) -> builder.files = words.pathText("the files of a load"))
              .add(
                  "GROUPTRANSOPS n",
                  "Ends a target transaction at the first source commit after n changes; 1 keeps the source's boundaries. By default only memory bounds a batch.",
                  (words, builder) ->
                      builder.batchChanges =
                          Math.max(1, words.integer("the number of changes", 0, Integer.MAX_VALUE)))
              .add(
                  "APPLY_PARALLELISM n",
                  "Applies by up to 32 sessions at once, and readers may then see part of a transaction: see [performance](performance.md#parallel-apply). The default is 1.",
                  (words, builder) ->
                      builder.workers = words.integer("the number of sessions", 1, 32))
              .add("BATCHSQL", "Uses the fast path. The default.", Builder::batchSql)
              .add(
                  "NOBATCHSQL",
                  "Applies every change by itself, on the ordered path.",
                  (words, builder) -> builder.fastPath = false)
              .add(
                  "DBOPTIONS {SETTAG tag | DISABLECOMMITNOWAIT | SUPPRESSTRIGGERS | DEFERREFCONST}",
                  "SETTAG names the Replicat's work for an Extract's EXCLUDETAG; the default is 00. DISABLECOMMITNOWAIT has the target [flush each commit](guarantees.md#commits-on-the-target). The other two always hold: the target's triggers and foreign keys rest, but for those enabled as REPLICA or ALWAYS.",
                  Builder::databaseOptions));

  private static Grammar<Builder> targets(Grammar<Builder> grammar) {
    for (TargetType type : TargetType.all()) {
      grammar.add(
          type.syntax(),
          type.description(),
          (words, builder) -> builder.sendTo(type.parse(words), words));
    }
    return grammar;
  }

  private static Grammar<Builder> toggles(Grammar<Builder> grammar) {
    Map<Toggles.Toggle, String> descriptions =
        new EnumMap<>(
            Map.of(
                Toggles.Toggle.HANDLECOLLISIONS,
                    "An insert overwrites a row that is there; an update or delete of a missing row is passed over.",
                Toggles.Toggle.INSERTALLRECORDS, "Every change becomes a new row: a history.",
                Toggles.Toggle.INSERTUPDATES, "An update becomes a new row.",
                Toggles.Toggle.INSERTDELETES,
                    "A delete becomes a new row, with NULL for the old values that the replica identity does not carry.",
                Toggles.Toggle.UPDATEDELETES,
                    "A delete becomes an update, in which a COLMAP can mark the row.",
                Toggles.Toggle.INSERTMISSINGUPDATES, "An update of a missing row inserts it."));
    descriptions.forEach(
        (toggle, text) ->
            CommonParameters.toggle(
                grammar, toggle, "NO" + toggle, text + " Also a clause of MAP."));
    CommonParameters.toggle(
        grammar,
        Toggles.Toggle.GETUPDATEBEFORES,
        "IGNOREUPDATEBEFORES",
        "In a history, an update's old values become a row too.");
    return grammar;
  }

  public static Grammar<?> grammar() {
    return GRAMMAR;
  }

  public static ReplicatParameters read(ParameterFile file, String group) throws IOException {
    Builder builder = new Builder(file, group);
    Grammar.Transcript transcript = GRAMMAR.read(file, builder);
    if (builder.maps.isEmpty()) {
      throw file.start()
          .error("there is no MAP statement.", "Add one, such as MAP public.*, TARGET public.*;");
    }
    builder.requireFitForTarget();
    if (builder.maps.stream()
        .allMatch(rule -> rule.exceptions() == null && rule.errors().makesExceptions())) {
      Location first = builder.maps.get(0).location();
      throw first.error(
          "REPERROR makes exceptions, and no MAP has a table for them.",
          "Add MAPEXCEPTION (TARGET schema.table, COLMAP (...)), or a MAP with EXCEPTIONSONLY.");
    }
    return new ReplicatParameters(
        builder.common(transcript),
        builder.target,
        requireNonNullElse(builder.format, EventFormat.DEFAULT),
        builder.maps,
        builder.excluded,
        builder.batchChanges,
        builder.fastPath,
        builder.commitsAsynchronously,
        builder.workers,
        builder.tag,
        builder.files,
        builder.end,
        builder.delay,
        builder.stopBefore);
  }

  private static final class Builder extends CommonParameters.Builder {
    private final List<MapRule> maps = new ArrayList<>();
    private final List<TablePattern> excluded = new ArrayList<>();
    private int batchChanges = Integer.MAX_VALUE;
    private boolean fastPath = true;
    private boolean commitsAsynchronously = true;
    private int workers = 1;

    private ErrorRules errors = ErrorRules.NONE;
    private @Nullable String tag;
    private @Nullable String files;
    private EndPoint end = EndPoint.NEVER;
    private Duration delay = Duration.ZERO;
    private StopRule stopBefore = StopRule.NONE;
    private TargetType.@Nullable Parameters target;
    private @Nullable EventFormat format;

    Builder(ParameterFile file, String group) {
      super(file, group);
    }

    void sendTo(TargetType.Parameters chosen, Words words) {
      if (target != null) {
        throw words.error(
            "the Replicat has a target already.",
            "Add another Replicat on the same trail for each.");
      }
      target = chosen;
    }

    void requireFitForTarget() {
      if (target == null) {
        if (format != null) {
          throw file.start()
              .error(
                  "FORMAT is not for a database.",
                  "Add TARGETKAFKA, TARGETFILE or TARGETSTDOUT, or remove it.");
        }
        return;
      }
      refuseIf(login.isGiven(), "a login to a database", target);
      refuseIf(workers > 1, "APPLY_PARALLELISM", target);
      refuseIf(files != null, "EXTFILE", target);
      refuseIf(tag != null, "SETTAG", target);
      if (format != null) {
        refuseIf(!target.takes(format), "FORMAT " + format.syntax(), target);
      }
      for (MapRule rule : maps) {
        if (rule.exceptions() != null
            || !rule.conflicts().isEmpty()
            || rule.errors().makesExceptions()) {
          String problem =
              "exceptions and conflicts are for a database, and the target is " + target.describe();
          throw rule.location().error(problem + ".", "Remove them. REPERROR can DISCARD.");
        }
      }
    }

    private void refuseIf(boolean isGiven, String parameter, TargetType.Parameters chosen) {
      if (isGiven) {
        throw file.start()
            .error(parameter + " is not for " + chosen.describe() + ".", "Remove it.");
      }
    }

    static void map(Words words, Builder builder) {
      MapRule.Parsed parsed = MapRule.parse(words, builder, builder.errors);
      MapRule rule = parsed.rule();
      int last = builder.maps.size() - 1;
      if (!parsed.exceptionsOnly()) {
        builder.maps.add(rule);
      } else if (last >= 0
          && builder.maps.get(last).source().toString().equals(rule.source().toString())) {
        builder.maps.set(last, builder.maps.get(last).withExceptions(rule.forExceptions()));
      } else {
        throw rule.location()
            .error(
                "a MAP with EXCEPTIONSONLY does not follow a MAP of the same source.",
                "Put it right after the one whose failures it takes.");
      }
    }

    static void batchSql(Words words, Builder builder) {
      builder.fastPath = true;
      while (words.acceptOneOf(BATCH_OPTIONS) != null) {
        words.skipValue();
        words.note(
            "The options of BATCHSQL have no effect: memory and GROUPTRANSOPS bound a batch.");
      }
    }

    static void databaseOptions(Words words, Builder builder) {
      do {
        if (words.peek().equalsIgnoreCase("NOSUPPRESSTRIGGERS")) {
          throw words.error(
              "the target's triggers do not fire for a Replicat.",
              "Choose those that should with ALTER TABLE ... ENABLE ALWAYS TRIGGER.");
        }
        if (words.acceptOneOf(
                "INTEGRATEDPARAMS", "REPARSELOBSQL", "LOBWRITESIZE", "NOLIMITROWS", "LIMITROWS")
            != null) {
          words.skipValue();
          words.note("An option of DBOPTIONS that tunes Oracle's apply has no effect.");
        } else if (words.accept("SETTAG")) {
          builder.tag = Exclusions.tag(words);
        } else if (words.accept("DISABLECOMMITNOWAIT")) {
          builder.commitsAsynchronously = false;
        } else if (!words.accept("SUPPRESSTRIGGERS")) {
          words.expect("DEFERREFCONST");
        }
      } while (!words.atEnd());
    }
  }
}
