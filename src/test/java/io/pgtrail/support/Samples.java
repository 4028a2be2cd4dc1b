package io.pgtrail.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.config.ReplicatParameters;
import io.pgtrail.config.syntax.ParameterFile;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.Row;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Rows and definitions for tests that have no source. */
public final class Samples {
  /** Stands for a value that the source did not send. */
  public static final String UNCHANGED = "<unchanged>";

  public static final ColumnType INTEGER = new ColumnType(23, -1, "integer");
  public static final ColumnType TEXT = new ColumnType(25, -1, "text");

  private Samples() {}

  public static Row row(String... values) {
    Row.Builder row = new Row.Builder(values.length);
    for (String value : values) {
      if (value == null) {
        row.nullValue();
      } else if (value.equals(UNCHANGED)) {
        row.unchanged();
      } else {
        byte[] bytes = value.getBytes(UTF_8);
        row.value(ByteBuffer.wrap(bytes), bytes.length);
      }
    }
    return row.build();
  }

  /** {@code (id integer PRIMARY KEY, v text)}, under the given partitioned tables. */
  public static TableDefinition table(int oid, String name, String... ancestors) {
    return new TableDefinition(
        oid,
        name(name),
        Stream.of(ancestors).map(Samples::name).toList(),
        ReplicaIdentity.DEFAULT,
        List.of(new Column("id", true, INTEGER), new Column("v", false, TEXT)));
  }

  public static TableName name(String dotted) {
    return Words.ofCommand(dotted).tableName();
  }

  public static ParameterFile parameterFile(Path directory, String text) throws IOException {
    return new ParameterFile(
        Files.writeString(directory.resolve("g.prm"), text), directory, Map.of());
  }

  public static ReplicatParameters replicat(String text) {
    return Scratch.unchecked(
        () -> ReplicatParameters.read(ParameterFile.received("g.prm", text), "g"));
  }

  public static ExtractParameters extract(String text) {
    return Scratch.unchecked(
        () -> ExtractParameters.read(ParameterFile.received("g.prm", text), "g"));
  }
}
