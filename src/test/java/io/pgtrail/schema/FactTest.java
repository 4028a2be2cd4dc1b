package io.pgtrail.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.pgtrail.postgres.Scripts;
import io.pgtrail.runtime.disk.Json;
import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FactTest {
  /** The keys of a member's own record, which stand beside its facts. */
  private static final Set<String> MEMBER_KEYS = Set.of("number", "name", "facts");

  private static final Pattern TOKEN = Pattern.compile("jsonb_build_object\\(|'[^']*'|[(),]");

  @Test
  void theFactsAreExactlyThoseThatDescribeSqlEmits() {
    Map<String, String> sections =
        Scripts.sections(Descriptions.class, "describe.sql", "definitions.sql", "privileges.sql");
    Set<String> emitted = new TreeSet<>();
    // The wrapping section builds the whole description, and adds facts on one line.
    sections.forEach(
        (name, sql) ->
            emitted.addAll(
                keys(
                    name.equals("description")
                        ? sql.lines()
                            .filter(line -> line.contains("'facts', o.facts"))
                            .findFirst()
                            .orElseThrow()
                        : sql)));
    emitted.removeAll(MEMBER_KEYS);

    assertThat(Stream.of(Fact.values()).map(Fact::key))
        .containsExactlyInAnyOrderElementsOf(emitted);
  }

  @Test
  void anUnknownKeySurvivesAChangeAndStorage() throws IOException {
    String stored =
        "{\"number\":1,\"name\":\"v\",\"facts\":{\"later\":\"x\",\"notNull\":\"true\"}}";
    DbObject.Member column = Json.parse(stored.getBytes(UTF_8), DbObject.Member.class);

    assertThat(column.is(Fact.NOT_NULL)).isTrue();
    assertThat(Json.line(column.without(Fact.NOT_NULL)))
        .isEqualTo("{\"facts\":{\"later\":\"x\"},\"name\":\"v\",\"number\":1}");
  }

  /** Returns the first, third, fifth and further odd arguments of every jsonb_build_object. */
  private static Set<String> keys(String sql) {
    Set<String> keys = new TreeSet<>();
    collectKeys(TOKEN.matcher(sql), false, keys);
    return keys;
  }

  /** Reads up to the parenthesis that closes the present one. */
  private static void collectKeys(Matcher tokens, boolean buildsObject, Set<String> keys) {
    int argument = 0;
    while (tokens.find() && !tokens.group().equals(")")) {
      String token = tokens.group();
      if (token.equals(",")) {
        argument++;
      } else if (token.endsWith("(")) {
        collectKeys(tokens, !token.equals("("), keys);
      } else if (buildsObject && argument % 2 == 0) {
        keys.add(token.replace("'", ""));
      }
    }
  }
}
