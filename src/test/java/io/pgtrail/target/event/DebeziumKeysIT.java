package io.pgtrail.target.event;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.config.EventFormat;
import io.pgtrail.runtime.concurrent.Daemons;
import io.pgtrail.support.DebeziumPeer;
import io.pgtrail.support.GroupsRunAs;
import io.pgtrail.support.PipelineTestBase;
import io.pgtrail.support.Runner;
import io.pgtrail.support.Server;
import io.pgtrail.target.format.EventEncoder;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailReader;
import io.pgtrail.trail.TrailRecord;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * FORMAT DEBEZIUM, KEYORDER beside the real engine. Keys are compared as bytes, since those pick
 * the partition.
 */
@GroupsRunAs(Runner.THREADS)
class DebeziumKeysIT extends PipelineTestBase {
  private static final String TABLES =
      """
      CREATE TABLE reversed (a int, b text, c bigint, PRIMARY KEY (c, a, b) );
      CREATE TABLE counted (tenant smallint DEFAULT 7, id bigserial, code varchar(9) DEFAULT 'x y', PRIMARY KEY (id, code, tenant));
      CREATE TABLE made (id int GENERATED ALWAYS AS IDENTITY, u uuid DEFAULT gen_random_uuid(), at timestamptz DEFAULT now(), day date DEFAULT CURRENT_DATE,
        local timestamp DEFAULT now(), PRIMARY KEY (u, at, id, day, local));
      CREATE TABLE typed (n numeric(8,2) DEFAULT 1.5, f boolean DEFAULT true, m int DEFAULT -1, s text DEFAULT md5('x'), b bytea, c char(3), PRIMARY KEY (c, b, s, m, f, n));
      CREATE TABLE by_index (a int NOT NULL, b int NOT NULL, v text); CREATE UNIQUE INDEX by_b ON by_index (b, a);
      ALTER TABLE by_index REPLICA IDENTITY USING INDEX by_b;
      CREATE TABLE whole (a int NOT NULL, b int NOT NULL, UNIQUE (b, a)); ALTER TABLE whole REPLICA IDENTITY FULL;
      CREATE PUBLICATION theirs FOR ALL TABLES
      """;
  private static final String CHANGES =
      """
      INSERT INTO reversed VALUES (1, E'é"\\n😀/\\x1f', 3); INSERT INTO counted DEFAULT VALUES; INSERT INTO made (at) VALUES ('2026-01-02 03:04:05Z'), ('2026-01-02 03:04:05.5Z');
      INSERT INTO typed (b, c) VALUES ('\\x00ff', 'a'); INSERT INTO by_index VALUES (1, 2); INSERT INTO whole VALUES (1, 2);
      DELETE FROM reversed; DELETE FROM by_index; INSERT INTO marker.beat VALUES (1)
      """;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void keysEqualTheEnginesByteForByte(boolean schemas) throws IOException {
    String slot = Server.uniqueName("engine");
    source.run(TABLES);
    pipeline.addExtract();
    source.run("SELECT pg_create_logical_replication_slot('" + slot + "', 'pgoutput')", CHANGES);
    List<String> theirs = new CopyOnWriteArrayList<>();
    try (var engine =
        DebeziumPeer.engine(source.server().port(), source.name(), slot, "theirs", schemas)
            .notifying(event -> theirs.add(event.key()))
            .build()) {
      Daemons.start("debezium", engine);
      pipeline.capture();
      home.awaitWhileRunning(
          "the engine",
          () -> theirs.stream().anyMatch(key -> String.valueOf(key).contains("{\"n\":1}")));
    }
    List<String> ours = new ArrayList<>();
    EventEncoder encoder =
        new EventEncoder(
            new EventFormat(EventFormat.Syntax.DEBEZIUM, schemas, false, slot, true),
            source.name(),
            true,
            messages ->
                messages.forEach(
                    message ->
                        ours.add(message.key() == null ? null : new String(message.key(), UTF_8))));
    try (TrailReader reader =
        TrailReader.open(home.home().trail("dirdat/aa"), TrailPosition.START)) {
      for (TrailRecord record = reader.next(); record != null; record = reader.next()) {
        encoder.tell(record.event(), table -> true);
      }
    }
    assertThat(ours).hasSize(12).containsExactlyElementsOf(theirs);
  }
}
