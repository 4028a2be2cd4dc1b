package io.pgtrail.extract;

import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.model.GroupName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * The timeline whose history has all that was read so far. A primary keeps its own until it
 * restarts. A standby changes it under a running stream, so it is asked each time, in a session of
 * its own.
 */
final class Timeline implements AutoCloseable {
  private final int atStart;
  private final @Nullable ReplicationConnection standby;

  Timeline(int atStart, Connection catalog, Endpoint server, GroupName group) throws SQLException {
    this.atStart = atStart;
    this.standby =
        Primary.isStandby(catalog)
            ? ReplicationConnection.open(server, "extract " + group + " timeline")
            : null;
  }

  int current() throws SQLException {
    return standby == null ? atStart : standby.identify().timeline();
  }

  @Override
  public void close() {
    if (standby != null) {
      standby.close();
    }
  }
}
