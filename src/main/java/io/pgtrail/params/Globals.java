package io.pgtrail.params;

import static java.util.Objects.requireNonNullElse;

import io.pgtrail.change.TableName;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The GLOBALS file.
 *
 * @param schema where our objects in the databases live; wildcards never match it
 */
public record Globals(String schema, TableName checkpointTable) {
  private static final String DEFAULT_SCHEMA = "pgtrail";

  public static final Globals DEFAULTS = new Builder().build();

  private static final Grammar<Builder> GRAMMAR =
      new Grammar<Builder>("GLOBALS")
          .add(
              "GGSCHEMA name",
              "The schema of pgtrail's own tables, which wildcards never match. The default is `pgtrail`.",
              Builder::schema)
          .add(
              "CHECKPOINTTABLE schema.table",
              "The checkpoint table where a command names none. The default is `checkpoint` in GGSCHEMA.",
              (words, builder) -> builder.checkpointTable = words.tableName());

  public static Grammar<?> grammar() {
    return GRAMMAR;
  }

  public static Globals read(ParameterFile file) throws IOException {
    Builder builder = new Builder();
    GRAMMAR.read(file, builder);
    return builder.build();
  }

  private static final class Builder {
    private String schema = DEFAULT_SCHEMA;
    private @Nullable TableName checkpointTable;

    static void schema(Words words, Builder builder) {
      words.atEnd();
      String name = words.namePattern().exact();
      if (name == null || name.equals("public")) {
        throw words.error(
            "GGSCHEMA needs a schema of its own, since wildcards never match it.",
            "Write GGSCHEMA pgtrail.");
      }
      builder.schema = name;
    }

    Globals build() {
      return new Globals(
          schema, requireNonNullElse(checkpointTable, new TableName(schema, "checkpoint")));
    }
  }
}
