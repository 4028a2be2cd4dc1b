package io.pgtrail.extract.pgoutput;

import static java.util.stream.Collectors.joining;

import io.pgtrail.model.Identifiers;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/** A walsender session, before it streams. */
public final class ReplicationConnection implements AutoCloseable {
  /** The server gives up on us after this, so a dead session of ours holds the slot no longer. */
  static final Duration SENDER_TIMEOUT = Connections.SILENCE_LIMIT.dividedBy(2);

  /** What the server says of itself. */
  public record Identity(SourceId source, int timeline, Lsn walEnd) {}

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
                // With a login timeout the driver connects on another thread.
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

  /** By a temporary slot, which goes with this session. */
  public Exported exportSnapshot(Endpoint endpoint, Notices notices) throws SQLException {
    connection.setNetworkTimeout(Runnable::run, 0);
    String slot = "pgtrail_snapshot_" + UUID.randomUUID().toString().substring(0, 8);
    return SlotCreation.run(
        connection,
        endpoint,
        notices,
        () -> {
          try (java.sql.Statement statement = connection.createStatement();
              ResultSet row =
                  statement.executeQuery(
                      "CREATE_REPLICATION_SLOT "
                          + slot
                          + " TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT")) {
            row.next();
            return new Exported(
                row.getString("snapshot_name"), Lsn.parse(row.getString("consistent_point")));
          }
        });
  }

  public Identity identify() throws SQLException {
    try (java.sql.Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("IDENTIFY_SYSTEM")) {
      row.next();
      SourceId source =
          new SourceId(Long.parseUnsignedLong(row.getString("systemid")), row.getString("dbname"));
      return new Identity(source, row.getInt("timeline"), Lsn.parse(row.getString("xlogpos")));
    }
  }

  /** Where the history of {@code timeline} left {@code earlier}; null if it never was on it. */
  public @Nullable Lsn switchPoint(int timeline, int earlier) throws SQLException {
    try (java.sql.Statement statement = connection.createStatement();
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
   * Acquires the slot, and streams the commits at or after {@code start}; with {@code early}, large
   * ones before they commit.
   */
  public ReplicationStream stream(String slot, Lsn start, List<String> publications, boolean early)
      throws SQLException {
    Sql.execute(connection, "SET wal_sender_timeout = " + SENDER_TIMEOUT.toMillis());
    connection.clearWarnings();
    String command =
        "START_REPLICATION SLOT "
            + Identifiers.quote(slot)
            + " LOGICAL "
            + start
            + (early ? " (proto_version '2', streaming 'on'" : " (proto_version '1'")
            + ", messages 'true', publication_names "
            + listOf(publications)
            + ")";
    return new ReplicationStream(
        connection, connection.unwrap(PGConnection.class).getCopyAPI().copyDual(command), socket);
  }

  /**
   * Reads the commits at or after {@code start} in batches. {@code catalog} is a second session.
   */
  public SlotBatches batches(Connection catalog, String slot, Lsn start, List<String> publications)
      throws SQLException {
    Connections.endWithClient(connection);
    // A batch is silent until all of it has been decoded.
    connection.setNetworkTimeout(Runnable::run, (int) Connections.SILENCE_LIMIT.toMillis());
    connection.clearWarnings();
    return new SlotBatches(connection, catalog, slot, start, publications);
  }

  static String listOf(List<String> publications) {
    return Sql.literal(publications.stream().map(Identifiers::quote).collect(joining(",")));
  }

  /**
   * Never ends the COPY, for which the driver would read the rest of a transaction into the heap.
   */
  @Override
  public void close() {
    Connections.close(connection);
  }
}
