package io.pgtrail.config;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.pgtrail.config.syntax.CarriedOver;
import io.pgtrail.config.syntax.Grammar;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.Secrets;
import io.pgtrail.config.syntax.TablePattern;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.TableName;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The parameter file of an Extract or a pump.
 *
 * @param host the last RMTHOST
 * @param publications those of publication_names; empty if Extract manages its own
 * @param sequences those that SEQUENCE names
 * @param loads whether the file has SOURCEISTABLE
 * @param walWarningBytes how much WAL the slot may retain before Extract warns
 * @param encryption null if the file does not say
 */
public record ExtractParameters(
    CommonParameters common,
    List<TrailRule> trails,
    @Nullable RemoteHost host,
    List<TableRule> tables,
    List<TablePattern> excluded,
    List<String> publications,
    List<TablePattern> sequences,
    Exclusions exclusions,
    boolean loads,
    long walWarningBytes,
    Streaming streaming,
    @Nullable Encryption encryption,
    boolean confirmsApplied) {

  /** Whether the source sends a large transaction while that is open. */
  public enum Streaming {
    ON,
    OFF,
    /** On, unless the server is of a minor release with known faults in decoding. */
    WHERE_SAFE
  }

  private static final Grammar<Builder> GRAMMAR =
      CarriedOver.extract(
          CommonParameters.<Builder>grammar("Extract", "EXTRACT")
              .add(
                  "EXTTRAIL path",
                  "The trail for the TABLE statements after it. Without one, the group's only trail.",
                  (words, builder) -> builder.trail(words, null, false))
              .add(
                  "RMTHOST host, MGRPORT port [, COMPRESS] [, TIMEOUT seconds]",
                  "In a pump: the Manager for the RMTTRAIL lines after it. After TIMEOUT seconds of silence (60), the pump connects anew.",
                  (words, builder) -> builder.host = RemoteHost.parse(words))
              .add(
                  "RMTTRAIL path",
                  "In a pump: the trail on that host for the TABLE statements after it.",
                  (words, builder) -> builder.trail(words, builder.requireHost(words), false))
              .add(
                  "TABLE schema.table [, COLS (...) | COLSEXCEPT (...)] [, KEYCOLS (...)] [, WHERE (...)] [, FILTER (...)] [, COLMAP (...)] [, TOKENS (...)];",
                  "Captures tables. `*` and `?` are wildcards; a partitioned table stands for its partitions. See [mapping](mapping.md).",
                  (words, builder) ->
                      builder.tables.add(TableRule.parse(words, builder, builder.trail)))
              .add(
                  "SEQUENCE schema.sequence;",
                  "Sends the values of these sequences, besides those in the schemas that TABLE names.",
                  (words, builder) -> builder.sequences.add(builder.sourcePattern(words)))
              .add(
                  "SOURCEISTABLE",
                  "Reads the tables themselves, under one snapshot, into files; then ends. See [migrating](migrating.md).",
                  (words, builder) -> builder.loads = true)
              .add(
                  "INITIALLOADOPTIONS USESNAPSHOT",
                  "Always holds for SOURCEISTABLE. The snapshot's LSN travels in the files.",
                  (words, builder) -> words.expect("USESNAPSHOT"))
              .add(
                  "EXTFILE path [, MEGABYTES n] [, PURGE]",
                  "Where SOURCEISTABLE writes. PURGE removes the files of an earlier run.",
                  (words, builder) -> builder.trail(words, null, true))
              .add(
                  "RMTFILE path [, MEGABYTES n]",
                  "The same in the home of RMTHOST.",
                  (words, builder) -> builder.trail(words, builder.requireHost(words), true))
              .add(
                  "TABLEEXCLUDE schema.table",
                  "Takes tables out of every TABLE, wherever it stands.",
                  (words, builder) -> builder.excluded.add(builder.sourcePattern(words)))
              .add(
                  "TRANLOGOPTIONS [STREAMINGOPTIONS (publication_names=\"a,b\"; origin={any | none}; streaming={off | on};)] [EXCLUDETAG {tag | + | NULL}] [FILTERTABLE schema.table] [EXCLUDEUSER user] [CONFIRMAPPLIED]",
                  "`publication_names` reads the DBA's publications; without it, Extract keeps its own in step with TABLE. `streaming` says whether [large transactions](guarantees.md#large-transactions) are sent before they commit; by default they are, where that is safe. CONFIRMAPPLIED has the slot keep all that any reader of the trail lacks, so that [the home may be lost](recovery.md#a-lost-host). The others leave out what Replicats have applied: see [two-way links](mapping.md#two-way-links).",
                  Builder::logOptions)
              .add(
                  "ENCRYPTTRAIL [AES256]",
                  "[Encrypts](operations.md#encrypted-trails) all that the group writes of trails, load files and spools, wherever the line stands. A pump does so by itself if the trail that it reads is encrypted.",
                  Builder::encrypt)
              .add(
                  "NOENCRYPTTRAIL",
                  "In a pump: writes plain trails from an encrypted one.",
                  (words, builder) ->
                      builder.encryption = requireNonNullElse(builder.encryption, Encryption.NONE))
              .add(
                  "WARNRETAINEDWAL megabytes",
                  "Warns when the slot retains this much WAL (1024), and again each time that doubles.",
                  (words, builder) ->
                      builder.walWarningBytes =
                          words.number("megabytes", 1, Integer.MAX_VALUE) << 20)
              .family(
                  "GETREPLICATES | IGNOREREPLICATES | GETAPPLOPS",
                  "IGNOREREPLICATES leaves out what any Replicat has applied, as `EXCLUDETAG +` does. The others are the default.",
                  List.of("GETREPLICATES", "IGNOREREPLICATES", "GETAPPLOPS"),
                  name ->
                      name.equals("IGNOREREPLICATES")
                          ? (words, builder) -> builder.exclusions.tags().add(Exclusions.ANY)
                          : (words, builder) -> {})
              .harmless(
                  "PASSTHRU NOPASSTHRU",
                  "a pump never needs a database, as the trail carries the definitions"));

  /**
   * Returns the file's statements without secrets, and without the TABLE statements that are not
   * wanted.
   */
  public String portable(Predicate<TableRule> wanted) {
    Iterator<TableRule> rules = tables.iterator();
    return common.transcript().statements().stream()
        .filter(statement -> !statement.matches("(?is)TABLE\\b.*") || wanted.test(rules.next()))
        .filter(statement -> !statement.matches("(?is)(EXTRACT|CHARSET)\\b.*"))
        .map(statement -> Secrets.maskKeys(statement).replace('\n', ' ') + ";")
        .collect(joining("\n"));
  }

  public static Grammar<?> grammar() {
    return GRAMMAR;
  }

  public static ExtractParameters read(ParameterFile file, String group) throws IOException {
    Builder builder = new Builder(file, group);
    Grammar.Transcript transcript = GRAMMAR.read(file, builder);
    if (builder.tables.isEmpty()) {
      throw file.start().error("there is no TABLE statement.", "Add one, such as TABLE public.*;");
    }
    if (builder.streaming == Streaming.ON && builder.filtersOrigins()) {
      throw file.start()
          .error(
              "streaming=on cannot be used where changes are left out by their origin: the server does not always say that of a streamed transaction.",
              "Take streaming=on out, or use FILTERTABLE.");
    }
    builder.captureFilterTables();
    return new ExtractParameters(
        builder.common(transcript),
        builder.trails,
        builder.host,
        builder.tables,
        builder.excluded,
        builder.publications,
        builder.sequences,
        builder.exclusions,
        builder.loads,
        builder.walWarningBytes,
        builder.streaming(),
        builder.encryption,
        builder.confirmsApplied);
  }

  private static final class Builder extends CommonParameters.Builder {
    private final List<TrailRule> trails = new ArrayList<>();
    private final List<TableRule> tables = new ArrayList<>();
    private final List<TablePattern> excluded = new ArrayList<>();
    private final List<String> publications = new ArrayList<>();
    private final List<TablePattern> sequences = new ArrayList<>();
    private final Exclusions exclusions =
        new Exclusions(new HashSet<>(), new LinkedHashSet<>(), new HashMap<>());
    private boolean loads;
    private boolean confirmsApplied;
    private @Nullable Streaming streaming;
    private @Nullable Encryption encryption;
    private @Nullable String trail;
    private @Nullable RemoteHost host;
    private long walWarningBytes = 1L << 30;

    Builder(ParameterFile file, String group) {
      super(file, group);
    }

    void trail(Words words, @Nullable RemoteHost remote, boolean isLoad) {
      String path = words.pathText("a trail, such as dirdat/aa");
      trail = path;
      trails.add(
          new TrailRule(
              words.location(), path, remote, isLoad ? TrailRule.Files.parse(words) : null));
      if (words.accept("FORMAT")) {
        words.expect("RELEASE");
        words.word("a release");
        words.note("FORMAT RELEASE has no effect: the trail's format is pgtrail's own.");
      }
    }

    static void encrypt(Words words, Builder builder) {
      if (words.acceptOneOf("AES128", "AES192") != null) {
        words.note("ENCRYPTTRAIL always uses AES256.");
      } else {
        words.accept("AES256");
      }
      if (!words.atEnd()) {
        throw words.error(
            "ENCRYPTTRAIL has only AES256, with the newest master key.",
            "Write ENCRYPTTRAIL AES256, and run ADD MASTERKEY.");
      }
      builder.encryption = Encryption.AES256;
    }

    RemoteHost requireHost(Words words) {
      if (host == null) {
        throw words.error(
            "there is no RMTHOST before this line.", "Put RMTHOST host, MGRPORT port above it.");
      }
      return host;
    }

    /**
     * Adds a TABLE rule that ignores all changes for each FILTERTABLE. The table is then published,
     * so that Extract sees its changes, but no trail gets them.
     */
    void captureFilterTables() {
      Toggles nothing =
          new Toggles(
              Set.of(
                  Toggles.Toggle.IGNOREINSERTS,
                  Toggles.Toggle.IGNOREUPDATES,
                  Toggles.Toggle.IGNOREDELETES,
                  Toggles.Toggle.IGNORETRUNCATES));
      for (TableName table : exclusions.tables()) {
        tables.add(
            new TableRule(
                file.start(),
                Words.whole(table.sql(), Words::tablePattern),
                tables.get(0).trail(),
                nothing,
                new RowRules.Builder(this, false).build()));
      }
    }

    static void logOptions(Words words, Builder builder) {
      do {
        if (words.accept("STREAMINGOPTIONS")) {
          builder.streamingOptions(words);
        } else if (words.accept("CONFIRMAPPLIED")) {
          builder.confirmsApplied = true;
        } else if (words.accept("EXCLUDETAG")) {
          builder.exclusions.tags().add(Exclusions.tag(words));
        } else if (words.accept("FILTERTABLE")) {
          builder.exclusions.tables().add(words.tableName());
        } else if (words.accept("EXCLUDEUSER")) {
          builder.exclusions.users().put(words.word("a user"), words.location());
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

    boolean filtersOrigins() {
      return !exclusions.tags().isEmpty() || !exclusions.users().isEmpty();
    }

    /**
     * A spool has the rows as the source sends them, so by default there is none where TABLE keeps
     * some from the disk.
     */
    Streaming streaming() {
      boolean isSafe =
          !filtersOrigins()
              && tables.stream()
                  .map(TableRule::rows)
                  .allMatch(rows -> rows.keepsColumns() && rows.filters().isEmpty());
      return requireNonNullElse(streaming, isSafe ? Streaming.WHERE_SAFE : Streaming.OFF);
    }

    private void streamingOptions(Words words) {
      words.expect('(');
      while (!words.accept(')')) {
        if (words.accept("origin")) {
          words.expect('=');
          String origin = words.word("any or none");
          if (origin.equalsIgnoreCase("none")) {
            exclusions.tags().add(Exclusions.ANY);
          } else if (!origin.equalsIgnoreCase("any")) {
            throw words.error(
                "origin cannot be " + origin + ".", "Write origin=any or origin=none.");
          }
        } else if (words.accept("streaming")) {
          words.expect('=');
          streaming = words.accept("on", "true") ? Streaming.ON : Streaming.OFF;
          if (streaming == Streaming.OFF && !words.accept("off", "false")) {
            throw words.unexpected("on or off");
          }
        } else {
          words.expect("publication_names");
          words.expect('=');
          publications.addAll(publicationNames(words));
        }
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
