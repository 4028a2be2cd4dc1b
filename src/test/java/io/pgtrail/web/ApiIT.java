package io.pgtrail.web;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.pgtrail.model.Code;
import io.pgtrail.support.Installation;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scale;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ApiIT extends PipelineTestBase {
  private static final String FILE =
      "REPLICAT r1\nUSERIDALIAS tgt\nMAP marker.beat, TARGET marker.beat;\nMAP public.*, TARGET public.*;\n";

  @Test
  void everyRouteAnswersAsItIsDescribedAndOnlyToThoseWhoMay() throws IOException {
    pipeline.both("CREATE TABLE t (id int PRIMARY KEY)");
    pipeline.setUp();
    pipeline.sync();
    Site site = new Site(home, "");
    JsonNode description = site.ask("GET /openapi.json", null);
    Map<String, Object> wish =
        Map.of(
            "name",
            "other",
            "source",
            source.address("postgres"),
            "target",
            target.address("postgres"),
            "tables",
            List.of("public.t"));
    Map<String, Object> bodies =
        Map.of(
            "WatchRoutesText",
            Map.of("text", FILE),
            "PipelineRoutesWish",
            wish,
            "PipelineRoutesOrder",
            Map.of("action", "CHECK_CUTOVER"),
            "SessionRoutesScript",
            Map.of("commands", "KILL r1"),
            "SessionRoutesCredentials",
            Map.of("user", "op", "password", Site.PASSWORD));
    List<String> changes = new ArrayList<>();
    description
        .get("paths")
        .properties()
        .forEach(
            path ->
                path.getValue()
                    .properties()
                    .forEach(
                        method -> {
                          String route =
                              method.getKey().toUpperCase(Locale.ROOT)
                                  + " "
                                  + path.getKey().replace("{name}", "r1");
                          JsonNode operation = method.getValue();
                          Object body =
                              bodies.get(
                                  operation
                                      .at("/requestBody/content/application~1json/schema/$ref")
                                      .asText()
                                      .replaceFirst(".*/", ""));
                          assertThat(
                                  site.send(
                                          null,
                                          route,
                                          route.equals("POST /session")
                                              ? Map.of("user", "op", "password", "wrong")
                                              : body)
                                      .statusCode())
                              .as(route)
                              .isEqualTo(401);
                          if (!route.startsWith("GET")) {
                            assertThat(
                                    site.send(
                                            "op",
                                            route,
                                            body,
                                            "Origin",
                                            "https://elsewhere.example")
                                        .statusCode())
                                .as(route)
                                .isEqualTo(403);
                            assertThat(
                                    site.send("op", route, body, "Sec-Fetch-Site", "same-site")
                                        .statusCode())
                                .as(route)
                                .isEqualTo(403);
                            assertThat(
                                    site.send("op", route, body, "Content-Type", "text/plain")
                                        .statusCode())
                                .as(route)
                                .isEqualTo(415);
                            if (!route.endsWith("/session")) {
                              assertThat(site.send("eye", route, body).body())
                                  .as(route)
                                  .contains(Code.NOT_ALLOWED.id(), "is a viewer");
                              changes.add(route);
                            }
                          }
                          JsonNode answer =
                              operation.at("/responses/200/content/application~1json/schema");
                          if (!answer.isMissingNode() && !route.equals("GET /health")) {
                            requireFit(site.ask(route, body), answer, description, route);
                          }
                        }));
    assertThat(changes).hasSizeGreaterThanOrEqualTo(8);
    assertThat(home.read("ggserr.log"))
        .contains(
            "op at 127.0.0.1 ran: POST /api/v1/groups/r1/stop",
            "op at 127.0.0.1 ran: PUT /api/v1/parameters/r1",
            "eye at 127.0.0.1 failed to run: KILL r1");
    Installation.await().until(() -> site.ask("GET /overview", null).get("setups").isEmpty());
    requireFit(
        site.ask("GET /overview", null),
        description.at("/components/schemas/WatchRoutesOverview"),
        description,
        "overview");

    assertThat(site.send("op", "PUT /parameters/r1", Map.of()).body()).contains("It lacks text");
    assertThat(site.send("op", "PUT /parameters/r1", List.of(1)).statusCode()).isEqualTo(400);
    assertThat(
            site.answerToHead(
                "POST /api/v1/session HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 1048577\r\n\r\n"))
        .contains("413");

    String cookie =
        site.send(null, "POST /session", Map.of("user", "eye", "password", Site.PASSWORD))
            .headers()
            .firstValue("Set-Cookie")
            .orElseThrow()
            .split(";", 2)[0];
    assertThat(site.send(null, "GET /session", null, "Cookie", cookie).statusCode()).isEqualTo(200);
    pipeline.shell("DELETE USER eye");
    assertThat(site.send(null, "GET /session", null, "Cookie", cookie).statusCode()).isEqualTo(401);
    assertThat(
            IntStream.range(0, 5)
                .map(guess -> site.send("op:guess" + guess, "GET /session", null).statusCode()))
        .startsWith(401)
        .endsWith(429);
    assertThat(site.send("op", "GET /session", null).statusCode())
        .as("a right guess, too soon")
        .isEqualTo(429);
    assertThat(home.filesHolding(Site.PASSWORD)).isEmpty();
  }

  private static void requireFit(
      JsonNode value, JsonNode schema, JsonNode description, String where) {
    if (schema.has("$ref")) {
      requireFit(
          value, description.at(schema.get("$ref").asText().substring(1)), description, where);
    } else if (schema.has("anyOf")) {
      if (!value.isNull()) {
        requireFit(value, schema.at("/anyOf/0"), description, where);
      }
    } else if (schema.has("type")) {
      assertThat(value.getNodeType().name())
          .as(where)
          .isEqualToIgnoringCase(schema.get("type").asText().replace("integer", "number"));
      if (schema.has("items")) {
        value.forEach(item -> requireFit(item, schema.get("items"), description, where + "[]"));
      }
      if (schema.has("properties")) {
        assertThat(value.fieldNames())
            .toIterable()
            .as(where)
            .containsExactlyInAnyOrderElementsOf(() -> schema.get("properties").fieldNames());
        value
            .properties()
            .forEach(
                field ->
                    requireFit(
                        field.getValue(),
                        schema.get("properties").get(field.getKey()),
                        description,
                        where + "." + field.getKey()));
      }
    }
  }

  @Test
  void anOperatorStaysInsideTheHomeAndNeverGetsASecret() throws IOException {
    pipeline.setUp();
    home.setEnvironment("HOST_SECRET", "canary");
    home.write(
        "conf/r1.prm",
        FILE.replace(
            "USERIDALIAS tgt", "USERID " + target.address("postgres") + ", PASSWORD canary"));
    Files.createSymbolicLink(home.path("way_out"), home.path(".."));
    Site site = new Site(home, "");
    for (String command :
        List.of(
            "SHELL touch ran",
            "OBEY conf/r1.prm",
            "EDIT PARAMS r1",
            "ADD PEER p",
            "DBLOGIN USERID \"user=ann host=127.0.0.1 sslkey=dircrd/key\"",
            "ADD USER x, OPERATOR, PASSWORD canary",
            "STOP MGR",
            "SEND MANAGER FORCESTOP",
            "CONNECT " + site.address + " AS op PASSWORD canary",
            "ADD EXTTRAIL ../aa, EXTRACT e1",
            "ADD EXTTRAIL way_out/aa, EXTRACT e1",
            "ADD REPLICAT r2, EXTTRAIL dircrd/aa",
            "ADD REPLICAT r2, EXTTRAIL dirdat/aa, PARAMS ../r2.prm",
            "DBLOGIN USERID postgresql://"
                + source.address("postgres")
                + "?socketFactory=some.Class")) {
      assertThat(site.send("op", "POST /commands", Map.of("commands", command)).body())
          .as(command)
          .contains(Code.NOT_ALLOWED.id(), "\"ok\":false");
    }
    assertThat(home.path("ran")).doesNotExist();
    String stored = home.read("conf/r1.prm");
    for (String line :
        List.of(
            "INCLUDE ../outside.inc",
            "OBEY dircrd/key",
            "INCLUDE conf/e1.prm",
            "DISCARDFILE ../r1.dsc",
            "DISCARDFILE conf/mgr.prm, PURGE",
            "DISCARDFILE way_out/r1.dsc",
            "MACRO #away BEGIN\n../r1.dsc\nEND;\nDISCARDFILE #away()",
            "SETENV (ODBCINI = \"../odbc.ini\")",
            "GETENV $HOST_SECRET",
            "TARGETFILE ../out",
            "MAP a.b, TARGET a.b, COLMAP (v = @GETENV ('OSVARIABLE', 'HOST_SECRET'));")) {
      assertThat(site.ask("PUT /parameters/r1", Map.of("text", FILE + line)).toString())
          .as(line)
          .contains("\"saved\":false", "not allowed from another host")
          .doesNotContain("canary");
    }
    assertThat(home.read("conf/r1.prm")).isEqualTo(stored);

    String shown = site.ask("GET /parameters/r1", null).get("text").asText();
    assertThat(shown).contains("PASSWORD ****").doesNotContain("canary");
    assertThat(
            site.ask(
                    "POST /parameters/r1/check",
                    Map.of("text", shown + "NONSENSE\nGROUPTRANSOPS x"))
                .findValuesAsText("line"))
        .containsExactly("5", "6");
    assertThat(
            site.ask("PUT /parameters/r1", Map.of("text", shown.replace("postgres@", "other@")))
                .toString())
        .contains("Type the secret again");
    String wrapped =
        "MACRO #m PARAMS (#a, #b) BEGIN SOURCECATALOG #b END;\n"
            + shown.replaceFirst("USERID.*", "#m(\n$0\n)");
    assertThat(site.ask("POST /parameters/r1/check", Map.of("text", wrapped)).toString())
        .contains("beside macros")
        .doesNotContain("canary");
    assertThat(site.send("eye", "POST /commands", Map.of("commands", ",STATS r1, RESET")).body())
        .contains("is a viewer");
    assertThat(
            site.ask("PUT /parameters/r1", Map.of("text", shown + "NOBATCHSQL"))
                .get("saved")
                .asBoolean())
        .isTrue();
    assertThat(home.read("conf/r1.prm")).isEqualTo(stored + "NOBATCHSQL\n");
    assertThat(home.filesHolding("canary")).containsExactly(home.path("conf/r1.prm"));
  }

  @Test
  @Tag(Scale.LONG)
  void connectSetsUpAnExtractFromAnotherHomeUnderAGivenCertificate() {
    source.run("CREATE TABLE t (id int PRIMARY KEY); CREATE PUBLICATION pub_ogg FOR ALL TABLES");
    Ran.of(
            new ProcessBuilder(
                    Site.program("openssl"),
                    "req",
                    "-x509",
                    "-newkey",
                    "rsa:2048",
                    "-nodes",
                    "-subj",
                    "/CN=web",
                    "-keyout",
                    "conf/key.pem",
                    "-out",
                    "conf/cert.pem")
                .directory(home.path(".").toFile()),
            "")
        .orFail();
    Site site =
        new Site(home, ", CERTIFICATE conf/cert.pem, KEY conf/key.pem, DEPLOYMENT pg_source");
    home.shell("ADD USER op, OPERATOR, PASSWORD " + Site.PASSWORD);
    String fingerprint =
        home.read("dirrpt/MGR.rpt").replaceFirst("(?s).*fingerprint (\\w+).*", "$1");
    String connect =
        "CONNECT "
            + site.address
            + " \\\n  DEPLOYMENT pg_source \\\n  AS op PASSWORD "
            + Site.PASSWORD;
    try (Installation laptop = new Installation()) {
      assertThat(laptop.attempt(connect + "\nCREATE SUBDIRS").failure())
          .contains(fingerprint, "The last CONNECT failed");
      assertThat(laptop.path("dirdat")).doesNotExist();
      assertThat(laptop.attempt(connect + " FINGERPRINT 00").failure())
          .contains("not the one given");
      laptop.shell(connect + " FINGERPRINT " + fingerprint);
      assertThat(laptop.attempt(connect.replace("pg_source", "other")).failure())
          .contains("deployment is pg_source");

      laptop.write(
          "wanted.prm",
          "EXTRACT EXT02\nUSERIDALIAS src DOMAIN OracleGoldenGate\nEXTTRAIL source_db/aa\nTRANLOGOPTIONS STREAMINGOPTIONS (publication_names=\"pub_ogg\";)\nTABLE public.*;\n");
      laptop.setEnvironment("VISUAL", "cp wanted.prm");
      assertThat(
              Ran.of(
                      laptop.command(),
                      connect
                          + "\n"
                          + """
          DBLOGIN USERIDALIAS src DOMAIN OracleGoldenGate
          ADD TRANDATA public.*
          INFO TRANDATA public.*
          REGISTER EXTRACT EXT02 PGPLUGINTYPE pgoutput
          ADD EXTRACT EXT02, TRANLOG, BEGIN NOW
          ADD EXTTRAIL source_db/aa, EXTRACT EXT02
          EDIT PARAMS EXT02
          INFO EXTRACT EXT02, DETAIL
          START EXTRACT EXT02
          VIEW REPORT EXT02
          """)
                  .orFail())
          .contains(Code.SLOT_CREATED.id(), "Capturing from");
      assertThat(home.path("source_db/aa000000000")).exists();

      String looks = "\nVIEW PARAMS EXT02\nINFO CREDENTIALSTORE\nSTART nobody";
      Ran there = laptop.attempt(connect + looks);
      assertThat(there.failure())
          .isEqualTo("Connected to " + site.address + " as op.\n" + home.attempt(looks).failure());
      assertThat(laptop.filesHolding(Site.PASSWORD)).isEmpty();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void aClientThatChecksNamesAcceptsTheCertificateFile() throws Exception {
    Site site = new Site(home, "");
    KeyStore trusted = KeyStore.getInstance("PKCS12");
    trusted.load(null, null);
    trusted.setCertificateEntry(
        "manager",
        CertificateFactory.getInstance("X.509")
            .generateCertificate(
                new ByteArrayInputStream(Files.readAllBytes(home.path("dircrd/manager.pem")))));
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(trusted);
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(null, trust.getTrustManagers(), null);

    HttpResponse<String> page =
        HttpClient.newBuilder()
            .sslContext(tls)
            .build()
            .send(
                HttpRequest.newBuilder(URI.create(site.address)).build(),
                HttpResponse.BodyHandlers.ofString());

    assertThat(page.statusCode()).isEqualTo(200);
  }
}
