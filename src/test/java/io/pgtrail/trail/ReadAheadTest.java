package io.pgtrail.trail;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.RowChange;
import io.pgtrail.support.Samples;
import io.pgtrail.trail.encryption.Encryption;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a reader may see of a large transaction before it is durable. */
class ReadAheadTest {
  private static final Duration PATIENT = Duration.ofHours(1);
  private static final int ROWS = 20;

  @TempDir Path directory;

  private static void begin(TrailSet set, long lsn, int rows) throws IOException {
    set.append(0, new Event.Begin(1, new Lsn(lsn), Instant.EPOCH, ""));
    for (int i = 0; i < rows; i++) {
      set.append(
          0,
          new RowChange(
              RowChange.Kind.INSERT,
              Samples.table(16384, "public.t"),
              null,
              Samples.row("1", "x".repeat(300_000))));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theCommitComesOnlyWhenItIsDurable(boolean encrypts) throws IOException {
    SampleTrail sample =
        new SampleTrail(directory, 1 << 20, encrypts ? Encryption.AES256 : Encryption.NONE);
    if (encrypts) {
      sample.trail().wallet().add();
    }
    try (TrailSet set = sample.open();
        TrailReader reader = TrailReader.open(sample.trail(), TrailPosition.START)) {
      begin(set, 100, ROWS);
      set.append(0, new Event.Commit(new Lsn(110)));
      begin(set, 120, ROWS);
      assertThat(reader.next()).isNull();
      assertThat(reader.lookAhead(PATIENT)).isTrue();
      assertThat(SampleTrail.drain(reader)).hasSize(1 + ROWS);
      set.makeDurable(new Lsn(110), 1);
      assertThat(SampleTrail.drain(reader))
          .map(TrailRecord::event)
          .containsExactly(new Event.Commit(new Lsn(110)));
      assertThat(reader.isAhead()).isFalse();
    }
  }

  @Test
  void aSmallTransactionIsNotReadAhead() throws IOException {
    SampleTrail sample = new SampleTrail(directory, 1 << 20);
    try (TrailSet set = sample.open();
        TrailReader reader = TrailReader.open(sample.trail(), TrailPosition.START)) {
      begin(set, 100, 2);
      assertThat(reader.lookAhead(PATIENT)).isFalse();
    }
  }

  @Test
  void aWriterThatHasDiedIsWaitedForOnlyOnce() throws IOException {
    SampleTrail sample = new SampleTrail(directory, 1 << 20);
    try (TrailSet set = sample.open()) {
      begin(set, 100, ROWS);
    }
    try (TrailReader reader = TrailReader.open(sample.trail(), TrailPosition.START)) {
      TrailReader.Mark start = reader.mark();
      assertThat(reader.lookAhead(Duration.ZERO)).isTrue();
      assertThatThrownBy(() -> SampleTrail.drain(reader)).isInstanceOf(TakenBack.class);
      reader.reset(start);
      assertThat(reader.lookAhead(PATIENT)).isFalse();
      try (TrailSet set = sample.open()) {
        assertThat(reader.next()).isNull();
        assertThat(reader.lookAhead(PATIENT)).isFalse();
        begin(set, 100, ROWS);
        assertThat(reader.lookAhead(PATIENT)).isTrue();
      }
    }
  }
}
