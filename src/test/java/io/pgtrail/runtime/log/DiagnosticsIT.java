package io.pgtrail.runtime.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.Broker;
import io.pgtrail.support.Jvm;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scratch;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import org.junit.jupiter.api.Test;

class DiagnosticsIT extends PipelineTestBase {
  private static final String LEVEL = "PGTRAIL_LOG_LEVEL";

  @Test
  void theLogIsOffUnlessALevelIsSet() {
    pipeline.addExtract();
    assertThat(Ran.of(home.command("info", "extract", "e1"), "").orFail())
        .doesNotContain("Connected as");
    home.setEnvironment(LEVEL, "DEBUG");
    assertThat(Ran.of(home.command("info", "extract", "e1"), "").orFail())
        .contains("Connected as")
        .doesNotContain("hikari");
    home.setEnvironment(LEVEL, "trace");
    assertThat(Ran.of(home.command("info", "extract", "e1"), "").orFail())
        .contains(LEVEL + " is ignored")
        .doesNotContain("Connected as");
  }

  @Test
  void managerLogsJettyAndHikariApartFromItsMessages_withoutSecrets() throws IOException {
    int port = Scratch.freePort();
    pipeline.addExtract();
    home.write("conf/mgr.prm", "PORT " + Scratch.freePort() + "\nMETRICSPORT " + port);
    home.setEnvironment(LEVEL, "debug");
    home.startManager();
    home.awaitMessage("mgr", "Metrics are at");
    try (Socket client = new Socket(InetAddress.getLoopbackAddress(), port)) {
      client
          .getOutputStream()
          .write("GET /metrics HTTP/1.0\r\nAuthorization: Basic c2VjcmV0\r\n\r\n".getBytes(UTF_8));
      assertThat(new String(client.getInputStream().readAllBytes(), UTF_8)).contains("200 OK");
    }
    home.awaitWhileRunning(
        "the slot to be read through a pool",
        () -> home.read("dirrpt/MGR.log").contains("Added connection"));
    home.stop("mgr");

    assertThat(home.read("dirrpt/MGR.log")).contains("org.eclipse.jetty", "com.zaxxer.hikari");
    assertThat(home.stderr("mgr")).contains("com.zaxxer.hikari");
    assertThat(home.read("ggserr.log") + home.read("dirrpt/MGR.rpt"))
        .doesNotContain("org.eclipse.jetty", "com.zaxxer.hikari");
    assertThat(home.filesHolding(Pipeline.PASSWORD)).isEmpty();
    assertThat(home.filesHolding("c2VjcmV0")).isEmpty();
  }

  @Test
  void kafkasLogHasNeitherPasswordsNorRows() throws IOException {
    try (Broker broker = new Broker(Jvm.BRIEF)) {
      source.run("CREATE TABLE t (v text PRIMARY KEY)");
      home.write(
          "conf/r1.prm", "TARGETKAFKA conf/kafka.properties\nMAP public.*, TARGET public.*;");
      // A broker's first login is slow on a busy machine, and a first start does not try again.
      home.write(
          "conf/kafka.properties",
          broker.login(Broker.PASSWORD) + "request.timeout.ms=60000\nmax.block.ms=60000\n");
      pipeline.addExtract();
      pipeline.shell("ADD REPLICAT r1, EXTTRAIL dirdat/aa");
      source.run("INSERT INTO t VALUES ('confidential')");
      pipeline.capture();
      home.setEnvironment(LEVEL, "debug");
      home.startAs("r1", "--json", "replicat", "r1");
      home.awaitWhileRunning(
          "the row to be sent",
          () -> home.read("dirrpt/R1.log").contains(source.name() + ".public.t-0"));
      home.stop("r1");
      assertThat(home.read("dirrpt/R1.log"))
          .contains("org.apache.kafka")
          .doesNotContain(Broker.PASSWORD, "confidential");
      assertThat(home.stderr("r1").lines()).allMatch(line -> line.startsWith("{"));

      home.write(
          "conf/kafka.properties", broker.login(Broker.PASSWORD).replace("password=\"", "\""));
      assertThat(Ran.of(home.command("check", "r1"), "").output())
          .contains("sasl.jaas.config cannot be read")
          .doesNotContain(Broker.PASSWORD);
    }
  }
}
