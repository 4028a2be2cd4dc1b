package io.pgtrail.target.format;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import io.pgtrail.config.EventFormat;
import io.pgtrail.model.Event;
import io.pgtrail.model.Micros;
import io.pgtrail.model.ReplicaIdentity;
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

/**
 * The envelopes of Debezium's connector for PostgreSQL, as Kafka Connect's JSON converter writes
 * them.
 */
final class Debezium implements Format {
  private static final ConnectSchema SOURCE =
      ConnectSchema.struct(
          "io.debezium.connector.postgresql.Source",
          List.of(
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
              ConnectSchema.STRING.optional("origin")));

  private static final ConnectSchema TRANSACTION =
      ConnectSchema.struct(
          "event.block",
          List.of(
              ConnectSchema.STRING.required("id"),
              ConnectSchema.INT64.required("total_order"),
              ConnectSchema.INT64.required("data_collection_order")));

  /** Tables come and go in a long run. */
  private static final int MAX_TABLES = 20_000;

  private record Subject(TableName name, TableDefinition definition, boolean allOptional) {}

  /** The schemas are null unless they are asked for. */
  private record Shape(
      DebeziumTable rows,
      @Nullable SerializedString keySchema,
      @Nullable SerializedString envelopeSchema) {}

  private final EventFormat format;
  private final String database;
  private final String server;
  private final String version = "pgtrail-" + Release.version();
  private final boolean isExact;
  private final Map<Subject, Shape> shapes = new HashMap<>();

  Debezium(EventFormat format, String database, boolean isExact) {
    this.format = format;
    this.database = database;
    this.server = format.serverOr(database);
    this.isExact = isExact;
  }

  @Override
  public boolean marksReads() {
    return true;
  }

  @Override
  public List<Message> begin(Event.Begin transaction) {
    return List.of();
  }

  @Override
  public List<Message> commit(Event.Begin transaction) {
    return List.of();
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
      return deletion(table, key, envelope(table, shape, "d", before, null, place), Map.of());
    }
    if (before == null || key == null || shape.rows().sameKey(before, after)) {
      String operation = change.kind() == RowChange.Kind.UPDATE ? "u" : place.isRead() ? "r" : "c";
      return List.of(
          new Message(
              table, key, envelope(table, shape, operation, before, after, place), Map.of()));
    }
    byte[] newKey = requireNonNull(key(usual, after));
    List<Message> messages =
        deletion(
            table,
            key,
            envelope(table, shape, "d", before, null, place),
            Map.of("__debezium.newkey", newKey));
    messages.add(
        new Message(
            table,
            newKey,
            envelope(table, shape, "c", null, after, place),
            Map.of("__debezium.oldkey", key)));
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
    return tables.stream()
        .map(
            table -> {
              Shape shape =
                  shape(
                      new Subject(
                          table,
                          new TableDefinition(
                              0, table, List.of(), ReplicaIdentity.NOTHING, List.of()),
                          false));
              return new Message(
                  table, null, envelope(table, shape, "t", null, null, place), Map.of());
            })
        .toList();
  }

  @Override
  public List<Message> ddl(DdlCommand command, Place place) {
    TableName subject = command.countedAs();
    byte[] key =
        wrapped(
            format.schemas() ? SchemaChange.KEY.serialized() : null,
            json -> {
              json.writeStartObject();
              json.writeStringField("databaseName", database);
              json.writeEndObject();
            });
    byte[] value =
        wrapped(
            format.schemas() ? SchemaChange.schema(SOURCE).serialized() : null,
            json -> {
              json.writeStartObject();
              source(json, subject, place);
              json.writeNumberField("ts_ms", System.currentTimeMillis());
              json.writeStringField("databaseName", database);
              json.writeStringField("schemaName", subject.schema());
              SchemaChange.write(json, command);
              json.writeEndObject();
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
    String name =
        (server + "." + subject.name().schema() + "." + subject.name().name())
            .replaceAll("[^\\w.-]", "_");
    DebeziumTable rows = new DebeziumTable(subject.definition(), name, format, isExact);
    if (!format.schemas()) {
      return new Shape(rows, null, null);
    }
    ConnectSchema row = rows.rowSchema(subject.allOptional());
    return new Shape(
        rows,
        rows.keySchema().serialized(),
        ConnectSchema.struct(
                name + ".Envelope",
                List.of(
                    row.optional("before"),
                    row.optional("after"),
                    SOURCE.required("source"),
                    TRANSACTION.optional("transaction"),
                    ConnectSchema.STRING.required("op"),
                    ConnectSchema.INT64.optional("ts_ms"),
                    ConnectSchema.INT64.optional("ts_us"),
                    ConnectSchema.INT64.optional("ts_ns")))
            .serialized());
  }

  private static byte @Nullable [] key(Shape shape, Row row) {
    return shape.rows().hasKey()
        ? wrapped(shape.keySchema(), json -> shape.rows().writeKey(json, row))
        : null;
  }

  private byte[] envelope(
      TableName table,
      Shape shape,
      String operation,
      @Nullable Row before,
      @Nullable Row after,
      Place place) {
    return wrapped(
        shape.envelopeSchema(),
        json -> {
          json.writeStartObject();
          json.writeFieldName("before");
          shape.rows().writeRow(json, before, true);
          json.writeFieldName("after");
          shape.rows().writeRow(json, after, false);
          source(json, table, place);
          json.writeNullField("transaction");
          json.writeStringField("op", operation);
          long now = System.currentTimeMillis();
          json.writeNumberField("ts_ms", now);
          json.writeNumberField("ts_us", now * 1000);
          json.writeNumberField("ts_ns", now * 1_000_000);
          json.writeEndObject();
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
    return JsonBytes.of(
        schema == null
            ? payload
            : json -> {
              json.writeStartObject();
              json.writeFieldName("schema");
              json.writeRawValue(schema);
              json.writeFieldName("payload");
              payload.write(json);
              json.writeEndObject();
            });
  }
}
