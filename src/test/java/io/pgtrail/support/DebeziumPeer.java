package io.pgtrail.support;

import io.debezium.engine.DebeziumEngine;
import java.io.StringReader;
import java.util.Properties;

/** The real Debezium engine, on a slot and a publication of a server on loopback. */
public final class DebeziumPeer {
  private DebeziumPeer() {}

  public static DebeziumEngine.Builder<io.debezium.engine.ChangeEvent<String, String>> engine(
      int port, String database, String slot, String publication, boolean schemas) {
    Properties settings = new Properties();
    Scratch.unchecked(
        () -> {
          settings.load(
              new StringReader(
                  """
          name=%3$s
          connector.class=io.debezium.connector.postgresql.PostgresConnector
          offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore
          database.hostname=127.0.0.1
          database.port=%1$d
          database.dbname=%2$s
          database.user=postgres
          slot.name=%3$s
          plugin.name=pgoutput
          publication.name=%4$s
          topic.prefix=%3$s
          snapshot.mode=no_data
          skipped.operations=none
          converter.schemas.enable=%5$b
          """
                      .formatted(port, database, slot, publication, schemas)));
          return settings;
        });
    return DebeziumEngine.create(io.debezium.engine.format.Json.class).using(settings);
  }
}
