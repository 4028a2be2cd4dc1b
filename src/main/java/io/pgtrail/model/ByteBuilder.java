package io.pgtrail.model;

import java.util.Arrays;

/** A growing byte array with big-endian writers. Unlike the JDK's streams it takes no locks. */
public final class ByteBuilder {
  private final int usualCapacity;
  private byte[] bytes;
  private int size;

  public ByteBuilder(int usualCapacity) {
    this.usualCapacity = usualCapacity;
    this.bytes = new byte[usualCapacity];
  }

  public int size() {
    return size;
  }

  /** The array itself; its first {@link #size} bytes count. */
  public byte[] array() {
    return bytes;
  }

  public byte[] toArray() {
    return Arrays.copyOf(bytes, size);
  }

  public void truncate(int newSize) {
    size = newSize;
  }

  /** Empties the builder, and gives back the memory that a huge value took. */
  public void clear() {
    size = 0;
    if (bytes.length > 4L * usualCapacity) {
      bytes = new byte[usualCapacity];
    }
  }

  public void reserve(int more) {
    if (more > bytes.length - size) {
      int needed = Math.addExact(size, more);
      bytes = Arrays.copyOf(bytes, Math.max(needed, size + Math.min(size, 1 << 24)));
    }
  }

  public ByteBuilder putByte(int value) {
    reserve(1);
    bytes[size++] = (byte) value;
    return this;
  }

  public ByteBuilder putShort(int value) {
    return putByte(value >> 8).putByte(value);
  }

  public ByteBuilder putInt(int value) {
    reserve(4);
    setInt(size, value);
    size += 4;
    return this;
  }

  public void setInt(int at, int value) {
    bytes[at] = (byte) (value >> 24);
    bytes[at + 1] = (byte) (value >> 16);
    bytes[at + 2] = (byte) (value >> 8);
    bytes[at + 3] = (byte) value;
  }

  public ByteBuilder putLong(long value) {
    return putInt((int) (value >> 32)).putInt((int) value);
  }

  public ByteBuilder put(byte[] from) {
    return put(from, 0, from.length);
  }

  public ByteBuilder put(byte[] from, int offset, int length) {
    reserve(length);
    System.arraycopy(from, offset, bytes, size, length);
    size += length;
    return this;
  }

  public ByteBuilder putValue(Row row, int column) {
    return put(row.array(column), row.offset(column), row.length(column));
  }
}
