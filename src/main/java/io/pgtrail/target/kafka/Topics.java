package io.pgtrail.target.kafka;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Creates a Kafka target's missing topics with the broker's defaults. */
final class Topics implements AutoCloseable {
  /** The segments are small, since Kafka never compacts the active one. */
  private static final Map<String, String> OF_CHECKPOINTS =
      Map.of("cleanup.policy", "compact", "segment.bytes", Integer.toString(4 << 20));

  private final Admin admin;

  private final Set<String> present = new HashSet<>();

  Topics(KafkaSettings settings) {
    this.admin = Admin.create(settings.admin());
  }

  void require(String topic) {
    if (!present.contains(topic)) {
      require(new NewTopic(topic, Optional.empty(), Optional.empty()));
    }
  }

  TopicPartition ofCheckpoints(String topic) {
    require(new NewTopic(topic, Optional.of(1), Optional.empty()).configs(OF_CHECKPOINTS));
    return new TopicPartition(topic, 0);
  }

  private void require(NewTopic topic) {
    if (failsWith(
        UnknownTopicOrPartitionException.class,
        admin.describeTopics(List.of(topic.name())).allTopicNames())) {
      failsWith(TopicExistsException.class, admin.createTopics(List.of(topic)).all());
    }
    present.add(topic.name());
  }

  /** Returns the high watermark, which lies past any open transactions too. */
  long end(TopicPartition partition) {
    Map<TopicPartition, OffsetSpec> latest = Map.of(partition, OffsetSpec.latest());
    return await(admin.listOffsets(latest).partitionResult(partition)).offset();
  }

  int brokers() {
    return await(admin.describeCluster().nodes()).size();
  }

  private static boolean failsWith(
      Class<? extends KafkaException> expected, KafkaFuture<?> result) {
    try {
      await(result);
      return false;
    } catch (KafkaException e) {
      if (!KafkaFaults.has(e, expected)) {
        throw e;
      }
      return true;
    }
  }

  static <T> T await(Future<T> result) {
    try {
      return result.get();
    } catch (ExecutionException e) {
      throw new KafkaException(e.getCause());
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
