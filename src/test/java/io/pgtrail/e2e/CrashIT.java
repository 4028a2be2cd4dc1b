package io.pgtrail.e2e;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.support.Database;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Proxy;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import io.pgtrail.support.Writer;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** Kills, crashes and cuts under load. A keyless table shows every row that is lost or doubled. */
class CrashIT extends PipelineTestBase {
  private static final long SEED = 20260103;
  private static final String TABLES =
      "CREATE TABLE log (n int, pad text); CREATE TABLE accounts (id int PRIMARY KEY, balance int); INSERT INTO accounts SELECT g, 0 FROM generate_series(0, 99) g";

  private static Writer transfers(Database source) {
    Random random = new Random(SEED);
    return new Writer(
        source,
        Duration.ofMillis(2),
        () ->
            """
        UPDATE accounts SET balance = balance + 1 WHERE id = %d;
        INSERT INTO log SELECT g, repeat('x', 200) FROM generate_series(1, %d) g;
        UPDATE accounts SET balance = balance - 1 WHERE id = %d
        """
                .formatted(
                    random.nextInt(100),
                    random.nextInt(200) == 0 ? 12_000 : 1,
                    random.nextInt(100)));
  }

  /** Waits for new rows on the target, where the accounts must balance at every look. */
  private static void awaitProgress(Pipeline pipeline) {
    String before = pipeline.target.query("SELECT count(*) FROM log");
    pipeline.home.awaitWhileRunning(
        "rows to arrive",
        () -> {
          assertThat(pipeline.target.query("SELECT sum(balance) FROM accounts")).isEqualTo("0");
          return !pipeline.target.query("SELECT count(*) FROM log").equals(before);
        });
  }

  @Test
  void bothProcessesOutliveCrashesAndRestartsOfTheirServers() {
    try (Server from = Server.forTests("");
        Server to = Server.forTests("synchronous_commit = off\nwal_writer_delay = 10s");
        Pipeline own = new Pipeline(from, to)) {
      own.both(TABLES, "CHECKPOINT");
      own.setUp();
      to.database("postgres").run("CHECKPOINT");
      own.sync();
      try (Writer writer = transfers(own.source)) {
        for (String mode : List.of("immediate", "fast")) {
          for (Server server : List.of(from, to)) {
            awaitProgress(own);
            server.stop(mode);
            server.start();
          }
        }
        awaitProgress(own);
      }
      own.assertSameAfterSync();
      assertThat(own.home.stderr("e1")).contains(Code.RETRYING.id());
      assertThat(own.home.stderr("r1")).contains(Code.RETRYING.id());
    }
  }

  @Test
  @GroupsRunAs(Runner.THREADS)
  void aCommitWhoseAnswerIsLostIsNotRepeated() throws IOException {
    pipeline.both(TABLES);
    try (Proxy proxy = new Proxy(target.server().port())) {
      pipeline.logins(
          source.address("postgres"), "postgres@127.0.0.1:" + proxy.port() + "/" + target.name());
      pipeline.setUp();
      pipeline.sync();
      AtomicBoolean hasRows = new AtomicBoolean();
      proxy.cutBefore(
          bytes -> {
            String text = new String(bytes, ISO_8859_1);
            hasRows.compareAndSet(false, text.contains("INSERT 0 50"));
            return text.contains("C\0\0\0\u000bCOMMIT\0") && hasRows.getAndSet(false);
          });
      source.run("INSERT INTO log SELECT generate_series(1, 50)");
      home.awaitWhileRunning("the cut", () -> proxy.cuts() == 1);
      pipeline.assertSameAfterSync();
    }
  }

  @Test
  @GroupsRunAs(Runner.THREADS)
  void aStreamThatIsCutInsideATransactionResumesAtItsStart() throws IOException {
    pipeline.both(TABLES);
    try (Proxy proxy = new Proxy(source.server().port())) {
      pipeline.logins(
          "postgres@127.0.0.1:" + proxy.port() + "/" + source.name(), target.address("postgres"));
      pipeline.setUp();
      pipeline.sync();
      proxy.cutBefore(bytes -> proxy.bytesRelayed() > 3_000_000 && proxy.cuts() == 0);
      source.run("INSERT INTO log SELECT g, repeat('x', 200) FROM generate_series(1, 30000) g");
      pipeline.assertSameAfterSync();
      assertThat(home.stderr("e1")).contains(Code.TRAIL_RECOVERED.id());
    }
  }

  @Test
  void connectionsThatAreOpenAndDeadAreNoticedAtBothEnds() throws IOException {
    pipeline.both(TABLES);
    home.setEnvironment("PGTRAIL_JAVA_OPTS", "-Dpgtrail.silenceSeconds=4");
    try (Proxy toSource = new Proxy(source.server().port());
        Proxy toTarget = new Proxy(target.server().port())) {
      pipeline.logins(
          "postgres@127.0.0.1:" + toSource.port() + "/" + source.name(),
          "postgres@127.0.0.1:" + toTarget.port() + "/" + target.name());
      pipeline.setUp();
      pipeline.sync();
      try (Writer writer = transfers(source)) {
        awaitProgress(pipeline);
        toSource.forgetAll();
        toTarget.forgetAll();
        home.awaitMessage("e1", Code.RETRYING.id());
        home.awaitMessage("r1", Code.RETRYING.id());
      }
      pipeline.assertSameAfterSync();
    }
  }
}
