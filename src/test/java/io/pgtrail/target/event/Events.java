package io.pgtrail.target.event;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.jr.ob.JSON;
import io.pgtrail.model.GroupName;
import io.pgtrail.model.Lsn;
import io.pgtrail.runtime.status.Status;
import io.pgtrail.support.Database;
import io.pgtrail.support.Installation;
import io.pgtrail.support.Pipeline;
import io.pgtrail.support.Scratch;
import io.pgtrail.support.Writer;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Reads what a target has written. */
public final class Events {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Events() {}

  public static JsonNode parse(String json) {
    return Scratch.unchecked(() -> JSON.readTree(json == null ? "null" : json));
  }

  /**
   * Plays envelopes of a table (id, n) in which every update adds one, and fails at any that is
   * missing, doubled or out of its key's order.
   */
  public static String replayCounters(Stream<String> envelopes) {
    Map<Integer, Integer> rows = new TreeMap<>();
    envelopes
        .filter(Objects::nonNull)
        .map(Events::parse)
        .forEach(
            event -> {
              int id =
                  event.get(event.get("after").isNull() ? "before" : "after").get("id").asInt();
              int n = event.at("/after/n").asInt();
              switch (event.get("op").asText()) {
                case "c" -> assertThat(rows.put(id, n)).as("%s", event).isNull();
                case "r" -> assertThat(rows.put(id, n)).as("%s", event).isIn(null, n);
                case "u" -> assertThat(rows.put(id, n)).as("%s", event).isEqualTo(n - 1);
                default -> assertThat(rows.remove(id)).as("%s", event).isNotNull();
              }
            });
    return rows.entrySet().stream()
        .map(row -> row.getKey() + "|" + row.getValue())
        .collect(joining("\n"));
  }

  static Writer counting(Database source) {
    Random random = new Random(9);
    return new Writer(
        source,
        Duration.ofMillis(2),
        () ->
            "INSERT INTO t SELECT g, 0 FROM generate_series(%1$d, %1$d + 4) g ON CONFLICT (id) DO UPDATE SET n = t.n + 1; DELETE FROM t WHERE id = %2$d"
                .formatted(random.nextInt(50), random.nextInt(50)));
  }

  /** Of the group r1, since its process began. */
  static void awaitChanges(Installation home) {
    home.awaitWhileRunning(
        "changes to be sent",
        () ->
            home.attempt("STATS r1, TABLE public.t, TOTAL")
                .output()
                .matches("(?s).*Total updates +[1-9].*"));
  }

  /** Returns once r1 has committed all that the source has. */
  static void awaitSent(Pipeline pipeline) {
    Lsn end =
        Lsn.parse(
            pipeline.source.query(
                "INSERT INTO marker.beat SELECT count(*) + 1 FROM marker.beat RETURNING pg_current_wal_insert_lsn()"));
    pipeline.startExtract();
    pipeline.startReplicat();
    pipeline.home.awaitWhileRunning(
        "all to be sent",
        () -> {
          Status status = Status.read(pipeline.home.home(), new GroupName("r1"));
          return status != null && status.lsn() != null && status.lsn().isAfter(end);
        });
  }
}
