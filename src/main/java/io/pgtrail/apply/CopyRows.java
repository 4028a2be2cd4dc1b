package io.pgtrail.apply;

import static java.util.stream.Collectors.joining;

import io.pgtrail.change.ByteBuilder;
import io.pgtrail.change.Row;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Inserts rows by COPY, in its text format. */
final class CopyRows {
  private static final int CHUNK_BYTES = 64 * 1024;

  private final Connection connection;
  private final ByteBuilder chunk = new ByteBuilder(2 * CHUNK_BYTES);

  CopyRows(Connection connection) {
    this.connection = connection;
  }

  /** Returns how many rows the server took. The plan must write at least one column. */
  long copy(TablePlan plan, List<Row> rows) throws SQLException {
    String columns = plan.written().stream().map(Field::name).collect(joining(", "));
    int[] indexes = plan.written().stream().mapToInt(Field::index).toArray();
    CopyIn copy =
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyIn("COPY " + plan.target().name().sql() + " (" + columns + ") FROM STDIN");
    chunk.clear();
    for (Row row : rows) {
      for (int i = 0; i < indexes.length; i++) {
        putColumn(copy, row, indexes[i]);
        chunk.putByte(i + 1 < indexes.length ? '\t' : '\n');
      }
      sendIfFull(copy);
    }
    copy.writeToCopy(chunk.array(), 0, chunk.size());
    return copy.endCopy();
  }

  private void putColumn(CopyIn copy, Row row, int column) throws SQLException {
    if (!row.hasValue(column)) {
      chunk.putByte('\\').putByte('N');
      return;
    }
    int end = row.offset(column) + row.length(column);
    // In slices, so that a huge value is never in memory twice.
    for (int start = row.offset(column); start < end; start += CHUNK_BYTES) {
      putEscaped(row.array(column), start, Math.min(end, start + CHUNK_BYTES));
      sendIfFull(copy);
    }
  }

  private void putEscaped(byte[] bytes, int start, int end) {
    int copied = start;
    for (int at = start; at < end; at++) {
      byte b = bytes[at];
      if (b == '\\' || b == '\t' || b == '\n' || b == '\r') {
        chunk
            .put(bytes, copied, at - copied)
            .putByte('\\')
            .putByte(b == '\t' ? 't' : b == '\n' ? 'n' : b == '\r' ? 'r' : b);
        copied = at + 1;
      }
    }
    chunk.put(bytes, copied, end - copied);
  }

  private void sendIfFull(CopyIn copy) throws SQLException {
    if (chunk.size() >= CHUNK_BYTES) {
      copy.writeToCopy(chunk.array(), 0, chunk.size());
      chunk.clear();
    }
  }
}
