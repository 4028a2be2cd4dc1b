package io.pgtrail.extract.pgoutput;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.postgres.Connections;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Sql;
import io.pgtrail.postgres.SqlFaults;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Proxy;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.replication.LogSequenceNumber;
import org.postgresql.replication.PGReplicationConnection;
import org.postgresql.replication.PGReplicationStream;

/**
 * Pins what the driver does on a replication connection. Some tests cover internals that pgtrail
 * relies on. The others show why the stream and a permanent slot's creation bypass the driver's
 * replication API; if one of those fails after an upgrade, that API may have become sufficient.
 */
class DriverContractIT {
  private static final Notices SILENT = (code, text) -> {};

  /** The default pool can have a single thread, and these tasks wait for each other. */
  private static final Executor OWN_THREAD = work -> Daemons.start("contract", work);

  /** It is private, because other tests' WAL would cause keepalives, and one test shuts it down. */
  private static Server server;

  private final String slot = Server.uniqueName("contract");
  private final Database database = server.createDatabase(slot);
  private final Endpoint endpoint = at(server.port());

  @BeforeAll
  static void startServer() {
    server = Server.atLeast(17, "autovacuum = off");
  }

  @AfterAll
  static void stopServer() {
    server.close();
  }

  private Endpoint at(int port) {
    return Endpoint.parse("postgres@127.0.0.1:" + port + "/" + slot, null, Map.of());
  }

  private static Connection walsender(Endpoint endpoint) {
    return Connections.open(
        endpoint, "contract", Map.of("replication", "database", "preferQueryMode", "simple"));
  }

  private static PGReplicationConnection api(Connection walsender) throws SQLException {
    return walsender.unwrap(PGConnection.class).getReplicationAPI();
  }

  private void createSlot() {
    database.run(
        "CREATE PUBLICATION p",
        "SELECT pg_create_logical_replication_slot('" + slot + "', 'pgoutput')");
  }

  private PGReplicationStream driversStream(Connection walsender) throws SQLException {
    return api(walsender)
        .replicationStream()
        .logical()
        .withSlotName(slot)
        .withAutomaticFlush(false)
        .withSlotOption("proto_version", 1)
        .withSlotOption("publication_names", "p")
        .start();
  }

  private ReplicationStream ownStream(ReplicationConnection replication) throws SQLException {
    return replication.stream(slot, Lsn.ZERO, List.of("p"), false);
  }

  private String ofSlot(String column) {
    return database.query(
        "SELECT " + column + " FROM pg_replication_slots WHERE slot_name = '" + slot + "'");
  }

  /**
   * Without PacedSocket's recognition of it, the driver's poll ends after 1 ms, and an idle Extract
   * spins.
   */
  @Test
  void aPollWaitsAsLongAsItIsAskedTo() throws SQLException {
    createSlot();
    try (ReplicationConnection replication = ReplicationConnection.open(endpoint, "contract")) {
      ReplicationStream stream = ownStream(replication);
      long start;
      do {
        start = System.nanoTime();
      } while (stream.poll(700, false) != null);
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .isBetween(Duration.ofMillis(690), ReplicationConnection.SENDER_TIMEOUT.dividedBy(3));

      // A poll that has timed out must leave the COPY usable, and an arriving message must end a
      // poll.
      stream.sendKeepalive();
      assertThat(stream.poll(60_000, false)).isInstanceOf(SourceMessage.Keepalive.class);
    }
  }

