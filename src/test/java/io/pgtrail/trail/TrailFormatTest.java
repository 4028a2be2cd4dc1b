package io.pgtrail.trail;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RuleDigest;
import io.pgtrail.runtime.disk.Checksums;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.support.Samples;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The golden files are each version as released. They never change: a new format gets new ones. */
class TrailFormatTest {

  private static final int FILE_BYTES = 600;

  @TempDir Path directory;

  @Test
  void writesTheCurrentVersionToTheByte() throws IOException {
    new SampleTrail(directory, FILE_BYTES).write(0, SampleTrail.STEPS.size());
    for (String name : List.of("aa000000000", "aa000000001", ".aa.end", "E1.cpe")) {
      assertThat(directory.resolve(name)).hasSameBinaryContentAs(golden(2).resolve(name));
    }
  }

  private static Path golden(int version) {
    return Path.of("src/test/resources/trail-v" + version);
  }

  @Test
  void aTrailOfVersionOneGoesOnInANewFileThatKeepsATablesRules() throws IOException {
    for (Path file : Home.list(golden(1))) {
      Files.copy(file, directory.resolve(file.getFileName()));
    }
    SampleTrail sample = new SampleTrail(directory, Long.MAX_VALUE);
    Lsn lsn = Lsn.parse("FFFFFFFF/F000");
    List<Event> more =
        List.of(
            new Event.Begin(9, lsn, Instant.EPOCH, ""),
            new Event.NeedsLoad(Samples.table(1, "s.t").after(new RuleDigest(-1, 2))),
            new Event.Commit(new Lsn(lsn.value() + 1)));
    sample.append(more);
    assertThat(sample.read())
        .isEqualTo(
            Stream.concat(SampleTrail.events(SampleTrail.STEPS.size()).stream(), more.stream())
                .toList());
    assertThat(TrailReader.currentHeader(sample.trail()).sequence()).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void readsEachVersion(int version) throws IOException {
    SampleTrail golden = new SampleTrail(golden(version), FILE_BYTES);
    assertThat(golden.read()).isEqualTo(SampleTrail.events(SampleTrail.STEPS.size()));
    assertThat(TrailReader.currentHeader(golden.trail()))
        .isEqualTo(new TrailHeader(SampleTrail.INCARNATION, 1, SampleTrail.SOURCE));
    assertThat(WriteCheckpoint.read(golden.checkpointFile()).lsn()).hasToString("FFFFFFFF/20");
  }

  /**
   * Offset 12 of the header is its version and 14 its flags; 4 of a record is its type and 5 its
   * flags.
   */
  @ParameterizedTest
  @CsvSource({"true, 13, 3", "true, 15, 4", "false, 4, 127", "false, 5, 2"})
  void refusesWhatALaterVersionMayWrite(boolean inHeader, int offset, byte value)
      throws IOException {
    SampleTrail sample = new SampleTrail(directory, FILE_BYTES);
    sample.write(0, 1);
    ByteBuffer file = ByteBuffer.wrap(Files.readAllBytes(sample.trail().file(0)));
    int headerBytes = file.getInt(8);
    int start = inHeader ? 0 : headerBytes;
    int checked = (inHeader ? headerBytes : file.getInt(start)) - 4;
    file.put(start + offset, value)
        .putInt(start + checked, Checksums.crc32c(file.array(), start, checked));
    Files.write(sample.trail().file(0), file.array());

    assertThatThrownBy(sample::read).hasMessageStartingWith(Code.FORMAT_TOO_NEW.id());
  }
}
