package io.pgtrail.target.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A schema of Kafka Connect's, as its JSON converter writes one. */
record ConnectSchema(
    String type,
    @Nullable String name,
    Map<String, String> parameters,
    List<Field> fields,
    @Nullable ConnectSchema items) {
  /** A member of a struct. */
  record Field(String name, ConnectSchema schema, boolean optional) {}

  static final ConnectSchema STRING = of("string");
  static final ConnectSchema INT32 = of("int32");
  static final ConnectSchema INT64 = of("int64");

  static ConnectSchema of(String type) {
    return new ConnectSchema(type, null, Map.of(), List.of(), null);
  }

  static ConnectSchema struct(String name, List<Field> fields) {
    return new ConnectSchema("struct", name, Map.of(), fields, null);
  }

  static ConnectSchema arrayOf(ConnectSchema items) {
    return new ConnectSchema("array", null, Map.of(), List.of(), items);
  }

  /** One of the logical types. */
  ConnectSchema named(String logical) {
    return named(logical, Map.of());
  }

  ConnectSchema named(String logical, Map<String, String> given) {
    return new ConnectSchema(type, logical, new TreeMap<>(given), fields, items);
  }

  Field required(String field) {
    return new Field(field, this, false);
  }

  Field optional(String field) {
    return new Field(field, this, true);
  }

  SerializedString serialized() {
    return new SerializedString(new String(JsonBytes.of(json -> write(json, false, null)), UTF_8));
  }

  private void write(JsonGenerator json, boolean optional, @Nullable String field)
      throws IOException {
    json.writeStartObject();
    json.writeStringField("type", type);
    if (items != null) {
      json.writeFieldName("items");
      items.write(json, true, null);
    } else if (type.equals("struct")) {
      json.writeArrayFieldStart("fields");
      for (Field member : fields) {
        member.schema().write(json, member.optional(), member.name());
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
    if (field != null) {
      json.writeStringField("field", field);
    }
    json.writeEndObject();
  }
}
