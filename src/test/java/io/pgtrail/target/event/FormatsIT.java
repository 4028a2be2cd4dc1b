package io.pgtrail.target.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.pgtrail.config.EventFormat;
import io.pgtrail.postgres.Sql;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.support.Database;
import io.pgtrail.support.DebeziumPeer;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Ran;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Server;
import io.pgtrail.target.format.EventEncoder;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.apache.kafka.connect.json.JsonConverter;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;

/** Our formats beside the programs that they are named after, on the same changes. */
@GroupsRunAs(Runner.THREADS)
class FormatsIT extends PipelineTestBase {
  private static final String TABLES =
      """
      CREATE TYPE mood AS ENUM ('low', 'so "so"'); CREATE DOMAIN tally AS int;
      CREATE TABLE kinds (id int PRIMARY KEY, ok bool, i2 int2, i8 int8, r real, f float8, fixed numeric(10,2), free numeric, cash money, c char(4), v varchar(9), s text,
        b bytea, one bit(1), bits bit(10), d date, "time" time, t3 time(3), tt timetz, ts timestamp, ts3 timestamp(3), tz timestamptz, i interval, u uuid, j json, jb jsonb,
        ip inet, span int4range, m mood, own tally, ints int[], texts text[], amounts numeric(6,1)[], pt point);
      CREATE TABLE strict (id bigint PRIMARY KEY, n int NOT NULL, s text NOT NULL, d date NOT NULL, tz timestamptz NOT NULL, x numeric(5,1) NOT NULL, ok bool NOT NULL, rest text);
      CREATE TABLE large (id int PRIMARY KEY, big text, blob bytea, doc jsonb, n int);
      ALTER TABLE large ALTER big SET STORAGE EXTERNAL, ALTER blob SET STORAGE EXTERNAL, ALTER doc SET STORAGE EXTERNAL;
      CREATE TABLE whole (id int PRIMARY KEY, v text, nothing text); ALTER TABLE whole REPLICA IDENTITY FULL;
      CREATE TABLE "Key less" ("A b" int, v text); ALTER TABLE "Key less" REPLICA IDENTITY FULL;
      CREATE PUBLICATION theirs FOR ALL TABLES
      """;

  private static final String[] CHANGES = {
    """
      INSERT INTO kinds VALUES (1, true, -2, 9007199254740993, 0.1, 1e300, -1234.50, 0.001, '-1,234.56', 'a', 'it''s', E'\\t\\n\\x1f"\\\\ ü 🙂', '\\x00ff', B'1', B'1000000011',
        '2024-02-29', '23:59:59.999999', '01:02:03.4', '01:00+02', '1969-12-31 23:59:59.5', '2024-01-02 03:04:05.678', '2024-01-02 03:04:05.12+05:30', '1 year 2 mons 3 days 04:05:06.7',
        'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b": 1,  "a": 2}', '{"b": [1]}', '10.0.0.1/8', '[1,5)', 'so "so"', 7, '{1,NULL,3}', '{"a b","NULL",NULL,"\\""}', '{1.5}', '(1.5,-2)');
      INSERT INTO kinds (id) VALUES (2);
      INSERT INTO kinds (id, f, d, ts, tz, i, ints) VALUES (3, 'NaN', '0044-03-15 BC', 'infinity', '-infinity', '-1 day +02:00', '{}');
      INSERT INTO kinds (id, ts, ts3) VALUES (5, '-infinity', 'infinity'), (6, NULL, '-infinity')
      """,
    "UPDATE kinds SET i2 = 5 WHERE id = 1",
    "UPDATE kinds SET id = 4 WHERE id = 2",
    "DELETE FROM kinds WHERE id = 1",
    "INSERT INTO strict VALUES (1, 2, 's', '2024-01-01', now(), 1.5, true, 'r')",
    "DELETE FROM strict",
    "INSERT INTO large VALUES (1, repeat('x', 9000), repeat('y', 9000)::bytea, to_jsonb(repeat('z', 9000)), 0)",
    "UPDATE large SET n = 1",
    "INSERT INTO whole VALUES (1, 'a'); UPDATE whole SET v = 'b'; UPDATE whole SET id = 2; DELETE FROM whole",
    "INSERT INTO \"Key less\" VALUES (1, 'a'); UPDATE \"Key less\" SET \"A b\" = 2; DELETE FROM \"Key less\"",
    "TRUNCATE whole, large RESTART IDENTITY"
  };

