package io.pgtrail.pump;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.config.RemoteHost;
import io.pgtrail.model.Code;
import io.pgtrail.model.Outage;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.runtime.security.Tls;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.RemoteSite;
import io.pgtrail.support.Scale;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Writer;
import io.pgtrail.trail.RecordStream;
import io.pgtrail.trail.encryption.Encryption;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class PumpIT extends PipelineTestBase {
  private final RemoteSite site = new RemoteSite();

  @AfterEach
  void closeSite() throws IOException {
    site.close();
  }

  private void capture() {
    pipeline.shell("DBLOGIN USERIDALIAS src\nADD TRANDATA public.*");
    pipeline.addExtract();
    pipeline.capture();
  }

  @ParameterizedTest
  @MethodSource("compressions")
  void cutsStallsDelaysAndKillsAtBothEndsLoseAndDoubleNothing(String compress) {
    pipeline.both("CREATE TABLE log (n int, pad text)");
    capture();
    site.pairWith(home);
    site.addPump(home, "dirdat/rt", ", TIMEOUT 2" + compress, "TABLE *.*;");
    site.addReplicat(target);
    home.start("extract", "p1");
    home.awaitMessage("p1", "cannot be reached");
    site.home.startManager();
    site.home.start("replicat", "r1");
    Random random = new Random(7);
    try (Writer writer =
        new Writer(
            source,
            Duration.ofMillis(10),
            () ->
                "INSERT INTO log SELECT g, md5(random()::text) FROM generate_series(1, "
                    + (1 + random.nextInt(600))
                    + ") g")) {
      Random cuts = new Random(8);
      site.proxy.cutBefore(bytes -> cuts.nextInt(25) == 0);
      home.awaitWhileRunning("cuts", () -> site.proxy.cuts() >= 8);
      site.proxy.cutBefore(bytes -> false);
      site.proxy.setRoundTrip(Duration.ofMillis(50));
      awaitTraffic();
      site.proxy.setStalled(true);
      home.awaitMessage("p1", "does not answer");
      site.proxy.setStalled(false);
      awaitTraffic();
      home.kill("p1");
      home.start("extract", "p1");
      awaitTraffic();
      site.home.kill("mgr");
      site.home.startManager();
      writer.awaitMore(20);
    }
    pipeline.awaitMarker();
    pipeline.assertSame();
    assertThat(pipeline.shell("SEND p1, GETTCPSTATS\nINFO RMTTRAIL dirdat/*"))
        .containsPattern("Bytes sent: [1-9]")
        .contains("dirdat/rt");
    assertThat(site.home.shell("SEND MGR GETPORTINFO")).contains("EXTRACT P1 of sender");
  }

  private void awaitTraffic() {
    long before = site.proxy.bytesRelayed();
    home.awaitWhileRunning("traffic", () -> site.proxy.bytesRelayed() > before + 50_000);
  }

  @Test
  void eachTrailGetsItsOwnTablesAndOneThatLostItsChangesIsNotContinued() {
    pipeline.both("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)");
    capture();
    site.pairWith(home);
    assertThat(pipeline.shell("DBLOGIN USERIDALIAS src\nREGISTER EXTRACT p1"))
        .contains("successfully registered");
    site.addPump(
        home,
        "dirdat/rt",
        "",
        "TABLE public.a;\nTABLE marker.*;\nEXTTRAIL dirdat/bb\nIGNOREDELETES\nTABLE public.b;");
    assertThat(pipeline.shell("ADD EXTTRAIL dirdat/bb, EXTRACT p1\nREGISTER EXTRACT p1"))
        .contains("needs no registration");
    assertThat(pipeline.sourceFootprint()).as("a pump has no slot").startsWith("1|");
    site.addReplicat(target);
    site.home.shell("START MGR\nSTART r1");
    assertThat(pipeline.shell("CHECK EXTRACT p1\nSTART p1")).contains("passed the check");
    source.run(
        "INSERT INTO a VALUES (1); INSERT INTO b VALUES (1), (2); DELETE FROM b WHERE id = 1",
        "TRUNCATE b");
    pipeline.awaitMarker();
    assertThat(target.query("SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b)"))
        .isEqualTo("1|0");
    assertThat(pipeline.shell("SEND p1, LOGEND\nVIEW REPORT p1"))
        .contains("YES", Code.TRUNCATE_PASSED_OVER.id());
    assertThat(Ran.of(home.command("logdump", "--count", "dirdat/bb"), "").orFail())
        .containsPattern("public.b\n +INSERT +2\n$")
        .doesNotContain("public.a", "DELETE", "TRUNCATE");

    pipeline.shell("STOP p1");
    site.home.shell("STOP r1");
    Scratch.delete(site.home.path("dirdat"));
    assertThat(pipeline.refused("START p1")).contains("has lost changes that it had acknowledged");
  }

  @Test
  void strangersWrongTokensForbiddenTrailsAndOversizedFramesAreRefusedAndManagerCarriesOn()
      throws IOException {
    capture();
    site.home.startManager();
    site.home.awaitMessage("mgr", "Listening on 127.0.0.1");
    site.addPump(home, "dirdat/rt", "", "TABLE *.*;");
    assertThat(pipeline.refused("START p1"))
        .contains(
            Code.NOT_PAIRED.id(), "ADD PEER", "ADD REMOTE 127.0.0.1, MGRPORT " + site.proxy.port());

    String token = site.pairWith(home);
    RemoteHost host = new RemoteHost("127.0.0.1", site.proxy.port(), false, Duration.ofMinutes(1));
    Pairing.Token paired = new Pairing(home.home()).tokenFor(host);
    assertThatThrownBy(
            () ->
                connect(host, new Pairing.Token(paired.fingerprint(), "a".repeat(64)), "dirdat/rt"))
        .hasMessageContaining("The token is wrong");
    Files.createSymbolicLink(
        Files.createDirectories(site.home.path("dirdat")).resolve("out"), site.home.path("conf"));
    for (String trail :
        List.of(
            "dirdat/../conf/rt",
            "../rt",
            "conf/rt",
            site.home.path("rt").toString(),
            "dirdat/out/rt",
            "dirdat/.rt",
            "dirdat/..")) {
      assertThatThrownBy(() -> connect(host, paired, trail))
          .as(trail)
          .hasMessageContaining(Code.TRAIL_NOT_ALLOWED.id());
    }
    assertThat(Home.list(site.home.path("conf"))).hasSize(1);
    for (boolean greetFirst : List.of(false, true)) {
      try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), site.port)) {
        SSLSocket tls = Tls.connect(socket, host, paired.fingerprint());
        RecordStream.Reader in =
            new RecordStream.Reader(tls.getInputStream(), Wire.MAX_SIGNAL_BYTES);
        if (greetFirst) {
          Wire.send(
              new RecordStream.Writer(tls.getOutputStream()),
              Wire.HELLO,
              hello(paired.secret(), "dirdat/xx"));
          assertThat(in.next().signal()).isEqualTo(Wire.WELCOME);
        }
        new DataOutputStream(tls.getOutputStream())
            .writeInt(greetFirst ? Integer.MAX_VALUE : Wire.MAX_SIGNAL_BYTES + 1);
        assertThat(Wire.body(in.next(), Wire.REFUSED, Wire.Refusal.class).problem())
            .contains("outside the limit");
      }
    }
    assertThatThrownBy(() -> connect(host, paired, "dirdat/xx"))
        .hasMessageContaining("belongs to another pump");

    site.addReplicat(target);
    site.home.start("replicat", "r1");
    home.start("extract", "p1");
    pipeline.awaitMarker();
    assertThat(home.filesHolding(token)).isEmpty();
    assertThat(site.home.filesHolding(paired.secret())).isEmpty();
    site.home.shell("DELETE PEER sender");
    assertThat(home.awaitExit("p1").failure()).contains("its peer was deleted");
    site.home.requireRunning();
  }

  private static void connect(RemoteHost host, Pairing.Token token, String trail) {
    // Manager takes its port anew after a pairing, and is away for that moment.
    Installation.await()
        .ignoreException(Outage.class)
        .until(
            () -> {
              RemoteTrail.open(
                      host, token, secret -> hello(secret, trail), new RemoteTrail.Traffic())
                  .close();
              return true;
            });
  }

  private static Wire.Hello hello(String secret, String trail) {
    return new Wire.Hello(
        Wire.VERSION,
        secret,
        "P9",
        new Group.Output(trail, true, 1, 0, UUID.randomUUID()),
        new SourceId(1, "db"),
        UUID.randomUUID(),
        false,
        Encryption.NONE);
  }

  static List<String> compressions() {
    return Scale.IS_LONG ? List.of("", ", COMPRESS") : List.of(", COMPRESS");
  }
}
