package io.pgtrail.target.format;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import io.pgtrail.config.EventFormat;
import io.pgtrail.model.Event;
import io.pgtrail.model.Micros;
import io.pgtrail.model.Row;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.Release;
import io.pgtrail.schema.DdlCommand;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Writes the envelopes of Debezium's PostgreSQL connector, as Connect's JSON converter does. */
final class Debezium implements Format {
  private static final ConnectSchema SOURCE =
      ConnectSchema.struct(
          "io.debezium.connector.postgresql.Source",
          ConnectSchema.STRING.required("version"),
          ConnectSchema.STRING.required("connector"),
          ConnectSchema.STRING.required("name"),
          ConnectSchema.INT64.required("ts_ms"),
          ConnectSchema.STRING.optional("snapshot"),
          ConnectSchema.STRING.required("db"),
          ConnectSchema.STRING.optional("sequence"),
          ConnectSchema.INT64.optional("ts_us"),
          ConnectSchema.INT64.optional("ts_ns"),
          ConnectSchema.STRING.required("schema"),
          ConnectSchema.STRING.required("table"),
          ConnectSchema.INT64.optional("txId"),
          ConnectSchema.INT64.optional("lsn"),
          ConnectSchema.INT64.optional("xmin"),
          ConnectSchema.STRING.optional("origin"));

  private static final ConnectSchema TRANSACTION =
      ConnectSchema.struct(
          "event.block",
          ConnectSchema.STRING.required("id"),
          ConnectSchema.INT64.required("total_order"),
          ConnectSchema.INT64.required("data_collection_order"));

  /** The cache is cleared at this size, or dropped tables would fill the heap in a long run. */
  private static final int MAX_TABLES = 20_000;

  private record Subject(TableName name, TableDefinition definition, boolean allOptional) {}

  /** A table's encoder and its schemas, which are null without the option SCHEMAS. */
  private record Shape(
      TableName table,
      DebeziumTable rows,
      @Nullable SerializedString keySchema,
      @Nullable SerializedString envelopeSchema) {}

  private final EventFormat format;
  private final String database;
  private final String server;
  private final String version = "pgtrail-" + Release.version();
  private final boolean refusesNaN;
  private final Map<Subject, Shape> shapes = new HashMap<>();

  Debezium(EventFormat format, String database, boolean refusesNaN) {
    this.format = format;
    this.database = database;
    this.server = format.serverOr(database);
    this.refusesNaN = refusesNaN;
  }

  @Override
  public boolean marksReads() {
    return true;
  }

  @Override
  public List<Message> change(TableName table, RowChange given, Place place) {
    RowChange change = given.completed();
    Shape usual = shape(new Subject(table, change.table(), false));
    Shape shape =
        format.schemas() && usual.rows().breaksNotNull(change)
            ? shape(new Subject(table, change.table(), true))
            : usual;
    Row before = change.before();
    Row after = change.after();
    byte[] key = key(usual, change.oldRow());
    if (after == null) {
      return deletion(table, key, envelope(shape, "d", before, null, place), Map.of());
    }
    if (before == null || key == null || shape.rows().sameKey(before, after)) {
      String op = change.kind() == RowChange.Kind.UPDATE ? "u" : place.isRead() ? "r" : "c";
      return List.of(new Message(table, key, envelope(shape, op, before, after, place), Map.of()));
    }
    // A changed key is a delete and an insert, which may go to different partitions.
    byte[] newKey = requireNonNull(key(usual, after));
    byte[] deleted = envelope(shape, "d", before, null, place);
    byte[] created = envelope(shape, "c", null, after, place);
    List<Message> messages = deletion(table, key, deleted, Map.of("__debezium.newkey", newKey));
    messages.add(new Message(table, newKey, created, Map.of("__debezium.oldkey", key)));
    return messages;
  }

  private static List<Message> deletion(
      TableName table, byte @Nullable [] key, byte[] value, Map<String, byte[]> headers) {
    List<Message> messages = new ArrayList<>(List.of(new Message(table, key, value, headers)));
    if (key != null) {
      messages.add(new Message(table, key, null, headers));
    }
    return messages;
  }

  @Override
  public List<Message> truncate(List<TableName> tables, boolean restartIdentity, Place place) {
    List<Message> messages = new ArrayList<>();
    for (TableName table : tables) {
      Shape shape = shape(new Subject(table, TableDefinition.named(0, List.of(table)), false));
      messages.add(new Message(table, null, envelope(shape, "t", null, null, place), Map.of()));
    }
    return messages;
  }

