package io.pgtrail.migrate.snapshot;

import java.util.ArrayList;
import java.util.List;

/**
 * Some rows of a source table.
 *
 * @param condition which, as SQL
 * @param pages how much of the table that is
 */
public record Slice(LeafTable part, String condition, long pages) {
  private static final long MIN_PAGES = 1024;
  private static final long MAX_PAGES = 16_384;

  public static Slice whole(LeafTable part) {
    return new Slice(part, "true", part.pages());
  }

  /** Enough to keep that many readers busy. The last has no end, since the table grows. */
  public static List<Slice> of(LeafTable part, int readers) {
    // The same number for each reader, so that none is left alone with the last.
    long rounds = Math.max(2, 1 + part.pages() / (MAX_PAGES * readers));
    long step = Math.max(MIN_PAGES, part.pages() / (rounds * readers));
    List<Slice> slices = new ArrayList<>();
    long first = 0;
    for (; first + step * 3 / 2 < part.pages(); first += step) {
      slices.add(
          new Slice(
              part, "ctid >= '(" + first + ",0)' AND ctid < '(" + (first + step) + ",0)'", step));
    }
    slices.add(
        first == 0
            ? whole(part)
            : new Slice(part, "ctid >= '(" + first + ",0)'", part.pages() - first));
    return slices;
  }
}
