package io.pgtrail.extract.pgoutput;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.postgres.Sql;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads back a streamed transaction that has committed, without its aborted subtransactions.
 *
 * <p>It checks each subtransaction with pg_xact_status, because after a reconnect the server can
 * send a subtransaction's rows and never its Stream Abort.
 */
final class Replay {
  private static final int BYTES_PER_QUERY = 4 << 20;

  /**
   * Each 32-bit xid is widened to the xid8 nearest to the current one. "in progress" counts as
   * committed, since a commit can be decoded before it is visible.
   */
  private static final String ABORTED_OR_UNKNOWN =
      """
      SELECT id, status FROM unnest(?::int[]) id,
        LATERAL (SELECT pg_snapshot_xmax(pg_current_snapshot())::text::int8 AS next) latest,
        pg_xact_status((next + (id - next)::bit(32)::int)::text::xid8) status
      WHERE status IS NULL OR status = 'aborted'
      """;

  private final Spool spool;
  private final int xid;
  private final Connection catalog;
  private final Deque<SourceMessage.Streamed> ready = new ArrayDeque<>();
  private Set<Integer> rolledBack = Set.of();

  Replay(Spool spool, int xid, Connection catalog) {
    this.spool = spool;
    this.xid = xid;
    this.catalog = catalog;
  }

  /** Returns the next message, or null after the last. */
  @Nullable SourceMessage next() throws IOException, SQLException {
    while (!ready.isEmpty() || readMore()) {
      SourceMessage.Streamed spooled = ready.remove();
      SourceMessage message = PgOutputDecoder.decode(spooled.content());
      // The server does not resend a Relation message whose subtransaction was aborted.
      if (message instanceof SourceMessage.Relation || !rolledBack.contains(spooled.xid())) {
        return message;
      }
    }
    return null;
  }

  private boolean readMore() throws IOException, SQLException {
    long bytes = 0;
    while (bytes < BYTES_PER_QUERY) {
      SourceMessage.Streamed message = spool.next();
      if (message == null) {
        break;
      }
      bytes += message.content().remaining() + 100;
      ready.add(message);
    }
    int[] subtransactions =
        ready.stream()
            .mapToInt(SourceMessage.Streamed::xid)
            .filter(id -> id != xid && id != 0)
            .distinct()
            .toArray();
    rolledBack =
        subtransactions.length == 0
            ? Set.of()
            : Set.copyOf(
                Sql.query(
                    catalog, ABORTED_OR_UNKNOWN, this::requireKnown, (Object) subtransactions));
    return !ready.isEmpty();
  }

  private int requireKnown(ResultSet row) throws SQLException {
    if (row.getString("status") == null) {
      throw new Fault(
          Code.PROTOCOL,
          "The source no longer knows which savepoints of transaction %s were rolled back."
              .formatted(Integer.toUnsignedString(xid)),
          "Nothing is lost. Put TRANLOGOPTIONS STREAMINGOPTIONS (streaming=off;) in the parameter file, and start the Extract again.");
    }
    return row.getInt("id");
  }
}
