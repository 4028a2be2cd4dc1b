package io.pgtrail.target.postgres;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Row;
import io.pgtrail.postgres.SearchPath;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Inserts rows by COPY, in its text format. */
public final class CopyRows {
  private static final int CHUNK_BYTES = 64 * 1024;

  private final Connection connection;
  private final ByteBuilder chunk = new ByteBuilder(2 * CHUNK_BYTES);
  private @Nullable CopyIn copy;
  private SearchPath searchPath = SearchPath.NONE;
  private int[] indexes = {};

  public CopyRows(Connection connection) {
    this.connection = connection;
  }

  /** Returns how many rows the server took. */
  public long copy(TablePlan plan, List<Row> rows) throws SQLException {
    begin(plan.target().name().sql(), plan, "");
    for (Row row : rows) {
      add(row);
    }
    return end();
  }

  public void begin(String table, TablePlan plan, String options) throws SQLException {
    List<Field> fields = plan.written();
    searchPath = plan.searchPath();
    searchPath.enter(connection);
    indexes = fields.stream().mapToInt(Field::index).toArray();
    String columns =
        fields.isEmpty() ? "" : fields.stream().map(Field::name).collect(joining(", ", " (", ")"));
    copy =
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyIn("COPY " + table + columns + " FROM STDIN" + options);
    chunk.clear();
  }

  public void add(Row row) throws SQLException {
    for (int i = 0; i < indexes.length; i++) {
      if (i > 0) {
        chunk.putByte('\t');
      }
      putColumn(row, indexes[i]);
    }
    chunk.putByte('\n');
    sendIfFull();
  }

  public void addEncoded(byte[] bytes, int length) throws SQLException {
    for (int start = 0; start < length; start += CHUNK_BYTES) {
      chunk.put(bytes, start, Math.min(CHUNK_BYTES, length - start));
      sendIfFull();
    }
  }

  /** Returns how many rows the server took. */
  public long end() throws SQLException {
    requireNonNull(copy).writeToCopy(chunk.array(), 0, chunk.size());
    long rows = copy.endCopy();
    searchPath.leave(connection);
    return rows;
  }

  private void putColumn(Row row, int column) throws SQLException {
    if (!row.hasValue(column)) {
      chunk.putByte('\\').putByte('N');
      return;
    }
    int end = row.offset(column) + row.length(column);
    // The value is sent in slices, so that a huge one is never in memory twice.
    for (int start = row.offset(column); start < end; start += CHUNK_BYTES) {
      putEscaped(row.array(column), start, Math.min(end, start + CHUNK_BYTES));
      sendIfFull();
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

  private void sendIfFull() throws SQLException {
    if (chunk.size() >= CHUNK_BYTES) {
      requireNonNull(copy).writeToCopy(chunk.array(), 0, chunk.size());
      chunk.clear();
    }
  }
}
