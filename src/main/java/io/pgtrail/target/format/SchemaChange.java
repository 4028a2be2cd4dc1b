package io.pgtrail.target.format;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import io.pgtrail.schema.DbObject;
import io.pgtrail.schema.DdlCommand;
import io.pgtrail.schema.Fact;
import java.io.IOException;

/** Writes DDL like Debezium's schema change events, which it has only for other databases. */
final class SchemaChange {
  private static final String NAME = "io.debezium.connector.";
  static final ConnectSchema KEY =
      ConnectSchema.struct(
          NAME + "postgresql.SchemaChangeKey", ConnectSchema.STRING.required("databaseName"));

  private SchemaChange() {}

  static ConnectSchema schema(ConnectSchema source) {
    ConnectSchema text = ConnectSchema.STRING;
    ConnectSchema column =
        ConnectSchema.struct(
            NAME + "schema.Column",
            text.required("name"),
            text.required("typeExpression"),
            ConnectSchema.INT32.required("position"),
            ConnectSchema.BOOLEAN.required("optional"));
    ConnectSchema table =
        ConnectSchema.struct(
            NAME + "schema.Table", ConnectSchema.arrayOf(column).required("columns"));
    ConnectSchema change =
        ConnectSchema.struct(
            NAME + "schema.Change",
            text.required("type"),
            text.required("id"),
            text.optional("previousId"),
            table.optional("table"));
    return ConnectSchema.struct(
        NAME + "postgresql.SchemaChangeValue",
        source.required("source"),
        ConnectSchema.INT64.optional("ts_ms"),
        text.optional("databaseName"),
        text.optional("schemaName"),
        text.required("tag"),
        text.optional("ddl"),
        ConnectSchema.arrayOf(change).required("tableChanges"));
  }

  /** Writes the event's fields from "tag" on. */
  static void write(JsonGenerator json, DdlCommand command) throws IOException {
    json.writeStringField("tag", command.tag());
    json.writeStringField("ddl", command.statement().isEmpty() ? null : command.statement());
    json.writeArrayFieldStart("tableChanges");
    for (DdlCommand.Change change : command.changes()) {
      if (change.object().kind() == DbObject.Kind.TABLE) {
        json.writeStartObject();
        json.writeStringField(
            "type", change.before() == null ? "CREATE" : change.after() == null ? "DROP" : "ALTER");
        json.writeStringField("id", change.object().name().sql());
        json.writeStringField(
            "previousId", change.renames() ? requireNonNull(change.before()).name().sql() : null);
        json.writeFieldName("table");
        if (change.after() == null) {
          json.writeNull();
        } else {
          table(json, change.after());
        }
        json.writeEndObject();
      }
    }
    json.writeEndArray();
  }

  private static void table(JsonGenerator json, DbObject table) throws IOException {
    json.writeStartObject();
    json.writeArrayFieldStart("columns");
    int position = 0;
    for (DbObject.Member column : table.members()) {
      json.writeStartObject();
      json.writeStringField("name", column.name());
      json.writeStringField("typeExpression", column.fact(Fact.TYPE));
      json.writeNumberField("position", ++position);
      json.writeBooleanField("optional", !column.is(Fact.NOT_NULL));
      json.writeEndObject();
    }
    json.writeEndArray();
    json.writeEndObject();
  }
}
