package io.pgtrail.params;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The parameter file of a Replicat.
 *
 * @param batchChanges a batch ends at the first commit at which it has this many changes
 * @param fastPath false if every change is to be applied by itself
 */
public record ReplicatParameters(
    CommonParameters common,
    List<MapRule> maps,
    List<TablePattern> excluded,
    int batchChanges,
    boolean fastPath) {

  private static final Grammar<Builder> GRAMMAR =
      CarriedOver.replicat(
          CommonParameters.<Builder>grammar("Replicat", "REPLICAT")
              .add(
                  "MAP schema.table, TARGET schema.table;",
                  "Applies a source table's changes to a target table; columns match by name. In the target, `*` stands for the source's name.",
                  Builder::map)
              .add(
                  "MAPEXCLUDE schema.table",
                  "Takes source tables out of every MAP, wherever it stands.",
                  (words, builder) -> builder.excluded.add(builder.sourcePattern(words)))
              .add(
                  "GROUPTRANSOPS n",
                  "Ends a target transaction at the first source commit after n changes; 1 keeps the source's boundaries. By default only memory bounds a batch.",
                  (words, builder) ->
                      builder.batchChanges =
                          Math.max(1, words.integer("the number of changes", 0, Integer.MAX_VALUE)))
              .add("BATCHSQL", "Uses the fast path. The default.", Builder::batchSql)
              .add(
                  "NOBATCHSQL",
                  "Applies every change by itself, on the ordered path.",
                  (words, builder) -> builder.fastPath = false)
              .add(
                  "DBOPTIONS {SUPPRESSTRIGGERS | DEFERREFCONST}",
                  "Both always hold: the target's triggers and foreign keys rest, but for those enabled as REPLICA or ALWAYS.",
                  Builder::databaseOptions));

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
    return new ReplicatParameters(
        builder.common(transcript),
        builder.maps,
        builder.excluded,
        builder.batchChanges,
        builder.fastPath);
  }

  private static final class Builder extends CommonParameters.Builder {
    private final List<MapRule> maps = new ArrayList<>();
    private final List<TablePattern> excluded = new ArrayList<>();

    private int batchChanges = Integer.MAX_VALUE;
    private boolean fastPath = true;

    Builder(ParameterFile file, String group) {
      super(file, group);
    }

    static void map(Words words, Builder builder) {
      Location location = words.location();
      TablePattern source = builder.sourcePattern(words);
      words.expect("TARGET");
      TablePattern target = words.tablePattern();
      if (!target.schema().isTemplate() || !target.table().isTemplate()) {
        throw words.error(
            "the target " + target + " has a ? or several *.",
            "In a target, one * stands for the source's whole name.");
      }
      builder.maps.add(new MapRule(location, source, target, builder.toggles));
    }

    static void batchSql(Words words, Builder builder) {
      builder.fastPath = true;
      while (Stream.of(
              "BATCHESPERQUEUE",
              "BATCHTRANSOPS",
              "BYTESPERQUEUE",
              "OPSPERBATCH",
              "OPSPERQUEUE",
              "BATCHERRORMODE",
              "NOBATCHERRORMODE",
              "TRACE")
          .anyMatch(words::accept)) {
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
        if (Stream.of(
                "INTEGRATEDPARAMS", "REPARSELOBSQL", "LOBWRITESIZE", "NOLIMITROWS", "LIMITROWS")
            .anyMatch(words::accept)) {
          words.skipValue();
          words.note("An option of DBOPTIONS that tunes Oracle's apply has no effect.");
        } else if (!words.accept("SUPPRESSTRIGGERS")) {
          words.expect("DEFERREFCONST");
        }
      } while (!words.atEnd());
    }
  }
}
