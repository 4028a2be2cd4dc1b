package io.pgtrail.params;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The parameter file of an Extract.
 *
 * @param trails the EXTTRAIL lines, as typed
 * @param publications the DBA's; empty if Extract keeps its own
 */
public record ExtractParameters(
    CommonParameters common,
    Map<String, Location> trails,
    List<TableRule> tables,
    List<TablePattern> excluded,
    List<String> publications) {

  private static final Grammar<Builder> GRAMMAR =
      CommonParameters.<Builder>grammar("Extract", "EXTRACT")
          .add(
              "EXTTRAIL path",
              "The trail for the TABLE statements after it. Without one, the group's only trail.",
              Builder::trail)
          .add(
              "TABLE schema.table;",
              "Captures tables. `*` and `?` are wildcards; a partitioned table stands for its partitions.",
              Builder::table)
          .add(
              "TABLEEXCLUDE schema.table",
              "Takes tables out of every TABLE, wherever it stands.",
              (words, builder) -> builder.excluded.add(words.tablePattern()))
          .add(
              "TRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"a,b\";)",
              "Reads the DBA's publications. Without it, Extract keeps publications of its own in step with TABLE.",
              Builder::logOptions)
          .add(
              "GETTRUNCATES",
              "Captures TRUNCATE for the TABLE statements after it. The default.",
              (words, builder) -> builder.truncates = Truncates.GET)
          .add(
              "IGNORETRUNCATES",
              "Leaves TRUNCATE out for the TABLE statements after it.",
              (words, builder) -> builder.truncates = Truncates.IGNORE)
          .refused(
              "MAP MAPEXCLUDE",
              "It belongs to Replicat. An Extract selects with TABLE and TABLEEXCLUDE.");

  public static Grammar<?> grammar() {
    return GRAMMAR;
  }

  public static ExtractParameters read(ParameterFile file, String group) throws IOException {
    Builder builder = new Builder(file, group);
    Grammar.Transcript transcript = GRAMMAR.read(file, builder);
    if (builder.tables.isEmpty()) {
      throw file.start().error("there is no TABLE statement.", "Add one, such as TABLE public.*;");
    }
    return new ExtractParameters(
        builder.common(transcript),
        builder.trails,
        builder.tables,
        builder.excluded,
        builder.publications);
  }

  private static final class Builder extends CommonParameters.Builder {
    private final Map<String, Location> trails = new LinkedHashMap<>();
    private final List<TableRule> tables = new ArrayList<>();
    private final List<TablePattern> excluded = new ArrayList<>();
    private final List<String> publications = new ArrayList<>();
    private @Nullable String trail;
    private Truncates truncates = Truncates.DEFAULT;

    Builder(ParameterFile file, String group) {
      super(file, group);
    }

    static void trail(Words words, Builder builder) {
      String path = words.pathText("a trail, such as dirdat/aa");
      builder.trail = path;
      builder.trails.putIfAbsent(path, words.location());
    }

    static void table(Words words, Builder builder) {
      builder.tables.add(
          new TableRule(words.location(), words.tablePattern(), builder.trail, builder.truncates));
    }

    static void logOptions(Words words, Builder builder) {
      words.expect("STREAMINGOPTIONS");
      words.expect('(');
      while (!words.accept(')')) {
        words.expect("publication_names");
        words.expect('=');
        builder.publications.addAll(publicationNames(words));
        words.accept(';');
      }
    }

    private static List<String> publicationNames(Words words) {
      List<String> names = new ArrayList<>();
      do {
        for (String name : words.word("publication names").split(",", -1)) {
          if (name.isBlank()) {
            throw words.error("a publication's name is empty.", "Write publication_names=\"a,b\";");
          }
          names.add(name.strip());
        }
      } while (!words.atEnd() && ";)".indexOf(words.peek().charAt(0)) < 0);
      return names;
    }
  }
}
