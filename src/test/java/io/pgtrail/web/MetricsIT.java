package io.pgtrail.web;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Sql;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Scratch;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class MetricsIT extends PipelineTestBase {
  private static final HttpClient CLIENT = HttpClient.newHttpClient();

  private static HttpResponse<String> get(int port, String path) {
    return Scratch.unchecked(
        () ->
            CLIENT.send(
                HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path)).build(),
                HttpResponse.BodyHandlers.ofString()));
  }

  @Test
  void aLoneGroupAndManagerServeWhatPrometheusTakesAndHealthFollowsProgress()
      throws IOException, SQLException {
    int own = Scratch.freePort();
    int managers = Scratch.freePort();
    pipeline.both("CREATE TABLE \"a \"\"b\"\"\\\" (id int PRIMARY KEY)");
    pipeline.replicatParameters("METRICSPORT " + own + "\nMAP public.*, TARGET public.*;");
    pipeline.setUp();
    home.write("conf/mgr.prm", "PORT " + Scratch.freePort() + "\nMETRICSPORT " + managers);
    home.startAs("r1", "--json", "replicat", "r1");
    home.startManager();
    source.run("INSERT INTO \"a \"\"b\"\"\\\" SELECT generate_series(1, 7)");
    pipeline.sync();
    home.awaitMessage("mgr", "Metrics are at");
    home.awaitWhileRunning(
        "the counts",
        () ->
            get(own, "/metrics")
                .body()
                .matches("(?s).*pgtrail_changes_total\\{group=\"R1\"[^\n]*inserts[^\n]* 7.0\n.*"));
    assertThat(get(own, "/metrics").body()).doesNotContain("\"E1\"");
    assertThat(get(own, "/health").statusCode()).isEqualTo(200);
    assertThat(home.stderr("r1").lines().map(line -> Site.parse(line).get("component").asText()))
        .isNotEmpty()
        .containsOnly("REPLICAT R1");

    try (Connection blocker = target.connect()) {
      Sql.execute(blocker, "BEGIN; LOCK marker.beat");
      source.run("INSERT INTO marker.beat VALUES (0)");
      home.awaitWhileRunning("ill health", () -> get(own, "/health").statusCode() == 503);
      assertThat(get(own, "/health").body()).contains("A lock on the target");
    }
    home.kill("r1");
    assertThat(get(managers, "/health").body()).contains("REPLICAT R1 has abended");
    String metrics = get(managers, "/metrics").body();
    assertThat(metrics).contains("pgtrail_group_abended{group=\"R1\",kind=\"replicat\"} 1.0");
    String shipped =
        Files.readString(Path.of("conf/monitoring/alerts.yml"))
            + Site.parse(Files.readString(Path.of("conf/monitoring/grafana.json")));
    assertThat(
            Pattern.compile("pgtrail_\\w+")
                .matcher(shipped)
                .results()
                .map(name -> "\n" + name.group() + "{"))
        .isNotEmpty()
        .allMatch(metrics::contains);

    String promtool = Site.program("promtool");
    Ran.of(new ProcessBuilder(promtool, "check", "metrics"), metrics).orFail();
    Ran.of(new ProcessBuilder(promtool, "check", "rules", "conf/monitoring/alerts.yml"), "")
        .orFail();
  }
}
