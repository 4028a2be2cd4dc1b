package io.pgtrail.model;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The columns of one row. Each is a value, NULL, or unchanged: an out-of-line value that an update
 * left alone and the source did not send. A value is the server's own text in UTF-8, never parsed,
 * and stays a slice of the message or record that it came in. Immutable.
 */
public final class Row {
  private static final int NULL = -1;
  private static final int UNCHANGED = -2;
  private static final int MAX_KEY_CHARACTERS = 100;

  /**
   * Holds all values, unless they come from several places and {@link #arrays} says which is where.
   */
  private final byte[] array;

  private final byte @Nullable [][] arrays;
  private final boolean hasUnchanged;

  /** Offset and length of each column. A negative length is one of the two states above. */
  private final int[] spans;

  private Row(Builder built) {
    this.array = built.array;
    this.arrays = built.arrays;
    this.spans = built.spans;
    this.hasUnchanged = built.hasUnchanged;
  }

  public int size() {
    return spans.length / 2;
  }

  public boolean hasValue(int column) {
    return spans[2 * column + 1] >= 0;
  }

  public boolean isNull(int column) {
    return spans[2 * column + 1] == NULL;
  }

  public boolean isUnchanged(int column) {
    return spans[2 * column + 1] == UNCHANGED;
  }

  /** The array that holds the column's value. Callers only read it. */
  public byte[] array(int column) {
    return arrays == null ? array : arrays[column];
  }

  public int offset(int column) {
    return spans[2 * column];
  }

  /** The value's length in bytes; zero if there is none. */
  public int length(int column) {
    return Math.max(0, spans[2 * column + 1]);
  }

  public long valueBytes() {
    long total = 0;
    for (int column = 0; column < size(); column++) {
      total += length(column);
    }
    return total;
  }

  public boolean hasUnchanged() {
    return hasUnchanged;
  }

  /** Whether both rows have this column in the same state, with the same bytes. */
  public boolean sameAt(int column, Row other) {
    int length = spans[2 * column + 1];
    if (length != other.spans[2 * column + 1]) {
      return false;
    }
    int mine = offset(column);
    int theirs = other.offset(column);
    return length <= 0
        || Arrays.equals(
            array(column), mine, mine + length, other.array(column), theirs, theirs + length);
  }

  public int hashAt(int column) {
    int hash = 0;
    byte[] bytes = array(column);
    for (int at = offset(column), end = at + length(column); at < end; at++) {
      hash = 31 * hash + bytes[at];
    }
    return hash;
  }

  /** This row, with its unchanged columns taken from an earlier version. No value is copied. */
  public Row over(Row earlier) {
    if (!hasUnchanged) {
      return this;
    }
    Builder merged = new Builder(size());
    for (int column = 0; column < size(); column++) {
      merged.copy(isUnchanged(column) ? earlier : this, column);
    }
    return merged.build();
  }

  /** This row, with one column as it is in another. */
  public Row with(int column, Row other) {
    Builder copy = new Builder(size());
    for (int each = 0; each < size(); each++) {
      copy.copy(each == column ? other : this, each);
    }
    return copy.build();
  }

  /** The value as a string, for showing it; null if there is none. */
  public @Nullable String text(int column) {
    return hasValue(column)
        ? new String(array(column), offset(column), length(column), UTF_8)
        : null;
  }

  /** "key (id)=(7)", for a message. */
  public String describeKey(int[] columns, IntFunction<String> names) {
    return Arrays.stream(columns)
            .mapToObj(column -> Identifiers.display(names.apply(column)))
            .collect(joining(", ", "key (", ")="))
        + Arrays.stream(columns)
            .mapToObj(column -> shorten(requireNonNullElse(text(column), "NULL")))
            .collect(joining(", ", "(", ")"));
  }

  private static String shorten(String value) {
    return (value.length() > MAX_KEY_CHARACTERS
            ? value.substring(0, MAX_KEY_CHARACTERS) + "..."
            : value)
        .replaceAll("\\p{Cntrl}", " ");
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Row that
        && size() == that.size()
        && IntStream.range(0, size()).allMatch(column -> sameAt(column, that));
  }

  @Override
  public int hashCode() {
    return IntStream.range(0, size()).map(this::hashAt).sum();
  }

  /** Without values, which must not reach a log by accident. */
  @Override
  public String toString() {
    return "Row[" + size() + " columns]";
  }

  /** Takes the columns of one row from left to right. */
  public static final class Builder {
    private static final byte[] NO_BYTES = {};

    private final int[] spans;
    private byte[] array = NO_BYTES;
    private byte @Nullable [][] arrays;
    private boolean hasUnchanged;
    private int next;

    public Builder(int columns) {
      spans = new int[2 * columns];
    }

    /** Takes the next {@code length} bytes of a buffer that wraps a whole array, without a copy. */
    public void value(ByteBuffer from, int length) {
      if (length < 0 || length > from.remaining()) {
        throw new BufferUnderflowException();
      }
      add(from.array(), from.position(), length);
      from.position(from.position() + length);
    }

    /** Takes a column as it is in another row, without a copy. */
    public void copy(Row from, int column) {
      add(from.array(column), from.offset(column), from.spans[2 * column + 1]);
    }

    public void text(@Nullable String value) {
      byte[] bytes = value == null ? NO_BYTES : value.getBytes(UTF_8);
      add(bytes, 0, value == null ? NULL : bytes.length);
    }

    public void nullValue() {
      add(NO_BYTES, 0, NULL);
    }

    public void unchanged() {
      add(NO_BYTES, 0, UNCHANGED);
    }

    private void add(byte[] bytes, int offset, int length) {
      if (arrays == null && length >= 0 && bytes != array) {
        if (array == NO_BYTES) {
          array = bytes;
        } else {
          arrays = new byte[spans.length / 2][];
          Arrays.fill(arrays, array);
        }
      }
      if (arrays != null) {
        arrays[next] = bytes;
      }
      hasUnchanged |= length == UNCHANGED;
      spans[2 * next] = length < 0 ? 0 : offset;
      spans[2 * next + 1] = length;
      next++;
    }

    public Row build() {
      if (2 * next != spans.length) {
        throw new IllegalStateException(next + " of " + spans.length / 2 + " columns");
      }
      return new Row(this);
    }
  }
}
