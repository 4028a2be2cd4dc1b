package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import io.pgtrail.trail.Purge;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Capture from a standby, and failovers of either end. */
class StandbyIT {
  private static final String LOG =
      "CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL";

  private static void awaitReplay(Database primary, Database standby) {
    String written = primary.query("SELECT pg_current_wal_lsn()");
    Installation.await()
        .until(
            () ->
                standby
                    .server()
                    .database("postgres")
                    .query("SELECT pg_last_wal_replay_lsn() >= '" + written + "'")
                    .equals("t"));
  }

  @Test
  @Tag(Scale.LONG)
  void aStandbyOfAnIdlePrimaryIsCapturedLoadedAndFollowedThroughItsPromotion() {
    try (Server primary = Server.atLeast(16, "");
        Server standby = primary.addStandby("");
        Pipeline pipeline = new Pipeline(primary, Server.target())) {
      Database replica = standby.database(pipeline.source.name());
      pipeline.source.run(LOG, "INSERT INTO log SELECT generate_series(1, 100)");
      awaitReplay(pipeline.source, replica);
      pipeline.logins(replica.address("postgres"), pipeline.target.address("postgres"));
      pipeline.extractParameters("DDL INCLUDE MAPPED\nTABLE public.*;");
      assertThat(pipeline.refused("REGISTER EXTRACT e1")).contains("hot_standby_feedback = on");
      standby.set("hot_standby_feedback", "on");

      pipeline.addExtract();
      pipeline.addReplicat();
      standby.set("hot_standby_feedback", "off");
      assertThat(pipeline.refused("CHECK e1")).contains("hot_standby_feedback = on");
      standby.set("hot_standby_feedback", "on");
      pipeline.shell("CHECK e1\nSTART e1\nLOAD r1, CREATETABLES\nSTART r1");
      assertThat(pipeline.sourceFootprint())
          .as("the primary has the publications and no slot")
          .isEqualTo("0|8");
      pipeline.source.run(
          "CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)",
          "INSERT INTO log VALUES (101)");
      pipeline.awaitMarker();
      pipeline.assertSame();
      pipeline.shell("VERIFY r1\nCUTOVER r1");

      standby.promote();
      replica.run("INSERT INTO log VALUES (102)");
      pipeline.awaitMarker(replica);
      pipeline.shell("KILL e1\nSTART e1");
      replica.run("INSERT INTO log VALUES (103)");
      pipeline.awaitMarker(replica);
      assertThat(pipeline.target.fingerprints()).isEqualTo(replica.fingerprints());
    }
  }

  @Test
  void aStandbyAloneIsEnoughWithTheDbasPublication() {
    try (Server primary = Server.atLeast(16, "");
        Server standby = primary.addStandby("hot_standby_feedback = on");
        Pipeline pipeline = new Pipeline(primary, Server.target())) {
      Database replica = standby.database(pipeline.source.name());
      pipeline.both(LOG);
      pipeline.source.run(
          "CREATE PUBLICATION everything FOR ALL TABLES; CREATE ROLE reader LOGIN REPLICATION PASSWORD '"
              + Pipeline.PASSWORD
              + "'");
      awaitReplay(pipeline.source, replica);
      pipeline.logins(replica.address("reader"), pipeline.target.address("postgres"));
      assertThat(pipeline.refused("REGISTER EXTRACT e1"))
          .contains("is a standby", "target_session_attrs=standby");

      pipeline.extractParameters(
          "TRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"everything\";)\nTABLE public.*;");
      pipeline.home.startAs("shell", "register", "extract", "e1");
      // Unless the primary happens to write that record by itself.
      Installation.await()
          .until(
              () ->
                  pipeline
                      .home
                      .stderr("shell")
                      .matches("(?s).*(pg_log_standby_snapshot|Created replication slot).*"));
      pipeline.source.run("SELECT pg_log_standby_snapshot()");
      pipeline.home.awaitExit("shell").orFail();
      pipeline.shell("ADD EXTRACT e1, TRANLOG, BEGIN NOW\nADD EXTTRAIL dirdat/aa, EXTRACT e1");
      pipeline.addReplicat();
      pipeline.startExtract();
      pipeline.startReplicat();
      for (int round = 0; round < 2; round++) {
        pipeline.source.run("INSERT INTO log SELECT generate_series(1, 100)");
        pipeline.awaitMarker();
        standby.stop("immediate");
        standby.start();
      }
      pipeline.awaitMarker();
      pipeline.assertSame();
    }
  }

