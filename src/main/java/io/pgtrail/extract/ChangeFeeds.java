package io.pgtrail.extract;

import io.pgtrail.config.ExtractParameters;
import io.pgtrail.extract.pgoutput.ChangeFeed;
import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.pgoutput.ReplicationStream;
import io.pgtrail.extract.pgoutput.SpoolDirectory;
import io.pgtrail.extract.pgoutput.SpoolingFeed;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.SqlFaults;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Opens the replication stream, which is spooled to disk if it carries transactions in progress.
 */
final class ChangeFeeds {

  private final GroupName group;
  private final SpoolDirectory spoolDirectory;
  private final Notices notices;

  private final Endpoint endpoint;
  private final String slotName;
  private final ExtractParameters.Streaming streaming;

  private volatile @Nullable SpoolingFeed spooling;

  ChangeFeeds(
      GroupName group,
      Endpoint endpoint,
      String slotName,
      ExtractParameters.Streaming streaming,
      SpoolDirectory spoolDirectory,
      Notices notices) {
    this.group = group;
    this.endpoint = endpoint;
    this.slotName = slotName;
    this.streaming = streaming;
    this.spoolDirectory = spoolDirectory;
    this.notices = notices;
  }

  /** Describes the open transactions that are being spooled to disk. Any thread may call it. */
  List<String> spooledTransactions() {
    SpoolingFeed feed = spooling;
    return feed == null ? List.of() : feed.waiting();
  }

  ChangeFeed open(
      ReplicationConnection replication,
      Connection catalog,
      SourceHistory history,
      Lsn start,
      List<String> publications)
      throws SQLException, IOException {
    boolean streamsOpenTransactions =
        streaming == ExtractParameters.Streaming.ON
            || (streaming == ExtractParameters.Streaming.WHERE_SAFE
                && Connections.decodesSafely(catalog));
    int walsender = replication.backendPid();
    ReplicationStream stream =
        replication.stream(slotName, start, publications, streamsOpenTransactions);
    if (history.requireUsableSlot(catalog).activePid() != walsender) {
      // A walsender that has failed has released the slot too, and its own error is the one to
      // report.
      stream.throwPendingFailure();
      throw new Outage(
          Code.UNREACHABLE,
          "Two connections to " + endpoint + " reached different servers.",
          "Point the login at one server.");
    }

    notices.tell(
        Code.PROCESS_EVENT,
        "Capturing from %s through slot %s, at LSN %s."
            .formatted(history.endpoint(), slotName, start));
    if (!streamsOpenTransactions) {
      return stream;
    }
    SpoolingFeed spools = new SpoolingFeed(stream, catalog, spoolDirectory);
    spooling = spools;
    return spools;
  }

  /** Explains the failure of a session whose checkpoint had reached {@code durable}. */
  Fault failed(SQLException failure, Lsn durable) {

    String problem =
        "Database %s on %s cannot decode the changes after %s: %s. "
            .formatted(endpoint.database(), endpoint.hosts(), durable, SqlFaults.message(failure));
    String reset = SourceHistory.reset(group);
    if (SqlFaults.is(failure, SqlFaults.UNDEFINED_OBJECT)) {
      return new Fault(
          Code.PUBLICATION_MISSING,
          problem
              + "A publication counts only from its creation, and this one was created or renamed after those changes.",
          "Name a publication that existed then. If there is none: " + reset,
          failure);
    }
    if (SqlFaults.isAboutEncoding(failure)) {
      return new Fault(
          Code.ENCODING,
          problem
              + "A value has bytes that are no character of Unicode in the database's encoding, and none is ever put in their place.",
          "Mend or remove such values on the source. The WAL keeps the old ones, so then: " + reset,
          failure);
    }

    return SqlFaults.of(failure, endpoint, "read the source's changes");
  }
}
