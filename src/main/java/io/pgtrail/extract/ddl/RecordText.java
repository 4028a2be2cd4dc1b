package io.pgtrail.extract.ddl;

import io.pgtrail.extract.pgoutput.PgOutputDecoder;
import io.pgtrail.model.Row;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Reads rows as the server writes records: {@code (1,"a ""b""",)}, with NULL as nothing. */
final class RecordText {
  private RecordText() {}

  /** Parses the records that are concatenated in one column's value. */
  static List<Row> parseAll(Row holder, int column, int columns) {
    byte[] text =
        Arrays.copyOfRange(
            holder.array(column),
            holder.offset(column),
            holder.offset(column) + holder.length(column));
    ByteBuffer buffer = ByteBuffer.wrap(text);
    List<Row> rows = new ArrayList<>();
    try {
      for (int at = 0; at < text.length; at += columns == 0 ? 2 : 1) {
        Row.Builder row = new Row.Builder(columns);
        for (int field = 0; field < columns; field++) {
          int start = ++at;
          int end = start;
          for (boolean quoted = false; quoted || (text[at] != ',' && text[at] != ')'); at++) {
            if (text[at] == '"' && !(quoted && text[at + 1] == '"')) {
              quoted = !quoted;
            } else {
              at += text[at] == '"' || text[at] == '\\' ? 1 : 0;
              text[end++] = text[at];
            }
          }
          if (at == start) {
            row.nullValue();
          } else {
            row.value(buffer.position(start), end - start);
          }
        }
        rows.add(row.build());
      }
    } catch (IndexOutOfBoundsException e) {
      throw PgOutputDecoder.unreadable('I', "rows in the DDL log are cut short");
    }
    return rows;
  }
}
