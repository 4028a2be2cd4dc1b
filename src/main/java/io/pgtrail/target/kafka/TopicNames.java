package io.pgtrail.target.kafka;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.TableName;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.commons.text.StringSubstitutor;
import org.jspecify.annotations.Nullable;

/** Names a Kafka target's topics by their templates. */
final class TopicNames {
  private final KafkaType.Options target;
  private final Map<String, String> placeholders;
  private final Consumer<Fault> warn;
  private final Map<TableName, String> names = new HashMap<>();
  private final Map<String, TableName> firstTables = new HashMap<>();

  /** {@code warn} hears of tables that share a topic only because their names were mended. */
  TopicNames(KafkaType.Options target, Map<String, String> placeholders, Consumer<Fault> warn) {
    this.target = target;
    this.placeholders = placeholders;
    this.warn = warn;
  }

  /** Returns a table's topic, or the DDL topic for null. */
  String of(@Nullable TableName table) {
    return table == null
        ? mend(fill(target.ddlTopic(), placeholders))
        : names.computeIfAbsent(table, this::choose);
  }

  String ofCheckpoints() {
    return mend(fill(target.checkpointTopic(), placeholders));
  }

  private String choose(TableName table) {
    String topic = mend(wanted(table));
    TableName first = firstTables.putIfAbsent(topic, table);
    if (first != null && !wanted(first).equals(wanted(table))) {
      warn.accept(
          new Fault(
              Code.TOPIC_SHARED,
              "%s and %s both go to the topic %s, since an underscore replaces each character that Kafka forbids."
                  .formatted(first, table, topic),
              "Give one of them another name by the TARGET of its MAP."));
    }
    return topic;
  }

  private String wanted(TableName table) {
    Map<String, String> all = new HashMap<>(placeholders);
    all.putAll(Map.of("schema", table.schema(), "table", table.name()));
    return fill(target.topic(), all);
  }

  private static String fill(String template, Map<String, String> values) {
    return new StringSubstitutor(values, "{", "}")
        .setDisableSubstitutionInValues(true)
        .replace(template);
  }

  /** Mends a name as Debezium does. */
  private static String mend(String name) {
    return name.replaceAll("[^\\w.-]", "_");
  }
}
