package io.pgtrail.target.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.target.event.Ledger;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a ledger in the checkpoint topic. A small one is one record. A large one would outgrow
 * that, so its tables are dealt out to records of their own, of which a batch writes only those
 * that have changed. They commit with the ledger's own record, so a crash leaves all or none.
 */
final class LedgerTopic {
  private static final int FIRST_WINDOW = 64;
  private static final int MAX_TABLES_IN_ONE = 200;
  private static final int PARTS = 128;

  /** A release that knows no parts must refuse such a ledger, or it would lose the tables. */
  private static final int VERSION_WITH_PARTS = 3;

  private final TopicPartition partition;
  private final String key;

  /** The tables of each part, as this session has committed them; empty if it has not. */
  private Map<Integer, List<Ledger.Table>> committed = Map.of();

  private Map<Integer, List<Ledger.Table>> sent = Map.of();

  LedgerTopic(TopicPartition partition, String key) {
    this.partition = partition;
    this.key = key;
  }

  /** Returns the records that store this ledger, for the transaction that is about to commit. */
  List<ProducerRecord<byte[], byte[]>> records(Ledger ledger) throws IOException {
    if (ledger.tables().size() <= MAX_TABLES_IN_ONE) {
      sent = Map.of();
      return List.of(record(key, ledger));
    }
    sent =
        ledger.tables().stream()
            .collect(groupingBy(table -> Math.floorMod(table.name().hashCode(), PARTS)));
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int part = 0; part < PARTS; part++) {
      if (committed.isEmpty() || !Objects.equals(sent.get(part), committed.get(part))) {
        records.add(
            record(
                keyOf(part),
                new Ledger(VERSION_WITH_PARTS, null, sent.getOrDefault(part, List.of()), null)));
      }
    }
    records.add(
        record(
            key,
            new Ledger(VERSION_WITH_PARTS, ledger.checkpoint(), List.of(), ledger.baseline())));
    return records;
  }

  /** Says that the last {@link #records} have committed. */
  void commit() {
    committed = sent;
  }

  private String keyOf(int part) {
    return key + "#" + part;
  }

  private ProducerRecord<byte[], byte[]> record(String name, Ledger value) throws IOException {
    return new ProducerRecord<>(
        partition.topic(),
        partition.partition(),
        name.getBytes(UTF_8),
        Json.line(value).getBytes(UTF_8));
  }

  /** Reads growing windows before {@code end}, as the ledger is usually the last record. */
  Ledger read(KafkaSettings settings, long end) throws IOException {
    if (end == 0) {
      return Ledger.EMPTY;
    }
    Duration timeout = Duration.ofMillis(settings.number("max.block.ms"));
    try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(settings.consumer())) {
      consumer.assign(List.of(partition));
      for (long window = FIRST_WINDOW; ; window *= 16) {
        consumer.seek(partition, Math.max(0, end - window));
        Map<String, byte[]> latest = readTo(end, consumer, timeout);
        Ledger whole = assemble(latest);
        if (whole != null) {
          return whole;
        }
        if (window >= end && latest.containsKey(key)) {
          throw new Fault(
              Code.FILE_DAMAGED,
              "The topic %s has lost records of the checkpoint.".formatted(partition.topic()),
              "Give it cleanup.policy=compact. Then DELETE the Replicat, add it again with another CHECKPOINTTOPIC, and LOAD it.");
        } else if (window >= end) {
          return Ledger.EMPTY;
        }
      }
    }
  }

  private Map<String, byte[]> readTo(
      long end, KafkaConsumer<byte[], byte[]> consumer, Duration timeout) {
    Map<String, byte[]> latest = new HashMap<>();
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
        if (record.key() != null) {
          latest.compute(new String(record.key(), UTF_8), (name, earlier) -> record.value());
        }
      }
    }
    return latest;
  }

  /** Returns null if a record is missing. */
  @Nullable Ledger assemble(Map<String, byte[]> latest) throws IOException {
    Ledger head = decode(latest.get(key));
    if (head == null || head.version() < VERSION_WITH_PARTS) {
      return head;
    }
    List<Ledger.Table> tables = new ArrayList<>();
    for (int part = 0; part < PARTS; part++) {
      Ledger some = decode(latest.get(keyOf(part)));
      if (some == null) {
        return null;
      }
      tables.addAll(some.tables());
    }
    return new Ledger(Ledger.VERSION, head.checkpoint(), tables, head.baseline());
  }

  private @Nullable Ledger decode(byte @Nullable [] value) throws IOException {
    return value == null
        ? null
        : Json.decode(
            value,
            Ledger.class,
            VERSION_WITH_PARTS,
            "The checkpoint in the topic " + partition.topic());
  }
}
