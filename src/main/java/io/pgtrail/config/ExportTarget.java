package io.pgtrail.config;

import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Words;
import java.time.Duration;

/** A Replicat's target that is no database. */
public sealed interface ExportTarget {
  /** For people. */
  String describe();

  /** TARGETKAFKA. Topics are templates. */
  record Kafka(
      String properties, String topic, String ddlTopic, String checkpointTopic, boolean tombstones)
      implements ExportTarget {
    static Kafka parse(Words words) {
      String properties =
          words.pathText("a file of producer properties", Confinement.Use.PROPERTIES);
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
      return new Kafka(properties, topic, ddlTopic, checkpointTopic, tombstones);
    }

    private static String template(Words words, String... placeholders) {
      String template = words.word("a topic's name");
      if (!template
          .replaceAll("\\{(" + String.join("|", placeholders) + ")}", "x")
          .matches("[\\w.-]+")) {
        throw words.error(
            template + " cannot name a topic.",
            "Use letters, digits, '.', '_' and '-', and any of {"
                + String.join("}, {", placeholders)
                + "}.");
      }
      return template;
    }

    @Override
    public String describe() {
      return "Kafka (" + properties + ")";
    }
  }

  /** TARGETFILE. A file is finished at the first commit at which it is so large or so old. */
  record RollingFiles(String prefix, long bytes, Duration age) implements ExportTarget {
    static RollingFiles parse(Words words) {
      String prefix = words.pathText("the start of the files' names");
      int megabytes = 100;
      int seconds = 3600;
      while (!words.atEnd()) {
        if (words.accept("MEGABYTES")) {
          megabytes = words.integer("MEGABYTES", 1, 1 << 20);
        } else {
          words.expect("SECONDS");
          seconds = words.integer("SECONDS", 1, Integer.MAX_VALUE);
        }
      }
      return new RollingFiles(prefix, (long) megabytes << 20, Duration.ofSeconds(seconds));
    }

    @Override
    public String describe() {
      return "the files " + prefix + "*.jsonl";
    }
  }

  /** TARGETSTDOUT. */
  record StandardOutput() implements ExportTarget {
    @Override
    public String describe() {
      return "standard output";
    }
  }
}
