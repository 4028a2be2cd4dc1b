package io.pgtrail.target.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonGenerator;
import io.pgtrail.config.EventFormat;
import io.pgtrail.model.ColumnType;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.HStoreConverter;

/**
 * How Debezium, with its default settings, shows the values of one type.
 *
 * @param writer null if the server's text is written as a JSON string
 * @param zero the placeholder, as server text, for a NOT NULL old value that was not sent
 * @param unavailable the placeholder for an unchanged TOAST value; null if the type can hold none
 */
record DebeziumType(
    ConnectSchema schema, @Nullable Writer writer, String zero, @Nullable String unavailable) {
  private static final String PLACEHOLDER = "__debezium_unavailable_value";
  private static final byte[] PLACEHOLDER_BYTES = PLACEHOLDER.getBytes(UTF_8);
  private static final String TIME = "io.debezium.time.";
  private static final String DATA = "io.debezium.data.";
  private static final String DECIMAL = "org.apache.kafka.connect.data.Decimal";
  private static final ConnectSchema BYTES = ConnectSchema.of("bytes");
  private static final ConnectSchema DOUBLE = ConnectSchema.of("double");
  private static final ConnectSchema VARIABLE_SCALE =
      ConnectSchema.struct(
          DATA + "VariableScaleDecimal",
          ConnectSchema.INT32.required("scale"),
          BYTES.required("value"));

  /** Writes a value, given the server's text. */
  @FunctionalInterface
  interface Writer {
    void write(JsonGenerator json, String text) throws IOException;
  }

  static DebeziumType of(ColumnType type, EventFormat format, boolean refusesNaN) {
    if (type.name().endsWith("[]")) {
      String element = type.name().substring(0, type.name().length() - 2);
      ColumnType elementType = new ColumnType(0, type.modifier(), element);
      return array(element, of(elementType, format, refusesNaN), format.schemas());
    }
    int modifier = type.modifier();
    int digits = modifier < 0 ? 6 : modifier;
    int unit = digits <= 3 ? 1000 : 1;
    return switch (type.name().replaceFirst(".*\\.(hstore|ltree)$", "$1")) {
      case "boolean" -> bool();
      case "smallint" -> number("int16", JsonGenerator::writeNumber);
      case "integer" -> number("int32", JsonGenerator::writeNumber);
      case "bigint", "oid" -> number("int64", JsonGenerator::writeNumber);
      case "real" -> number("float", (json, text) -> json.writeNumber(Float.parseFloat(text)));
      case "double precision" ->
          number("double", (json, text) -> json.writeNumber(Double.parseDouble(text)));
      case "numeric" ->
          format.decimalsAsText()
              ? new DebeziumType(ConnectSchema.STRING, null, "0", PLACEHOLDER)
              : numeric(modifier, refusesNaN);
      case "money" -> money(format.decimalsAsText());
      case "bytea" -> bytea();
      case "\"bit\"", "bit varying" -> modifier == 1 ? bool() : bits(modifier);
      case "date" -> temporal(ConnectSchema.INT32, "Date", TimeText::days, "1970-01-01");
      case "time without time zone" ->
          temporal(
              unit == 1 ? ConnectSchema.INT64 : ConnectSchema.INT32,
              unit == 1 ? "MicroTime" : "Time",
              text -> TimeText.micros(text) / unit,
              "00:00:00");
      case "timestamp without time zone" ->
          temporal(
              ConnectSchema.INT64,
              unit == 1 ? "MicroTimestamp" : "Timestamp",
              text -> TimeText.sinceEpoch(text, unit),
              "1970-01-01 00:00:00");
      case "interval" ->
          temporal(ConnectSchema.INT64, "MicroDuration", TimeText::duration, "00:00:00");
      case "timestamp with time zone" ->
          converted(
              TIME + "ZonedTimestamp", text -> TimeText.zoned(text, digits), TimeText.EPOCH, null);
      case "time with time zone" ->
          converted(TIME + "ZonedTime", TimeText::zonedTime, "00:00:00+00", null);
      case "hstore" ->
          converted(
              DATA + "Json",
              DebeziumType::hstore,
              "",
              "\"" + PLACEHOLDER + "\"=>\"" + PLACEHOLDER + "\"");
      case "json", "jsonb" ->
          new DebeziumType(ConnectSchema.STRING.named(DATA + "Json"), null, "{}", PLACEHOLDER);
      case "xml" -> text(ConnectSchema.STRING.named(DATA + "Xml"));
      case "ltree" -> text(ConnectSchema.STRING.named(DATA + "Ltree"));
      case "uuid" ->
          new DebeziumType(
              ConnectSchema.STRING.named(DATA + "Uuid"),
              null,
              new UUID(0, 0).toString(),
              UUID.nameUUIDFromBytes(PLACEHOLDER_BYTES).toString());
      case "point" -> point();
      default -> text(ConnectSchema.STRING);
    };
  }

  void write(JsonGenerator json, String text) throws IOException {
    if (writer == null) {
      json.writeString(text);
    } else {
      writer.write(json, text);
    }
  }

  private static DebeziumType text(ConnectSchema schema) {
    return new DebeziumType(schema, null, "", PLACEHOLDER);
  }

  private static DebeziumType bool() {
    Writer writer = (json, text) -> json.writeBoolean(text.equals("t") || text.equals("1"));
    return new DebeziumType(ConnectSchema.BOOLEAN, writer, "f", null);
  }

  private static DebeziumType bytea() {
    HexFormat hex = HexFormat.of();
    Writer writer = (json, text) -> json.writeBinary(hex.parseHex(text, 2, text.length()));
    return new DebeziumType(BYTES, writer, "\\x", "\\x" + hex.formatHex(PLACEHOLDER_BYTES));
  }

  private static DebeziumType number(String size, Writer writer) {
    return new DebeziumType(ConnectSchema.of(size), writer, "0", null);
  }

  private static DebeziumType temporal(
      ConnectSchema number, String name, ToLongFunction<String> count, String zero) {
    Writer writer = (json, text) -> json.writeNumber(count.applyAsLong(text));
    return new DebeziumType(number.named(TIME + name), writer, zero, null);
  }

  private static DebeziumType converted(
      String name, UnaryOperator<String> convert, String zero, @Nullable String unavailable) {
    Writer writer = (json, text) -> json.writeString(convert.apply(text));
    return new DebeziumType(ConnectSchema.STRING.named(name), writer, zero, unavailable);
  }

  private static DebeziumType numeric(int modifier, boolean refusesNaN) {
    // A typmod has the precision in its upper half, and the scale in 11 signed bits.
    int scale = (((modifier - 4) & 0x7FF) ^ 1024) - 1024;
    // The order is fixed, since the schema is part of a message's key, which picks its partition.
    Map<String, String> parameters = new LinkedHashMap<>();
    parameters.put("scale", Integer.toString(scale));
    parameters.put("connect.decimal.precision", Integer.toString((modifier - 4) >> 16));
    ConnectSchema schema = modifier < 0 ? VARIABLE_SCALE : BYTES.named(DECIMAL, parameters);
    Writer writer =
        (json, text) -> {
          if (!JsonBytes.isFinite(text)) {
            JsonBytes.notANumber(json, refusesNaN);
          } else if (modifier >= 0) {
            json.writeBinary(new BigDecimal(text).setScale(scale).unscaledValue().toByteArray());
          } else {
            BigDecimal number = new BigDecimal(text);
            json.writeStartObject();
            json.writeNumberField("scale", number.scale());
            json.writeBinaryField("value", number.unscaledValue().toByteArray());
            json.writeEndObject();
          }
        };
    return new DebeziumType(schema, writer, "0", null);
  }

  private static DebeziumType money(boolean asText) {
    return new DebeziumType(
        asText ? ConnectSchema.STRING : BYTES.named(DECIMAL, Map.of("scale", "2")),
        (json, text) -> {
          BigDecimal amount = new BigDecimal(text.replace("$", "").replace(",", ""));
          if (asText) {
            json.writeString(amount.toPlainString());
          } else {
            json.writeBinary(amount.unscaledValue().toByteArray());
          }
        },
        "$0.00",
        null);
  }

  /** Debezium packs bits little-endian: the string's last bit is the lowest of the first byte. */
  private static DebeziumType bits(int length) {
    String limit = Integer.toString(length < 0 ? Integer.MAX_VALUE : length);
    return new DebeziumType(
        BYTES.named(DATA + "Bits", Map.of("length", limit)),
        (json, text) -> {
          byte[] bytes = new byte[(text.length() + 7) / 8];
          for (int bit = 0; bit < text.length(); bit++) {
            bytes[bit / 8] |= (byte) ((text.charAt(text.length() - 1 - bit) - '0') << (bit % 8));
          }
          json.writeBinary(bytes);
        },
        "",
        null);
  }

  private static String hstore(String text) {
    Map<String, @Nullable String> pairs = HStoreConverter.fromString(text);
    JsonBytes.Body fields =
        json -> {
          for (String key : pairs.keySet()) {
            json.writeStringField(key, pairs.get(key));
          }
        };
    return new String(JsonBytes.object(fields), UTF_8);
  }

  private static DebeziumType point() {
    return new DebeziumType(
        ConnectSchema.struct(
            DATA + "geometry.Point",
            DOUBLE.required("x"),
            DOUBLE.required("y"),
            BYTES.optional("wkb"),
            ConnectSchema.INT32.optional("srid")),
        (json, text) -> {
          double x = Double.parseDouble(text.substring(1, text.indexOf(',')));
          double y = Double.parseDouble(text.substring(text.indexOf(',') + 1, text.length() - 1));
          json.writeStartObject();
          json.writeNumberField("x", x);
          json.writeNumberField("y", y);
          ByteBuffer wkb = ByteBuffer.allocate(21).order(ByteOrder.LITTLE_ENDIAN);
          json.writeBinaryField(
              "wkb", wkb.put((byte) 1).putInt(1).putDouble(x).putDouble(y).array());
          json.writeNullField("srid");
          json.writeEndObject();
        },
        "(0,0)",
        null);
  }

  private static DebeziumType array(String name, DebeziumType element, boolean hasSchema) {
    String unavailable =
        element.unavailable() != null
            ? "{\"" + element.unavailable().replace("\\", "\\\\").replace("\"", "\\\"") + "\"}"
            : name.matches("smallint|integer|bigint")
                ? PLACEHOLDER.chars().mapToObj(Integer::toString).collect(joining(",", "{", "}"))
                : null;
    ArrayText array = new ArrayText(element, name.equals("box") ? ';' : ',', hasSchema);
    return new DebeziumType(
        ConnectSchema.arrayOf(element.schema()), array::write, "{}", unavailable);
  }

  /**
   * Writes the placeholder for an unchanged TOAST value. A consumer would take null for the new
   * value, so a type without a placeholder gets the string one, unless a schema forbids that.
   */
  void writeUnavailable(JsonGenerator json, boolean hasSchema) throws IOException {
    if (unavailable != null) {
      write(json, unavailable);
    } else if (!hasSchema) {
      json.writeString(PLACEHOLDER);
    } else {
      throw new Refusal(
          "22004", // null_value_not_allowed
          "the source left out a large value, and its type has no room for a placeholder",
          "Leave SCHEMAS out. For later changes, ADD TRANDATA with ALLCOLS has the source send it.");
    }
  }
}
