package io.pgtrail.apply;

import io.pgtrail.change.Lsn;
import io.pgtrail.sink.Checkpoint;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * The second cursor, which brings freshly loaded tables up to the Replicat. Its place is the LSN in
 * their states. They go LIVE under the checkpoint's lock, in the commit that takes that LSN to the
 * checkpoint or past it; from there the Replicat applies exactly what this cursor has not.
 */
final class CatchUpCursor implements Cursor {
  /** This near, it keeps the Replicat waiting for a batch, or it might chase it for ever. */
  private static final long NEAR_BYTES = 64L << 20;

  private final Connection connection;
  private final CheckpointTable table;
  private final Control control;
  private boolean isNear = true;
  private boolean finished;

  CatchUpCursor(Connection connection, CheckpointTable table, Control control) {
    this.connection = connection;
    this.table = table;
    this.control = control;
  }

  @Override
  public @Nullable Checkpoint read() throws SQLException {
    finished = control.merge();
    return null;
  }

  @Override
  public boolean lock() throws SQLException {
    if (isNear) {
      control.lock();
    } else {
      table.sign(connection);
    }
    return false;
  }

  @Override
  public @Nullable Lsn hold() {
    return null;
  }

  @Override
  public void move(Checkpoint next) throws SQLException {
    control.states().advance(next.lsn());
    finished = isNear && control.merge();
    isNear = control.applied().value() - next.lsn().value() < NEAR_BYTES;
  }

  @Override
  public boolean isFinished() {
    return finished;
  }
}
