package io.pgtrail.extract;

import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.model.GroupName;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Primary;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Follows the timeline of a source server. A primary keeps its timeline until it restarts. A
 * standby switches timelines under a running stream, so it is asked before each checkpoint, on a
 * connection of its own; otherwise the checkpoint could pair an LSN with a timeline that never had
 * it.
 */
final class ServerTimeline implements AutoCloseable {
  private final int atStart;
  private final @Nullable ReplicationConnection standby;

  ServerTimeline(int atStart, Connection catalog, Endpoint server, GroupName group)
      throws SQLException {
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