  private void write(String slot, String plugin) {
    source.run(TABLES);
    pipeline.addExtract();
    source.run("SELECT pg_create_logical_replication_slot('" + slot + "', '" + plugin + "')");
    source.run(CHANGES);
  }

  private String printed(String... arguments) {
    return Ran.of(home.command(arguments), "")
        .orFail()
        .lines()
        .filter(line -> !line.startsWith("INFO PGT-"))
        .collect(joining("\n"));
  }

  private String decoded(String slot, String options) throws SQLException {
    try (Connection connection = source.connect()) {
      Sql.execute(connection, "SET TimeZone = UTC");
      return Database.query(
          connection,
          "SELECT data FROM pg_logical_slot_peek_changes('"
              + slot
              + "', NULL, NULL, "
              + options
              + ")");
    }
  }

  private void assumePlugin(String plugin) {
    assumeTrue(
        Scratch.unchecked(
            () -> {
              try (Connection connection = source.connect()) {
                return Sql.succeeds(connection, "LOAD '" + plugin + "'", "58P01");
              }
            }),
        plugin + " is installed");
  }

  @Test
  void logdumpTailAndPeekPrintWhatTestDecodingDoesAndConsumeNothing() throws SQLException {
    assumePlugin("test_decoding");
    String slot = Server.uniqueName("text");
    write(slot, "test_decoding");
    String end = source.query("SELECT pg_current_wal_lsn()");
    String expected = decoded(slot, "'skip-empty-xacts', '1'");
    assertThat(expected).contains("unchanged-toast-datum", "old-key:");
    assertThat(printed("peek", "e1")).isEqualTo(expected);
    assertThat(printed("peek", "--source", "src", "--slot", slot, "--publication", "theirs"))
        .isEqualTo(expected);
    assertThat(decoded(slot, "'skip-empty-xacts', '1'")).isEqualTo(expected);
    pipeline.capture();
    assertThat(printed("logdump", "--format", "test_decoding", "dirdat/aa")).isEqualTo(expected);
    assertThat(printed("tail", "dirdat/aa", "--end-lsn", end)).isEqualTo(expected);

    home.startAs("tail", "tail", "dirdat/aa", "--table", "public.wh*");
    home.awaitWhileRunning("tail to begin", () -> home.stderr("tail").contains("Following"));
    source.run("INSERT INTO kinds VALUES (9)", "INSERT INTO whole VALUES (9)");
    home.awaitWhileRunning("the change", () -> home.stderr("tail").contains("COMMIT"));
    assertThat(home.stderr("tail").lines().skip(1))
        .hasSize(3)
        .contains("table public.whole: INSERT: id[integer]:9 v[text]:null nothing[text]:null");
    assertThat(Ran.of(home.command("peek", "--source", "src", "--slot", "nope"), "").failure())
        .contains("no logical slot nope", slot);
  }

  @Test
  void wal2jsonIsThatOfThePlugin() throws SQLException {
    assumePlugin("wal2json");
    // Newer minor releases take only the plugins that are listed.
    if (!source.query("SELECT current_setting('output_plugin_libraries', true)").isEmpty()) {
      source.run(
          "ALTER ROLE postgres IN DATABASE "
              + source.name()
              + " SET output_plugin_libraries = pgoutput, wal2json");
    }
    String slot = Server.uniqueName("json");
    write(slot, "wal2json");
    // The plugin also shows the transactions that changed no row.
    String expected =
        decoded(slot, "'format-version', '2'")
            .replaceAll("\\{\"action\":\"B\"}\n\\{\"action\":\"C\"}\n?", "")
            .strip();
    pipeline.capture();
    assertThat(printed("logdump", "--format", "wal2json", "dirdat/aa").lines().toList())
        .containsExactlyElementsOf(expected.lines().toList());
  }

