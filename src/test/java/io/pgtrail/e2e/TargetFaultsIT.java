package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/**
 * Replicat stops at the transaction that needs a person, says why, and goes on once that is mended.
 */
@GroupsRunAs(Runner.THREADS)
class TargetFaultsIT extends PipelineTestBase {
  private static final String WHERE =
      "file \\S+/dirdat/aa000000000, RBA \\d+\\. Its transaction committed at LSN \\w+/\\w+";

  @Test
  void aMissingOrDuplicateRowIsNamedAndAllBeforeItIsApplied() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT g FROM generate_series(1, 500) g");
    target.run("DELETE FROM t WHERE id = 333; INSERT INTO t VALUES (777, 'in the way')");
    pipeline.setUp();
    source.run(
        "INSERT INTO t VALUES (0, 'before')",
        "UPDATE t SET v = 'private'",
        "INSERT INTO t SELECT g FROM generate_series(700, 800) g",
        "DELETE FROM t WHERE id = 777");

    assertThat(pipeline.replicatAbend())
        .contains(Code.ROW_MISSING.id(), "UPDATE on public.t with key (id)=(333)", "OGG-01668")
        .containsPattern(WHERE)
        .doesNotContain("private");
    assertThat(target.query("SELECT string_agg(v, ',' ORDER BY id) FROM t"))
        .isEqualTo("before,in the way");
    assertThat(pipeline.shell("INFO REPLICAT r1")).contains("Status ABENDED", "(id)=(333)");

    target.run("INSERT INTO t VALUES (333)");
    assertThat(pipeline.replicatAbend())
        .contains(Code.ROW_DUPLICATE.id(), "INSERT on public.t with key (id)=(777)")
        .containsPattern(WHERE);
    target.run("DELETE FROM t WHERE id = 777");
    pipeline.assertSameAfterSync();
  }

  @Test
  void aTargetThatDoesNotFitIsNamedStepByStep() {
    source.run(
        "CREATE TABLE orders (id int PRIMARY KEY, price numeric(10,3), note text, qty text)");
    target.run(
        "CREATE DOMAIN brief AS varchar(2); CREATE TABLE order_s (id int PRIMARY KEY, price numeric(10,2), qty int)");
    pipeline.setUp();
    source.run(
        "INSERT INTO orders SELECT g, 1.005, 'long', 'canary' FROM generate_series(1, 40) g");

    assertThat(pipeline.replicatAbend())
        .contains(
            Code.TARGET_TABLE_MISSING.id(),
            "no table public.orders",
            "r1.prm, line 4",
            "Did you mean public.order_s?");
    target.run("ALTER TABLE order_s RENAME TO orders");
    assertThat(pipeline.replicatAbend())
        .contains(Code.TARGET_COLUMN_NARROWER.id(), "price", "numeric(10,2)");
    target.run("ALTER TABLE orders ALTER price TYPE numeric");
    assertThat(pipeline.replicatAbend())
        .contains(
            Code.TARGET_COLUMN_MISSING.id(), "ALTER TABLE public.orders ADD COLUMN note text;");
    target.run("ALTER TABLE orders ADD note brief");
    assertThat(pipeline.replicatAbend())
        .contains(Code.ROW_REFUSED.id(), "(id)=(1)")
        .doesNotContain("canary");
    target.run("ALTER TABLE orders ALTER qty TYPE text");
    assertThat(pipeline.replicatAbend()).contains("too long");
    target.run("ALTER TABLE orders ALTER note TYPE text");
    pipeline.sync();
    assertThat(target.query("SELECT count(*), min(price), min(note) FROM orders"))
        .isEqualTo("40|1.005|long");
  }

  @Test
  void aDamagedTrailStopsReplicatWithFileAndRba() throws IOException {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, v text)");
    pipeline.setUp();
    source.run("INSERT INTO t SELECT g, repeat('x', 100) FROM generate_series(1, 20000) g");
    pipeline.capture();
    Path file = home.path("dirdat/aa000000000");
    byte[] intact = Files.readAllBytes(file);
    byte[] damaged = intact.clone();
    damaged[500_000] ^= 1;
    Files.write(file, damaged);

    assertThat(pipeline.replicatAbend())
        .contains(Code.TRAIL_CORRUPT.id())
        .containsPattern("aa000000000 is damaged at RBA (4999|5000)\\d\\d");
    assertThat(target.query("SELECT count(*) FROM t")).isEqualTo("0");
    Files.write(file, intact);
    pipeline.assertSameAfterSync();
  }

  @Test
  void aLostCheckpointIsNeverTakenForAFreshStart() {
    pipeline.both("CREATE TABLE log (n int)");
    pipeline.setUp();
    source.run("INSERT INTO log VALUES (1)");
    pipeline.sync();
    target.run("DELETE FROM pgtrail.checkpoint");

    source.run("INSERT INTO log VALUES (2)");
    assertThat(home.awaitExit("r1").failure()).contains(Code.CHECKPOINT_MOVED.id());
    assertThat(pipeline.replicatAbend()).contains(Code.CHECKPOINT_TABLE.id(), "twice");
    target.run("DROP TABLE pgtrail.checkpoint");
    assertThat(pipeline.replicatAbend()).contains("ADD CHECKPOINTTABLE pgtrail.checkpoint");
    assertThat(target.query("TABLE log")).isEqualTo("1");
  }

  @Test
  void aLockIsNamedAndADeadlockIsRetried() throws SQLException {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)");
    target.run("ALTER DATABASE " + target.name() + " SET deadlock_timeout = '200ms'");
    pipeline.setUp();
    pipeline.sync();
    try (Connection first = target.connect();
        Connection second = target.connect()) {

      Sql.execute(first, "BEGIN; SELECT FROM marker.beat FOR UPDATE");
      Sql.execute(
          second, "SET deadlock_timeout = '1h'; BEGIN; SELECT FROM t WHERE id = 2 FOR UPDATE");
      source.run(
          "BEGIN; UPDATE t SET n = 1 WHERE id = 1; UPDATE marker.beat SET n = n; TRUNCATE t; COMMIT");
      String blocker = "session " + Sql.string(first, "SELECT pg_backend_pid()");
      home.awaitWhileRunning(
          "the lock to be named", () -> pipeline.shell("LAG r1").contains(blocker));

      // The second session now waits for Replicat, which is about to wait for it in turn.
      CompletableFuture<String> waiting =
          CompletableFuture.supplyAsync(
              () ->
                  Scratch.unchecked(
                      () -> Sql.string(second, "SELECT n FROM t WHERE id = 1 FOR UPDATE")),
              work -> Daemons.start("test", work));
      home.awaitWhileRunning(
          "both to wait",
          () ->
              target
                  .query(
                      "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
                  .equals("2"));
      Sql.execute(first, "COMMIT");
      assertThat(waiting.join()).isEqualTo("0");
    }
    pipeline.assertSameAfterSync();
    assertThat(home.stderr("r1")).contains(Code.RETRYING.id(), "deadlock");
  }
}
