package io.pgtrail.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** SQL that is too long for a string, and lies beside its class. */
public final class Scripts {
  private Scripts() {}

  /** The parts that lines {@code -- @name} begin, without their comment lines. */
  public static Map<String, String> sections(Class<?> owner, String file) {
    try (InputStream in = requireNonNull(owner.getResourceAsStream(file))) {
      Map<String, String> sections = new LinkedHashMap<>();
      Arrays.stream(new String(in.readAllBytes(), UTF_8).split("(?m)^-- @"))
          .skip(1)
          .map(section -> section.split("\n", 2))
          .forEach(
              section ->
                  sections.put(section[0], section[1].replaceAll("(?m)^ *--.*\n", "").strip()));
      return sections;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
