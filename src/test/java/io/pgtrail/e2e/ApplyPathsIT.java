package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Which way changes take to a database, what a failure costs the other tables, and what a crash of
 * the target undoes.
 */
@GroupsRunAs(Runner.THREADS)
class ApplyPathsIT extends PipelineTestBase {
  private static final String SWAP =
      "UPDATE swap SET u = -u WHERE id = 1; UPDATE swap SET u = 3 - u WHERE id = 2; UPDATE swap SET u = 3 + u WHERE id = 1;";
  private static final String TABLES =
      "CREATE TABLE big (id serial PRIMARY KEY, v text); CREATE TABLE swap (id int PRIMARY KEY, u int UNIQUE); INSERT INTO swap VALUES (1, 1), (2, 2);";

  @Test
  void aSmallTableThatFailsTheFastPathIsSetApartAndStatsSaysWhichWayEachChangeTook() {
    pipeline.both(TABLES + "CREATE TABLE watched (id int PRIMARY KEY)");
    target.run(
        "CREATE TRIGGER t BEFORE UPDATE ON watched FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger(); ALTER TABLE watched ENABLE ALWAYS TRIGGER t",
        // The sequence counts the rows that are written, also those that are rolled back.
        "ALTER TABLE big ADD written serial");
    pipeline.setUp();
    for (int batch = 0; batch < 5; batch++) {
      source.run("INSERT INTO big SELECT FROM generate_series(1, 100);" + SWAP);
      pipeline.sync();
    }
    source.run("INSERT INTO watched VALUES (1), (2)");
    pipeline.sync();

    assertThat(target.query("SELECT count(*), (SELECT last_value FROM big_written_seq) FROM big"))
        .isEqualTo("500|600");
    assertThat(target.query("TABLE swap ORDER BY id"))
        .isEqualTo(source.query("TABLE swap ORDER BY id"));
    assertThat(pipeline.shell("STATS r1, TOTAL").replaceAll(" +", " "))
        .contains("Fast path 500", "One by one: after a failure 15", "One by one: triggers fire 2");
  }

  @Test
  void aFailureWhileTheNextChunkIsReadLosesAndDoublesNothing() {
    pipeline.both(TABLES + "CREATE TABLE log (n int)");
    pipeline.setUp();
    String rows =
        "INSERT INTO big (v) SELECT repeat('x', 100000) FROM generate_series(1, 60); INSERT INTO log VALUES (1);";
    source.run(
        rows,
        SWAP,
        rows,
        rows,
        "DELETE FROM big WHERE id = 7",
        "INSERT INTO log VALUES (2); INSERT INTO swap VALUES (3, 3)",
        rows,
        rows,
        rows);
    target.run("INSERT INTO swap VALUES (3, 0)");

    assertThat(pipeline.replicatAbend()).contains(Code.ROW_DUPLICATE.id(), "(id)=(3)");
    assertThat(target.query("SELECT count(*), (SELECT sum(n) FROM log) FROM big"))
        .isEqualTo("179|3");
    target.run("DELETE FROM swap WHERE id = 3");
    pipeline.assertSameAfterSync();
  }

  @Test
  void theTrailIsKeptUntilTheTargetHasFlushedAndEachCommitIsFlushedOnRequest() throws IOException {
    try (Server server = Server.forTests("wal_writer_delay = 10s");
        Pipeline link = new Pipeline(Server.source(), server)) {
      link.home.runGroupsAs(Runner.THREADS);
      link.both("CREATE TABLE log (n int)");
      link.setUp();
      link.source.run("INSERT INTO log VALUES (0)");
      link.sync();
      assertThat(IntStream.range(0, 50).anyMatch(unused -> !isFlushedAtOnce(link)))
          .as("a commit that is not flushed")
          .isTrue();
      server.stop("immediate");
      server.start();
      link.assertSameAfterSync();
      assertThat(link.home.stderr("r1")).doesNotContain("has gone back");

      link.home.stop("r1");
      link.replicatParameters("DBOPTIONS DISABLECOMMITNOWAIT\nMAP public.*, TARGET public.*;");
      link.sync();
      assertThat(IntStream.range(0, 5).allMatch(unused -> isFlushedAtOnce(link))).isTrue();
    }
  }

  private static boolean isFlushedAtOnce(Pipeline link) {
    String before = link.target.query("SELECT pg_current_wal_insert_lsn()");
    link.source.run("INSERT INTO log VALUES (1)");
    link.awaitMarker();
    return link.target.query("SELECT pg_current_wal_flush_lsn() > '" + before + "'").equals("t");
  }
}
