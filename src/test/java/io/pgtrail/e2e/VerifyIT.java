package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Writer;
import java.time.Duration;
import java.util.Random;
import org.junit.jupiter.api.Test;

@GroupsRunAs(Runner.THREADS)
class VerifyIT extends PipelineTestBase {
  @Test
  void changesInFlightAreNoDifferenceAndDriftIs() {
    pipeline.both(
        """
        CREATE TABLE t (id int PRIMARY KEY, n numeric, j json); INSERT INTO t SELECT g, g, '{}' FROM generate_series(1, 20000) g;
        CREATE TABLE keyless (a int, p point); INSERT INTO keyless VALUES (1, '(1,2)'), (1, '(1,2)'), (2, NULL);
        CREATE TABLE kid (PRIMARY KEY (id)) INHERITS (t); INSERT INTO kid VALUES (1, 1, NULL)""");
    pipeline.setUp();
    pipeline.sync();
    Random random = new Random(3);
    try (Writer writer =
        new Writer(
            source,
            Duration.ZERO,
            () ->
                "UPDATE t SET n = n + 1 WHERE id = "
                    + (100 + random.nextInt(9000))
                    + "; INSERT INTO keyless VALUES (3, NULL)")) {
      for (int round = 0; round < 3; round++) {
        writer.awaitMore(20);
        assertThat(pipeline.shell("VERIFY r1")).contains("The target equals the source");
      }
      target.run(
          "UPDATE ONLY t SET n = 7 - n WHERE id IN (3, 4); UPDATE ONLY t SET n = 5.0 WHERE id = 5; DELETE FROM ONLY t WHERE id = 6; INSERT INTO t VALUES (-1)",
          "DELETE FROM keyless WHERE ctid = (SELECT min(ctid) FROM keyless WHERE a = 1)");
      assertThat(pipeline.refused("VERIFY r1"))
          .contains(
              "missing: (id) = (6)",
              "extra: (id) = (-1)",
              "different: (id) = (3), (4), (5)",
              "missing: (1,\"(1,2)\")",
              Code.TABLES_DIFFER.id())
          .containsPattern("public.kid +1 rows +equal");
      pipeline.shell("VERIFY r1, REPAIR\nVERIFY r1");
    }
    pipeline.assertSameAfterSync();
  }

  @Test
  void repairWorksWhenTheReplicatHasAbendedOnThatDrift() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY, v text UNIQUE); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')");
    target.run(
        "ALTER TABLE t ADD mine text; UPDATE t SET mine = 'kept'; DELETE FROM t WHERE id = 3");
    pipeline.setUp();
    source.run(
        "UPDATE t SET v = 'z' WHERE id = 3",
        "UPDATE t SET v = NULL WHERE id = 1; UPDATE t SET v = 'a' WHERE id = 2; UPDATE t SET v = 'b' WHERE id = 1");
    assertThat(pipeline.replicatAbend()).contains("VERIFY with REPAIR");
    assertThat(pipeline.shell("VERIFY r1, REPAIR"))
        .contains(Code.NOT_ALIGNED.id(), "1 missing, 2 different");
    source.run("INSERT INTO t VALUES (4, 'd')");
    pipeline.sync();
    assertThat(target.query("TABLE t ORDER BY 1")).isEqualTo("1|b|kept\n2|a|kept\n3|z|\n4|d|");
  }

  @Test
  void repairRemovesWhatANewFilterLeavesOutAndAnArchiveKeepsItsRows() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT g, 'x' FROM generate_series(1, 9) g");
    target.run(
        "CREATE TABLE archive (LIKE t INCLUDING ALL, seen timestamptz); INSERT INTO archive SELECT g, 'X' FROM generate_series(0, 9) g");
    pipeline.replicatParameters(
        """
        MAP public.t, TARGET public.t, WHERE (id <= 2);
        IGNOREDELETES
        MAP public.t, TARGET public.archive, COLMAP (id = id, v = @STRUP (v), seen = @DATENOW ());""");
    pipeline.setUp();
    pipeline.sync();
    assertThat(pipeline.shell("VERIFY r1, REPAIR"))
        .contains("mended 7 extra", "it keeps deleted rows")
        .containsPattern("public.archive +9 rows +equal");
    assertThat(target.query("SELECT (SELECT count(*) FROM t), count(*) FROM archive"))
        .isEqualTo("2|10");
  }

  @Test
  void aHoldThatNobodyReleasesRunsOut() {
    pipeline.setUp();
    pipeline.sync();
    target.run("UPDATE pgtrail.checkpoint SET hold_lsn = '0/0', hold_until = now() + '3 s'");
    pipeline.awaitMarker();
    assertThat(target.query("SELECT hold_until < now() FROM pgtrail.checkpoint")).isEqualTo("t");
  }

  @Test
  void valuesWhoseOwnHashesCollideDiffer() {
    pipeline.both(
        "CREATE TABLE wide (id int PRIMARY KEY, n bigint); INSERT INTO wide VALUES (1, -1)");
    target.run("UPDATE wide SET n = 4294967295");
    pipeline.setUp();
    pipeline.sync();
    assertThat(pipeline.refused("VERIFY r1")).contains("public.wide");
  }
}
