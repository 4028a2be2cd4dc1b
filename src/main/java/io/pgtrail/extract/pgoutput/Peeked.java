package io.pgtrail.extract.pgoutput;

import io.pgtrail.model.Lsn;
import io.pgtrail.postgres.Sql;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyOut;

/** Reads a slot's messages up to an LSN through the SQL interface, without advancing it. */
public final class Peeked {
  private static final int COPY_HEADER_BYTES = 19;
  private static final int ROW_HEADER_BYTES =
      Short.BYTES + Integer.BYTES + Long.BYTES + Integer.BYTES;

  private final CopyOut copy;
  private long messages;

  public Peeked(Connection connection, String slot, Lsn end, List<String> publications)
      throws SQLException {
    copy =
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyOut(
                "COPY (SELECT lsn, data FROM pg_logical_slot_peek_binary_changes(%s, '%s', NULL, 'proto_version', '1', 'messages', 'true', 'publication_names', %s)) TO STDOUT (FORMAT binary)"
                    .formatted(Sql.literal(slot), end, ReplicationConnection.listOf(publications)));
  }

  /** Returns null at the end, after which the connection is free. */
  public @Nullable SourceMessage next() throws SQLException {
    byte[] row = Frames.read(copy, true);
    int start = (messages == 0 ? COPY_HEADER_BYTES : 0) + ROW_HEADER_BYTES;
    if (row != null && row.length > start) {
      messages++;
      ByteBuffer data = ByteBuffer.wrap(row).position(start);
      return PgOutputDecoder.decode(data).at(data.getLong(start - Integer.BYTES - Long.BYTES));
    }
    // The COPY trailer has arrived, but the server may still report an error after it.
    if (row == null || Frames.read(copy, true) != null) {
      throw PgOutputDecoder.unreadable('?', "a batch does not end as a COPY does");
    }
    return null;
  }

  /** Returns the number of messages read so far. */
  long messages() {
    return messages;
  }
}
