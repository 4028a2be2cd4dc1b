package io.pgtrail.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.pgtrail.target.event.Events;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * Follows pages of the manual as a reader would, on two new servers. docs/development.md has the
 * conventions.
 */
public final class ManualReader implements AutoCloseable {
  private static final Pattern BLOCK = Pattern.compile("(?ms)^```([^\n]*)\n(.*?)^```");
  private static final Pattern ONLY_LOOKS = Pattern.compile("(SELECT|INFO|pgtrail info) .*\n");

  private final Map<String, Server> servers =
      Map.of("db1", Server.forTests(""), "db2", Server.likeTarget());
  private final Installation home = new Installation();
  private final int managerPort = Scratch.freePort();
  private final List<String> rules = new ArrayList<>(List.of("host all postgres all trust"));
  private Broker broker;
  private Supplier<String> last;
  private String lastText;
  private String printed;

  public ManualReader() {
    assumeTrue(Server.hasClientPrograms(), "psql is not installed");
    home.write("conf/mgr.prm", "PORT " + managerPort);
    home.write(
        "bin/pgtrail", "#!/bin/sh\nexec '" + System.getProperty("pgtrail.launcher") + "' \"$@\"\n");
    assertThat(home.path("bin/pgtrail").toFile().setExecutable(true)).isTrue();
  }

  public void startKafka() {
    broker = new Broker(Jvm.BRIEF);
  }

  public void follow(String page) {
    follow(page, "# ", null);
  }

  /** Follows a page from one heading to another, or with null to its end. */
  public void follow(String page, String from, String to) {
    String text = Scratch.unchecked(() -> Files.readString(Path.of(page)));
    List<MatchResult> blocks =
        BLOCK
            .matcher(
                text.substring(text.indexOf(from), to == null ? text.length() : text.indexOf(to)))
            .results()
            .toList();
    assertThat(blocks).isNotEmpty();
    blocks.forEach(block -> take(List.of(block.group(1).split(" ")), block.group(2)));
  }

  private void take(List<String> fence, String text) {
    String detail = fence.size() > 1 ? fence.get(1) : "";
    if (fence.get(0).equals("sql")) {
      fence.stream().skip(1).forEach(server -> run(text, () -> psql(servers.get(server), text)));
    } else if (fence.get(0).equals("ggsci")) {
      run(text, () -> home.shell(local(text)));
    } else if (detail.equals("run")) {
      run(text, () -> sh(local(text)));
    } else if (detail.equals("pg_hba.conf")) {
      admit(text);
    } else if (detail.startsWith("conf/")) {
      home.write(
          detail, (detail.endsWith("mgr.prm") ? "PORT " + managerPort + "\n" : "") + local(text));
    } else if (fence.get(0).equals("output")) {
      expect(text);
    } else if (fence.get(0).equals("json")) {
      Installation.await()
          .untilAsserted(
              () ->
                  assertThat(broker.read(detail))
                      .anyMatch(record -> has(Events.parse(record.value()), Events.parse(text))));
    }
  }

  private String local(String text) {
    String local = broker == null ? text : text.replace("kafka:9092", broker.address());
    for (Map.Entry<String, Server> server : servers.entrySet()) {
      local =
          local.replace(
              "@" + server.getKey() + "/", "@127.0.0.1:" + server.getValue().port() + "/");
    }
    return local;
  }

  /** The line replaces the tests' own rule for all roles, so it has to be enough. */
  private void admit(String line) {
    rules.add(line.replaceFirst("[\\d.]+/32", "127.0.0.1/32").replace(" shop ", " shop,shop_us "));
    for (Server server : servers.values()) {
      server.write("pg_hba.conf", String.join("\n", rules));
      server.set("cursor_tuple_fraction", "0." + rules.size());
    }
  }

  private void run(String text, Supplier<String> command) {
    last = command;
    lastText = text;
    printed = ONLY_LOOKS.matcher(text).matches() ? "" : command.get();
  }

  private String psql(Server server, String sql) {
    String database =
        server
            .database("postgres")
            .query("SELECT max(datname) FROM pg_database WHERE datname IN ('postgres', 'shop')");
    return Ran.of(
            new ProcessBuilder(
                Server.programs().resolve("psql").toString(),
                "-X",
                "-v",
                "ON_ERROR_STOP=1",
                "postgresql://" + server.database(database).address("postgres")),
            sql)
        .orFail();
  }

  private String sh(String script) {
    ProcessBuilder shell =
        home.command().command("sh", "-ec", script).directory(home.path("").toFile());
    shell
        .environment()
        .merge(
            "PATH",
            home.path("bin") + ":" + Server.programs(),
            (system, own) -> own + ":" + system);
    return Ran.of(shell, "").orFail();
  }

  /** A command that only looks is repeated until the change has arrived. */
  private void expect(String lines) {
    List<String> expected =
        lines.lines().filter(line -> !line.equals("...")).map(ManualReader::general).toList();
    if (ONLY_LOOKS.matcher(lastText).matches()) {
      Installation.await()
          .untilAsserted(() -> assertThat(general(last.get())).containsSubsequence(expected));
    } else {
      assertThat(general(printed)).containsSubsequence(expected);
    }
  }

  /** Evens out the padding, and the times, sizes and LSNs, which differ in each run. */
  private static String general(String output) {
    return output
        .replaceAll("\\p{XDigit}+/\\p{XDigit}+|\\d+([-:.]\\d+)+", "#")
        .replaceAll(" +", " ")
        .strip();
  }

  /** Of the numbers, only those of the row are the same in each run. */
  private static boolean has(JsonNode actual, JsonNode shown) {
    return shown.properties().stream()
        .allMatch(
            field -> {
              JsonNode value = actual.path(field.getKey());
              return field.getKey().equals("source")
                  ? has(value, field.getValue())
                  : field.getValue().isNumber() ? value.isNumber() : value.equals(field.getValue());
            });
  }

  /** Returns how many replication slots the two servers have. */
  public int slots() {
    return servers.values().stream()
        .mapToInt(
            server ->
                Integer.parseInt(
                    server.database("postgres").query("SELECT count(*) FROM pg_replication_slots")))
        .sum();
  }

  @Override
  public void close() {
    home.close();
    servers.values().forEach(Server::close);
    if (broker != null) {
      broker.close();
    }
  }
}
