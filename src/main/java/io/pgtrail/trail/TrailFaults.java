package io.pgtrail.trail;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.nio.file.Path;

/** What to tell the operator when a trail cannot be read. */
final class TrailFaults {
  private static final String RESTORE =
      "Restore the file from a copy. Without one, the changes in it are lost: set up a new Extract and trail, and copy the tables again.";

  private TrailFaults() {}

  static Fault corrupt(Path file, long rba, String why) {
    return new Fault(
        Code.TRAIL_CORRUPT,
        "Trail file " + file + " is damaged at RBA " + rba + ": " + why + ".",
        RESTORE);
  }

  static Fault missing(Path file) {
    return new Fault(
        Code.TRAIL_FILE_MISSING, "Trail file " + file + " is needed, and does not exist.", RESTORE);
  }

  static Fault foreign(Path file) {
    return new Fault(
        Code.TRAIL_MISMATCH,
        "Trail file " + file + " belongs to another trail, or has another number inside.",
        RESTORE);
  }
}
