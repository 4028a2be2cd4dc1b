package io.pgtrail.params;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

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
      CommonParameters.<Builder>grammar("Replicat", "REPLICAT")
          .add(
              "MAP schema.table, TARGET schema.table;",
              "Applies a source table's changes to a target table; columns match by name. In the target, `*` stands for the source's name.",
              Builder::map)
          .add(
              "MAPEXCLUDE schema.table",
              "Takes source tables out of every MAP, wherever it stands.",
              (words, builder) -> builder.excluded.add(words.tablePattern()))
          .add(
              "GETTRUNCATES",
              "For the MAP statements after it, applies TRUNCATE even to a table that others feed too.",
              (words, builder) -> builder.truncates = Truncates.GET)
          .add(
              "IGNORETRUNCATES",
              "For the MAP statements after it, never applies TRUNCATE.",
              (words, builder) -> builder.truncates = Truncates.IGNORE)
          .add(
              "GROUPTRANSOPS n",
              "Ends a target transaction at the first source commit after n changes; 1 keeps the source's boundaries. By default only memory bounds a batch.",
              (words, builder) ->
                  builder.batchChanges =
                      Math.max(1, words.integer("the number of changes", 0, Integer.MAX_VALUE)))
          .add(
              "BATCHSQL",
              "Uses the fast path. The default.",
              (words, builder) -> builder.fastPath = true)
          .add(
              "NOBATCHSQL",
              "Applies every change by itself, on the ordered path.",
              (words, builder) -> builder.fastPath = false)
          .refused(
              "TABLE TABLEEXCLUDE",
              "It belongs to Extract. A Replicat selects with MAP and MAPEXCLUDE.");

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
    private Truncates truncates = Truncates.DEFAULT;
    private int batchChanges = Integer.MAX_VALUE;
    private boolean fastPath = true;

    Builder(ParameterFile file, String group) {
      super(file, group);
    }

    static void map(Words words, Builder builder) {
      Location location = words.location();
      TablePattern source = words.tablePattern();
      words.expect("TARGET");
      TablePattern target = words.tablePattern();
      if (!target.schema().isTemplate() || !target.table().isTemplate()) {
        throw words.error(
            "the target " + target + " has a ? or several *.",
            "In a target, one * stands for the source's whole name.");
      }
      builder.maps.add(new MapRule(location, source, target, builder.truncates));
    }
  }
}
