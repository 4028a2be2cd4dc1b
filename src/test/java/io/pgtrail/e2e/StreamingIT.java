package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.extract.pgoutput.ReplicationConnection;
import io.pgtrail.extract.pgoutput.ReplicationStream;
import io.pgtrail.extract.pgoutput.SourceMessage;
import io.pgtrail.postgres.Endpoint;
import io.pgtrail.postgres.Slot;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Needs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Transactions that the source sends while they are open. */
@GroupsRunAs(Runner.THREADS)
class StreamingIT extends PipelineTestBase {
  private static final String ROWS = "INSERT INTO t SELECT g, '%s' FROM generate_series(1, 6000) g";

  /** A server of its own: the open transactions would hold up every other test's slot. */
  private static Server server;

  @BeforeAll
  static void startServer() {
    server = Server.forTests("logical_decoding_work_mem = 64kB");
  }

  @AfterAll
  static void stopServer() {
    server.close();
  }

  @Override
  protected Pipeline newPipeline() {
    return new Pipeline(server, Server.target());
  }

  @BeforeEach
  void streamEarly() {
    pipeline.both("CREATE TABLE t (id int, v text); CREATE TABLE other (id int PRIMARY KEY)");

    pipeline.extractParameters(
        "TRANLOGOPTIONS STREAMINGOPTIONS (streaming=on;)\nDDL INCLUDE MAPPED\nTABLE public.*;");
    pipeline.setUp();
    pipeline.sync();
  }

  private void awaitSpools(int count) {
    // Another commit flushes the WAL that the open transactions have written.
    pipeline.awaitMarker();
    home.awaitWhileRunning(
        count + " spools",
        () ->
            pipeline
                    .shell("SEND e1, SHOWTRANS")
                    .lines()
                    .filter(line -> line.contains("spooled"))
                    .count()
                == count);
  }

  @Test
  void onlyWhatCommitsArrivesAndInTheOrderOfTheCommits() throws SQLException {
    try (Connection kept = source.connect();
        Connection aborted = source.connect()) {
      Sql.execute(
          kept,
          "BEGIN;"
              + ROWS.formatted("first")
              + "; SAVEPOINT a; SAVEPOINT b;"
              + ROWS.formatted("released")
              + "; RELEASE b");
      Sql.execute(aborted, "BEGIN;" + ROWS.formatted("aborted"));
      awaitSpools(2);
      assertThat(target.query("SELECT count(*) FROM t")).isEqualTo("0");
      Sql.execute(aborted, "ROLLBACK");
      awaitSpools(1);
      source.run("INSERT INTO other VALUES (1)");
      Sql.execute(
          kept,
          "ROLLBACK TO a; DELETE FROM other; ALTER TABLE t ADD n int DEFAULT 2;"
              + ROWS.formatted("last")
              + "; COMMIT");
    }
    awaitSpools(0);
    pipeline.assertSame();
    assertThat(target.query("SELECT v, count(n) FROM t GROUP BY v ORDER BY v"))
        .isEqualTo("first|6000\nlast|6000");
  }

  @Test
  void aTableThatARollbackHasFreedKeepsItsNewerShape() throws SQLException {
    try (Connection open = source.connect()) {
      Sql.execute(
          open, "BEGIN; SAVEPOINT a; INSERT INTO other VALUES (1);" + ROWS.formatted("undone"));
      awaitSpools(1);
      Sql.execute(open, "ROLLBACK TO a");
      source.run("ALTER TABLE other RENAME id TO key", "INSERT INTO other VALUES (2)");
      Sql.execute(open, "COMMIT");
    }
    source.run("INSERT INTO other VALUES (3)");
    pipeline.assertSameAfterSync();
  }

  @Test
  void rowsWhoseRollbackTheServerNeverReportsAreLeftOut() throws SQLException, IOException {
    source.run(
        "CREATE PUBLICATION raw FOR TABLE t",
        "SELECT pg_create_logical_replication_slot('" + source.name() + "', 'pgoutput')");
    Map<Class<?>, Integer> sent = new HashMap<>();
    try (Connection open = source.connect();
        ReplicationConnection witness =
            ReplicationConnection.open(
                Endpoint.parse(source.address("postgres"), null, Map.of()), "witness")) {
      Sql.execute(
          open, "BEGIN; INSERT INTO t VALUES (0, 'kept'); SAVEPOINT a;" + ROWS.formatted("undone"));
      awaitSpools(1);
      home.stop("e1");
      pipeline.startExtract();
      pipeline.awaitMarker();
      ReplicationStream stream =
          witness.stream(source.name(), Slot.walEnd(open), List.of("raw"), true);
      Sql.execute(open, "INSERT INTO t VALUES (0, 'undone')");
      awaitSpools(1);
      readUntil(stream, SourceMessage.StreamStop.class, sent);
      Sql.execute(open, "ROLLBACK TO a; COMMIT");
      readUntil(stream, SourceMessage.StreamCommit.class, sent);
    }
    pipeline.awaitMarker();
    assertThat(target.query("SELECT v FROM t")).isEqualTo("kept");
    Needs.UNREPORTED_ROLLBACK.assume(
        sent.get(SourceMessage.Streamed.class) > 6000
            && !sent.containsKey(SourceMessage.StreamAbort.class));
  }

  @Test
  void itIsRefusedBesideAFilterOnOrigins() {
    pipeline.extractParameters("TRANLOGOPTIONS STREAMINGOPTIONS (streaming=on; origin=none;)");
    assertThat(pipeline.refused("CHECK PARAMS e1")).contains("Take streaming=on out");
  }

  private static void readUntil(
      ReplicationStream stream, Class<?> last, Map<Class<?>, Integer> counts) {
    Installation.await()
        .until(
            () -> {
              for (SourceMessage message = stream.poll(100, false);
                  message != null;
                  message = stream.poll(100, false)) {
                counts.merge(message.getClass(), 1, Integer::sum);
                if (last.isInstance(message)) {
                  return true;
                }
              }
              return false;
            });
  }
}
