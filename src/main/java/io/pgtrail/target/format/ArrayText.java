package io.pgtrail.target.format;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Reads an array as the server writes it. */
final class ArrayText {
  /** Takes its parts from left to right. */
  interface Visitor {
    void open(int depth) throws IOException;

    void element(@Nullable String text) throws IOException;

    void close() throws IOException;
  }

  private ArrayText() {}

  static void read(String text, char delimiter, Visitor visitor) throws IOException {
    int depth = 0;
    // Lower bounds other than 1 stand before the first brace.
    for (int at = text.indexOf('{'); at < text.length(); at++) {
      char c = text.charAt(at);
      if (c == '{') {
        visitor.open(++depth);
      } else if (c == '}') {
        depth--;
        visitor.close();
      } else if (c == '"') {
        StringBuilder element = new StringBuilder();
        while (text.charAt(++at) != '"') {
          element.append(text.charAt(text.charAt(at) == '\\' ? ++at : at));
        }
        visitor.element(element.toString());
      } else if (c != delimiter) {
        int start = at;
        while (text.charAt(at + 1) != delimiter && text.charAt(at + 1) != '}') {
          at++;
        }
        String element = text.substring(start, at + 1);
        visitor.element(element.equals("NULL") ? null : element);
      }
    }
  }
}
