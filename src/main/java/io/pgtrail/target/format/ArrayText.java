package io.pgtrail.target.format;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.IOException;

/**
 * Translates the text of a PostgreSQL array to JSON.
 *
 * @param hasSchema whether a Connect schema describes it, which allows only one dimension
 */
record ArrayText(DebeziumType elements, char delimiter, boolean hasSchema) {
  void write(JsonGenerator json, String text) throws IOException {
    int depth = 0;
    // The lower bounds that may precede the first brace are skipped.
    for (int at = text.indexOf('{'); at < text.length(); at++) {
      char c = text.charAt(at);
      if (c == '{') {
        if (++depth > 1 && hasSchema) {
          throw new Refusal(
              "2202E", // array_subscript_error
              "it has an array of several dimensions, which its schema cannot say",
              "Leave SCHEMAS out, or make that column a string by COLMAP: see docs/events.md.");
        }
        json.writeStartArray();
      } else if (c == '}') {
        depth--;
        json.writeEndArray();
      } else if (c == '"') {
        StringBuilder element = new StringBuilder();
        while (text.charAt(++at) != '"') {
          element.append(text.charAt(text.charAt(at) == '\\' ? ++at : at));
        }
        elements.write(json, element.toString());
      } else if (c != delimiter) {
        int start = at;
        while (text.charAt(at + 1) != delimiter && text.charAt(at + 1) != '}') {
          at++;
        }
        String element = text.substring(start, at + 1);
        if (element.equals("NULL")) {
          json.writeNull();
        } else {
          elements.write(json, element);
        }
      }
    }
  }
}
