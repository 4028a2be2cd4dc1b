package io.pgtrail.trail;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.disk.Checksums;
import io.pgtrail.fault.Code;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The golden files are version 1 as released. They never change: a new format gets new ones. */
class TrailFormatTest {
  private static final Path GOLDEN = Path.of("src/test/resources/trail-v1");
  private static final int FILE_BYTES = 600;

  @TempDir Path directory;

  @Test
  void writesVersionOneToTheByte() throws IOException {
    new SampleTrail(directory, FILE_BYTES).write(0, SampleTrail.STEPS.size());
    for (String name : List.of("aa000000000", "aa000000001", ".aa.end", "E1.cpe")) {
      assertThat(directory.resolve(name)).hasSameBinaryContentAs(GOLDEN.resolve(name));
    }
  }

  @Test
  void readsVersionOne() throws IOException {
    SampleTrail golden = new SampleTrail(GOLDEN, FILE_BYTES);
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
  @CsvSource({"true, 13, 2", "true, 15, 1", "false, 4, 127", "false, 5, 2"})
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
