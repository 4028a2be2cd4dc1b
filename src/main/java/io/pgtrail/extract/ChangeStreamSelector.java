package io.pgtrail.extract;

import io.pgtrail.extract.pgoutput.ChangeFeed;
import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.pgoutput.ReplicationStream;
import io.pgtrail.extract.pgoutput.SpoolingFeed;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Outage;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.GroupRun;
import io.pgtrail.runtime.Mailbox;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Opens the feed that suits the moment: batches for a backlog, and otherwise the stream, with or
 * without its spools.
 */
final class ChangeStreamSelector {
  private static final Duration RELEASE_TIMEOUT = Duration.ofSeconds(2);

  private final GroupRun run;
  private final Endpoint endpoint;
  private final String slotName;
  private final boolean streamsOpenTransactions;
  private final BacklogPolicy catchUp = new BacklogPolicy();
  private boolean inBatches;

  ChangeStreamSelector(
      GroupRun run, Endpoint endpoint, String slotName, boolean streamsOpenTransactions) {
    this.run = run;
    this.endpoint = endpoint;
    this.slotName = slotName;
    this.streamsOpenTransactions = streamsOpenTransactions;
    run.mailbox().on("SPOOLED", unused -> Mailbox.Reply.of(""));
  }

  /** At the start of a session: the last may have ended in any way. */
  void reset() {
    inBatches = false;
  }

  BacklogPolicy catchUp() {
    return catchUp;
  }

  ChangeFeed open(
      ReplicationConnection replication,
      Connection catalog,
      SourceHistory history,
      Lsn start,
      List<String> publications)
      throws SQLException, IOException {
    Slot slot = history.requireUsableSlot(catalog);
    inBatches = catchUp.begins(catalog, slot, start);
    ChangeFeed feed =
        inBatches
            ? replication.batches(catalog, slotName, start, publications)
            : acquire(replication, catalog, history, start, publications);
    run.notices()
        .tell(
            Code.PROCESS_EVENT,
            "Capturing from "
                + Connections.reached(catalog, endpoint)
                + " through slot "
                + slotName
                + ", at LSN "
                + start
                + (inBatches
                    ? ", in batches until the backlog of "
                        + ((slot.walEnd().value() - start.value()) >> 20)
                        + " MB is read."
                    : "."));
    return feed;
  }

  private ChangeFeed acquire(
      ReplicationConnection replication,
      Connection catalog,
      SourceHistory history,
      Lsn start,
      List<String> publications)
      throws SQLException, IOException {
    int walsender = replication.backendPid();
    ReplicationStream stream =
        replication.stream(slotName, start, publications, streamsOpenTransactions);
    if (history.requireUsableSlot(catalog).activePid() != walsender) {
      // Unless the walsender has failed already, and let go of the slot.
      stream.throwPendingFailure();
      throw new Outage(
          Code.UNREACHABLE,
          "Two connections to " + endpoint + " reached different servers.",
          "Point the login at one server.",
          null);
    }
    stream.confirm(start);
    if (!streamsOpenTransactions) {
      return stream;
    }
    SpoolingFeed spools = new SpoolingFeed(stream, catalog, run.home().resolve("dirtmp"));
    run.mailbox().on("SPOOLED", unused -> Mailbox.Reply.of(String.join("\n", spools.waiting())));
    return spools;
  }

  /** Whether the open feed should end at its next commit, for batches to take over. */
  boolean givesWay() {
    return !inBatches && catchUp.isDue();
  }

  /**
   * After a feed has ended well. A walsender lets go of the slot a moment after its connection is
   * closed.
   */
  void ended(Connection catalog) throws SQLException {
    if (inBatches) {
      catchUp.ended();
    }
    inBatches = false;
    Instant until = Instant.now().plus(RELEASE_TIMEOUT);
    while (!run.stop().isRequested()
        && Instant.now().isBefore(until)
        && Slot.find(catalog, slotName).filter(slot -> slot.activePid() != 0).isPresent()) {
      run.stop().pause(Duration.ofMillis(10));
    }
  }

  /** Words the failure of a session that had got to {@code durable}. */
  Fault failed(SQLException failure, Lsn durable) {
    if (inBatches) {
      return catchUp.failed(failure, endpoint);
    }
    String problem =
        "Database "
            + endpoint.database()
            + " on "
            + endpoint.hosts()
            + " cannot decode the changes after "
            + durable
            + ": "
            + SqlFaults.message(failure)
            + ". ";
    String beginAnew = SourceHistory.beginAnew(run.group().name());
    if (SqlFaults.is(failure, SqlFaults.UNDEFINED_OBJECT)) {
      return new Fault(
          Code.PUBLICATION_MISSING,
          problem
              + "A publication counts only from its creation, and this one was created or renamed after those changes.",
          "Name a publication that existed then. If there is none: " + beginAnew,
          failure);
    }
    if (SqlFaults.isAboutEncoding(failure)) {
      return new Fault(
          Code.ENCODING,
          problem
              + "A value has bytes that are no character of Unicode in the database's encoding, and none is ever put in their place.",
          "Mend or remove such values on the source. The WAL keeps the old ones, so then: "
              + beginAnew,
          failure);
    }

    return SqlFaults.of(failure, endpoint, "read the source's changes");
  }
}
