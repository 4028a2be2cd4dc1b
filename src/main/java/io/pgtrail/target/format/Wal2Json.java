package io.pgtrail.target.format;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import io.pgtrail.model.Column;
import io.pgtrail.model.Event;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Writes format 2 of wal2json, with that plugin's default options. */
final class Wal2Json implements Format {

  private final boolean numbersAsText;
  private final boolean refusesNaN;
  private final Map<TableDefinition, List<TypeName>> types = new WeakHashMap<>();

  Wal2Json(boolean numbersAsText, boolean refusesNaN) {
    this.numbersAsText = numbersAsText;
    this.refusesNaN = refusesNaN;
  }

  @Override
  public List<Message> begin(Event.Begin transaction) {
    return List.of(action("B", null, json -> {}));
  }

  @Override
  public List<Message> commit(Event.Begin transaction) {
    return List.of(action("C", null, json -> {}));
  }

  @Override
  public List<Message> change(TableName table, RowChange change, Place place) {
    JsonBytes.Body rows =
        json -> {
          if (change.after() != null) {
            row(json, "columns", change.table(), change.after(), column -> true);
          }
          if (change.kind() != RowChange.Kind.INSERT) {
            row(json, "identity", change.table(), change.oldRow(), Column::key);
          }
        };
    return List.of(action(change.kind().name().substring(0, 1), table, rows));
  }

  @Override
  public List<Message> truncate(List<TableName> tables, boolean restartIdentity, Place place) {
    return tables.stream().map(table -> action("T", table, json -> {})).toList();
  }

  private static Message action(String action, @Nullable TableName table, JsonBytes.Body rest) {
    return Message.line(
        JsonBytes.object(
            json -> {
              json.writeStringField("action", action);
              if (table != null) {
                json.writeStringField("schema", table.schema());
                json.writeStringField("table", table.name());
              }
              rest.write(json);
            }));
  }

  private void row(
      JsonGenerator json, String field, TableDefinition table, Row row, Predicate<Column> wanted)
      throws IOException {
    List<TypeName> known = types.computeIfAbsent(table, TypeName::ofColumns);
    json.writeArrayFieldStart(field);
    for (int place = 0; place < row.size(); place++) {
      Column column = table.columns().get(place);
      if (!row.isUnchanged(place) && wanted.test(column)) {
        json.writeStartObject();
        json.writeStringField("name", column.name());
        json.writeStringField("type", known.get(place).withModifier());
        json.writeFieldName("value");
        value(json, known.get(place), row, place);
        json.writeEndObject();
      }
    }
    json.writeEndArray();
  }

  private void value(JsonGenerator json, TypeName type, Row row, int column) throws IOException {
    if (row.isNull(column)) {
      json.writeNull();
    } else if (type.bare().equals("boolean")) {
      json.writeBoolean("t".equals(row.text(column)));
    } else if (type.bare().equals("bytea")) {
      json.writeUTF8String(row.array(column), row.offset(column) + 2, row.length(column) - 2);
    } else if (type.isNumber() && !numbersAsText) {
      number(json, requireNonNull(row.text(column)));
    } else {
      JsonBytes.string(json, row, column);
    }
  }

  private void number(JsonGenerator json, String number) throws IOException {
    if (JsonBytes.isFinite(number)) {
      json.writeNumber(number);
    } else {
      JsonBytes.notANumber(json, refusesNaN);
    }
  }
}
