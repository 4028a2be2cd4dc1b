package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.pgtrail.model.Code;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Server;
import io.pgtrail.trail.Purge;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Instant;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class LimitsIT extends PipelineTestBase {
  /** A server of its own: each walsender of a shared one would have to read all this WAL. */
  private static Server server;

  @BeforeAll
  static void startServer() {
    server = Server.forTests("");
  }

  @AfterAll
  static void stopServer() {
    server.close();
  }

  @Override
  protected Pipeline newPipeline() {
    return new Pipeline(server, Server.target());
  }

  @Test
  void aTransactionOfMillionsOfRowsCrossesSmallHeapsAndCommitsOnce() {
    pipeline.both("CREATE TABLE t (id int, v text)");
    home.setEnvironment("PGTRAIL_JAVA_OPTS", "-Xmx" + Scale.of(128, 64) + "m");
    pipeline.setUp();
    pipeline.sync();
    source.run(
        "INSERT INTO t SELECT g, 'row ' || g FROM generate_series(1, "
            + Scale.of(5_000_000, 1_000_000)
            + ") g");
    home.awaitWhileRunning(
        "the rows to be visible", () -> target.query("SELECT EXISTS (TABLE t)").equals("t"));
    pipeline.assertSame();
  }

  @Test
  @Tag(Scale.LONG)
  void theDefaultHeapTakesA64MegabyteValueAndASmallOneSaysWhatToDo() {
    pipeline.both(
        "CREATE TABLE t (id int PRIMARY KEY, b bytea); ALTER TABLE t REPLICA IDENTITY FULL");
    pipeline.setUp();
    source.run(
        "INSERT INTO t VALUES (1, convert_to(repeat('x', 64 << 20), 'UTF8'))",
        "UPDATE t SET b = convert_to(repeat('y', 64 << 20), 'UTF8')");

    home.setEnvironment("PGTRAIL_JAVA_OPTS", "-Xmx128m");
    assertThat(pipeline.extractAbend()).contains(Code.ROW_TOO_LARGE.id(), "-Xmx");
    home.setEnvironment("PGTRAIL_JAVA_OPTS", "");
    pipeline.capture();
    home.setEnvironment("PGTRAIL_JAVA_OPTS", "-Xmx128m");
    assertThat(pipeline.replicatAbend()).contains(Code.ROW_TOO_LARGE.id(), "128 MB", "RBA");
    home.setEnvironment("PGTRAIL_JAVA_OPTS", "");
    pipeline.sync();
    assertThat(target.query("SELECT md5(b) FROM t"))
        .isEqualTo(source.query("SELECT md5(b) FROM t"));
  }

  @Test
  void aFullDiskStopsTheConfirmationsUntilAPurgeMakesRoom() throws IOException {
    pipeline.both("CREATE TABLE t (id int, v text)");
    String volume = Files.createDirectories(home.path("dirdat")).toString();
    assumeTrue(
        Ran.of(new ProcessBuilder("sh", "-c", "mount -t tmpfs -o size=8m trail \"$0\"", volume), "")
                .status()
            == 0,
        "the right to mount");
    try {
      pipeline.setUp();
      pipeline.shell("ALTER EXTTRAIL dirdat/aa, EXTRACT e1, MEGABYTES 500");
      pipeline.sync();
      home.stop("r1");
      source.run(
          "DO $$ BEGIN FOR i IN 1..90 LOOP INSERT INTO t SELECT i, repeat('x', 1000) FROM generate_series(1, 100); COMMIT; END LOOP; END $$");
      String end = source.query("SELECT pg_current_wal_lsn()");
      home.awaitWhileRunning(
          "INFO to say why", () -> pipeline.shell("INFO e1").contains("dirdat is full"));
      assertThat(
              source.query(
                  "SELECT confirmed_flush_lsn < '"
                      + end
                      + "' FROM pg_replication_slots WHERE database = current_database()"))
          .isEqualTo("t");

      pipeline.startReplicat();
      home.awaitWhileRunning(
          "all rows",
          () -> {
            Purge.finishedFiles(home.home().trail("dirdat/aa"), 1, Instant.MAX);
            return target.query("SELECT count(*) FROM t").equals("9000");
          });
      pipeline.assertSameAfterSync();
    } finally {
      Ran.of(new ProcessBuilder("umount", "-l", volume), "").orFail();
    }
  }

  @Test
  void theSourceIsAnsweredWhileTheTrailsDiskStandsStill() throws IOException {
    pipeline.both("CREATE TABLE t (id int)");
    Files.createDirectories(home.path("dirdat"));
    assumeTrue(
        inHome("truncate -s 16M disk && mkfs.ext4 -q disk && mount -o loop disk dirdat").status()
            == 0,
        "the right to mount");
    try {
      home.setEnvironment("PGTRAIL_JAVA_OPTS", "-Dpgtrail.silenceSeconds=4");
      pipeline.setUp();
      pipeline.capture();
      String ours =
          " FROM pg_stat_replication r JOIN pg_replication_slots ON active_pid = r.pid WHERE database = current_database()";
      String sender = source.query("SELECT pid" + ours);
      inHome("fsfreeze --freeze dirdat").orFail();
      source.run("INSERT INTO t SELECT generate_series(1, 1000)");
      String end = source.query("SELECT pg_current_wal_lsn()");
      String twoTimeoutsLater = source.query("SELECT now() + '4 s'");
      home.awaitWhileRunning(
          "a late answer",
          () -> source.query("SELECT reply_time > '" + twoTimeoutsLater + "'" + ours).equals("t"));
      assertThat(source.query("SELECT pid, confirmed_flush_lsn < '" + end + "'" + ours))
          .isEqualTo(sender + "|t");
      inHome("fsfreeze --unfreeze dirdat").orFail();
      pipeline.assertSameAfterSync();
    } finally {
      inHome("fsfreeze --unfreeze dirdat; umount -l dirdat").orFail();
    }
  }

  private Ran inHome(String script) {
    return Ran.of(new ProcessBuilder("sh", "-c", script).directory(home.path(".").toFile()), "");
  }
}
