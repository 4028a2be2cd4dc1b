package io.pgtrail.target.postgres.batch;

import io.pgtrail.model.Row;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/**
 * Puts rows roughly in the order of their keys. The target then walks its index, and mostly its
 * table, once from end to end, where it would miss the processor's cache at every row. No result
 * depends on it.
 */
final class KeyOrder {
  private static final int MAX_DIGITS = 18;

  private KeyOrder() {}

  static <T> List<T> sorted(List<T> items, Function<T, Row> rowOf, int column) {
    // Rank and place share a long, which sorts many times faster than objects do.
    long[] ranks = new long[items.size()];
    long all = 0;
    for (int i = 0; i < ranks.length; i++) {
      ranks[i] = rank(rowOf.apply(items.get(i)), column);
      all |= ranks[i];
    }
    int placeBits = Integer.SIZE - Integer.numberOfLeadingZeros(ranks.length);
    int excess = Math.max(0, placeBits + 1 - Long.numberOfLeadingZeros(all));
    for (int i = 0; i < ranks.length; i++) {
      ranks[i] = ranks[i] >>> excess << placeBits | i;
    }
    Arrays.sort(ranks);
    List<T> sorted = new ArrayList<>(ranks.length);
    for (long rank : ranks) {
      sorted.add(items.get((int) (rank & ((1L << placeBits) - 1))));
    }
    return sorted;
  }

  /** A number's value, and the first bytes of anything else. */
  private static long rank(Row row, int column) {
    byte[] text = row.array(column);
    int start = row.offset(column);
    int length = row.length(column);
    long rank = 0;
    int digits = 0;
    for (;
        digits < Math.min(length, MAX_DIGITS)
            && text[start + digits] >= '0'
            && text[start + digits] <= '9';
        digits++) {
      rank = rank * 10 + (text[start + digits] - '0');
    }
    if (digits == length) {
      return rank;
    }
    rank = 0;
    for (int i = 0; i < Long.BYTES - 1; i++) {
      rank = rank << Byte.SIZE | (i < length ? text[start + i] & 0xFF : 0);
    }
    return rank;
  }
}
