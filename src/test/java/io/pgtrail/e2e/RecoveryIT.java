package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.model.Code;
import io.pgtrail.support.Database;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Recipes;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Server;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The losses of docs/recovery.md, with its commands as they are printed. */
@GroupsRunAs(Runner.THREADS)
class RecoveryIT extends PipelineTestBase {
  private static final String TABLES =
      "CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE log (n int)";
  private static final String ROWS =
      "INSERT INTO t SELECT g, 0 FROM generate_series(1, 100) g; INSERT INTO log SELECT generate_series(1, 100)";
  private static final String CHANGES =
      "DELETE FROM t WHERE id < 5; UPDATE t SET n = n + 1 WHERE id = 50; INSERT INTO log VALUES (101)";

  private void stream(String extractOptions) {
    pipeline.both(TABLES);
    pipeline.extractParameters(extractOptions + "TABLE public.*;");
    pipeline.setUp();
    source.run(ROWS);
    startAndAwaitMarker();
  }

  private void startAndAwaitMarker() {
    pipeline.startExtract();
    pipeline.startReplicat();
    pipeline.awaitMarker();
  }

  private void leaveChangesOnlyInTheTrail() {
    home.stop("r1");
    source.run(CHANGES);
    pipeline.awaitInTrail();
    home.stop("e1");
  }

  /** Runs the manual's three commands, with a thread in the place of START's process. */
  private static String resetAndRepair(Pipeline link) {
    List<String> commands = Recipes.with("recovery", "RESET").lines().toList();
    link.shell(commands.get(0));
    assertThat(commands.get(1)).isEqualTo("START e1");
    link.startExtract();
    return link.shell(commands.get(2));
  }

  @Test
  void underConfirmAppliedAnotherHostGoesOnWithoutAGapAndTheOldOneStops() {
    stream(Recipes.with("recovery", "CONFIRMAPPLIED"));
    leaveChangesOnlyInTheTrail();
    try (Installation old = new Installation()) {
      old.runGroupsAs(Runner.THREADS);
      Ran.of(
              new ProcessBuilder(
                  "cp", "-a", home.path("").toString() + "/.", old.path("").toString()),
              "")
          .orFail();
      pipeline.loseHomeAndAdopt();
      startAndAwaitMarker();
      pipeline.assertSame();
      assertThat(pipeline.shell("INFO r1")).doesNotContain("gap");

      old.start("extract", "e1");
      assertThat(old.awaitExit("e1").failure()).contains(Code.TAKEN_OVER.id());
      old.start("replicat", "r1");
      old.awaitExit("r1").failure();
      assertThat(old.shell("DELETE REPLICAT r1\nDELETE EXTRACT e1"))
          .contains("stays on the target", "another host has adopted it");
    }
    source.run(CHANGES);
    pipeline.awaitMarker();
    pipeline.assertSame();
    assertThat(pipeline.sourceFootprint()).startsWith("1|");
  }

  @Test
  void aGapAfterAnAdoptionIsNoticedAndRepaired() {
    stream("");
    leaveChangesOnlyInTheTrail();
    try (Installation stranger = new Installation()) {
      stranger.write(
          "conf/x.prm",
          "USERID " + source.address("postgres") + "\nEXTTRAIL dirdat/xx\nTABLE public.t;");
      assertThat(
              stranger
                  .attempt(
                      "ADD EXTRACT x, TRANLOG, BEGIN NOW\nADD EXTTRAIL dirdat/xx, EXTRACT x\nCHECK x")
                  .output())
          .containsPattern("Nobody reads slot pgtrail_e1_\\w+ of database " + source.name());
    }
    pipeline.loseHomeAndAdopt();
    pipeline.startExtract();
    pipeline.startReplicat();
    source.run("UPDATE t SET n = 7");
    home.awaitWhileRunning(
        "the gap", () -> pipeline.shell("INFO r1").contains("the trail has a gap"));
    assertThat(target.query("SELECT count(*), max(n) FROM t")).isEqualTo("100|0");
    pipeline.shell("VERIFY r1, REPAIR");
    pipeline.assertSameAfterSync();
  }

  @Test
  void aSlotThatIsBeingReadIsNotAdopted() {
    stream("");
    try (Installation other = new Installation()) {
      assertThat(
              other
                  .attempt(
                      "DBLOGIN USERID "
                          + source.address("postgres")
                          + "\nREGISTER EXTRACT e1, ADOPT")
                  .failure())
          .contains("is being read");
    }
    pipeline.awaitMarker();
  }

