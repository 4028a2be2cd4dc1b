package io.pgtrail.config;

import io.pgtrail.config.syntax.Confinement;
import io.pgtrail.config.syntax.Words;
import org.jspecify.annotations.Nullable;

/**
 * DISCARDFILE: the file for the changes that a group does not apply.
 *
 * @param path null for the default, dirrpt/GROUP.dsc
 * @param purge whether each start empties it
 */
public record DiscardRule(@Nullable String path, boolean purge, int megabytes) {
  public static final DiscardRule DEFAULT = new DiscardRule(null, false, 50);

  static DiscardRule parse(Words words) {
    String path = null;
    boolean purge = false;
    int megabytes = DEFAULT.megabytes;
    while (!words.atEnd()) {
      if (words.accept("APPEND")) {
        purge = false;
      } else if (words.accept("PURGE")) {
        purge = true;
      } else if (words.accept("MEGABYTES")) {
        megabytes = words.integer("MEGABYTES", 1, 4096);
      } else if (words.accept("MAXBYTES")) {
        megabytes = 1 + (words.integer("MAXBYTES", 1, Integer.MAX_VALUE) >> 20);
      } else if (path == null) {
        path = words.pathText("a file", Confinement.Use.DISCARDS);
      } else {
        words.end();
      }
    }
    return new DiscardRule(path, purge, megabytes);
  }
}
