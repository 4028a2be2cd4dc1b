package io.pgtrail.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Code;
import io.pgtrail.model.GroupName;
import io.pgtrail.runtime.status.Observed;
import io.pgtrail.support.Certificates;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.RemoteSite;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class SecretsIT extends PipelineTestBase {
  @Test
  void scramOverVerifiedTlsWithSeveralHosts() throws Exception {
    try (Server server = Server.forTests("");
        Pipeline own = new Pipeline(server, server)) {
      Path trusted = Certificates.enableTls(server, own.home.path(""));
      server
          .database("postgres")
          .run("CREATE ROLE ann LOGIN SUPERUSER PASSWORD '" + Pipeline.PASSWORD + "'");
      String options = "?sslmode=verify-full&sslrootcert=" + trusted;
      String hosts = "localhost:" + Scratch.freePort() + ",localhost:" + server.port() + "/";
      own.logins(
          "postgresql://ann@" + hosts + own.source.name() + options,
          "jdbc:postgresql://" + hosts + own.target.name() + options + "&user=ann");
      own.both("CREATE TABLE t (id int PRIMARY KEY, v text)");
      own.setUp();
      own.source.run("INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 20000) g");
      own.assertSameAfterSync();
      assertThat(
              own.source.query(
                  "SELECT bool_and(ssl), count(*) >= 3 FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'ann'"))
          .isEqualTo("t|t");

      String login =
          "DBLOGIN USERID postgresql://ann:"
              + Pipeline.PASSWORD
              + "@%s:"
              + server.port()
              + "/postgres?sslmode=verify-full&sslrootcert=%s";
      assertThat(own.refused(login.formatted("127.0.0.1", trusted)))
          .as("another host's name")
          .contains(Code.TLS_FAILED.id());
      assertThat(
              own.refused(
                  login.formatted("localhost", Certificates.make(own.home.path(""), "stranger"))))
          .as("another issuer")
          .contains(Code.TLS_FAILED.id());
      assertThat(own.home.filesHolding(Pipeline.PASSWORD)).isEmpty();
    }
  }

  @Test
  void aWrongPasswordIsExplainedAndNoPasswordIsEverRepeated() throws IOException {
    String role = Server.uniqueName("guest");
    source.run("CREATE ROLE " + role + " LOGIN PASSWORD 'another'");
    pipeline.setUp();
    pipeline.logins(source.address(role), target.address("postgres"));
    assertThat(pipeline.extractAbend())
        .contains(Code.LOGIN_REFUSED.id(), "password authentication failed", "REPLACE USER");

    String said =
        pipeline.refused(
            """
        DBLOGIN USERID %1$s, PASSWORD %2$s
        DBLOGIN USERID %1$s, PASWORD %2$s
        DBLOGIN USERID %1$s %2$s
        ALTER CREDENTIALSTORE ADD USER %1$s PASSWORD two %2$s ALIAS x
        ALTER CREDENTIALSTOR ADD USER %1$s PASSWORD %2$s
        ALTER CREDENTIALSTORE ADD USER postgresql://u:%2$s@127.0.0.1/d ALIAS url
        INFO CREDENTIALSTORE
        %2$s
        """
                .formatted(source.address(role), Pipeline.PASSWORD));
    assertThat(said).contains("Alias: url").doesNotContain(Pipeline.PASSWORD);

    home.write(
        "conf/r1.prm",
        "REPLICAT r1\nUSERID "
            + target.address("postgres")
            + ", PASSWORD "
            + Pipeline.PASSWORD
            + "\nMAP public.*, TARGET public.*;\n");
    pipeline.shell("START r1");
    ProcessHandle replicat =
        ProcessHandle.of(Observed.of(home.home(), new GroupName("r1")).pid()).orElseThrow();
    assertThat(replicat.info().commandLine().orElseThrow())
        .contains("replicat R1")
        .doesNotContain(Pipeline.PASSWORD);
    assertThat(home.read("dirrpt/R1.rpt")).contains("PASSWORD ****");
    assertThat(home.filesHolding(Pipeline.PASSWORD)).containsExactly(home.path("conf/r1.prm"));
  }

  @Test
  @GroupsRunAs(Runner.THREADS)
  void noFileOfEitherHomeShowsAnEncryptedTrailsValuesAndAMissingKeyIsNamed() throws IOException {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY, v text)");
    source.run("ALTER DATABASE " + source.name() + " SET logical_decoding_work_mem = '64kB'");
    pipeline.extractParameters(
        "TABLE public.*;\nENCRYPTTRAIL AES256\nTRANLOGOPTIONS STREAMINGOPTIONS (streaming=on;)");
    home.write("GLOBALS", "WALLETLOCATION vault");
    pipeline.addExtract();
    assertThat(pipeline.extractAbend()).contains("ADD MASTERKEY");
    pipeline.shell("ADD MASTERKEY");
    source.run("INSERT INTO t SELECT g, 'canary' FROM generate_series(1, 20000) g");
    pipeline.capture();
    try (RemoteSite site = new RemoteSite()) {
      site.home.runGroupsAs(Runner.THREADS);
      site.pairWith(home);
      site.addPump(home, "dirdat/rt", "", "TABLE *.*;");
      site.addReplicat(target);
      site.home.shell("ADD MASTERKEY");
      site.home.startManager();
      site.home.start("replicat", "r1");
      home.start("extract", "p1");
      pipeline.awaitMarker();
      pipeline.assertSame();
      assertThat(home.filesHolding("canary")).isEmpty();
      assertThat(site.home.filesHolding("canary")).isEmpty();
      home.stop("p1");
    }
    home.stop("e1");
    Files.move(home.path("vault"), home.path("elsewhere"));
    assertThat(pipeline.extractAbend()).contains(Code.MASTER_KEY.id(), "Put back the wallet");
  }
}
