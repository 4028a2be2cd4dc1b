package io.pgtrail.target.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@GroupsRunAs(Runner.THREADS)
class UnindexedIT extends PipelineTestBase {
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aBatchCostsAFewScansAndKeepsWhatOnlyTheTargetHas(boolean sourceHasKey) {
    String rows =
        "INSERT INTO t SELECT "
            + (sourceHasKey ? "i" : "i % 50")
            + ", nullif(i % 3, 0), '{}' FROM generate_series(1, 3000) i";
    pipeline.both("CREATE TABLE t (id int, n numeric, j json)", rows);
    source.run(sourceHasKey ? "ALTER TABLE t ADD PRIMARY KEY (id)" : "");
    target.run("ALTER TABLE t ADD mine bool; UPDATE t SET mine = true");
    pipeline.setUp();
    source.run(
        """
        DELETE FROM t WHERE ctid IN (SELECT ctid FROM t LIMIT 333);
        UPDATE t SET n = 1.0 WHERE n = 1;
        INSERT INTO t SELECT i, NULL, '[]' FROM generate_series(5000, 5200) i;
        UPDATE t SET n = coalesce(n, 0) + 1, id = -id WHERE id % 2 = 0;
        DELETE FROM t WHERE id % 5 = 0""");
    pipeline.sync();
    home.stop("r1");
    home.awaitWhileRunning(
        "the statistics",
        () ->
            !target
                .query("SELECT n_tup_del FROM pg_stat_user_tables WHERE relname = 't'")
                .equals("0"));
    assertThat(
            Integer.parseInt(
                target.query("SELECT seq_scan FROM pg_stat_user_tables WHERE relname = 't'")))
        .isLessThan(10);
    String contents = "SELECT id, n, j FROM t ORDER BY id, n::text, j::text";
    assertThat(target.query(contents)).isEqualTo(source.query(contents));
    assertThat(target.query("SELECT bool_and((mine IS NULL) = (j::text = '[]')) FROM t"))
        .isEqualTo("t");
  }

  @Test
  void aMissingOrDoubledRowIsStillFound() {
    pipeline.both("CREATE TABLE t (id int, n int); INSERT INTO t SELECT generate_series(1, 100)");
    source.run("ALTER TABLE t ADD PRIMARY KEY (id)");
    target.run("UPDATE t SET id = 8 WHERE id = 9");
    pipeline.setUp();
    source.run("UPDATE t SET n = 1");
    assertThat(pipeline.replicatAbend()).contains("(id)=(8)", "2 such rows");
    target.run("DELETE FROM t WHERE ctid = (SELECT max(ctid) FROM t WHERE id = 8)");
    assertThat(pipeline.replicatAbend()).contains("(id)=(9)", "not on the target");
  }
}
