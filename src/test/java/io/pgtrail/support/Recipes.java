package io.pgtrail.support;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** The parameter files and commands that the manual prints. */
public final class Recipes {
  private Recipes() {}

  /** Returns the block of that page which is the parameter file of this group. */
  public static String of(String page, String group) {
    return first(page, block -> block.matches("(?s)(EXTRACT|REPLICAT) " + group + "\n.*"));
  }

  /** Returns the first block of that page which has this text. */
  public static String with(String page, String text) {
    return first(page, block -> block.contains(text));
  }

  private static String first(String page, Predicate<String> wanted) {
    return Pattern.compile("(?ms)^ *```[^\n]*\n(.*?)^ *```")
        .matcher(Scratch.unchecked(() -> Files.readString(Path.of("docs", page + ".md"))))
        .results()
        .map(block -> block.group(1).stripTrailing().stripIndent() + "\n")
        .filter(wanted)
        .findFirst()
        .orElseThrow();
  }
}
