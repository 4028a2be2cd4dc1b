package io.pgtrail.migrate.snapshot;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.stream.IntStream;

/**
 * Takes the trailing blanks off char(n) values in the rows of a binary COPY, for a target that pads
 * them to the same length again. It adds blanks in bulk, but counts those that it is sent one by
 * one.
 */
final class Unpadding {
  private static final int HEADER_BYTES = 19;
  private static final long BLANKS = 0x2020202020202020L;
  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);
  private static final VarHandle LONG =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private final boolean[] padded;
  private final boolean hasWork;
  private int firstValue = HEADER_BYTES + Short.BYTES;

  /** For one COPY; {@code padded} says of each of its columns whether it is to be shortened. */
  Unpadding(boolean[] padded) {
    this.padded = padded;
    this.hasWork = IntStream.range(0, padded.length).anyMatch(column -> padded[column]);
  }

  /**
   * Shortens a message of the COPY in place, and returns its new length. The last message has no
   * values.
   */
  int shorten(byte[] message) {
    if (!hasWork) {
      return message.length;
    }
    int read = firstValue;
    int written = read;
    firstValue = Short.BYTES;
    for (int column = 0; read < message.length; column++) {
      int length = Math.max(0, (int) INT.get(message, read));
      int kept = padded[column] ? unpadded(message, read + Integer.BYTES, length) : length;
      if (written < read) {
        System.arraycopy(message, read, message, written, Integer.BYTES + kept);
      }
      if (kept < length) {
        INT.set(message, written, kept);
      }
      read += Integer.BYTES + length;
      written += Integer.BYTES + kept;
    }
    return written;
  }

  private static int unpadded(byte[] bytes, int start, int length) {
    int end = start + length;
    while (end - start >= Long.BYTES && (long) LONG.get(bytes, end - Long.BYTES) == BLANKS) {
      end -= Long.BYTES;
    }
    while (end > start && bytes[end - 1] == ' ') {
      end--;
    }
    return end - start;
  }
}
