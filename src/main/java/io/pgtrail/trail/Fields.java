package io.pgtrail.trail;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Column;
import io.pgtrail.model.ColumnType;
import io.pgtrail.model.Row;
import io.pgtrail.model.SequenceValue;
import io.pgtrail.model.SourceId;
import io.pgtrail.model.TableName;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** The field types of the trail formats, each writer beside its reader. */
final class Fields {
  private static final int HAS_DECLARED_TYPE = 256;
  private static final int HAS_KEY_PART = 2 * HAS_DECLARED_TYPE;

  private Fields() {}

  /** Seven bits a byte, lowest first; the top bit says that more follow. */
  static void putVarint(ByteBuilder out, int value) {
    int rest = value;
    while ((rest & ~0x7F) != 0) {
      out.putByte(rest | 0x80);
      rest >>>= 7;
    }
    out.putByte(rest);
  }

  static int varint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; shift < 35; shift += 7) {
      int part = in.get();
      value |= (long) (part & 0x7F) << shift;
      if (part >= 0 && value <= Integer.MAX_VALUE) {
        return (int) value;
      }
    }
    throw new IllegalArgumentException("a number is out of range");
  }

  /**
   * Reads a count of items. Each takes at least a byte, so a count past the end is refused before
   * anything is allocated for it.
   */
  static int count(ByteBuffer in) {
    int count = varint(in);
    if (count > in.remaining()) {
      throw new BufferUnderflowException();
    }
    return count;
  }

  static <T> void putList(ByteBuilder out, List<T> items, BiConsumer<ByteBuilder, T> putItem) {
    putVarint(out, items.size());
    items.forEach(item -> putItem.accept(out, item));
  }

  static <T> List<T> list(ByteBuffer in, Function<ByteBuffer, T> item) {
    List<T> items = new ArrayList<>();
    for (int left = count(in); left > 0; left--) {
      items.add(item.apply(in));
    }
    return List.copyOf(items);
  }

  static void putString(ByteBuilder out, String text) {
    byte[] bytes = text.getBytes(UTF_8);
    putVarint(out, bytes.length);
    out.put(bytes);
  }

  static String string(ByteBuffer in) {
    byte[] bytes = new byte[count(in)];
    in.get(bytes);
    return new String(bytes, UTF_8);
  }

  static void putName(ByteBuilder out, TableName name) {
    putString(out, name.schema());
    putString(out, name.name());
  }

  static TableName name(ByteBuffer in) {
    return new TableName(string(in), string(in));
  }

  static void putUuid(ByteBuilder out, UUID id) {
    out.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
  }

  static UUID uuid(ByteBuffer in) {
    return new UUID(in.getLong(), in.getLong());
  }

  static void putEpoch(ByteBuilder out, SourceId.Epoch epoch) {
    putVarint(out, epoch.number());
    out.putLong(epoch.source().system());
    putString(out, epoch.source().database());
  }

  static SourceId.Epoch epoch(ByteBuffer in) {
    return new SourceId.Epoch(varint(in), new SourceId(in.getLong(), string(in)));
  }

  static void putPosition(ByteBuilder out, TrailPosition position) {
    out.putInt(position.sequence()).putLong(position.rba());
  }

  static TrailPosition position(ByteBuffer in) {
    return new TrailPosition(in.getInt(), in.getLong());
  }

  static void putColumn(ByteBuilder out, Column column) {
    putString(out, column.name());
    boolean isDeclaredOtherwise = !column.declaredType().equals(column.type().name());
    putVarint(
        out,
        (column.key() ? 1 : 0)
            + column.traits().stream().mapToInt(Fields::flag).sum()
            + (isDeclaredOtherwise ? HAS_DECLARED_TYPE : 0)
            + (column.keyPart() != null ? HAS_KEY_PART : 0));
    out.putInt(column.type().oid()).putInt(column.type().modifier());
    putString(out, column.type().name());
    if (isDeclaredOtherwise) {
      putString(out, column.declaredType());
    }
    if (column.keyPart() != null) {
      putVarint(out, column.keyPart().position());
      putString(out, column.keyPart().defaultExpression());
    }
  }

  static Column column(ByteBuffer in) {
    String name = string(in);
    int flags = varint(in);
    if (flags >= 2 * HAS_KEY_PART) {
      throw new IllegalArgumentException("unknown column flags " + flags);
    }
    ColumnType type = new ColumnType(in.getInt(), in.getInt(), string(in));
    return new Column(
        name,
        (flags & 1) != 0,
        type,
        Arrays.stream(Column.Trait.values())
            .filter(trait -> (flags & flag(trait)) != 0)
            .collect(toSet()),
        (flags & HAS_DECLARED_TYPE) != 0 ? string(in) : type.name(),
        (flags & HAS_KEY_PART) != 0 ? new Column.KeyPart(varint(in), string(in)) : null);
  }

  private static int flag(Column.Trait trait) {
    return 2 << trait.ordinal();
  }

  static void putSequence(ByteBuilder out, SequenceValue sequence) {
    putName(out, sequence.name());
    putList(out, Stream.ofNullable(sequence.table()).toList(), Fields::putName);
    putString(out, sequence.column());
    out.putLong(sequence.start())
        .putLong(sequence.increment())
        .putLong(sequence.lastValue())
        .putByte(sequence.isCalled() ? 1 : 0);
  }

  static SequenceValue sequence(ByteBuffer in) {
    return new SequenceValue(
        name(in),
        list(in, Fields::name).stream().findFirst().orElse(null),
        string(in),
        in.getLong(),
        in.getLong(),
        in.getLong(),
        in.get() != 0);
  }

  static void putRow(ByteBuilder out, Row row) {
    out.reserve(Math.toIntExact(row.valueBytes() + 5L * row.size() + RecordCodec.OVERHEAD_BYTES));
    for (int column = 0; column < row.size(); column++) {
      if (row.hasValue(column)) {
        putVarint(out, row.length(column) + 2);
        out.putValue(row, column);
      } else {
        out.putByte(row.isNull(column) ? 0 : 1);
      }
    }
  }

  static Row row(ByteBuffer in, int columns) {
    Row.Builder row = new Row.Builder(columns);
    for (int column = 0; column < columns; column++) {
      int tag = varint(in);
      switch (tag) {
        case 0 -> row.nullValue();
        case 1 -> row.unchanged();
        default -> row.value(in, tag - 2);
      }
    }
    return row.build();
  }
}
