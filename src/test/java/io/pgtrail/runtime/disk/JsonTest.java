package io.pgtrail.runtime.disk;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class JsonTest {
  private static final Map<String, Integer> UNORDERED =
      Map.of("peer", 1, "port", 2, "token", 3, "group", 4, "files", 5, "atEnd", 6);
  private static final String SORTED =
      "{\"atEnd\":6,\"files\":5,\"group\":4,\"peer\":1,\"port\":2,\"token\":3}";

  public record Holder(List<Object> results, Object facts) {}

  @Test
  void sortsTheKeysOfAMapOfInResults() throws IOException {
    assertThat(Json.line(UNORDERED)).isEqualTo(SORTED);
    assertThat(Json.line(new Holder(List.of(UNORDERED), UNORDERED)))
        .contains("\"results\":[" + SORTED, "\"facts\":" + SORTED);
  }

  @Test
  void keepsTheOrderOfAMapThatHasOne() throws IOException {
    Map<String, Integer> ordered = new LinkedHashMap<>();
    ordered.put("z", 1);
    ordered.put("a", 2);
    assertThat(Json.line(ordered)).isEqualTo("{\"z\":1,\"a\":2}");
  }
}
