package io.pgtrail.config;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.config.syntax.CarriedOver;
import io.pgtrail.config.syntax.Grammar;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.TableName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The GLOBALS file.
 *
 * @param schema the schema of pgtrail's own objects, which wildcards never match
 * @param outputDirectories where pumps may write in this home
 */
public record Globals(
    String schema,
    TableName checkpointTable,
    List<String> outputDirectories,
    String walletDirectory,
    Grammar.Transcript transcript) {
  private static final String DEFAULT_SCHEMA = "pgtrail";

  public static final Globals DEFAULTS = new Builder().build(Grammar.Transcript.EMPTY);

  private static final Grammar<Builder> GRAMMAR =
      CarriedOver.globals(
          new Grammar<Builder>("GLOBALS")
              .add(
                  "GGSCHEMA name",
                  "The schema of pgtrail's own tables, which wildcards never match. The default is `pgtrail`.",
                  Builder::schema)
              .add(
                  "CHECKPOINTTABLE schema.table",
                  "The checkpoint table where a command names none. The default is `checkpoint` in GGSCHEMA.",
                  (words, builder) -> builder.checkpointTable = words.tableName())
              .add(
                  "ALLOWOUTPUTDIR directory",
                  "Lets pumps write trails under this directory, besides `dirdat`. May be repeated.",
                  (words, builder) ->
                      builder.outputDirectories.add(
                          words.pathText("a directory").replaceFirst("/\\*+$", "")))
              .add(
                  "WALLETLOCATION directory",
                  "Where the master keys of [encrypted trails](operations.md#encrypted-trails) are. The default is `dircrd`.",
                  (words, builder) -> builder.walletDirectory = words.pathText("a directory")));

  public static Grammar<?> grammar() {
    return GRAMMAR;
  }

  public static Globals read(ParameterFile file) throws IOException {
    Builder builder = new Builder();
    return builder.build(GRAMMAR.read(file, builder));
  }

  private static final class Builder {
    private final List<String> outputDirectories = new ArrayList<>(List.of("dirdat"));
    private String schema = DEFAULT_SCHEMA;
    private String walletDirectory = "dircrd";
    private @Nullable TableName checkpointTable;

    static void schema(Words words, Builder builder) {
      String name = words.name().exact();
      if (name == null || name.equals("public")) {
        throw words.error(
            "GGSCHEMA needs a schema of its own, since wildcards never match it.",
            "Write GGSCHEMA pgtrail.");
      }
      builder.schema = name;
    }

    Globals build(Grammar.Transcript transcript) {
      return new Globals(
          schema,
          requireNonNullElse(checkpointTable, new TableName(schema, "checkpoint")),
          outputDirectories,
          walletDirectory,
          transcript);
    }
  }
}