  @Test
  void aFailoverOfTheSourceLosesAndDoublesNothing() {
    try (Server primary = Server.atLeast(17, "");
        Server standby =
            primary.addStandby("hot_standby_feedback = on\nsync_replication_slots = on");
        Pipeline pipeline = new Pipeline(primary, Server.target())) {
      Database successor = standby.database(pipeline.source.name());
      pipeline.both(LOG);
      pipeline.logins(
          "\"postgres@127.0.0.1:"
              + primary.port()
              + ",127.0.0.1:"
              + standby.port()
              + "/"
              + successor.name()
              + "\"",
          pipeline.target.address("postgres"));
      pipeline.setUp();
      assertThat(pipeline.shell("CHECK e1")).contains("synchronized_standby_slots is empty");
      primary.set("synchronized_standby_slots", "standby");
      pipeline.sync();

      try (Writer writer =
          new Writer(pipeline.source, Duration.ofMillis(2), () -> "INSERT INTO log VALUES (1)")) {
        pipeline.home.awaitWhileRunning(
            "the slot's copy",
            () -> {
              pipeline.source.run("SELECT pg_log_standby_snapshot()");
              return successor
                  .query("SELECT synced AND NOT temporary FROM pg_replication_slots")
                  .equals("t");
            });
        standby.stop("fast");
        Installation.await()
            .until(
                () ->
                    pipeline
                        .source
                        .query(
                            "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'WaitForStandbyConfirmation'")
                        .equals("1"));
        standby.start();
        pipeline.awaitMarker();

        // From here on the primary has commits that its successor will lack, and that must not
        // reach the target.
        standby.stop("fast");
        writer.awaitMore(50);
        pipeline.home.awaitWhileRunning(
            "INFO to say why",
            () -> pipeline.shell("INFO e1").contains("synchronized_standby_slots"));
        primary.stop("immediate");
      }
      standby.start();
      standby.promote();
      successor.run("INSERT INTO log VALUES (2)");
      pipeline.awaitMarker(successor);
      assertThat(pipeline.target.fingerprints()).isEqualTo(successor.fingerprints());
      primary.start();
    }
  }

  @Test
  void aTargetThatGoesBackIsCaughtUpOrToldThatTheTrailIsGone() throws IOException {
    try (Server server = Server.forTests("");
        Pipeline pipeline = new Pipeline(Server.source(), server)) {
      pipeline.both(LOG);
      pipeline.setUp();
      pipeline.sync();
      Runnable restore = server.backUp();
      Runnable goBack =
          () -> {
            pipeline.shell("STOP r1");
            pipeline.home.kill("r1");
            server.stop("immediate");
            restore.run();
            server.start();
          };
      pipeline.source.run("INSERT INTO log SELECT generate_series(1, 120000)");
      pipeline.sync();

      goBack.run();
      pipeline.assertSameAfterSync();
      assertThat(pipeline.home.stderr("r1")).contains("The target has gone back");

      goBack.run();
      assertThat(Purge.finishedFiles(pipeline.home.home().trail("dirdat/aa"), 1, Instant.MAX))
          .isNotEmpty();
      assertThat(pipeline.replicatAbend())
          .contains(
              "no longer reaches back",
              "ALTER REPLICAT R1, BEGIN NOW",
              "LOAD REPLICAT R1, REPLACE");
      pipeline.shell("ALTER REPLICAT R1, BEGIN NOW\nSTART r1\nLOAD REPLICAT R1, REPLACE");
      pipeline.awaitMarker();
      pipeline.assertSame();

      goBack.run();
      assertThat(pipeline.replicatAbend())
          .contains("could apply what was passed over", "EXTSEQNO 0");
    }
  }
}
