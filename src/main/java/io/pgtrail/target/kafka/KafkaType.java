package io.pgtrail.target.kafka;

import io.pgtrail.config.EventFormat;
import io.pgtrail.config.TargetType;
import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Words;
import io.pgtrail.target.Target;
import picocli.CommandLine.Parameters;

/** Parses TARGETKAFKA, which chooses a Kafka cluster as the target. */
public final class KafkaType implements TargetType {
  /** The three topics are templates, with placeholders such as {server}. */
  record Options(
      String properties, String topic, String ddlTopic, String checkpointTopic, boolean tombstones)
      implements Target.Factory {
    @Override
    public String describe() {
      return "Kafka (" + properties + ")";
    }

    @Override
    public boolean takes(EventFormat format) {
      return format.syntax() == EventFormat.Syntax.DEBEZIUM;
    }

    @Override
    public Target create(Target.Owner owner) {
      return new KafkaTarget(owner, this);
    }
  }

  @Override
  public String syntax() {
    return "TARGETKAFKA properties [, TOPIC template] [, DDLTOPIC template] [, CHECKPOINTTOPIC template] [, NOTOMBSTONES]";
  }

  @Override
  public String description() {
    return "Sends the changes to [Kafka](events.md#kafka), by a file of producer properties.";
  }

  @Override
  public Parameters parse(Words words) {
    String properties = words.pathText("a file of producer properties", Confinement.Use.PROPERTIES);
    String topic = "{server}.{schema}.{table}";
    String ddlTopic = "{server}";
    String checkpointTopic = "pgtrail.checkpoint.{group}";
    boolean tombstones = true;
    while (!words.atEnd()) {
      if (words.accept("TOPIC")) {
        topic = template(words, "server", "database", "group", "schema", "table");
      } else if (words.accept("DDLTOPIC")) {
        ddlTopic = template(words, "server", "database", "group");
      } else if (words.accept("CHECKPOINTTOPIC")) {
        checkpointTopic = template(words, "server", "database", "group");
      } else {
        words.expect("NOTOMBSTONES");
        tombstones = false;
      }
    }
    return new Options(properties, topic, ddlTopic, checkpointTopic, tombstones);
  }

  private static String template(Words words, String... placeholders) {
    String template = words.word("a topic's name");
    String sample = template.replaceAll("\\{(" + String.join("|", placeholders) + ")}", "x");
    if (!sample.matches("[\\w.-]+")) {
      throw words.error(
          template + " cannot name a topic.",
          "Use letters, digits, '.', '_' and '-', and any of {%s}."
              .formatted(String.join("}, {", placeholders)));
    }
    return template;
  }
}
