package io.pgtrail.migrate.snapshot;

import java.util.ArrayList;
import java.util.List;

/**
 * Some rows of a source table.
 *
 * @param condition the SQL condition that selects the rows
 * @param pages how many pages of the table have to be read
 * @param isTidRange whether the condition is a range of ctid, which a TID range scan can read
 */
public record Slice(LeafTable part, String condition, long pages, boolean isTidRange) {
  private static final long MIN_PAGES = 1024;
  private static final long MAX_PAGES = 16_384;

  public static Slice whole(LeafTable part) {
    return where(part, "true");
  }

  static Slice where(LeafTable part, String condition) {
    return new Slice(part, condition, part.pages(), false);
  }

  /** Returns those of its rows that meet another condition too. */
  public Slice and(String other) {
    return new Slice(part, condition + " AND " + other, pages, isTidRange);
  }

  /** Splits a table among readers. The last slice has no upper bound, since the table grows. */
  public static List<Slice> of(LeafTable part, int readers) {
    // Each reader gets the same number of slices, so that none is left to finish alone.
    long rounds = Math.max(2, 1 + part.pages() / (MAX_PAGES * readers));
    long step = Math.max(MIN_PAGES, part.pages() / (rounds * readers));
    List<Slice> slices = new ArrayList<>();
    long first = 0;
    for (; first + step * 3 / 2 < part.pages(); first += step) {
      String range = "ctid >= '(" + first + ",0)' AND ctid < '(" + (first + step) + ",0)'";
      slices.add(new Slice(part, range, step, true));
    }
    slices.add(
        first == 0
            ? whole(part)
            : new Slice(part, "ctid >= '(" + first + ",0)'", part.pages() - first, true));
    return slices;
  }
}
