package io.pgtrail.target.kafka;

import io.pgtrail.runtime.disk.Json;
import io.pgtrail.target.event.Ledger;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;

/** Finds the last ledger that was committed under a key. */
final class LedgerTopic {
  private static final int FIRST_WINDOW = 64;

  private LedgerTopic() {}

  /** Reads growing windows before {@code end}, as the ledger is usually the last record. */
  static Ledger read(KafkaSettings settings, TopicPartition partition, long end, byte[] key)
      throws IOException {
    if (end == 0) {
      return Ledger.EMPTY;
    }
    Duration timeout = Duration.ofMillis(settings.number("max.block.ms"));
    try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(settings.consumer())) {
      consumer.assign(List.of(partition));
      for (long window = FIRST_WINDOW; ; window *= 16) {
        consumer.seek(partition, Math.max(0, end - window));
        byte[] last = null;
        long reached = -1;
        for (Instant deadline = Instant.MAX; consumer.position(partition, timeout) < end; ) {
          if (consumer.position(partition, timeout) != reached) {
            reached = consumer.position(partition, timeout);
            deadline = Instant.now().plus(timeout);
          } else if (Instant.now().isAfter(deadline)) {
            throw new TimeoutException(
                "the topic %s cannot be read to its end, perhaps for another producer's open transaction."
                    .formatted(partition.topic()));
          }
          for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(50))) {
            last = Arrays.equals(record.key(), key) ? record.value() : last;
          }
        }
        if (last != null) {
          String origin = "The checkpoint in the topic " + partition.topic();
          return Json.decode(last, Ledger.class, Ledger.VERSION, origin);
        }
        if (window >= end) {
          return Ledger.EMPTY;
        }
      }
    }
  }
}