  /**
   * Extract gives up a connection that stays open but is dead, and needs to see the server's
   * replies for that.
   */
  @Test
  void theDriversStreamLooksTheSameWhetherOrNotTheServerAnswers() throws IOException, SQLException {
    createSlot();
    try (Proxy proxy = new Proxy(server.port());
        Connection walsender = walsender(at(proxy.port()))) {
      PGReplicationStream stream = driversStream(walsender);
      AtomicInteger keepalives = new AtomicInteger();
      proxy.cutBefore(
          bytes -> {
            keepalives.addAndGet(bytes.length > 5 && bytes[0] == 'd' && bytes[5] == 'k' ? 1 : 0);
            return false;
          });
      Callable<List<Object>> ping =
          () -> {
            stream.forceUpdateStatus();
            return Arrays.asList(
                stream.readPending(), stream.isClosed(), stream.getLastReceiveLSN());
          };
      Installation.await()
          .alias("answers that leave no trace in the API")
          .until(
              () -> {
                List<Object> before = ping.call();
                int answered = keepalives.get() + 3;
                Installation.await()
                    .until(() -> ping.call() != null && keepalives.get() >= answered);
                return ping.call().equals(before);
              });

      proxy.forgetAll();
      assertThat(Scratch.unchecked(ping))
          .as("the same, from a dead connection")
          .startsWith(null, false);
    }
  }

  /**
   * A server that shuts down asks for a reply until the client has confirmed the end of its WAL.
   */
  @Test
  void theDriversStreamHidesTheRequestThatAShutdownWaitsOn() throws IOException, SQLException {
    createSlot();
    CompletableFuture<Void> heldUp;
    try (Proxy proxy = new Proxy(server.port());
        Connection walsender = walsender(at(proxy.port()))) {
      PGReplicationStream stream = driversStream(walsender);
      stream.setFlushedLSN(LogSequenceNumber.valueOf(ofSlot("confirmed_flush_lsn")));
      stream.forceUpdateStatus();
      AtomicInteger requests = new AtomicInteger();
      proxy.cutBefore(
          bytes -> {
            requests.addAndGet(bytes.length == 23 && bytes[5] == 'k' && bytes[22] == 1 ? 1 : 0);
            return false;
          });
      heldUp = shutDownWithUnconfirmedWal();

      // The driver answers each request itself with the old position, and the server asks again at
      // once.
      CompletableFuture<Void> reading =
          CompletableFuture.runAsync(
              () ->
                  Scratch.unchecked(
                      () -> {
                        while (requests.get() < 100) {
                          assertThat(stream.readPending()).isNull();
                        }
                        return null;
                      }),
              OWN_THREAD);
      Installation.await().until(() -> requests.get() >= 100 || reading.isDone());
      assertThat(requests).hasValueGreaterThanOrEqualTo(100);
      assertThat(heldUp).isNotDone();
      proxy.cutAll();
    }
    heldUp.join();
    server.start();

    try (ReplicationConnection replication = ReplicationConnection.open(endpoint, "contract")) {
      ReplicationStream stream = ownStream(replication);
      stream.confirm(Lsn.parse(ofSlot("confirmed_flush_lsn")));
      CompletableFuture<Void> stopped = shutDownWithUnconfirmedWal();
      Installation.await()
          .ignoreExceptionsInstanceOf(SQLException.class)
          .until(
              () -> {
                if (!stopped.isDone()
                    && stream.poll(100, false) instanceof SourceMessage.Keepalive keepalive
                    && keepalive.wantsReply()) {
                  stream.confirm(keepalive.lsn());
                }
                return stopped.isDone();
              });
      stopped.join();
    }
    server.start();
  }

  private CompletableFuture<Void> shutDownWithUnconfirmedWal() {
    server.database("postgres").run("CREATE TABLE " + Server.uniqueName("elsewhere") + " ()");
    return CompletableFuture.runAsync(() -> server.stop("fast"), OWN_THREAD);
  }

  /**
   * The API cannot turn off the export of a snapshot, which has room for only so many running xids.
   */
  @Test
  void theApiCannotCreateASlotBesideManySubtransactions_andTheSqlFunctionCan() throws SQLException {
    try (Connection walsender = walsender(endpoint);
        Connection session = database.connect()) {
      assertThatThrownBy(
              () ->
                  createBesideSubtransactions(
                      () ->
                          api(walsender)
                              .createReplicationSlot()
                              .logical()
                              .withSlotName(slot)
                              .withOutputPlugin("pgoutput")
                              .make()))
          .hasMessageContaining("initial slot snapshot too large");
      createBesideSubtransactions(
          () ->
              Sql.string(
                  session, "SELECT pg_create_logical_replication_slot(?, 'pgoutput')", slot));
    }
    assertThat(ofSlot("confirmed_flush_lsn")).isNotEmpty();
  }

