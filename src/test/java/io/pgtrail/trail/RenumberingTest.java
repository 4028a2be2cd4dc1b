package io.pgtrail.trail;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Event;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.support.Samples;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RenumberingTest {
  @Test
  void definitionsThatDdlLeavesBehindAreForgottenAndEachRowKeepsItsTable() {
    ByteBuilder out = new ByteBuilder(1024);
    RecordCodec.Encoder encoder = new RecordCodec.Encoder(out);
    TableDefinition lasting = Samples.table(1, "public.lasting");
    List<Event> written = new ArrayList<>();
    for (int oid = 2; oid < 1000; oid++) {
      written.add(
          new RowChange(
              RowChange.Kind.INSERT,
              Samples.table(oid, "public.t" + oid),
              null,
              Samples.row("1", "a")));
      written.add(new RowChange(RowChange.Kind.INSERT, lasting, null, Samples.row("2", "b")));
      written.add(new Event.Ddl("{}"));
    }
    written.forEach(encoder::encode);

    EventDecoder decoder = new EventDecoder();
    List<Event> read = new ArrayList<>();
    for (ByteBuffer in = ByteBuffer.wrap(out.toArray()); in.hasRemaining(); ) {
      byte[] record = new byte[in.getInt(in.position())];
      in.get(record);
      Stream.ofNullable(decoder.decode(record)).forEach(read::add);
      assertThat(decoder.known().count()).isLessThan(250);
    }
    assertThat(read).isEqualTo(written);
  }
}
