package io.pgtrail.target.format;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.jr.ob.JSON;
import io.pgtrail.model.Row;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Writes JSON objects as UTF-8. */
final class JsonBytes {
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .disable(JsonWriteFeature.WRITE_HEX_UPPER_CASE)
          .enable(JsonWriteFeature.COMBINE_UNICODE_SURROGATES_IN_UTF8)
          .build();

  @FunctionalInterface
  interface Body {
    void write(JsonGenerator json) throws IOException;
  }

  private JsonBytes() {}

  /** Returns a JSON object with the fields that {@code body} writes. */
  static byte[] object(Body body) {
    // The stream starts empty, since the generator buffers and usually writes to it only once.
    ByteArrayOutputStream bytes = new ByteArrayOutputStream(0);
    try (JsonGenerator json = JSON.createGenerator(bytes)) {
      json.writeStartObject();
      body.write(json);
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  /** Writes a column's value as a string, without decoding its UTF-8. */
  static void string(JsonGenerator json, Row row, int column) throws IOException {
    json.writeUTF8String(row.array(column), row.offset(column), row.length(column));
  }

  /** Writes null for a NaN or an infinity, as JSON has no such number, or else refuses it. */
  static void notANumber(JsonGenerator json, boolean refuses) throws IOException {
    if (refuses) {
      throw new Refusal(
          "22003", // numeric_value_out_of_range
          "it has a NaN or an infinity, for which the format has no number",
          "Add DECIMALSASTEXT to FORMAT.");
    }
    json.writeNull();
  }

  static boolean isFinite(String number) {
    return Character.isDigit(number.charAt(number.length() - 1));
  }
}
