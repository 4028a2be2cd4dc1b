package io.pgtrail.target.kafka;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Findings;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.target.event.EventTarget;
import java.io.IOException;
import java.util.Collection;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A Kafka cluster. What the broker has refused is remembered from one session to the next. */
final class KafkaTarget extends EventTarget {
  private final KafkaType.Options options;
  private final KafkaWriter.KnownRejections rejections = new KafkaWriter.KnownRejections();

  KafkaTarget(Owner owner, KafkaType.Options options) {
    super(owner);
    this.options = options;
  }

  @Override
  protected KafkaWriter openWriter(SourceId source) throws IOException {
    String name = writerName(source);
    KafkaSettings settings = new KafkaSettings(owner.home().resolve(options.properties()), name);
    Map<String, String> placeholders =
        Map.of(
            "server", owner.parameters().format().serverOr(source.database()),
            "database", source.database(),
            "group", owner.group().name().lowerCase());
    return new KafkaWriter(settings, options, placeholders, name, rejections);
  }

  @Override
  public void check(
      TableMap map,
      String database,
      @Nullable SourceId source,
      Collection<TableDefinition> tables,
      Findings findings)
      throws IOException {
    super.check(map, database, source, tables, findings);
    try (KafkaWriter writer = openWriter(new SourceId(0, database))) {
      findings.note(Code.PROCESS_EVENT, writer.describeCluster());
    }
  }
}
