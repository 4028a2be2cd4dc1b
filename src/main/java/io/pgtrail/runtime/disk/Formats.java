package io.pgtrail.runtime.disk;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;

/**
 * The rule that every stored format shares: a version that is not ours is refused, not guessed at.
 */
public final class Formats {
  private Formats() {}

  /** Every version from 1 up to {@code supported} can be read. */
  public static void requireVersion(Object what, long found, int supported) {
    if (found < 1 || found > supported) {
      throw tooNew(
          "%s has format version %s, and this pgtrail reads version %s."
              .formatted(what, found, supported));
    }
  }

  public static Fault tooNew(String problem) {
    return new Fault(
        Code.FORMAT_TOO_NEW, problem, "Use the release of pgtrail that wrote it, or a later one.");
  }
}
