package io.pgtrail.trail;

import io.pgtrail.runtime.disk.DurableFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;

/** Removes the files of a trail that no reader needs any more. */
public final class Purge {
  private Purge() {}

  /**
   * Removes files oldest first, so that a crash leaves no gap. A trail that has no reader yet is
   * kept whole.
   *
   * @param keptFiles how many of the newest files stay in any case
   * @param keptSince files that were written after this time stay too
   * @return the files removed
   */
  public static List<Path> finishedFiles(Trail trail, int keptFiles, Instant keptSince)
      throws IOException {
    DurableEnd end = DurableEnd.read(trail);
    Collection<TrailPosition> readers = end == null ? List.of() : TrailReaders.all(trail).values();
    if (end == null || readers.isEmpty()) {
      return List.of();
    }
    int firstKept =
        Math.min(Collections.min(readers).sequence(), end.position().sequence() + 1 - keptFiles);
    List<Path> removed = new ArrayList<>();
    for (int sequence : trail.sequences()) {
      Path file = trail.file(sequence);
      if (sequence >= firstKept || Files.getLastModifiedTime(file).toInstant().isAfter(keptSince)) {
        break;
      }
      DurableFiles.delete(file);
      removed.add(file);
    }
    return removed;
  }
}
