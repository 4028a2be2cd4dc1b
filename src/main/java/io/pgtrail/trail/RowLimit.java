package io.pgtrail.trail;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;

/** The largest change that this process takes, old and new values together, as text. */
public final class RowLimit {
  /** PostgreSQL sends and takes no larger message. */
  private static final int FORMAT_BYTES = 1 << 30;

  /** A change is in memory as it came and once more encoded; the last third is for all else. */
  public static final int BYTES =
      (int) Math.min(FORMAT_BYTES, Runtime.getRuntime().maxMemory() / 3);

  private RowLimit() {}

  /** {@code what} names the change and gives its size, if that is known. */
  public static Fault exceeded(String what) {
    return new Fault(
        Code.ROW_TOO_LARGE,
        "%s is over the limit of %s MB for one row, which is a third of the Java heap."
            .formatted(what, BYTES >> 20),
        "Nothing is lost. Start the group with a larger heap, for example PGTRAIL_JAVA_OPTS=-Xmx4g.");
  }
}
