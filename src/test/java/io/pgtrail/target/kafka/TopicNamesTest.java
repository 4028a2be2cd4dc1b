package io.pgtrail.target.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TopicNamesTest {
  private static List<String> warningsFor(String template, String... tables) {
    List<String> warnings = new ArrayList<>();
    TopicNames names =
        new TopicNames(
            new KafkaType.Options("", template, "", "", true),
            Map.of(),
            fault -> warnings.add(fault.problem()));
    Stream.of(tables).forEach(table -> names.of(new TableName("public", table)));
    return warnings;
  }

  @Test
  void tablesThatShareATopicOnlyByMendedNamesAreReportedOnce() {
    assertThat(warningsFor("{schema}.{table}", "a b", "a_b", "a_b", "c"))
        .singleElement()
        .asString()
        .contains("public.\"a b\" and public.a_b", "topic public.a_b");
    assertThat(warningsFor("all", "a b", "a_b")).isEmpty();
  }
}
