package io.pgtrail.migrate.snapshot;

import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An exported snapshot, which any number of sessions can import for as long as this is open. */
public final class Snapshot implements AutoCloseable {
  private final Connection exporter;
  private final String name;
  private final Lsn lsn;
  private final Map<Long, String> labelVersions;
  private final Instant time = Instant.now();

  private Snapshot(Connection exporter, @Nullable String imported, Lsn lsn) throws SQLException {
    this.exporter = exporter;
    this.lsn = lsn;
    Sql.execute(
        exporter,
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
            + (imported == null ? "" : "; SET TRANSACTION SNAPSHOT " + Sql.literal(imported)));
    name = Sql.string(exporter, "SELECT pg_export_snapshot()");
    labelVersions = labelVersions(exporter);
  }

  /**
   * Takes a snapshot with exactly the commits before its {@link #lsn}. Only creating a replication
   * slot gives such an LSN, and that slot is dropped before this returns.
   */
  public static Snapshot atKnownLsn(Endpoint endpoint, String purpose, Notices notices) {
    Connection exporter = Connections.open(endpoint, purpose + " snapshot");
    try (ReplicationConnection replication =
        ReplicationConnection.open(endpoint, purpose + " slot")) {
      ReplicationConnection.Exported exported = replication.exportSnapshot(endpoint, notices);
      return new Snapshot(exporter, exported.snapshot(), exported.lsn());
    } catch (SQLException | RuntimeException e) {
      Connections.discard(exporter);
      throw e instanceof SQLException failure
          ? SqlFaults.of(failure, endpoint, "take a snapshot")
          : Fault.of(e);
    }
  }

  public static Snapshot now(Endpoint endpoint, String purpose) {
    Connection exporter = Connections.open(endpoint, purpose + " snapshot");
    try {
      return new Snapshot(exporter, null, Lsn.ZERO);
    } catch (SQLException e) {
      Connections.discard(exporter);
      throw SqlFaults.of(e, endpoint, "take a snapshot");
    }
  }

  private static Map<Long, String> labelVersions(Connection connection) throws SQLException {
    String sql = "SELECT oid, xmin::text FROM pg_enum";
    return Sql.map(connection, sql, row -> row.getLong(1), row -> row.getString(2));
  }

  /** Returns false if a session outside the snapshot sees that an enum label was renamed since. */
  boolean hasLabelsOf(Connection connection) throws SQLException {
    return labelVersions(connection).entrySet().stream()
        .allMatch(
            now -> labelVersions.getOrDefault(now.getKey(), now.getValue()).equals(now.getValue()));
  }

  /** Returns the id, with its epoch, before which every transaction had ended. */
  public long horizon() throws SQLException {
    return Long.parseLong(
        Sql.string(exporter, "SELECT pg_snapshot_xmin(pg_current_snapshot())::text"));
  }

  public Lsn lsn() {
    return lsn;
  }

  /** Returns the transaction that the snapshot's rows belong to, for expressions and in files. */
  public Event.Begin transaction() {
    return Event.Begin.ofSnapshot(lsn, time);
  }

  /** Begins a transaction that sees it, on a connection that is not in autocommit. */
  public void enter(Connection connection) throws SQLException {
    connection.rollback();
    Sql.execute(
        connection,
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT "
            + Sql.literal(name));
  }

  @Override
  public void close() {
    Connections.close(exporter);
  }
}
