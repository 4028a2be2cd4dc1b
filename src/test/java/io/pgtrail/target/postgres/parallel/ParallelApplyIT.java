package io.pgtrail.target.postgres.parallel;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.postgres.Sql;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Writer;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ParallelApplyIT extends PipelineTestBase {
  private static final String TABLES =
      """
      CREATE TABLE counter (id int PRIMARY KEY, n int); INSERT INTO counter SELECT i, 0 FROM generate_series(0, 299) i;
      CREATE TABLE log (n int);
      CREATE TABLE seat (id int PRIMARY KEY, place int UNIQUE); INSERT INTO seat SELECT i, i FROM generate_series(0, 19) i""";

  private void workers(int count) {
    pipeline.replicatParameters("APPLY_PARALLELISM " + count + "\nMAP public.*, TARGET public.*;");
  }

  /**
   * Each worker lists its changes in a row of the checkpoint table. The table marker.work keeps the
   * counts of those that commit, and the sequence marker.begun counts the workers' transactions
   * whether they commit or not.
   */
  private void recordWork() {
    target.run(
        """
        CREATE TABLE marker.work (worker int, changes int);
        CREATE SEQUENCE marker.begun;
        CREATE FUNCTION marker.record() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          PERFORM nextval('marker.begun');
          INSERT INTO marker.work VALUES (NEW.lane, cardinality(NEW.applied));
          RETURN NULL;
        END $$;
        CREATE TRIGGER record AFTER INSERT ON pgtrail.checkpoint
          FOR EACH ROW WHEN (NEW.lane > 0) EXECUTE FUNCTION marker.record();
        ALTER TABLE pgtrail.checkpoint ENABLE ALWAYS TRIGGER record""");
  }

  private int changesByWorkers() {
    return Integer.parseInt(target.query("SELECT coalesce(sum(changes), 0) FROM marker.work"));
  }

  @Test
  void workersThatCommittedBeforeACrashAreNotAppliedAgainByAnyNumberOfWorkers()
      throws SQLException {
    pipeline.both(TABLES);
    pipeline.setUp();
    for (int next : List.of(1, 3)) {
      workers(4);
      pipeline.sync();
      home.stop("r1");
      // Worker 2 cannot commit, so the others have and the checkpoint has not.
      target.run(
          """
          CREATE OR REPLACE FUNCTION marker.stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RAISE ''lost''; END' SET lock_timeout = 0;
          CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON pgtrail.checkpoint INITIALLY DEFERRED FOR EACH ROW WHEN (NEW.lane = 2) EXECUTE FUNCTION marker.stall();
          ALTER TABLE pgtrail.checkpoint ENABLE ALWAYS TRIGGER stall""");
      source.run(
          "INSERT INTO log SELECT generate_series(1, 500); UPDATE counter SET id = id, n = n + 1; DELETE FROM counter WHERE id % 9 = "
              + next);
      pipeline.capture();
      try (Connection blocker = target.connect()) {
        Sql.execute(blocker, "SELECT pg_advisory_lock(7)");
        pipeline.startReplicat();
        home.awaitWhileRunning(
            "three lanes",
            () ->
                target.query("SELECT count(*) FROM pgtrail.checkpoint WHERE lane > 0").equals("3"));
        home.kill("r1");
      }
      target.run("DROP TRIGGER stall ON pgtrail.checkpoint");
      assertThat(target.fingerprints()).isNotEqualTo(source.fingerprints());
      workers(next);
      pipeline.assertSameAfterSync();
      assertThat(target.query("SELECT count(*) FROM pgtrail.checkpoint")).isEqualTo("1");
      home.stop("r1");
    }
  }

  @Test
  @Tag(Scale.LONG)
  void keyChangesUniqueSwapsTruncatesAndDdlUnderKills() {
    pipeline.both(TABLES);
    pipeline.extractParameters("DDL\nTABLE public.*;");
    pipeline.setUp();
    recordWork();
    pipeline.capture();
    Random random = new Random(7);
    Supplier<String> transaction =
        () ->
            switch (random.nextInt(40)) {
              case 0 -> "TRUNCATE log";
              case 1 ->
                  "ALTER TABLE counter ADD brief int DEFAULT 1; ALTER TABLE counter DROP brief";
              case 2, 3 ->
                  "UPDATE counter SET id = -1 WHERE id = 5; UPDATE counter SET id = 5 WHERE id = 6; UPDATE counter SET id = 6 WHERE id = -1";
              case 4, 5, 6 ->
                  "UPDATE seat SET place = -1 - place; UPDATE seat SET place = (-place + "
                      + random.nextInt(20)
                      + ") % 20";
              case 7 -> "DELETE FROM log WHERE n % 7 = 0";
              default ->
                  "WITH moved AS (UPDATE counter SET n = n + 1 WHERE id % 3 = "
                      + random.nextInt(3)
                      + " RETURNING n) INSERT INTO log SELECT n FROM moved LIMIT 9";
            };
    for (int count : List.of(4, 2, 1, 5)) {
      pipeline.replicatParameters(
          "DDL\nAPPLY_PARALLELISM " + count + "\nMAP public.*, TARGET public.*;");
      pipeline.assertSameAfterSync();
      assertABatchIsSharedBy(count == 1 ? 0 : count);
      try (Writer writer = new Writer(source, Duration.ofMillis(20), transaction)) {
        writer.awaitMore(40);
        home.kill("r1");
        writer.awaitMore(40);
      }
    }
    pipeline.assertSameAfterSync();
  }

  /**
   * The Replicat must have caught up, since a batch that also holds DDL or a TRUNCATE is not
   * shared.
   */
  private void assertABatchIsSharedBy(int workers) {
    target.run("DELETE FROM marker.work");
    source.run("UPDATE counter SET n = n + 1");
    pipeline.awaitMarker();
    // The workers commit side by side, so only a later batch shows that all have.
    pipeline.awaitMarker();
    assertThat(target.query("SELECT count(DISTINCT worker) FROM marker.work"))
        .isEqualTo(Integer.toString(workers));
    // The marker row may be in the same batch as the 300 updates.
    assertThat(changesByWorkers()).isIn(workers == 0 ? List.of(0) : List.of(300, 301));
  }

  @Test
  @GroupsRunAs(Runner.THREADS)
  void aFailureInAWorkerIsPinnedDownAndNothingOfItsTransactionStays() {
    pipeline.both(TABLES);
    workers(3);
    pipeline.setUp();
    recordWork();
    target.run("DELETE FROM counter WHERE id = 77");
    source.run("UPDATE counter SET n = 1", "INSERT INTO log VALUES (1)");
    assertThat(pipeline.replicatAbend()).contains(Code.ROW_MISSING.id(), "(id)=(77)");
    assertThat(target.query("SELECT max(n), (SELECT count(*) FROM log) FROM counter"))
        .isEqualTo("0|0");
    assertThat(Integer.parseInt(target.query("SELECT last_value FROM marker.begun")))
        .as("transactions that workers began")
        .isGreaterThanOrEqualTo(3);
    assertThat(changesByWorkers()).isZero();
  }
}
