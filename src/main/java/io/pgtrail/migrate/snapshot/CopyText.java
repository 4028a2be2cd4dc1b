package io.pgtrail.migrate.snapshot;

import io.pgtrail.model.Row;
import java.nio.ByteBuffer;

/** Reads the text format of COPY, as the server writes it. */
public final class CopyText {
  private static final String ESCAPED = "bfnrtv";
  private static final String MEANT = "\b\f\n\r\t\u000B";

  private CopyText() {}

  /** Undoes the escapes in the line itself, which the row then refers to. */
  public static Row parse(byte[] line, int columns) {
    Row.Builder row = new Row.Builder(columns);
    ByteBuffer buffer = ByteBuffer.wrap(line);
    for (int column = 0, at = 0; column < columns; column++, at++) {
      if (line[at] == '\\' && line[at + 1] == 'N') {
        row.nullValue();
        at += 2;
        continue;
      }
      int start = at;
      int end = at;
      for (byte b = line[at]; b != '\t' && b != '\n'; b = line[++at]) {
        if (b == '\\') {
          int known = ESCAPED.indexOf(line[++at]);
          b = known < 0 ? line[at] : (byte) MEANT.charAt(known);
        }
        line[end++] = b;
      }
      row.value(buffer.position(start), end - start);
    }
    return row.build();
  }
}
