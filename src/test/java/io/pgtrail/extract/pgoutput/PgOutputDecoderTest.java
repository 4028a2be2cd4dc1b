package io.pgtrail.extract.pgoutput;

import static io.pgtrail.support.Samples.UNCHANGED;
import static io.pgtrail.support.Samples.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Code;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.ReplicaIdentity;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableName;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PgOutputDecoderTest {
  private static final Instant TIME = Instant.parse("2000-01-01T00:00:01.000001Z");

  private static final Map<String, SourceMessage> VECTORS =
      Map.ofEntries(
          Map.entry(
              "42 00000001000000a0 00000000000f4241 fffffffe",
              new SourceMessage.Begin(Lsn.parse("1/A0"), TIME, -2)),
          Map.entry(
              "43 00 00000001000000a0 00000001000000d0 00000000000f4241",
              new SourceMessage.Commit(Lsn.parse("1/A0"), Lsn.parse("1/D0"), TIME)),
          Map.entry("4f 0000000000000007 6e6f646500", new SourceMessage.Origin("node")),
          Map.entry(
              "52 80000001 00 c3a400 66 0002 01 696400 00000017 ffffffff 00 7600 00000413 00000009",
              new SourceMessage.Relation(
                  0x80000001,
                  new TableName("pg_catalog", "ä"),
                  ReplicaIdentity.FULL,
                  List.of(
                      new SourceMessage.Attribute("id", true, 23, -1),
                      new SourceMessage.Attribute("v", false, 1043, 9)))),
          Map.entry("53 00000005 01", new SourceMessage.StreamStart(5, true)),
          Map.entry("45", new SourceMessage.StreamStop()),
          Map.entry("41 00000005 00000006", new SourceMessage.StreamAbort(5, 6)),
          Map.entry(
              "63 00000005 00 00000001000000a0 00000001000000d0 00000000000f4241",
              new SourceMessage.StreamCommit(
                  5, new SourceMessage.Commit(Lsn.parse("1/A0"), Lsn.parse("1/D0"), TIME))),
          Map.entry("59 00004000 7300 6d6f6f6400", new SourceMessage.Type(0x4000, "s", "mood")),
          Map.entry(
              "49 00000009 4e 0003 74 00000001 37 6e 74 00000000",
              new SourceMessage.Change(RowChange.Kind.INSERT, 9, null, row("7", null, ""))),
          Map.entry(
              "55 00000009 4e 0002 74 00000001 37 75",
              new SourceMessage.Change(RowChange.Kind.UPDATE, 9, null, row("7", UNCHANGED))),
          Map.entry(
              "55 00000009 4b 0002 74 00000001 37 6e 4e 0002 74 00000001 38 75",
              new SourceMessage.Change(
                  RowChange.Kind.UPDATE, 9, row("7", null), row("8", UNCHANGED))),
          Map.entry(
              "44 00000009 4f 0002 74 00000001 37 74 00000002 c3a4",
              new SourceMessage.Change(RowChange.Kind.DELETE, 9, row("7", "ä"), null)),
          Map.entry(
              "54 00000002 03 00000009 0000000a", new SourceMessage.Truncate(List.of(9, 10), true)),
          Map.entry("54 00000001 01 00000009", new SourceMessage.Truncate(List.of(9), false)),
          Map.entry(
              "4d 01 0000000000000007 7000 00000002 0001",
              new SourceMessage.Emitted(true, "p", ByteBuffer.wrap(new byte[] {0, 1}))));

  private static byte[] bytes(String hex) {
    return HexFormat.of().parseHex(hex.replace(" ", ""));
  }

  @Test
  void readsEveryMessage() {
    VECTORS.forEach(
        (hex, expected) ->
            assertThat(PgOutputDecoder.decode(ByteBuffer.wrap(bytes(hex)))).isEqualTo(expected));
  }

  @Test
  void refusesEveryMessageThatIsCutShortOrTooLong() {
    for (String hex : VECTORS.keySet()) {
      byte[] whole = bytes(hex);
      IntStream.rangeClosed(0, whole.length + 1)
          .filter(length -> length != whole.length)
          .forEach(length -> assertRefused(Arrays.copyOf(whole, length)));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "62 00000001 01",
        "49 00000009 4e 0001 62 00000001 37",
        "49 00000009 4e 0001 74 7fffffff 37",
        "49 00000009 4e 0001 74 ffffffff",
        "49 00000009 4b 0001 6e",
        "54 7fffffff 00"
      })
  void refusesTwoPhaseBinaryValuesAndImpossibleLengths(String hex) {
    assertRefused(bytes(hex));
  }

  @Test
  void aStreamedChangeLosesItsSubtransactionAndReadsAsAnyOther() {
    SourceMessage.Streamed streamed =
        (SourceMessage.Streamed)
            PgOutputDecoder.decodeInBlock(
                ByteBuffer.wrap(bytes("54 00000006 00000001 01 00000009")));
    assertThat(streamed.xid()).isEqualTo(6);
    assertThat(PgOutputDecoder.decode(streamed.content()))
        .isEqualTo(new SourceMessage.Truncate(List.of(9), false));
  }

  private static void assertRefused(byte[] message) {
    assertThatThrownBy(() -> PgOutputDecoder.decode(ByteBuffer.wrap(message)))
        .hasMessageStartingWith(Code.PROTOCOL.id());
  }
}
