package io.pgtrail.extract.pgoutput;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.Micros;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.SqlFaults;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyDual;
import org.postgresql.util.PSQLException;

/**
 * The stream of a slot. It reports to the server only the LSN that {@link #confirm} was given. One
 * thread polls, and any may {@link #sendKeepalive}.
 *
 * <p>It uses CopyDual because PGReplicationStream hides keepalives, even with automatic flush off.
 * Extract could then not tell a dead connection from an idle one, nor see that a server is waiting
 * to shut down. DriverContractIT shows both.
 */
public final class ReplicationStream implements ChangeFeed {
  private static final String CONNECTION_FAILURE = "08006";

  /** How often {@link #sendKeepalive} is due. */
  public static final Duration STATUS_INTERVAL = ReplicationConnection.SENDER_TIMEOUT.dividedBy(6);

  private static final int DATA_HEADER_BYTES = 25;
  private static final int KEEPALIVE_BYTES = 18;
  private static final int STATUS_BYTES = 34;

  private final Connection connection;
  private final CopyDual copy;
  private final PacedSocket socket;
  private Lsn confirmed = Lsn.ZERO;
  private long waitedMillis;
  private boolean inBlock;

  ReplicationStream(Connection connection, CopyDual copy, PacedSocket socket) {
    this.connection = connection;
    this.copy = copy;
    this.socket = socket;
  }

  @Override
  public @Nullable SourceMessage poll(int waitMillis, boolean backlog) throws SQLException {
    socket.expect(waitMillis, backlog);
    byte[] frame;
    try {
      frame = Frames.read(copy, false);
    } catch (SQLException e) {
      throw asLostConnection(e);
    }
    if (frame == null) {
      waitedMillis += waitMillis;
      if (waitedMillis > Connections.SILENCE_LIMIT.toMillis() || !copy.isActive()) {
        long seconds = Connections.SILENCE_LIMIT.toSeconds();
        throw new SQLException(
            "the stream has ended, or was silent for " + seconds + " s", CONNECTION_FAILURE);
      }
      return null;
    }
    waitedMillis = 0;
    if (frame.length > DATA_HEADER_BYTES && frame[0] == 'w') {
      ByteBuffer data = ByteBuffer.wrap(frame).position(DATA_HEADER_BYTES);
      SourceMessage message =
          inBlock ? PgOutputDecoder.decodeInBlock(data) : PgOutputDecoder.decode(data);
      inBlock =
          message instanceof SourceMessage.StreamStart || message instanceof SourceMessage.Streamed;
      return message.at(data.getLong(1));
    }
    if (frame.length == KEEPALIVE_BYTES && frame[0] == 'k') {
      return new SourceMessage.Keepalive(
          new Lsn(ByteBuffer.wrap(frame).getLong(1)), frame[KEEPALIVE_BYTES - 1] != 0);
    }
    throw PgOutputDecoder.unreadable(
        frame.length == 0 ? '?' : (char) frame[0], "it is no frame of the replication protocol");
  }

  /**
   * Discards messages for two seconds, so that an error from the server is thrown instead of a
   * vaguer one.
   */
  public void throwPendingFailure() throws SQLException {
    for (Instant until = Instant.now().plusSeconds(2); Instant.now().isBefore(until); ) {
      poll(100, false);
    }
  }

  @Override
  public List<SQLWarning> takeWarnings() throws SQLException {
    return Frames.takeWarnings(connection);
  }

  @Override
  public synchronized void confirm(Lsn durable) throws SQLException {
    confirmed = durable;
    sendStatus(confirmed, confirmed, false);
  }

  /**
   * Without a flush position, the server goes by the one that was written, and leaves the slot
   * alone.
   */
  @Override
  public synchronized void acknowledge(Lsn received) throws SQLException {
    sendStatus(received, Lsn.ZERO, false);
  }

  /** Repeats the last confirmation to prevent wal_sender_timeout, and requests a reply. */
  @Override
  public synchronized void sendKeepalive() throws SQLException {
    sendStatus(confirmed, confirmed, true);
  }

  private void sendStatus(Lsn written, Lsn flushed, boolean wantsReply) throws SQLException {
    ByteBuffer status = ByteBuffer.allocate(STATUS_BYTES).put((byte) 'r');
    status.putLong(written.value()).putLong(flushed.value()).putLong(flushed.value());
    status
        .putLong(Micros.of(Instant.now()) - PgOutputDecoder.EPOCH_MICROS)
        .put((byte) (wantsReply ? 1 : 0));
    if (!copy.isActive()) {
      throw new SQLException("the server has ended the stream", CONNECTION_FAILURE);
    }
    try {
      copy.writeToCopy(status.array(), 0, STATUS_BYTES);
      copy.flushCopy();
    } catch (SQLException e) {
      throw asLostConnection(e);
    }
  }

  /**
   * Once one thread has met the end of the stream, the driver tells the other only that the COPY is
   * inactive, with a SQLSTATE that would stop the Extract for good.
   */
  private static SQLException asLostConnection(SQLException failure) {
    return failure instanceof PSQLException error
            && error.getServerErrorMessage() == null
            && SqlFaults.is(error, SqlFaults.WRONG_STATE)
        ? new SQLException("the server has ended the stream", CONNECTION_FAILURE, failure)
        : failure;
  }
}
