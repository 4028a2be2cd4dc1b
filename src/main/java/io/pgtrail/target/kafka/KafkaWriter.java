package io.pgtrail.target.kafka;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static org.apache.commons.lang3.ArrayUtils.getLength;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Outage;
import io.pgtrail.runtime.concurrent.Interval;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.event.Ledger;
import io.pgtrail.target.event.MessageWriter;
import io.pgtrail.target.format.Message;
import io.pgtrail.target.format.Refusal;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.jspecify.annotations.Nullable;

/**
 * Sends each batch as one Kafka transaction, whose last record is the ledger. Resuming fences every
 * earlier producer of the same id and has the broker end its transaction, so the last committed
 * ledger says exactly what a read_committed consumer gets.
 */
final class KafkaWriter implements MessageWriter {
  /** The producer adds at most this much to a record. */
  private static final int OVERHEAD_BYTES = 200;

  private record Sent(TrailPosition position, String topic) {}

  /**
   * Remembers across sessions what the broker has rejected. The broker rejects a record only by
   * failing its whole transaction, so the retry has to refuse that record before sending it.
   */
  static final class KnownRejections {
    private final Interval topicExpiry = new Interval(Duration.ofMinutes(1));
    private final Map<Sent, Refusal> records = new ConcurrentHashMap<>();
    private final Map<String, Refusal> topics = new ConcurrentHashMap<>();
    private boolean hasTimedOut;

    private @Nullable Refusal find(String topic, TrailPosition position) {
      return topics.getOrDefault(
          topic, records.isEmpty() ? null : records.get(new Sent(position, topic)));
    }

    private @Nullable Refusal learn(Exception failure, String topic, TrailPosition position) {
      Refusal refusal = KafkaFaults.refusal(failure, topic);
      // SQLSTATE class 42 is about the topic itself, so it holds for all its records.
      if (refusal != null && refusal.state().startsWith("42")) {
        topics.put(topic, refusal);
      } else if (refusal != null) {
        records.put(new Sent(position, topic), refusal);
      }
      return refusal;
    }

    private void committed(@Nullable Checkpoint passed) {
      hasTimedOut = false;
      records
          .keySet()
          .removeIf(sent -> passed != null && sent.position().isBefore(passed.position()));
      if (topicExpiry.isDue()) {
        topics.clear();
      }
    }
  }

  private final KafkaSettings settings;
  private final boolean tombstones;
  private final String ledgerKey;
  private final KnownRejections knownRejections;
  private final long maxBytes;
  private final TopicNames names;
  private final Topics topics;
  private final AtomicReference<@Nullable Refusal> refused = new AtomicReference<>();
  private @Nullable KafkaProducer<byte[], byte[]> producer;
  private @Nullable LedgerTopic ledgers;
  private @Nullable Instant begun;

  KafkaWriter(
      KafkaSettings settings,
      KafkaType.Options target,
      TopicNames names,
      String writer,
      KnownRejections knownRejections) {
    this.settings = settings;
    this.names = names;
    this.tombstones = target.tombstones();
    this.ledgerKey = writer;
    this.knownRejections = knownRejections;
    this.maxBytes = Math.min(settings.number("max.request.size"), settings.number("buffer.memory"));
    try {
      topics = new Topics(settings);
    } catch (KafkaException e) {
      throw KafkaFaults.of(e, settings);
    }
  }

  /** Asks the cluster for its brokers, without creating a topic or fencing a producer. */
  String describeCluster() {
    try {
      return settings.brokers() + " answers, with " + topics.brokers() + " of its brokers.";
    } catch (KafkaException e) {
      throw KafkaFaults.of(e, settings);
    }
  }

  @Override
  public Ledger resume() throws IOException {
    try {
      producer = new KafkaProducer<>(settings.producer());
      TopicPartition partition = topics.ofCheckpoints(names.ofCheckpoints());
      ledgers = new LedgerTopic(partition, ledgerKey);
      producer.initTransactions();
      return ledgers.read(settings, topics.end(partition));
    } catch (KafkaException e) {
      throw KafkaFaults.of(e, settings);
    }
  }

  @Override
  public void write(List<Message> messages, TrailPosition position) {
    try {
      for (Message message : messages) {
        admit(message, position);
      }
      for (Message message : messages) {
        if (message.value() != null || tombstones) {
          send(message, position);
        }
      }
    } catch (KafkaException | IllegalStateException e) {
      throw failed(e);
    }
  }