  @Test
  void aLostSlotIsReplacedAndOneRepairMakesUpTheDifferenceBehindAPump() {
    pipeline.both(TABLES);
    pipeline.shell("DBLOGIN USERIDALIAS src\nADD TRANDATA public.*");
    pipeline.addExtract();
    home.write("conf/p1.prm", "EXTTRAIL dirdat/bb\nTABLE *.*;");
    pipeline.shell(
        """
        ADD EXTRACT p1, EXTTRAILSOURCE dirdat/aa
        ADD EXTTRAIL dirdat/bb, EXTRACT p1
        DBLOGIN USERIDALIAS tgt
        ADD CHECKPOINTTABLE
        ADD REPLICAT r1, EXTTRAIL dirdat/bb
        """);
    source.run(ROWS);
    home.start("extract", "p1");
    startAndAwaitMarker();
    home.stop("e1");
    source.run(CHANGES);
    pipeline.dropSlot();
    assertThat(pipeline.extractAbend())
        .contains("REGISTER EXTRACT E1, RESET", "VERIFY with REPAIR");
    assertThat(resetAndRepair(pipeline)).contains("public.t");
    source.run(CHANGES);
    pipeline.assertSameAfterSync();
  }

  @Test
  void aSourceThatIsRestoredElsewhereWithLowerLsnsAndOtherOidsGoesOn() {
    source.run("SELECT pg_switch_wal()");
    stream("DDL INCLUDE MAPPED\n");
    home.stop("e1");
    try (Server server = Server.forTests("")) {
      Database restored = server.createDatabase("restored");
      restored.run(
          TABLES, ROWS, CHANGES, Pipeline.MARKER_TABLE, "ALTER TABLE log REPLICA IDENTITY FULL");
      pipeline.logins(restored.address("postgres"), target.address("postgres"));
      assertThat(pipeline.extractAbend()).contains(Code.SOURCE_CHANGED.id(), "RESET");
      resetAndRepair(pipeline);
      restored.run("ALTER TABLE t ADD later int DEFAULT 3", CHANGES);
      pipeline.awaitMarker(restored);
      assertThat(target.fingerprints()).isEqualTo(restored.fingerprints());
      home.stop("e1");
    }
    pipeline.dropSlot();
  }

  @Test
  @Tag(Scale.LONG)
  void theSourceGoesThroughPgUpgradeUnderALiveLink() {
    assumeTrue(Server.hasClientPrograms(), "pg_upgrade is not installed");
    try (Server old = Server.forTests("");
        Pipeline link = new Pipeline(old, Server.target())) {
      link.home.runGroupsAs(Runner.THREADS);
      link.both(TABLES);
      link.extractParameters("DDL INCLUDE MAPPED\nTABLE public.*;");
      link.setUp();
      link.source.run(ROWS);
      link.sync();
      link.home.stop("e1");
      link.dropSlot();
      link.source.run(CHANGES);
      try (Server upgraded = old.upgrade()) {
        Database moved = upgraded.database(link.source.name());
        moved.run("UPDATE t SET n = 9 WHERE id = 60");
        link.logins(moved.address("postgres"), link.target.address("postgres"));
        resetAndRepair(link);
        moved.run(
            "CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1); ALTER TABLE t ADD v text",
            CHANGES);
        link.awaitMarker(moved);
        assertThat(link.target.fingerprints()).isEqualTo(moved.fingerprints());
        link.home.stop("e1");
      } finally {
        old.start();
      }
    }
  }

  @Test
  void theSourceCanShutDownWhileItsSlotWaitsForAStoppedReplicat() {
    try (Server server = Server.forTests("");
        Pipeline link = new Pipeline(server, Server.target())) {
      link.home.runGroupsAs(Runner.THREADS);
      link.both(TABLES);
      link.extractParameters("TRANLOGOPTIONS CONFIRMAPPLIED\nTABLE public.*;");
      link.setUp();
      link.startExtract();
      link.source.run(ROWS);
      link.awaitInTrail();
      server.stop("fast");
      server.start();
      link.source.run(CHANGES);
      link.startReplicat();
      link.assertSameAfterSync();
    }
  }
}
