package io.pgtrail.runtime.disk;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TwinRecordFileTest {
  private static final int MAGIC = 7;

  @TempDir Path directory;

  @Test
  void aWriteThatIsTornAtAnyByteLeavesTheRecordBeforeIt() throws IOException {
    Path file = directory.resolve("record");
    byte[] before;
    try (TwinRecordFile twin = TwinRecordFile.open(file, MAGIC, "first".getBytes(UTF_8))) {
      twin.write("second".getBytes(UTF_8));
      before = Files.readAllBytes(file);
      twin.write("the third".getBytes(UTF_8));
    }
    byte[] after = Files.readAllBytes(file);
    for (int written = 0; written < 64; written++) {
      byte[] torn = before.clone();
      System.arraycopy(after, 0, torn, 0, written);
      Files.write(file, torn);
      assertThat(UTF_8.decode(TwinRecordFile.read(file, MAGIC)).toString())
          .isEqualTo(Arrays.equals(torn, after) ? "the third" : "second");
    }
    assertThat(TwinRecordFile.read(file, MAGIC + 1)).isNull();
  }
}