  @Test
  void keysAndEnvelopesAreThoseOfTheDebeziumEngineAndConnectReadsTheirSchemas() throws IOException {
    String slot = Server.uniqueName("engine");
    write(slot, "pgoutput");
    source.run("INSERT INTO marker.beat VALUES (1)");
    List<String[]> theirs = new CopyOnWriteArrayList<>();
    CompletableFuture<Throwable> ended = new CompletableFuture<>();
    try (var engine =
        DebeziumPeer.engine(source.server().port(), source.name(), slot, "theirs", true)
            .using((succeeded, message, failure) -> ended.complete(failure))
            .notifying(event -> theirs.add(new String[] {event.key(), event.value()}))
            .build()) {
      Daemons.start("debezium", engine);
      pipeline.capture();
      home.awaitWhileRunning(
          "the engine",
          () -> {
            assertThat(ended.getNow(null)).doesNotThrowAnyException();
            return theirs.stream()
                .anyMatch(event -> String.valueOf(event[1]).contains(".marker.beat."));
          });
    }

    List<String[]> ours = new ArrayList<>();
    EventEncoder encoder =
        new EventEncoder(
            new EventFormat(EventFormat.Syntax.DEBEZIUM, true, false, slot, false),
            source.name(),
            true,
            messages ->
                messages.forEach(
                    message ->
                        ours.add(
                            Stream.of(message.key(), message.value())
                                .map(bytes -> bytes == null ? null : new String(bytes, UTF_8))
                                .toArray(String[]::new))));
    try (TrailReader reader =
        TrailReader.open(home.home().trail("dirdat/aa"), TrailPosition.START)) {
      for (TrailRecord record = reader.next(); record != null; record = reader.next()) {
        encoder.tell(record.event(), table -> true);
      }
    }
    // A tombstone without a key, which the manual lists.
    theirs.removeIf(event -> event[0] == null && event[1] == null);
    assertThat(ours.size()).isEqualTo(theirs.size()).isGreaterThan(25);
    SoftAssertions.assertSoftly(
        softly -> {
          for (int i = 0; i < ours.size(); i++) {
            List<String> own = facts(ours.get(i));
            List<String> peers = facts(theirs.get(i));
            softly
                .assertThat(own.stream().filter(fact -> !peers.contains(fact)))
                .as("only ours, of event %d", i)
                .isEmpty();
            softly
                .assertThat(peers.stream().filter(fact -> !own.contains(fact)))
                .as("only theirs, of event %d", i)
                .isEmpty();
          }
        });
    try (JsonConverter connect = new JsonConverter()) {
      connect.configure(Map.of(), false);
      ours.stream()
          .flatMap(Stream::of)
          .filter(Objects::nonNull)
          .forEach(
              json ->
                  assertThat(connect.toConnectData("topic", json.getBytes(UTF_8)).value())
                      .isNotNull());
    }
  }

  /**
   * The key, the operation, each column of both rows, and each column's schema but for an enum's,
   * which the manual lists.
   */
  private static List<String> facts(String[] event) {
    JsonNode value = Events.parse(event[1]);
    List<String> facts =
        new ArrayList<>(
            List.of(
                "key " + Events.parse(event[0]),
                "op " + value.at("/payload/op"),
                "table " + value.at("/payload/source/table")));
    for (String row : List.of("before", "after")) {
      facts.add(row + " " + value.at("/payload/" + row).isObject());
      value.at("/payload/" + row).properties().forEach(column -> facts.add(row + " " + column));
    }
    if (!value.at("/payload/op").asText().equals("t")) {
      value
          .at("/schema/fields/0/fields")
          .forEach(
              column ->
                  facts.add(
                      column.get("field")
                          + " "
                          + Stream.of("type", "optional", "name", "parameters/scale", "items/type")
                              .limit(column.get("field").asText().equals("m") ? 2 : 5)
                              .map(part -> column.at("/" + part))
                              .toList()));
    }
    return facts;
  }
}
