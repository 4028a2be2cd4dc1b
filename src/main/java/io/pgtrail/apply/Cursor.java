package io.pgtrail.apply;

import io.pgtrail.change.Lsn;
import io.pgtrail.sink.Checkpoint;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * What records on the target how far a session has applied. It moves in the transaction that holds
 * the data.
 */
interface Cursor {
  /** Null if there is nothing yet. */
  @Nullable Checkpoint read() throws SQLException;

  /** Opens a batch. Returns whether the tables' states may have changed since the last one. */
  boolean lock() throws SQLException;

  /**
   * In an open batch: the commit LSN from which nothing may be applied for now; null if all may.
   */
  @Nullable Lsn hold();

  /** The caller commits next, and closes the session if that fails. */
  void move(Checkpoint next) throws SQLException;

  default boolean isFinished() {
    return false;
  }
}
