package io.pgtrail.target.kafka;

import io.pgtrail.mapping.TableMap;
import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Findings;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.target.event.EventTarget;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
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
    unpackCodecsIn(owner.home().temporaryDirectory());
    settings.allowTokenEndpoint();
    return new KafkaWriter(
        settings,
        options,
        names(source.database(), fault -> owner.notices().tell(fault.code(), fault.text())),
        name,
        rejections);
  }

  private TopicNames names(String database, Consumer<Fault> warn) {
    return new TopicNames(
        options,
        Map.of(
            "server",
            owner.parameters().format().serverOr(database),
            "database",
            database,
            "group",
            owner.group().name().lowerCase()),
        warn);
  }

  /** The codecs load native code from a file, and a service may not be allowed to write to /tmp. */
  private static void unpackCodecsIn(Path directory) {
    for (String property : List.of("ZstdTempFolder", "org.xerial.snappy.tempdir")) {
      System.getProperties().putIfAbsent(property, directory.toString());
    }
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
    TopicNames names = names(database, findings::warning);
    for (TableDefinition table : tables) {
      findings.attempt(() -> map.nearest(table).forEach(route -> names.of(route.target())));
    }
    try (KafkaWriter writer = openWriter(new SourceId(0, database))) {
      findings.note(Code.PROCESS_EVENT, writer.describeCluster());
    }
  }
}
