package io.pgtrail.target.format;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import io.pgtrail.config.EventFormat;
import io.pgtrail.model.Column;
import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import java.io.IOException;
import java.time.DateTimeException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A table's rows, keys and schemas, as Debezium shows them. */
final class DebeziumTable {
  private final List<Column> columns;
  private final DebeziumType[] types;
  private final SerializedString[] names;
  private final int[] all;
  private final int[] key;
  private final String schemaName;
  private final boolean hasSchemas;

  DebeziumTable(TableDefinition table, String schemaName, EventFormat format, boolean isExact) {
    this.schemaName = schemaName;
    hasSchemas = format.schemas();
    columns = table.columns();
    types =
        columns.stream()
            .map(column -> DebeziumType.of(column.type(), format, isExact))
            .toArray(DebeziumType[]::new);
    names =
        columns.stream()
            .map(column -> new SerializedString(column.name()))
            .toArray(SerializedString[]::new);
    all = IntStream.range(0, columns.size()).toArray();
    key = Keys.of(table);
  }

  boolean hasKey() {
    return key.length > 0;
  }

  boolean sameKey(Row one, Row other) {
    return Arrays.stream(key).allMatch(column -> one.sameAt(column, other));
  }

  /**
   * NOT NULL is as the catalog had it when the table was last described, which can be after this
   * change.
   */
  boolean breaksNotNull(RowChange change) {
    return Arrays.stream(all)
        .anyMatch(
            column ->
                columns.get(column).is(Column.Trait.NOT_NULL)
                    && ((change.after() != null && change.after().isNull(column))
                        || (change.before() != null
                            && columns.get(column).key()
                            && change.before().isNull(column))));
  }

  ConnectSchema keySchema() {
    return struct(".Key", key, false);
  }

  ConnectSchema rowSchema(boolean allOptional) {
    return struct(".Value", all, allOptional);
  }

  private ConnectSchema struct(String suffix, int[] members, boolean allOptional) {
    return ConnectSchema.struct(
        schemaName + suffix,
        Arrays.stream(members)
            .mapToObj(
                column ->
                    new ConnectSchema.Field(
                        columns.get(column).name(),
                        types[column].schema(),
                        allOptional || !columns.get(column).is(Column.Trait.NOT_NULL)))
            .toList());
  }

  void writeKey(JsonGenerator json, Row row) throws IOException {
    write(json, key, row, false);
  }

  void writeRow(JsonGenerator json, @Nullable Row row, boolean isOld) throws IOException {
    if (row == null) {
      json.writeNull();
    } else {
      write(json, all, row, isOld);
    }
  }

  private void write(JsonGenerator json, int[] members, Row row, boolean isOld) throws IOException {
    json.writeStartObject();
    for (int column : members) {
      json.writeFieldName(names[column]);
      DebeziumType type = types[column];
      if (row.isUnchanged(column)) {
        type.writeUnavailable(json, hasSchemas);
      } else if (row.hasValue(column)) {
        value(json, row, column);
      } else if (isOld
          && !columns.get(column).key()
          && columns.get(column).is(Column.Trait.NOT_NULL)) {
        type.write(json, type.zero());
      } else {
        json.writeNull();
      }
    }
    json.writeEndObject();
  }

  private void value(JsonGenerator json, Row row, int column) throws IOException {
    try {
      if (types[column].writer() == null) {
        JsonBytes.string(json, row, column);
      } else {
        types[column].write(json, requireNonNull(row.text(column)));
      }
    } catch (ArithmeticException
        | IllegalArgumentException
        | IndexOutOfBoundsException
        | DateTimeException unfit) {
      // Without its cause, which may quote the value.
      throw new Refusal(
          "22008",
          "the value of "
              + Identifiers.display(columns.get(column).name())
              + " has no form in Debezium's "
              + types[column].schema().type(),
          "Make that column a string by COLMAP: see docs/events.md.");
    }
  }
}
