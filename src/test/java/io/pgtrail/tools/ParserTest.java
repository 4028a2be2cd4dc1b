package io.pgtrail.tools;

import static org.assertj.core.api.Assertions.assertThatCode;

import io.pgtrail.runtime.home.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Each parser's seeds, seeded mutations of them, and the inputs that scripts/fuzz has found faults
 * with.
 */
class ParserTest {
  private static final int MUTATIONS = 300;

  @ParameterizedTest
  @EnumSource(Parser.class)
  void badBytesAreRefusedClearly(Parser parser) throws IOException {
    List<byte[]> seeds = parser.seeds();
    List<byte[]> inputs = new ArrayList<>(seeds);
    for (Path found :
        Home.list(Path.of("src/test/resources/fuzz", parser.name().toLowerCase(Locale.ROOT)))) {
      inputs.add(Files.readAllBytes(found));
    }
    Random random = new Random(parser.ordinal());
    for (int i = 0; i < MUTATIONS; i++) {
      byte[] seed = seeds.get(random.nextInt(seeds.size()));
      byte[] input =
          Arrays.copyOf(
              seed,
              random.nextInt(4) == 0
                  ? 1 + random.nextInt(seed.length + 1)
                  : Math.max(1, seed.length));
      input[random.nextInt(input.length)] = (byte) random.nextInt(random.nextBoolean() ? 128 : 256);
      inputs.add(input);
    }
    for (byte[] input : inputs) {
      assertThatCode(() -> parser.check(input))
          .as(() -> HexFormat.of().formatHex(input))
          .doesNotThrowAnyException();
    }
  }
}
