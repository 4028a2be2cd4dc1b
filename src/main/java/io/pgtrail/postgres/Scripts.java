package io.pgtrail.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;

/** Reads long SQL from a resource beside its class. */
public final class Scripts {
  private Scripts() {}

  /** Returns the sections of several files, whose names must differ. */
  public static Map<String, String> sections(Class<?> owner, String... files) {
    Map<String, String> sections = new LinkedHashMap<>();
    Arrays.stream(files).forEach(file -> sections.putAll(sections(owner, file)));
    return sections;
  }

  /** Splits the file at lines {@code -- @name}, and drops its comments. */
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