  @Override
  public List<Message> ddl(DdlCommand command, Place place) {
    TableName subject = command.countedAs();
    byte[] key =
        wrapped(
            format.schemas() ? SchemaChange.KEY.serialized() : null,
            json -> json.writeStringField("databaseName", database));
    byte[] value =
        wrapped(
            format.schemas() ? SchemaChange.schema(SOURCE).serialized() : null,
            json -> {
              source(json, subject, place);
              json.writeNumberField("ts_ms", System.currentTimeMillis());
              json.writeStringField("databaseName", database);
              json.writeStringField("schemaName", subject.schema());
              SchemaChange.write(json, command);
            });
    return List.of(new Message(null, key, value, Map.of()));
  }

  private Shape shape(Subject subject) {
    if (shapes.size() > MAX_TABLES) {
      shapes.clear();
    }
    return shapes.computeIfAbsent(subject, this::describe);
  }

  private Shape describe(Subject subject) {
    TableName table = subject.name();
    String name = (server + "." + table.schema() + "." + table.name()).replaceAll("[^\\w.-]", "_");
    DebeziumTable rows = new DebeziumTable(subject.definition(), name, format, refusesNaN);
    if (!format.schemas()) {
      return new Shape(table, rows, null, null);
    }
    ConnectSchema row = rows.rowSchema(subject.allOptional());
    ConnectSchema envelope =
        ConnectSchema.struct(
            name + ".Envelope",
            row.optional("before"),
            row.optional("after"),
            SOURCE.required("source"),
            TRANSACTION.optional("transaction"),
            ConnectSchema.STRING.required("op"),
            ConnectSchema.INT64.optional("ts_ms"),
            ConnectSchema.INT64.optional("ts_us"),
            ConnectSchema.INT64.optional("ts_ns"));
    return new Shape(table, rows, rows.keySchema().serialized(), envelope.serialized());
  }

  private static byte @Nullable [] key(Shape shape, Row row) {
    return shape.rows().hasKey()
        ? wrapped(shape.keySchema(), json -> shape.rows().writeKey(json, row))
        : null;
  }

  private byte[] envelope(
      Shape shape, String operation, @Nullable Row before, @Nullable Row after, Place place) {
    return wrapped(
        shape.envelopeSchema(),
        json -> {
          shape.rows().writeRow(json, "before", before, true);
          shape.rows().writeRow(json, "after", after, false);
          source(json, shape.table(), place);
          json.writeNullField("transaction");
          json.writeStringField("op", operation);
          long now = System.currentTimeMillis();
          json.writeNumberField("ts_ms", now);
          json.writeNumberField("ts_us", now * 1000);
          json.writeNumberField("ts_ns", now * 1_000_000);
        });
  }

  private void source(JsonGenerator json, TableName table, Place place) throws IOException {
    Event.Begin transaction = place.transaction();
    long micros = Micros.of(transaction.commitTime());
    json.writeObjectFieldStart("source");
    json.writeStringField("version", version);
    json.writeStringField("connector", "postgresql");
    json.writeStringField("name", server);
    json.writeNumberField("ts_ms", micros / 1000);
    json.writeStringField("snapshot", Boolean.toString(place.isRead()));
    json.writeStringField("db", database);
    json.writeStringField(
        "sequence",
        transaction.isOfSnapshot()
            ? null
            : "[\"" + transaction.commitLsn().value() + "\",\"" + place.ordinal() + "\"]");
    json.writeNumberField("ts_us", micros);
    json.writeNumberField("ts_ns", micros * 1000);
    json.writeStringField("schema", table.schema());
    json.writeStringField("table", table.name());
    json.writeNumberField("txId", Integer.toUnsignedLong(transaction.xid()));
    json.writeNumberField("lsn", transaction.commitLsn().value());
    json.writeNullField("xmin");
    json.writeStringField(
        "origin",
        transaction.isOfSnapshot() || transaction.origin().isEmpty() ? null : transaction.origin());
    json.writeEndObject();
  }

  private static byte[] wrapped(@Nullable SerializedString schema, JsonBytes.Body payload) {
    return JsonBytes.object(
        schema == null
            ? payload
            : json -> {
              json.writeFieldName("schema");
              json.writeRawValue(schema);
              json.writeObjectFieldStart("payload");
              payload.write(json);
              json.writeEndObject();
            });
  }
}