  private void admit(Message message, TrailPosition position) {
    String topic = names.of(message.table());
    Refusal known = knownRejections.find(topic, position);
    if (known != null) {
      throw known;
    }
    long bytes = (long) OVERHEAD_BYTES + getLength(message.key()) + getLength(message.value());
    for (byte[] header : message.headers().values()) {
      bytes += header.length;
    }
    if (bytes > maxBytes) {
      throw KafkaFaults.tooLarge(
          "its message for the topic %s has %s bytes, and the producer takes %s"
              .formatted(topic, bytes, maxBytes));
    }
    try {
      topics.require(topic);
    } catch (KafkaException e) {
      throw requireNonNullElse(knownRejections.learn(e, topic, position), e);
    }
  }

  private void send(Message message, TrailPosition position) {
    String topic = names.of(message.table());
    // Records without a key all go to partition 0, since only one partition keeps their order.
    Integer partition = message.key() == null ? Integer.valueOf(0) : null;
    ProducerRecord<byte[], byte[]> record =
        new ProducerRecord<>(topic, partition, message.key(), message.value());
    message.headers().forEach(record.headers()::add);
    Callback onResult =
        (sent, failure) -> {
          // Later records fail with the first one's exception, so only the first is to blame.
          if (failure != null && refused.get() == null) {
            refused.set(knownRejections.learn(failure, topic, position));
          }
        };
    Future<RecordMetadata> result = inTransaction().send(record, onResult);
    // The producer does not throw if it has waited for the brokers in vain, and would wait as long
    // again for each record of the batch.
    if (result.isDone()) {
      Topics.await(result);
    }
  }

  private KafkaProducer<byte[], byte[]> inTransaction() {
    KafkaProducer<byte[], byte[]> open = requireNonNull(producer);
    if (begun == null) {
      begun = Instant.now();
      open.beginTransaction();
    }
    return open;
  }

  @Override
  public void commit(Ledger ledger) throws IOException {
    LedgerTopic topic = requireNonNull(ledgers);
    try {
      for (ProducerRecord<byte[], byte[]> record : topic.records(ledger)) {
        Future<RecordMetadata> unused = inTransaction().send(record);
      }
      inTransaction().commitTransaction();
    } catch (KafkaException | IllegalStateException e) {
      throw failed(e);
    }
    begun = null;
    topic.commit();
    knownRejections.committed(ledger.checkpoint());
  }

  private Fault failed(RuntimeException failure) {
    // The sender thread fails the transaction just before it runs the record's callback. Closing
    // the producer waits for that callback.
    requireNonNull(producer).close(Duration.ofMillis(200));
    Refusal refusal = refused.get();
    if (refusal != null) {
      return new Outage(
          Code.EVENT_REFUSED,
          "A batch was taken back for one of its changes: " + refusal.problem() + ".",
          refusal.remedy(),
          null);
    }
    Duration limit = Duration.ofMillis(settings.number("transaction.timeout.ms"));
    boolean isAborted =
        KafkaFaults.isFenced(failure) || KafkaFaults.has(failure, InvalidTxnStateException.class);
    if (!isAborted || begun == null || begun.plus(limit).isAfter(Instant.now())) {
      return KafkaFaults.of(failure, settings);
    }
    String problem =
        "Sending a transaction took longer than transaction.timeout.ms (%s), so the broker has dropped it. Consumers of committed records see none of it."
            .formatted(limit.toMillis());
    String remedy =
        "Raise that property, and transaction.max.timeout.ms of the brokers if need be; then start the Replicat again.";
    // The first timeout is retried, since a pause of the host or the broker may have caused it.
    boolean isRepeated = knownRejections.hasTimedOut;
    knownRejections.hasTimedOut = true;
    return isRepeated
        ? new Fault(Code.KAFKA_FAILED, problem, remedy)
        : new Outage(Code.KAFKA_FAILED, problem, remedy, null);
  }

  @Override
  public void rollBack() {
    if (begun != null) {
      try {
        requireNonNull(producer).abortTransaction();
      } catch (KafkaException | IllegalStateException e) {
        throw failed(e);
      }
      begun = null;
      refused.set(null);
    }
  }

  /** Gives an open transaction time to abort, since it blocks read_committed consumers. */
  @Override
  public void close() {
    topics.close();
    if (producer != null) {
      producer.close(begun == null ? Duration.ZERO : Duration.ofSeconds(3));
    }
  }
}
