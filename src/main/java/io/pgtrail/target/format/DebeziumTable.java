package io.pgtrail.target.format;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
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

/** Writes one table's rows, keys and schemas as Debezium does. */
final class DebeziumTable {
  private final List<Column> columns;
  private final DebeziumType[] types;
  private final SerializedString[] names;
  private final int[] all;
  private final int[] key;
  private final String schemaName;
  private final boolean hasSchemas;
  private final boolean keysAsDebezium;

  DebeziumTable(TableDefinition table, String schemaName, EventFormat format, boolean refusesNaN) {
    this.schemaName = schemaName;
    hasSchemas = format.schemas();
    columns = table.columns();
    all = IntStream.range(0, columns.size()).toArray();
    types = new DebeziumType[all.length];
    names = new SerializedString[all.length];
    Arrays.setAll(types, column -> DebeziumType.of(columns.get(column).type(), format, refusesNaN));
    Arrays.setAll(names, column -> new SerializedString(columns.get(column).name()));
    key = format.keysAsDebezium() ? Keys.asDebezium(table) : Keys.of(table);
    keysAsDebezium = format.keysAsDebezium();
  }

  boolean hasKey() {
    return key.length > 0;
  }

  boolean sameKey(Row one, Row other) {
    return Arrays.stream(key).allMatch(column -> one.sameAt(column, other));
  }

  /**
   * Returns whether a NOT NULL column is NULL. That can happen because the constraint is read from
   * the catalog, possibly after this change, and a consumer would reject the message by its schema.
   */
  boolean breaksNotNull(RowChange change) {
    Row before = change.before();
    Row after = change.after();
    return Arrays.stream(all)
        .filter(this::isNotNull)
        .anyMatch(
            column ->
                (after != null && after.isNull(column))
                    || (before != null && columns.get(column).key() && before.isNull(column)));
  }

  private boolean isNotNull(int column) {
    return columns.get(column).is(Column.Trait.NOT_NULL);
  }

  ConnectSchema keySchema() {
    return struct(".Key", key, false, keysAsDebezium);
  }

  ConnectSchema rowSchema(boolean allOptional) {
    return struct(".Value", all, allOptional, false);
  }

  private ConnectSchema struct(
      String suffix, int[] members, boolean allOptional, boolean asDebezium) {
    ConnectSchema.Field[] fields = new ConnectSchema.Field[members.length];
    for (int i = 0; i < members.length; i++) {
      int column = members[i];
      boolean optional = allOptional || !isNotNull(column);
      fields[i] =
          new ConnectSchema.Field(
              names[column].getValue(),
              asDebezium ? types[column].schema().withScaleFirst() : types[column].schema(),
              optional,
              asDebezium ? KeyDefaults.of(columns.get(column), types[column]) : null);
    }
    return ConnectSchema.struct(schemaName + suffix, fields);
  }

  void writeKey(JsonGenerator json, Row row) throws IOException {
    if (keysAsDebezium) {
      json.enable(JsonWriteFeature.WRITE_HEX_UPPER_CASE.mappedFeature());
      json.disable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8.mappedFeature());
    }
    for (int column : key) {
      if (keysAsDebezium && types[column].writer() == null && row.hasValue(column)) {
        // Connect's converter escapes some characters that the quicker way copies as they are.
        json.writeFieldName(names[column]);
        json.writeString(row.text(column));
      } else {
        write(json, column, row, false);
      }
    }
  }

  void writeRow(JsonGenerator json, String field, @Nullable Row row, boolean isOld)
      throws IOException {
    if (row == null) {
      json.writeNullField(field);
    } else {
      json.writeObjectFieldStart(field);
      for (int column : all) {
        write(json, column, row, isOld);
      }
      json.writeEndObject();
    }
  }

  private void write(JsonGenerator json, int column, Row row, boolean isOld) throws IOException {
    json.writeFieldName(names[column]);
    DebeziumType type = types[column];
    if (row.isUnchanged(column)) {
      type.writeUnavailable(json, hasSchemas);
    } else if (row.hasValue(column)) {
      value(json, row, column);
    } else if (isOld && !columns.get(column).key() && isNotNull(column)) {
      type.write(json, type.zero());
    } else {
      json.writeNull();
    }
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
      // The cause is dropped, since it may quote the value.
      throw new Refusal(
          "22008", // datetime_field_overflow
          "the value of %s has no form in Debezium's %s"
              .formatted(
                  Identifiers.display(columns.get(column).name()), types[column].schema().type()),
          "Make that column a string by COLMAP: see docs/events.md.");
    }
  }
}
