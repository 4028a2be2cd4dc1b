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
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.HStoreConverter;

/**
 * How Debezium, with its default settings, shows the values of one type.
 *
 * @param writer null where the server's text is the string
 * @param zero the server's text of what stands for an old value that is NOT NULL and was not sent
 * @param unavailable that of what stands for a large value that an update left alone; null if the
 *     type has no room for one
 */
record DebeziumType(
    ConnectSchema schema, @Nullable Writer writer, String zero, @Nullable String unavailable) {
  private static final String PLACEHOLDER = "__debezium_unavailable_value";
  private static final byte[] PLACEHOLDER_BYTES = PLACEHOLDER.getBytes(UTF_8);
  private static final String TIME = "io.debezium.time.";
  private static final String DATA = "io.debezium.data.";
  private static final ConnectSchema BYTES = ConnectSchema.of("bytes");
  private static final ConnectSchema DOUBLE = ConnectSchema.of("double");

  /** Writes a value, given the server's text. */
  @FunctionalInterface
  interface Writer {
    void write(JsonGenerator json, String text) throws IOException;
  }

  static DebeziumType of(ColumnType type, EventFormat format, boolean isExact) {
    if (type.name().endsWith("[]")) {
      String element = type.name().substring(0, type.name().length() - 2);
      return array(
          element,
          of(new ColumnType(0, type.modifier(), element), format, isExact),
          format.schemas());
    }
    int modifier = type.modifier();
    int digits = modifier < 0 ? 6 : modifier;
    int unit = digits <= 3 ? 1000 : 1;
    return switch (type.name().replaceFirst(".*\\.(hstore|ltree)$", "$1")) {
      case "boolean" -> truth();
      case "smallint" -> integer("int16");
      case "integer" -> integer("int32");
      case "bigint", "oid" -> integer("int64");
      case "real" -> floating("float");
      case "double precision" -> floating("double");
      case "numeric" ->
          format.decimalsAsText()
              ? new DebeziumType(ConnectSchema.STRING, null, "0", PLACEHOLDER)
              : numeric(modifier, isExact);
      case "money" -> money(format.decimalsAsText());
      case "bytea" ->
          new DebeziumType(
              BYTES,
              (json, text) -> json.writeBinary(HexFormat.of().parseHex(text, 2, text.length())),
              "\\x",
              "\\x" + HexFormat.of().formatHex(PLACEHOLDER_BYTES));
      case "\"bit\"", "bit varying" -> modifier == 1 ? truth() : bits(modifier);
      case "date" -> counted(ConnectSchema.INT32, "Date", TimeText::days, "1970-01-01");
      case "time without time zone" ->
          counted(
              unit == 1 ? ConnectSchema.INT64 : ConnectSchema.INT32,
              unit == 1 ? "MicroTime" : "Time",
              text -> TimeText.micros(text) / unit,
              "00:00:00");
      case "timestamp without time zone" ->
          counted(
              ConnectSchema.INT64,
              unit == 1 ? "MicroTimestamp" : "Timestamp",
              text -> TimeText.sinceEpoch(text, unit),
              "1970-01-01 00:00:00");
      case "interval" ->
          counted(ConnectSchema.INT64, "MicroDuration", TimeText::duration, "00:00:00");
      case "timestamp with time zone" ->
          reworded(
              TIME + "ZonedTimestamp", text -> TimeText.zoned(text, digits), TimeText.EPOCH, null);
      case "time with time zone" ->
          reworded(TIME + "ZonedTime", TimeText::zonedTime, "00:00:00+00", null);
      case "hstore" ->
          reworded(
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

  private static DebeziumType truth() {
    return new DebeziumType(
        ConnectSchema.of("boolean"),
        (json, text) -> json.writeBoolean(text.equals("t") || text.equals("1")),
        "f",
        null);
  }

  private static DebeziumType integer(String size) {
    return new DebeziumType(ConnectSchema.of(size), JsonGenerator::writeNumber, "0", null);
  }

  private static DebeziumType floating(String size) {
    return new DebeziumType(
        ConnectSchema.of(size),
        (json, text) -> {
          if (size.equals("float")) {
            json.writeNumber(Float.parseFloat(text));
          } else {
            json.writeNumber(Double.parseDouble(text));
          }
        },
        "0",
        null);
  }

  private static DebeziumType counted(
      ConnectSchema number, String name, ToLongFunction<String> count, String zero) {
    return new DebeziumType(
        number.named(TIME + name),
        (json, text) -> json.writeNumber(count.applyAsLong(text)),
        zero,
        null);
  }

  private static DebeziumType reworded(
      String name, UnaryOperator<String> reword, String zero, @Nullable String unavailable) {
    return new DebeziumType(
        ConnectSchema.STRING.named(name),
        (json, text) -> json.writeString(reword.apply(text)),
        zero,
        unavailable);
  }

  private static DebeziumType numeric(int modifier, boolean isExact) {
    // The modifier has the precision above, and the scale as 11 bits with a sign.
    int scale = (((modifier - 4) & 0x7FF) ^ 1024) - 1024;
    ConnectSchema schema =
        modifier < 0
            ? ConnectSchema.struct(
                DATA + "VariableScaleDecimal",
                List.of(ConnectSchema.INT32.required("scale"), BYTES.required("value")))
            : decimal(
                Map.of(
                    "scale",
                    Integer.toString(scale),
                    "connect.decimal.precision",
                    Integer.toString((modifier - 4) >> 16)));
    return new DebeziumType(
        schema,
        (json, text) -> {
          if (!JsonBytes.isFinite(text) && isExact) {
            throw Refusal.notANumber();
          }
          if (!JsonBytes.isFinite(text)) {
            json.writeNull();
          } else if (modifier >= 0) {
            json.writeBinary(new BigDecimal(text).setScale(scale).unscaledValue().toByteArray());
          } else {
            BigDecimal number = new BigDecimal(text);
            json.writeStartObject();
            json.writeNumberField("scale", number.scale());
            json.writeBinaryField("value", number.unscaledValue().toByteArray());
            json.writeEndObject();
          }
        },
        "0",
        null);
  }

  private static ConnectSchema decimal(Map<String, String> parameters) {
    return BYTES.named("org.apache.kafka.connect.data.Decimal", parameters);
  }

  private static DebeziumType money(boolean asText) {
    return new DebeziumType(
        asText ? ConnectSchema.STRING : decimal(Map.of("scale", "2")),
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

  /** The last bit is the lowest of the first byte. */
  private static DebeziumType bits(int length) {
    return new DebeziumType(
        BYTES.named(
            DATA + "Bits",
            Map.of("length", Integer.toString(length < 0 ? Integer.MAX_VALUE : length))),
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
    return new String(
        JsonBytes.of(
            json -> {
              json.writeStartObject();
              for (Map.Entry<String, @Nullable String> pair :
                  HStoreConverter.fromString(text).entrySet()) {
                json.writeStringField(pair.getKey(), pair.getValue());
              }
              json.writeEndObject();
            }),
        UTF_8);
  }

  private static DebeziumType point() {
    return new DebeziumType(
        ConnectSchema.struct(
            DATA + "geometry.Point",
            List.of(
                DOUBLE.required("x"),
                DOUBLE.required("y"),
                BYTES.optional("wkb"),
                ConnectSchema.INT32.optional("srid"))),
        (json, text) -> {
          double x = Double.parseDouble(text.substring(1, text.indexOf(',')));
          double y = Double.parseDouble(text.substring(text.indexOf(',') + 1, text.length() - 1));
          json.writeStartObject();
          json.writeNumberField("x", x);
          json.writeNumberField("y", y);
          json.writeBinaryField(
              "wkb",
              ByteBuffer.allocate(21)
                  .order(ByteOrder.LITTLE_ENDIAN)
                  .put((byte) 1)
                  .putInt(1)
                  .putDouble(x)
                  .putDouble(y)
                  .array());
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
    return new DebeziumType(
        ConnectSchema.arrayOf(element.schema()),
        (json, text) ->
            ArrayText.read(
                text,
                name.equals("box") ? ';' : ',',
                new ArrayText.Visitor() {
                  @Override
                  public void open(int depth) throws IOException {
                    if (depth > 1 && hasSchema) {
                      throw new Refusal(
                          "2202E",
                          "it has an array of several dimensions, which its schema cannot say",
                          "Leave SCHEMAS out, or make that column a string by COLMAP: see docs/events.md.");
                    }
                    json.writeStartArray();
                  }

                  @Override
                  public void element(@Nullable String item) throws IOException {
                    if (item == null) {
                      json.writeNull();
                    } else {
                      element.write(json, item);
                    }
                  }

                  @Override
                  public void close() throws IOException {
                    json.writeEndArray();
                  }
                }),
        "{}",
        unavailable);
  }

  /**
   * Null would pass for a value, so a type without a placeholder of its own gets the string, unless
   * a schema forbids that.
   */
  void writeUnavailable(JsonGenerator json, boolean hasSchema) throws IOException {
    if (unavailable != null) {
      write(json, unavailable);
    } else if (!hasSchema) {
      json.writeString(PLACEHOLDER);
    } else {
      throw new Refusal(
          "22004",
          "the source left out a large value, and its type has no room for a placeholder",
          "Leave SCHEMAS out. For later changes, ADD TRANDATA with ALLCOLS has the source send it.");
    }
  }
}
