package io.pgtrail.tools;

import io.pgtrail.support.DebeziumPeer;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Reads a slot with the Debezium engine up to the marker row, and sends its JSON to a broker or
 * throws it away.
 */
public final class DebeziumDrain {
  private DebeziumDrain() {}

  /** Takes a port on loopback, a database, a slot, and a broker's address or an empty one. */
  public static void main(String[] arguments) {
    KafkaProducer<String, String> producer =
        arguments[3].isEmpty()
            ? null
            : new KafkaProducer<>(
                Map.of("bootstrap.servers", arguments[3], "batch.size", 262_144),
                new StringSerializer(),
                new StringSerializer());
    AtomicLong changes = new AtomicLong();
    DebeziumPeer.engine(
            Integer.parseInt(arguments[0]), arguments[1], arguments[2], Backlog.PUBLICATION, false)
        .notifying(
            event -> {
              if (event.destination().endsWith(".marker.beat")) {
                if (producer != null) {
                  producer.flush();
                }
                System.out.println("changes: " + changes);
                Runtime.getRuntime().halt(0);
              }
              if (producer != null) {
                Future<RecordMetadata> unused =
                    producer.send(
                        new ProducerRecord<>(event.destination(), event.key(), event.value()));
              }
              changes.incrementAndGet();
            })
        .build()
        .run();
  }
}
