package io.pgtrail.target.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.Lsn;
import io.pgtrail.model.TableName;
import io.pgtrail.target.Checkpoint;
import io.pgtrail.target.event.Ledger;
import io.pgtrail.target.state.RecordedSource;
import io.pgtrail.target.state.StoredTable;
import io.pgtrail.target.state.TableRecord;
import io.pgtrail.trail.TrailPosition;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class LedgerTopicTest {
  private final LedgerTopic topic = new LedgerTopic(new TopicPartition("checkpoints", 0), "writer");
  private final Map<String, byte[]> compacted = new HashMap<>();

  private static Ledger ledger(int tables, int firstLsn) {
    return new Ledger(
        Ledger.VERSION,
        new Checkpoint(new UUID(0, 1), TrailPosition.START, new Lsn(firstLsn), null),
        IntStream.range(0, tables)
            .mapToObj(
                number -> {
                  TableName name = new TableName("s".repeat(63), "t".repeat(57) + number);
                  StoredTable stored =
                      StoredTable.of(
                          TableRecord.initial(name)
                              .fedBy(new RecordedSource(number, name, "", List.of(), null)));
                  return new Ledger.Table(
                      0,
                      name,
                      stored.state(),
                      new Lsn(number == 0 ? firstLsn : 1),
                      stored.details());
                })
            .toList(),
        null);
  }

  private int commit(Ledger ledger) throws IOException {
    List<ProducerRecord<byte[], byte[]>> records = topic.records(ledger);
    records.forEach(record -> compacted.put(new String(record.key(), UTF_8), record.value()));
    topic.commit();
    assertThat(records).allMatch(record -> record.value().length < 100_000);
    Ledger read = topic.assemble(compacted);
    assertThat(read.checkpoint()).isEqualTo(ledger.checkpoint());
    assertThat(Set.copyOf(read.tables()).equals(Set.copyOf(ledger.tables())))
        .as("whether the tables read back")
        .isTrue();
    return records.size();
  }

  @Test
  void tenThousandTablesFitInSmallRecordsOfWhichOnlyTheChangedAreWrittenAgain() throws IOException {
    assertThat(commit(ledger(3, 1))).isEqualTo(1);
    assertThat(commit(ledger(10_000, 2))).isGreaterThan(100);
    Ledger rolledBack = ledger(10_000, 3);
    topic.records(rolledBack);
    assertThat(commit(rolledBack)).isEqualTo(2);
    assertThat(commit(rolledBack)).isEqualTo(1);
    assertThat(commit(ledger(2, 4))).isEqualTo(1);
    commit(ledger(300, 5));
  }

  @Test
  void aLedgerThatLacksAPartIsNotTakenForWhole() throws IOException {
    commit(ledger(300, 1));
    compacted.remove("writer#7");
    assertThat(topic.assemble(compacted)).isNull();
  }
}
