package io.pgtrail.params;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The parameter file of an Extract or a pump.
 *
 * @param host the last RMTHOST
 * @param publications the DBA's; empty if Extract keeps its own
 * @param walWarningBytes how much WAL the slot may retain before Extract warns
 */
public record ExtractParameters(
    CommonParameters common,
    List<TrailRule> trails,
    @Nullable RemoteHost host,
    List<TableRule> tables,
    List<TablePattern> excluded,
    List<String> publications,
    long walWarningBytes) {

  private static final Grammar<Builder> GRAMMAR =
      CarriedOver.extract(
          CommonParameters.<Builder>grammar("Extract", "EXTRACT")
              .add(
                  "EXTTRAIL path",
                  "The trail for the TABLE statements after it. Without one, the group's only trail.",
                  (words, builder) -> builder.trail(words, null))
              .add(
                  "RMTHOST host, MGRPORT port [, COMPRESS] [, TIMEOUT seconds]",
                  "In a pump: the Manager for the RMTTRAIL lines after it. After TIMEOUT seconds of silence (60), the pump connects anew.",
                  (words, builder) -> builder.host = RemoteHost.parse(words))
              .add(
                  "RMTTRAIL path",
                  "In a pump: the trail on that host for the TABLE statements after it.",
                  Builder::remoteTrail)
              .add(
                  "TABLE schema.table;",
                  "Captures tables. `*` and `?` are wildcards; a partitioned table stands for its partitions.",
                  Builder::table)
              .add(
                  "TABLEEXCLUDE schema.table",
                  "Takes tables out of every TABLE, wherever it stands.",
                  (words, builder) -> builder.excluded.add(builder.sourcePattern(words)))
              .add(
                  "TRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"a,b\";)",
                  "Reads the DBA's publications. Without it, Extract keeps publications of its own in step with TABLE.",
                  Builder::logOptions)
              .add(
                  "WARNRETAINEDWAL megabytes",
                  "Warns when the slot retains this much WAL (1024), and again each time that doubles.",
                  (words, builder) ->
                      builder.walWarningBytes =
                          words.number("megabytes", 1, Integer.MAX_VALUE) << 20)
              .harmless(
                  "PASSTHRU NOPASSTHRU",
                  "a pump never needs a database, as the trail carries the definitions"));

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
        builder.host,
        builder.tables,
        builder.excluded,
        builder.publications,
        builder.walWarningBytes);
  }

  private static final class Builder extends CommonParameters.Builder {
    private final List<TrailRule> trails = new ArrayList<>();
    private final List<TableRule> tables = new ArrayList<>();
    private final List<TablePattern> excluded = new ArrayList<>();
    private final List<String> publications = new ArrayList<>();
    private @Nullable String trail;
    private @Nullable RemoteHost host;
    private long walWarningBytes = 1L << 30;

    Builder(ParameterFile file, String group) {
      super(file, group);
    }

    void trail(Words words, @Nullable RemoteHost on) {
      String path = words.pathText("a trail, such as dirdat/aa");
      trail = path;
      trails.add(new TrailRule(words.location(), path, on));
      if (words.accept("FORMAT")) {
        words.expect("RELEASE");
        words.word("a release");
        words.note("FORMAT RELEASE has no effect: the trail's format is pgtrail's own.");
      }
    }

    static void remoteTrail(Words words, Builder builder) {
      if (builder.host == null) {
        throw words.error(
            "RMTTRAIL has no RMTHOST before it.", "Put RMTHOST host, MGRPORT port above it.");
      }
      builder.trail(words, builder.host);
    }

    static void table(Words words, Builder builder) {
      builder.tables.add(
          new TableRule(
              words.location(), builder.sourcePattern(words), builder.trail, builder.toggles));
    }

    static void logOptions(Words words, Builder builder) {
      do {
        if (words.accept("STREAMINGOPTIONS")) {
          builder.streamingOptions(words);
        } else if (words.accept(
            "INTEGRATEDPARAMS",
            "DBLOGREADER",
            "DBLOGREADERBUFSIZE",
            "BUFSIZE",
            "CONVERTUCS2CLOBS")) {
          words.skipValue();
          words.note(
              "An option of TRANLOGOPTIONS that tunes the reading of Oracle's log has no effect.");
        } else {
          throw words.unexpected("an option of TRANLOGOPTIONS");
        }
      } while (!words.atEnd());
    }

    private void streamingOptions(Words words) {
      words.expect('(');
      while (!words.accept(')')) {
        words.expect("publication_names");
        words.expect('=');
        publications.addAll(publicationNames(words));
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
