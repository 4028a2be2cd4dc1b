package io.pgtrail.tools;

import io.debezium.engine.DebeziumEngine;
import io.pgtrail.support.Scratch;
import java.io.StringReader;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Reads a slot with the Debezium engine up to the marker row, and throws its JSON away. The profile
 * "peers" has the engine.
 */
public final class DebeziumDrain {
  private DebeziumDrain() {}

  /** Takes a port on loopback, a database and a slot. */
  public static void main(String[] arguments) {
    ((ch.qos.logback.classic.Logger) org.slf4j.LoggerFactory.getLogger("ROOT"))
        .setLevel(ch.qos.logback.classic.Level.WARN);
    Properties settings = new Properties();
    Scratch.unchecked(
        () -> {
          settings.load(
              new StringReader(
                  """
          name=bench
          connector.class=io.debezium.connector.postgresql.PostgresConnector
          offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore
          database.hostname=127.0.0.1
          database.port=%s
          database.dbname=%s
          database.user=postgres
          slot.name=%s
          plugin.name=pgoutput
          publication.name=%s
          topic.prefix=bench
          snapshot.mode=no_data
          converter.schemas.enable=false
          """
                      .formatted(arguments[0], arguments[1], arguments[2], Backlog.PUBLICATION)));
          return settings;
        });
    AtomicLong changes = new AtomicLong();
    DebeziumEngine.create(io.debezium.engine.format.Json.class)
        .using(settings)
        .notifying(
            event -> {
              if (event.destination().equals("bench.marker.beat")) {
                System.out.println("changes: " + changes);
                Runtime.getRuntime().halt(0);
              }
              changes.incrementAndGet();
            })
        .build()
        .run();
  }
}
