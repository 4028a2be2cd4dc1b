package io.pgtrail.target.format;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.jr.ob.JSON;
import io.pgtrail.model.Row;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Writes one JSON value into an array. */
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

  static byte[] of(Body body) {
    // The generator has a buffer of its own, so this one is mostly written once.
    ByteArrayOutputStream bytes = new ByteArrayOutputStream(0);
    try (JsonGenerator json = JSON.createGenerator(bytes)) {
      body.write(json);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  /** A column's value as a string, without decoding it. */
  static void string(JsonGenerator json, Row row, int column) throws IOException {
    json.writeUTF8String(row.array(column), row.offset(column), row.length(column));
  }

  static boolean isFinite(String number) {
    return Character.isDigit(number.charAt(number.length() - 1));
  }
}
