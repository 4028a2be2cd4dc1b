package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.Database;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Extract goes on only where the source can prove that nothing is missing. */
@GroupsRunAs(Runner.THREADS)
class SourceFaultsIT extends PipelineTestBase {
  private static final String OUR_SLOT =
      " FROM pg_replication_slots WHERE database = current_database()";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) | PGT-03001
      pg_drop_replication_slot(slot_name), pg_create_logical_replication_slot(slot_name, plugin) | PGT-03001
      pg_drop_replication_slot(slot_name) | PGT-03000
      """)
  void aSlotThatWasMovedReplacedOrDroppedStopsIt(String tampering, String code) {
    pipeline.setUp();
    pipeline.capture();
    home.stop("e1");
    source.run(
        "SELECT pg_terminate_backend(active_pid, 10000)" + OUR_SLOT,
        "INSERT INTO marker.beat VALUES (1)",
        "SELECT " + tampering + OUR_SLOT);
    assertThat(pipeline.extractAbend())
        .contains(code, "slot pgtrail_e1_", "REGISTER EXTRACT E1, RESET", "VERIFY with REPAIR");
  }

  @Test
  void theSlotAdvancesWhileOnlyOthersWriteAndNeverHoldsUpAShutdown() {
    try (Server server = Server.forTests("");
        Pipeline own = new Pipeline(server, Server.target())) {
      own.home.runGroupsAs(Runner.THREADS);
      own.extractParameters("");
      own.setUp();
      own.capture();
      for (Database busy : List.of(own.source, server.database("postgres"))) {
        busy.run("CREATE TABLE noise AS SELECT generate_series(1, 100000)");
        own.awaitSlotAt(busy.query("SELECT pg_current_wal_lsn()"));
      }
      own.source.run("INSERT INTO noise VALUES (0)");
      server.stop("fast");
      own.home.awaitMessage("e1", Code.RETRYING.id());
      server.start();
      own.sync();
    }
  }

  @Test
  void aPromotionIsFollowedButARestoredOrForkedSourceIsRefused() {
    try (Server server = Server.forTests("");
        Pipeline own = new Pipeline(server, Server.target())) {
      own.home.runGroupsAs(Runner.THREADS);
      own.setUp();
      own.sync();
      own.home.stop("e1");
      Runnable restore = server.backUp();
      restartOnNewTimeline(server, () -> {});
      own.source.run("CREATE TABLE marker.noise AS SELECT generate_series(1, 100000)");
      own.sync();
      own.home.stop("e1");

      server.stop("fast");
      restore.run();
      server.start();
      assertThat(own.extractAbend()).contains(Code.SOURCE_CHANGED.id(), "timeline 1");
      restartOnNewTimeline(server, restore);
      assertThat(own.extractAbend())
          .contains(Code.SOURCE_CHANGED.id(), "restored to an earlier point");
      own.source.run("CREATE TABLE marker.noise AS SELECT generate_series(1, 50000)");
      restartOnNewTimeline(server, () -> {});
      assertThat(own.extractAbend()).contains(Code.SOURCE_CHANGED.id(), "forked at");
    }
  }

  private static void restartOnNewTimeline(Server server, Runnable whileStopped) {
    server.stop("fast");
    whileStopped.run();
    server.write("standby.signal", "");
    server.start();
    server.promote();
  }

  @Test
  void anotherDatabaseIsRefused() {
    pipeline.setUp();
    pipeline.logins(target.address("postgres"), target.address("postgres"));
    assertThat(pipeline.extractAbend())
        .contains(Code.SOURCE_CHANGED.id(), source.name(), target.name());
  }

  @Test
  void aWalLevelBelowLogicalIsExplained() {
    try (Server server =
            Server.forTests("wal_level = minimal\nmax_wal_senders = 0\nmax_replication_slots = 0");
        Pipeline own = new Pipeline(server, Server.target())) {
      assertThat(own.refused("REGISTER EXTRACT e1"))
          .contains(
              Code.SERVER_UNFIT.id(),
              "wal_level is minimal",
              "ALTER SYSTEM SET wal_level = logical;");
      assertThat(own.sourceFootprint()).isEqualTo("0|0");
    }
  }

  @Test
  void aRegistrationNamesWhatItWaitsForAndLeavesNoSlotWhenKilled()
      throws SQLException, IOException {
    // A server of its own: the open transaction would hold up every other test's slot too.
    try (Server server = Server.forTests("");
        Pipeline own = new Pipeline(server, Server.target());
        Connection open = own.source.connect()) {
      Sql.execute(open, "BEGIN; SELECT pg_current_xact_id()");
      Process shell =
          own.home
              .command("register", "extract", "e1")
              .redirectOutput(own.home.path("said").toFile())
              .start();
      String blocker = "Waiting for session " + Sql.string(open, "SELECT pg_backend_pid()");
      Installation.await().until(() -> own.home.read("said").contains(blocker));
      shell.destroyForcibly();
      Installation.await().until(() -> own.sourceFootprint().startsWith("0|"));
      Sql.execute(open, "PREPARE TRANSACTION 'forgotten'");
      own.home.startAs("shell", "register", "extract", "e1");
      Installation.await().until(() -> own.home.stderr("shell").contains("forgotten"));
      own.home.kill("shell");
      Installation.await().until(() -> own.sourceFootprint().startsWith("0|"));
      Sql.execute(open, "COMMIT PREPARED 'forgotten'");
      own.setUp();
      assertThat(own.sourceFootprint()).isEqualTo("1|8");
    }
  }
}
