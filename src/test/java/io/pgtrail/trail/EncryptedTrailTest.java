package io.pgtrail.trail;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.support.Samples;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EncryptedTrailTest {
  private static final String VALUE = "x".repeat(130);

  @TempDir Path directory;
  private SampleTrail sample;

  @BeforeEach
  void addKey() throws IOException {
    sample = new SampleTrail(directory, 1 << 20, Encryption.AES256);
    sample.trail().wallet().add();
  }

  private String stored(int sequence) throws IOException {
    return Files.readString(sample.trail().file(sequence), ISO_8859_1);
  }

  private static List<Event> transaction(int number, int bytes) {
    return List.of(
        new Event.Begin(number, new Lsn(100L * number), Instant.EPOCH, ""),
        new RowChange(
            RowChange.Kind.INSERT,
            Samples.table(1, "s.t"),
            null,
            Samples.row("" + number, "v".repeat(bytes))),
        new Event.Commit(new Lsn(100L * number + 1)));
  }

  @Test
  void everyRecordReadsBackAcrossFilesAndNoFileShowsAValueOrOutgrowsItsSize() throws IOException {
    sample = new SampleTrail(directory, 800, Encryption.AES256);
    sample.write(0, SampleTrail.STEPS.size());
    assertThat(sample.read()).isEqualTo(SampleTrail.allEvents());
    assertThat(sample.trail().sequences()).hasSizeGreaterThan(1);
    for (int sequence : sample.trail().sequences()) {
      assertThat(stored(sequence)).doesNotContain("xxxx", "public").hasSizeLessThanOrEqualTo(800);
    }
  }

  @Test
  void aReaderGoesBackToAnyMarkAlsoInsideRowsThatSpanBlocks() throws IOException {
    Random random = new Random(1);
    List<Event> written = new ArrayList<>();
    try (TrailSet set = sample.open()) {
      for (int number = 1; number <= 60; number++) {
        for (Event event : transaction(number, number % 7 == 0 ? 300_000 : random.nextInt(5000))) {
          set.append(0, event);
          written.add(event);
          if (random.nextInt(4) == 0) {
            set.makeDurable(new Lsn(100L * number), 1);
          }
        }
      }
      set.makeDurable(new Lsn(9999), 1);
    }
    try (TrailReader reader = TrailReader.open(sample.trail(), TrailPosition.START)) {
      List<TrailReader.Mark> marks = new ArrayList<>();
      for (Event event : written) {
        marks.add(reader.mark());
        assertThat(reader.next().event()).isEqualTo(event);
      }
      for (int round = 0; round < 100; round++) {
        int place = random.nextInt(marks.size());
        reader.reset(marks.get(place));
        assertThat(reader.next().event()).isEqualTo(written.get(place));
      }
    }
  }

  @Test
  void recoveryCutsAnOpenTransactionAndWritesTheSameOffsetsUnderOtherNonces() throws IOException {
    List<Event> large = transaction(2, 300_000);
    try (TrailSet set = sample.open()) {
      for (Event event : transaction(1, 10)) {
        set.append(0, event);
      }
      set.append(0, large.get(0));
      set.append(0, large.get(1));
      set.makeDurable(new Lsn(101), 1);
    }
    String before = stored(0);
    sample.open().close();
    int cut = stored(0).length();
    sample.append(large);

    assertThat(cut).isLessThan(1000);
    assertThat(stored(0).substring(cut + 4, cut + 100))
        .isNotEqualTo(before.substring(cut + 4, cut + 100));
    assertThat(sample.read()).hasSize(6).endsWith(large.toArray(Event[]::new));
  }

  @Test
  void eachAlteredByteIsDamageAndAMissingKeyIsNot() throws IOException {
    sample.write(0, 3);
    Path file = sample.trail().file(0);
    byte[] whole = Files.readAllBytes(file);
    for (int at = 0; at < whole.length; at++) {
      byte[] altered = whole.clone();
      altered[at] ^= 1;
      Files.write(file, altered);
      assertThatThrownBy(sample::read)
          .as("byte %d", at)
          .isInstanceOfSatisfying(
              Fault.class, fault -> assertThat(fault.code()).isEqualTo(Code.TRAIL_CORRUPT));
    }
    Files.write(file, whole);
    Files.delete(sample.trail().wallet().file());
    sample.trail().wallet().add();
    assertThatThrownBy(sample::read)
        .isInstanceOfSatisfying(
            Fault.class, fault -> assertThat(fault.code()).isEqualTo(Code.MASTER_KEY));
  }

  @Test
  void aPlainTrailTurnsEncryptedAndTakesARenewedKeyAtNewFiles() throws IOException {
    new SampleTrail(directory, 1 << 20).write(0, 1);
    sample.write(1, 3);
    UUID renewed = sample.trail().wallet().add().id();
    sample.write(3, 4);

    assertThat(sample.read()).isEqualTo(SampleTrail.allEvents());
    assertThat(sample.trail().sequences()).containsExactly(0, 1, 2);
    assertThat(stored(0)).contains(VALUE).doesNotContain("node");
    assertThat(stored(1)).doesNotContain("node");
    assertThat(TrailReader.currentHeader(sample.trail()).key().masterKey()).isEqualTo(renewed);
  }
}
