package io.pgtrail.support;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/** The parameter files that the manual prints. */
public final class Recipes {
  private Recipes() {}

  /** The block of that page which is for this group. */
  public static String of(String page, String group) {
    return Pattern.compile("(?s)```\n((?:EXTRACT|REPLICAT) " + group + "\n.*?)```")
        .matcher(Scratch.unchecked(() -> Files.readString(Path.of("docs", page + ".md"))))
        .results()
        .findFirst()
        .orElseThrow()
        .group(1);
  }
}
