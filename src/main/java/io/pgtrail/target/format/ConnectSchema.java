package io.pgtrail.target.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A Kafka Connect schema, which is written as Connect's JSON converter writes it. */
record ConnectSchema(
    String type,
    @Nullable String name,
    Map<String, String> parameters,
    List<Field> fields,
    @Nullable ConnectSchema items) {
  /** A member of a struct. {@code fallback} writes its default, if it has one. */
  record Field(
      String name, ConnectSchema schema, boolean optional, JsonBytes.@Nullable Body fallback) {}

  static final ConnectSchema STRING = of("string");
  static final ConnectSchema BOOLEAN = of("boolean");
  static final ConnectSchema INT32 = of("int32");
  static final ConnectSchema INT64 = of("int64");

  static ConnectSchema of(String type) {
    return new ConnectSchema(type, null, Map.of(), List.of(), null);
  }

  static ConnectSchema struct(String name, Field... fields) {
    return new ConnectSchema("struct", name, Map.of(), List.of(fields), null);
  }

  static ConnectSchema arrayOf(ConnectSchema items) {
    return new ConnectSchema("array", null, Map.of(), List.of(), items);
  }

  /** Returns this schema as the logical type of that name. */
  ConnectSchema named(String logical) {
    return named(logical, Map.of());
  }

  ConnectSchema named(String logical, Map<String, String> given) {
    return new ConnectSchema(type, logical, new TreeMap<>(given), fields, items);
  }

  /** Debezium gives a decimal's scale before its precision, which matters in a key's bytes. */
  ConnectSchema withScaleFirst() {
    return new ConnectSchema(type, name, new TreeMap<>(parameters).descendingMap(), fields, items);
  }

  Field required(String field) {
    return new Field(field, this, false, null);
  }

  Field optional(String field) {
    return new Field(field, this, true, null);
  }

  SerializedString serialized() {
    return new SerializedString(new String(JsonBytes.object(json -> write(json, false)), UTF_8));
  }

  private void write(JsonGenerator json, boolean optional) throws IOException {
    json.writeStringField("type", type);
    if (items != null) {
      json.writeObjectFieldStart("items");
      items.write(json, true);
      json.writeEndObject();
    } else if (type.equals("struct")) {
      json.writeArrayFieldStart("fields");
      for (Field member : fields) {
        json.writeStartObject();
        member.schema().write(json, member.optional());
        if (member.fallback() != null) {
          json.writeFieldName("default");
          member.fallback().write(json);
        }
        json.writeStringField("field", member.name());
        json.writeEndObject();
      }
      json.writeEndArray();
    }
    json.writeBooleanField("optional", optional);
    if (name != null) {
      json.writeStringField("name", name);
      if (!name.endsWith(".Key") && !name.endsWith(".Value")) {
        json.writeNumberField("version", name.endsWith(".Envelope") ? 2 : 1);
      }
    }
    if (!parameters.isEmpty()) {
      json.writeObjectFieldStart("parameters");
      for (Map.Entry<String, String> parameter : parameters.entrySet()) {
        json.writeStringField(parameter.getKey(), parameter.getValue());
      }
      json.writeEndObject();
    }
  }
}
