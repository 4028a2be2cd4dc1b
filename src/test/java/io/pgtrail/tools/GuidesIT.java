package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.support.ManualReader;
import io.pgtrail.support.Scale;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Runs the README and the guides as they are printed. RecoveryIT and UndoIT have the guide to
 * recovery.
 */
class GuidesIT {
  private static final String START = "docs/getting-started.md";

  private ManualReader reader;

  @BeforeEach
  void makeTheSampleDatabase() {
    reader = new ManualReader();
    reader.follow(START, "## A database to try it on", "## Prepare the servers");
  }

  @AfterEach
  void close() {
    if (reader != null) {
      reader.close();
    }
  }

  private void prepareTheServers() {
    reader.follow(START, "## Prepare the servers", "## Write two parameter files");
  }

  @Test
  void theReadme() {
    reader.follow("README.md");
    assertThat(reader.slots()).isEqualTo(1);
  }

  @Test
  void gettingStarted() {
    reader.follow(START, "## Prepare the servers", null);
    assertThat(reader.slots()).isZero();
  }

  @Test
  @Tag(Scale.LONG)
  void keepingACopyAndRunningItAsAService() {
    prepareTheServers();
    reader.follow("docs/copying.md", "# Keep a copy", "## End it");
    reader.follow("docs/service.md");
    reader.follow("docs/copying.md", "## End it", null);
    assertThat(reader.slots()).isZero();
  }

  @Test
  @Tag(Scale.LONG)
  void migrating() {
    reader.follow("docs/migrating.md");
    assertThat(reader.slots()).isZero();
  }

  @Test
  @Tag(Scale.LONG)
  void consolidating() {
    prepareTheServers();
    reader.follow("docs/consolidating.md");
    assertThat(reader.slots()).isZero();
  }

  @Test
  @Tag(Scale.LONG)
  void feedingKafka() {
    reader.startKafka();
    reader.follow(START, "## Prepare the servers", "## See a row arrive");
    reader.follow("docs/events.md");
    assertThat(reader.slots()).isEqualTo(1);
  }
}
