package io.pgtrail.extract.pgoutput;

import io.pgtrail.model.Lsn;
import java.io.Closeable;
import java.io.IOException;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A slot's messages, from some position on. The slot hears only what {@link #confirm} is given. */
public interface ChangeFeed extends Closeable {
  /**
   * The next message; null if none begins to arrive in that time.
   *
   * @param backlog whether the source is known to have more, so that throughput counts, not delay
   */
  @Nullable SourceMessage poll(int waitMillis, boolean backlog) throws SQLException, IOException;

  /** Lets the server forget all that committed before this LSN. */
  void confirm(Lsn durable) throws SQLException;

  /**
   * Tells the server that all before this LSN has arrived, which it waits for to shut down. The
   * slot stays.
   */
  void acknowledge(Lsn received) throws SQLException;

  /** Tells the server, from any thread, that we are still here. */
  void sendKeepalive() throws SQLException;

  /** The warnings that the server has sent since the last call. */
  List<SQLWarning> takeWarnings() throws SQLException;

  /** Leaves the session to its owner. */
  @Override
  default void close() throws IOException {}
}
