package io.pgtrail.extract.pgoutput;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.log.Diagnostics;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.replication.PGReplicationConnection;
import org.postgresql.replication.ReplicationSlotInfo;
import org.slf4j.Logger;

/** A walsender session, before it streams. */
public final class ReplicationConnection implements AutoCloseable {
  /** This is wal_sender_timeout, which bounds how long a dead session keeps the slot. */
  static final Duration SENDER_TIMEOUT = Connections.SILENCE_LIMIT.dividedBy(2);

  /** The result of IDENTIFY_SYSTEM. */
  public record Identity(SourceId source, int timeline, Lsn walEnd) {}

  private static final Logger LOG = Diagnostics.logger(ReplicationConnection.class);

  private final Connection connection;
  private final PacedSocket socket;

  private ReplicationConnection(Connection connection, PacedSocket socket) {
    this.connection = connection;
    this.socket = socket;
  }

  public static ReplicationConnection open(Endpoint endpoint, String purpose) {
    Connection connection =
        Connections.open(
            endpoint,
            purpose,
            Map.of(
                "replication", "database",
                "assumeMinServerVersion", "9.4",
                "preferQueryMode", "simple",
                "socketFactory", PacedSocket.Factory.class.getName(),
                // With a login timeout the driver connects on another thread, where takeLatest
                // would not find the socket.
                "loginTimeout", "0",
                // Polls have their own timeout, so this one only fires in the middle of a message.
                "socketTimeout", Long.toString(SENDER_TIMEOUT.toSeconds())));
    return new ReplicationConnection(connection, PacedSocket.takeLatest());
  }

  /**
   * A snapshot that has exactly the commits before {@code lsn}. It can be imported while this
   * session lasts and is left idle.
   */
  public record Exported(String snapshot, Lsn lsn) {}

  public static SourceId sourceOf(Endpoint endpoint, String purpose) throws SQLException {
    try (ReplicationConnection replication = open(endpoint, purpose)) {
      return replication.identify().source();
    }
  }

  /**
   * Exports the snapshot of a new temporary slot, which the server drops when this session ends.
   */
  public Exported exportSnapshot(Endpoint endpoint, Notices notices) throws SQLException {
    connection.setNetworkTimeout(Runnable::run, 0);
    String name = "pgtrail_snapshot_" + UUID.randomUUID().toString().substring(0, 8);
    ReplicationSlotInfo slot =
        SlotCreation.run(
            connection,
            endpoint,
            notices,
            () ->
                api()
                    .createReplicationSlot()
                    .logical()
                    .withSlotName(name)
                    .withOutputPlugin("pgoutput")
                    .withTemporaryOption()
                    .make());
    return new Exported(
        requireNonNull(slot.getSnapshotName()), new Lsn(slot.getConsistentPoint().asLong()));
  }

  /** Drops a slot that no session has acquired. A slot that does not exist is no error. */
  public void dropSlot(String slot) throws SQLException {
    try {
      api().dropReplicationSlot(Identifiers.quote(slot));
    } catch (SQLException e) {
      if (!SqlFaults.is(e, SqlFaults.UNDEFINED_OBJECT)) {
        throw e;
      }
    }
  }

  private PGReplicationConnection api() throws SQLException {
    return connection.unwrap(PGConnection.class).getReplicationAPI();
  }

  public Identity identify() throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("IDENTIFY_SYSTEM")) {
      row.next();
      SourceId source =
          new SourceId(Long.parseUnsignedLong(row.getString("systemid")), row.getString("dbname"));
      return new Identity(source, row.getInt("timeline"), Lsn.parse(row.getString("xlogpos")));
    }
  }

  /** Returns the LSN where {@code timeline} forked off {@code earlier}, or null if it did not. */
  public @Nullable Lsn switchPoint(int timeline, int earlier) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("TIMELINE_HISTORY " + timeline)) {
      row.next();
      return row.getString("content")
          .lines()
          .map(line -> line.strip().split("\\s+", 3))
          .filter(fields -> fields[0].equals(Integer.toString(earlier)))
          .map(fields -> Lsn.parse(fields[1]))
          .findFirst()
          .orElse(null);
    }
  }

  public int backendPid() throws SQLException {
    return Connections.backendPid(connection);
  }

  /**
   * Acquires the slot and streams the commits at or after {@code start}. With {@code inProgress},
   * the server streams large transactions while they are in progress.
   */
  public ReplicationStream stream(
      String slot, Lsn start, List<String> publications, boolean inProgress) throws SQLException {
    Sql.execute(connection, "SET wal_sender_timeout = " + SENDER_TIMEOUT.toMillis());
    connection.clearWarnings();
    String protocol = inProgress ? "proto_version '2', streaming 'on'" : "proto_version '1'";
    String command =
        "START_REPLICATION SLOT %s LOGICAL %s (%s, messages 'true', publication_names %s)"
            .formatted(Identifiers.quote(slot), start, protocol, listOf(publications));
    LOG.debug("{}", command);
    return new ReplicationStream(
        connection, connection.unwrap(PGConnection.class).getCopyAPI().copyDual(command), socket);
  }

  static String listOf(List<String> publications) {
    return Sql.literal(publications.stream().map(Identifiers::quote).collect(joining(",")));
  }

  /** Closes without ending the COPY, for which the driver would buffer a whole transaction. */
  @Override
  public void close() {
    Connections.close(connection);
  }
}
