package io.pgtrail.config;

import io.pgtrail.config.syntax.Location;
import io.pgtrail.config.syntax.Words;
import org.jspecify.annotations.Nullable;

/**
 * An EXTTRAIL or RMTTRAIL line, or the EXTFILE or RMTFILE of a load.
 *
 * @param host null for a trail of this home
 * @param files the options of a load's files; null for a trail
 */
public record TrailRule(
    Location location, String path, @Nullable RemoteHost host, @Nullable Files files) {
  /** {@code purge} lets a run remove the files of an earlier one. */
  public record Files(int megabytes, boolean purge) {
    static Files parse(Words words) {
      int megabytes = 500;
      boolean purge = false;
      while (!words.atEnd()) {
        if (words.accept("MEGABYTES")) {
          megabytes = words.integer("MEGABYTES", 1, 2000);
        } else if (words.accept("MAXFILES")) {
          words.skipValue();
          words.note("MAXFILES has no effect: a load writes as many files as it needs.");
        } else {
          words.expect("PURGE");
          purge = true;
        }
      }
      return new Files(megabytes, purge);
    }
  }
}
