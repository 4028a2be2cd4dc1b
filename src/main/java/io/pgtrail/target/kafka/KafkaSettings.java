package io.pgtrail.target.kafka;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.pgtrail.config.syntax.TextInput;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Derives the properties of the producer, the consumer and the admin client from the user's
 * producer properties. They may hold secrets, so they are never logged.
 */
final class KafkaSettings {
  private static final Map<String, String> DEFAULTS =
      Map.of(
          "batch.size", "262144",
          // These are short, so that INFO soon shows an outage. A batch that times out is resent.
          "request.timeout.ms", "10000",
          "max.block.ms", "20000",
          "transaction.timeout.ms", "600000",
          "enable.metrics.push", "false",
          "metric.reporters", "");

  /** Exactly-once delivery depends on these, so the user cannot change them. */
  private static final Map<String, String> FIXED =
      Map.of("enable.idempotence", "true", "acks", "all");

  private final Map<String, Object> producer = new HashMap<>(DEFAULTS);
  private final Map<String, Object> parsed;

  KafkaSettings(Path file, String identity) throws IOException {
    if (!Files.isRegularFile(file)) {
      throw new Fault(
          Code.BAD_PARAMETER,
          "The properties file " + file + " does not exist.",
          "Write it, with at least bootstrap.servers=host:port.");
    }
    Properties given = new Properties();
    try {
      given.load(new StringReader(String.join("\n", TextInput.lines(file))));
    } catch (IllegalArgumentException e) {
      throw unfit(file, "a \\u in it is not followed by four hexadecimal digits");
    }
    given.stringPropertyNames().forEach(name -> producer.put(name, given.getProperty(name)));
    FIXED.forEach(
        (name, value) -> {
          String actual = given.getProperty(name, value).strip().replace("-1", "all");
          if (!actual.equalsIgnoreCase(value)) {
            throw unfit(file, name + " must be " + value + ", or changes could be lost or doubled");
          }
        });
    if (!given.containsKey("bootstrap.servers")) {
      throw unfit(file, "it has no bootstrap.servers");
    }
    producer.putAll(FIXED);
    producer.putIfAbsent("transactional.id", identity);
    producer.putIfAbsent("client.id", identity);
    producer.put("key.serializer", ByteArraySerializer.class);
    producer.put("value.serializer", ByteArraySerializer.class);
    try {
      parsed = new HashMap<>(new ProducerConfig(producer).values());
      parsed.values().removeIf(Objects::isNull);
    } catch (KafkaException e) {
      throw unfit(file, String.valueOf(e.getMessage()));
    }
    producer.putIfAbsent(
        "delivery.timeout.ms",
        Math.toIntExact(2 * number("request.timeout.ms") + number("linger.ms")));
  }

  private static Fault unfit(Path file, String why) {
    return new Fault(
        Code.BAD_PARAMETER,
        "The properties file " + file + " cannot be used: " + why + ".",
        "Correct it, and try again.");
  }

  /**
   * Kafka's client fetches tokens only from addresses that a system property lists, since some
   * programs take its settings from strangers. Ours come from a file that only the host can write.
   */
  void allowTokenEndpoint() {
    Object endpoint = producer.get("sasl.oauthbearer.token.endpoint.url");
    if (endpoint != null) {
      System.getProperties()
          .merge(
              "org.apache.kafka.sasl.oauthbearer.allowed.urls",
              endpoint.toString().strip(),
              (earlier, own) ->
                  List.of(earlier.toString().split(",", -1)).contains(own.toString())
                      ? earlier
                      : earlier + "," + own);
    }
  }

  Map<String, Object> producer() {
    return producer;
  }

  Map<String, Object> admin() {
    int timeout = Math.toIntExact(number("request.timeout.ms"));
    return commonWith(Map.of("default.api.timeout.ms", timeout));
  }

  Map<String, Object> consumer() {
    return commonWith(
        Map.of(
            "isolation.level", "read_committed",
            "auto.offset.reset", "earliest",
            "allow.auto.create.topics", "false",
            "fetch.max.wait.ms", "50",
            "key.deserializer", ByteArrayDeserializer.class,
            "value.deserializer", ByteArrayDeserializer.class));
  }

  /**
   * Drops the properties that only a producer takes. Those that Kafka does not know are kept, since
   * a login module or a config provider may read them.
   */
  private Map<String, Object> commonWith(Map<String, Object> own) {
    Map<String, Object> shared = new HashMap<>(producer);
    Set<String> producerOnly = new HashSet<>(ProducerConfig.configNames());
    producerOnly.removeAll(AdminClientConfig.configNames());
    shared.keySet().removeAll(producerOnly);
    shared.putAll(own);
    return shared;
  }

  long number(String name) {
    return ((Number) requireNonNull(parsed.get(name))).longValue();
  }

  String brokers() {
    List<?> servers = (List<?>) requireNonNull(parsed.get("bootstrap.servers"));
    return "Kafka at " + servers.stream().map(String::valueOf).collect(joining(","));
  }

  String transactionalId() {
    return String.valueOf(producer.get("transactional.id"));
  }
}
