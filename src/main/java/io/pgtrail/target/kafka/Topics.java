package io.pgtrail.target.kafka;

import io.pgtrail.model.TableName;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.commons.text.StringSubstitutor;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.jspecify.annotations.Nullable;

/** Names a Kafka target's topics, and creates missing ones with the broker's defaults. */
final class Topics implements AutoCloseable {
  /** The segments are small, since Kafka never compacts the active one. */
  private static final Map<String, String> OF_CHECKPOINTS =
      Map.of("cleanup.policy", "compact", "segment.bytes", Integer.toString(4 << 20));

  private final Admin admin;
  private final KafkaType.Options target;
  private final Map<String, String> placeholders;
  private final Map<TableName, String> names = new HashMap<>();
  private final Set<String> present = new HashSet<>();

  Topics(KafkaSettings settings, KafkaType.Options target, Map<String, String> placeholders) {
    this.admin = Admin.create(settings.admin());
    this.target = target;
    this.placeholders = placeholders;
  }

  /** Returns a table's topic, or the DDL topic for null. */
  String of(@Nullable TableName table) {
    return table == null
        ? fill(target.ddlTopic(), placeholders)
        : names.computeIfAbsent(table, this::nameOf);
  }

  private String nameOf(TableName table) {
    Map<String, String> all = new HashMap<>(placeholders);
    all.putAll(Map.of("schema", table.schema(), "table", table.name()));
    return fill(target.topic(), all);
  }

  /** Fills a template. As in Debezium, an underscore replaces each character that Kafka forbids. */
  private static String fill(String template, Map<String, String> values) {
    return new StringSubstitutor(values, "{", "}")
        .setDisableSubstitutionInValues(true)
        .replace(template)
        .replaceAll("[^\\w.-]", "_");
  }

  void require(String topic) {
    if (!present.contains(topic)) {
      require(new NewTopic(topic, Optional.empty(), Optional.empty()));
    }
  }

  TopicPartition ofCheckpoints() {
    String topic = fill(target.checkpointTopic(), placeholders);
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
