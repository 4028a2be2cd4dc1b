package io.pgtrail.migrate.snapshot;

import io.pgtrail.postgres.Connections;
import java.sql.Connection;
import java.sql.SQLException;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyOut;

/**
 * Moves the result of a query from one server into a table of another, as text and without holding
 * it.
 */
public final class CopyPipe {
  private CopyPipe() {}

  /** {@code table} is SQL, and may list columns. A failure closes both connections. */
  public static void run(Connection source, String query, Connection target, String table)
      throws SQLException {
    try {
      CopyOut out =
          source.unwrap(PGConnection.class).getCopyAPI().copyOut("COPY (" + query + ") TO STDOUT");
      CopyIn in =
          target.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY " + table + " FROM STDIN");
      for (byte[] row = out.readFromCopy(); row != null; row = out.readFromCopy()) {
        in.writeToCopy(row, 0, row.length);
      }
      in.endCopy();
    } catch (SQLException e) {
      // A connection that is left in a COPY would block whoever uses it next.
      Connections.discard(source);
      Connections.discard(target);
      throw e;
    }
  }
}
