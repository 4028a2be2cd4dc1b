package io.pgtrail.target.postgres;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Row;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** One COPY into a table. The connection is busy from the start to {@link #end}. */
public final class CopyRows {
  private final Connection connection;
  private final TablePlan plan;
  private final CopyIn copy;
  private @Nullable CopyEncoder text;

  public CopyRows(Connection connection, String table, TablePlan plan, String options)
      throws SQLException {
    this.connection = connection;
    this.plan = plan;
    plan.searchPath().enter(connection);
    List<Field> fields = plan.written();
    String columns =
        fields.isEmpty() ? "" : fields.stream().map(Field::name).collect(joining(", ", " (", ")"));
    copy =
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyIn("COPY " + table + columns + " FROM STDIN" + options);
  }

  /** Returns the rows as {@link #copy} takes them. */
  public static List<byte[]> encode(TablePlan plan, List<Row> rows) throws SQLException {
    List<byte[]> pieces = new ArrayList<>();
    CopyEncoder text =
        new CopyEncoder(plan, (bytes, length) -> pieces.add(Arrays.copyOf(bytes, length)));
    for (Row row : rows) {
      text.add(row);
    }
    text.flush();
    return pieces;
  }

  /** Returns how many rows the server took. */
  public static long copy(Connection connection, TablePlan plan, List<byte[]> encoded)
      throws SQLException {
    CopyRows into = new CopyRows(connection, plan.target().name().sql(), plan, "");
    for (byte[] piece : encoded) {
      into.copy.writeToCopy(piece, 0, piece.length);
    }
    return into.end();
  }

  public void add(Row row) throws SQLException {
    text().add(row);
  }

  public void addEncoded(byte[] bytes) throws SQLException {
    text().addEncoded(bytes);
  }

  private CopyEncoder text() {
    if (text == null) {
      text = new CopyEncoder(plan, (bytes, length) -> copy.writeToCopy(bytes, 0, length));
    }
    return text;
  }

  /** Returns how many rows the server took. */
  public long end() throws SQLException {
    if (text != null) {
      text.flush();
    }
    long rows = copy.endCopy();
    plan.searchPath().leave(connection);
    return rows;
  }
}