  /**
   * A new slot waits for two rounds of open transactions. One that begins later is still running
   * when it becomes consistent.
   */
  private void createBesideSubtransactions(Callable<?> create) throws SQLException {
    try (Connection first = database.connect();
        Connection second = database.connect();
        Connection third = database.connect()) {
      Sql.execute(first, "BEGIN; SELECT pg_current_xact_id()");
      CompletableFuture<?> creation =
          CompletableFuture.runAsync(() -> Scratch.unchecked(create), OWN_THREAD);
      awaitSlotBlockedBy(first);
      Sql.execute(second, "BEGIN; SELECT pg_current_xact_id()");
      Sql.execute(first, "COMMIT");
      awaitSlotBlockedBy(second);
      Sql.execute(
          third,
          "BEGIN; CREATE TABLE busy ();"
              + "SAVEPOINT s; INSERT INTO busy DEFAULT VALUES;".repeat(500));
      database.run("CREATE TABLE " + Server.uniqueName("later") + " ()");
      Sql.execute(second, "COMMIT");
      creation.join();
    }
  }

  private void awaitSlotBlockedBy(Connection blocker) throws SQLException {
    String isBlocked = Connections.backendPid(blocker) + " = ANY (pg_blocking_pids(active_pid))";
    Installation.await().until(() -> ofSlot(isBlocked).equals("t"));
  }

  @Test
  void theApiCannotAskForAFailoverSlot() throws SQLException {
    try (Connection walsender = walsender(endpoint)) {
      var builder = api(walsender).createReplicationSlot().logical();
      assertThat(builder.getClass().getMethods())
          .noneMatch(method -> method.getName().matches("(?i).*failover.*"));
      builder.withSlotName(slot).withOutputPlugin("pgoutput").make();
    }
    assertThat(ofSlot("failover")).isEqualTo("f");
  }

  @Test
  void aSnapshotIsExportedByATemporarySlot() throws SQLException {
    database.run("CREATE TABLE t AS SELECT 1 AS n");
    String slots = "SELECT temporary FROM pg_replication_slots WHERE database = current_database()";
    try (ReplicationConnection replication = ReplicationConnection.open(endpoint, "contract");
        Connection reader = database.connect()) {
      ReplicationConnection.Exported exported = replication.exportSnapshot(endpoint, SILENT);
      database.run("INSERT INTO t VALUES (2)");
      Sql.execute(
          reader,
          "BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT '"
              + exported.snapshot()
              + "'");
      assertThat(Database.query(reader, "SELECT n FROM t")).isEqualTo("1");
      assertThat(database.query(slots + " AND confirmed_flush_lsn = '" + exported.lsn() + "'"))
          .isEqualTo("t");
    }
    Installation.await().until(() -> database.query(slots).isEmpty());
  }

  @Test
  void droppingASlotTwiceIsNoError() throws SQLException {
    createSlot();
    try (ReplicationConnection replication = ReplicationConnection.open(endpoint, "contract")) {
      replication.dropSlot(slot);
      assertThat(ofSlot("slot_name")).isEmpty();
      replication.dropSlot(slot);
    }
  }

  /** The status thread may be the first to meet the end, and the capture loop the second. */
  @Test
  void aStreamThatHasEndedIsALostConnectionForEachLaterCall() throws SQLException {
    createSlot();
    try (ReplicationConnection replication = ReplicationConnection.open(endpoint, "contract")) {
      ReplicationStream stream = ownStream(replication);
      ofSlot("pg_terminate_backend(active_pid, 60000)");
      Installation.await().until(() -> catchThrowable(() -> stream.poll(10, false)) != null);
      assertThatThrownBy(() -> stream.poll(10, false))
          .matches(failure -> SqlFaults.isTransient((SQLException) failure));
      assertThatThrownBy(stream::sendKeepalive)
          .matches(failure -> SqlFaults.isTransient((SQLException) failure));
    }
  }
}
