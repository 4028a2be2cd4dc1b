package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import org.junit.jupiter.api.Test;

/** A large transaction reaches a real target before it is whole in the trail. */
class ApplyAheadIT extends PipelineTestBase {
  private static final String IS_WRITTEN =
      "SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass AND mode = 'RowExclusiveLock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

  @Test
  void rowsOfAnExtractThatHasEndedStayUnseenAndArriveOnceAfterItsRestart() {
    pipeline.both("CREATE TABLE t (id int, note text); CREATE TABLE late (id int PRIMARY KEY)");
    pipeline.extractParameters("TRANLOGOPTIONS FILTERTABLE public.late\nTABLE public.*;");
    pipeline.setUp();
    pipeline.sync();
    home.stop("r1");

    // The Extract refuses the last row, and leaves the others past the durable end.
    source.run(
        "INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(1, 6000) g; INSERT INTO late VALUES (1)");
    assertThat(home.awaitExit("e1").failure()).contains(Code.FILTER_TABLE_LATE.id());
    pipeline.extractParameters("TABLE public.*;");
    pipeline.startReplicat();
    Installation.await().until(() -> target.query(IS_WRITTEN).equals("1"));
    assertThat(target.query("SELECT count(*) FROM t")).isEqualTo("0");

    pipeline.assertSameAfterSync();
  }
}
