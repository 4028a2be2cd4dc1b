package io.pgtrail.trail;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TrailRecoveryTest {
  private static final int FILE_BYTES = 330;
  private static final int ALL = SampleTrail.STEPS.size();

  @TempDir Path directory;

  private SampleTrail sample(String name, int steps) throws IOException {
    SampleTrail sample = new SampleTrail(directory.resolve(name), FILE_BYTES);
    sample.write(0, steps);
    return sample;
  }

  /**
   * A crash leaves the checkpoint of some transaction, and any part of what was written after it.
   */
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void aTailCutAtEveryByteRecoversToTheLastDurableTransaction(int durableSteps) throws IOException {
    SampleTrail further = sample("further", durableSteps + 1);
    SampleTrail crashed = sample("crashed", durableSteps);
    TrailPosition end = crashed.end();
    int cuts = 0;
    for (int last = end.sequence(); last <= further.end().sequence(); last++) {
      byte[] bytes = Files.readAllBytes(further.trail().file(last));
      for (int length = last == end.sequence() ? (int) end.rba() : 0;
          length <= bytes.length;
          length++, cuts++) {
        for (int whole = end.sequence(); whole < last; whole++) {
          Files.copy(
              further.trail().file(whole),
              crashed.trail().file(whole),
              StandardCopyOption.REPLACE_EXISTING);
        }
        Files.write(crashed.trail().file(last), Arrays.copyOf(bytes, length));
        assertThat(crashed.read())
            .as("before recovery")
            .isEqualTo(SampleTrail.events(durableSteps));

        crashed.open().close();
        assertThat(crashed.end()).isEqualTo(end);
        assertThat(crashed.trail().sequences()).last().isEqualTo(end.sequence());
        assertThat(crashed.trail().file(end.sequence())).hasSize(end.rba());
      }
    }
    assertThat(cuts).isGreaterThan(30);
    crashed.write(durableSteps, ALL);
    assertThat(crashed.read()).isEqualTo(SampleTrail.events(ALL));
  }

  @Test
  void aFlippedByteAnywhereBeforeTheDurableEndStopsTheReaderAtItsRecord() throws IOException {
    SampleTrail sample = sample("t", ALL);
    assertThat(sample.trail().sequences()).hasSizeGreaterThan(2);
    for (int sequence : sample.trail().sequences()) {
      Path file = sample.trail().file(sequence);
      byte[] intact = Files.readAllBytes(file);
      ByteBuffer framing = ByteBuffer.wrap(intact);
      for (int at = 0, recordStart = 0, nextStart = framing.getInt(8); at < intact.length; at++) {
        if (at == nextStart) {
          recordStart = at;
          nextStart += framing.getInt(at);
        }
        byte[] damaged = intact.clone();
        damaged[at] ^= (byte) (1 << (at % 8));
        Files.write(file, damaged);
        assertThatThrownBy(sample::read)
            .hasMessageContainingAll(
                Code.TRAIL_CORRUPT.id(), file + " is damaged at RBA " + recordStart + ":");
      }
      Files.write(file, intact);
    }
  }

  @Test
  void aFileCutAtAnyByteBeforeTheDurableEndIsCorruptionAndNotATail() throws IOException {
    SampleTrail sample = sample("t", ALL);
    for (int sequence : sample.trail().sequences()) {
      Path file = sample.trail().file(sequence);
      byte[] intact = Files.readAllBytes(file);
      for (int length = 0; length < intact.length; length++) {
        Files.write(file, Arrays.copyOf(intact, length));
        assertThatThrownBy(sample::read)
            .hasMessageContainingAll(Code.TRAIL_CORRUPT.id(), file.toString());
        if (sequence == sample.end().sequence()) {
          assertThatThrownBy(sample::open)
              .hasMessageContainingAll(Code.TRAIL_CORRUPT.id(), file.toString());
        }
      }
      Files.write(file, intact);
    }
  }

  @Test
  void aMissingOrMisplacedFileIsNamed() throws IOException {
    SampleTrail sample = sample("t", ALL);
    Files.delete(sample.trail().file(1));
    assertThatThrownBy(sample::read)
        .hasMessageContainingAll(Code.TRAIL_FILE_MISSING.id(), "aa000000001");
    Files.copy(sample.trail().file(0), sample.trail().file(1));
    assertThatThrownBy(sample::read)
        .hasMessageContainingAll(Code.TRAIL_MISMATCH.id(), "aa000000001");
  }

  @Test
  void aLiveReaderSeesNothingThatARecoveryTakesBack() throws IOException {
    SampleTrail sample = sample("t", 1);
    try (TrailReader reader = TrailReader.open(sample.trail(), TrailPosition.START)) {
      try (TrailSet set = sample.open()) {
        set.append(0, new Event.Begin(9, new Lsn(110), Instant.EPOCH, ""));
        for (int i = 0; i < 20; i++) {
          set.append(0, SampleTrail.STEPS.get(0).get(1));
        }
        set.makeDurable(new Lsn(110), 1);
        assertThat(SampleTrail.drain(reader))
            .extracting(TrailRecord::event)
            .isEqualTo(SampleTrail.events(1));
      }
      sample.write(1, ALL);
      assertThat(SampleTrail.drain(reader))
          .extracting(TrailRecord::event)
          .isEqualTo(SampleTrail.events(ALL).subList(4, SampleTrail.events(ALL).size()));
    }
  }

  @Test
  void aReaderResumesOrRewindsAtEveryBoundaryWithItsTableDefinitions() throws IOException {
    SampleTrail sample = sample("t", ALL);
    List<TrailRecord> all = sample.records(TrailPosition.START);
    for (int read = 1; read < all.size(); read++) {
      if (all.get(read - 1).event().endsAtBoundary()) {
        try (TrailReader reader = TrailReader.open(sample.trail(), TrailPosition.START)) {
          for (int i = 0; i < read; i++) {
            reader.next();
          }
          TrailReader.Mark mark = reader.mark();
          assertThat(sample.records(reader.position())).isEqualTo(all.subList(read, all.size()));
          SampleTrail.drain(reader);
          reader.reset(mark);
          assertThat(SampleTrail.drain(reader)).isEqualTo(all.subList(read, all.size()));
        }
      }
    }
    assertThatThrownBy(() -> sample.records(new TrailPosition(0, all.get(0).position().rba() + 1)))
        .hasMessageContaining("No record");
  }

  @Test
  void aCheckpointThatIsBehindWhatReadersSawIsRefused() throws IOException {
    SampleTrail sample = sample("t", 1);
    byte[] old = Files.readAllBytes(sample.checkpointFile());
    sample.write(1, ALL);
    Files.write(sample.checkpointFile(), old);
    assertThatThrownBy(sample::open).hasMessageContaining("an old copy");
    Files.delete(sample.checkpointFile());
    assertThatThrownBy(sample::open).hasMessageStartingWith(Code.TRAIL_IN_USE.id());
    assertThat(sample.read()).isEqualTo(SampleTrail.events(ALL));
  }

  @Test
  void aTrailHasOneWriter() throws IOException {
    SampleTrail sample = sample("t", 1);
    try (TrailSet first = sample.open()) {
      assertThatThrownBy(sample::open).hasMessageStartingWith(Code.TRAIL_IN_USE.id());
    }
  }
}
