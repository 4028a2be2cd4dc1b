package io.pgtrail.target.postgres;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Row;
import java.sql.SQLException;

/**
 * Writes rows in COPY's text format, in pieces, so that a huge value needs no array of its size.
 */
final class CopyEncoder {
  private static final int PIECE_BYTES = 64 * 1024;

  /** Takes the first {@code length} bytes, and must not keep the array. */
  @FunctionalInterface
  interface Output {
    void write(byte[] bytes, int length) throws SQLException;
  }

  private final ByteBuilder piece = new ByteBuilder(2 * PIECE_BYTES);
  private final int[] indexes;
  private final Output output;

  CopyEncoder(TablePlan plan, Output output) {
    this.indexes = plan.written().stream().mapToInt(Field::index).toArray();
    this.output = output;
  }

  void add(Row row) throws SQLException {
    for (int i = 0; i < indexes.length; i++) {
      if (i > 0) {
        piece.putByte('\t');
      }
      putColumn(row, indexes[i]);
    }
    piece.putByte('\n');
    flushIfFull();
  }

  void addEncoded(byte[] bytes) throws SQLException {
    for (int start = 0; start < bytes.length; start += PIECE_BYTES) {
      piece.put(bytes, start, Math.min(PIECE_BYTES, bytes.length - start));
      flushIfFull();
    }
  }

  private void putColumn(Row row, int column) throws SQLException {
    if (!row.hasValue(column)) {
      piece.putByte('\\').putByte('N');
      return;
    }
    int end = row.offset(column) + row.length(column);
    for (int start = row.offset(column); start < end; start += PIECE_BYTES) {
      putEscaped(row.array(column), start, Math.min(end, start + PIECE_BYTES));
      flushIfFull();
    }
  }

  private void putEscaped(byte[] bytes, int start, int end) {
    int copied = start;
    for (int at = start; at < end; at++) {
      byte b = bytes[at];
      if (b == '\\' || b == '\t' || b == '\n' || b == '\r') {
        piece
            .put(bytes, copied, at - copied)
            .putByte('\\')
            .putByte(b == '\t' ? 't' : b == '\n' ? 'n' : b == '\r' ? 'r' : b);
        copied = at + 1;
      }
    }
    piece.put(bytes, copied, end - copied);
  }

  private void flushIfFull() throws SQLException {
    if (piece.size() >= PIECE_BYTES) {
      flush();
    }
  }

  void flush() throws SQLException {
    output.write(piece.array(), piece.size());
    piece.clear();
  }
}
