package io.pgtrail.simulation;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.WritableByteChannel;
import java.util.Random;

/** An open {@link Inode}. */
final class FakeChannel extends FileChannel {
  private final Inode inode;
  private final String name;
  private final FakeDisk.Hazards hazards;
  private final Random random;
  private long position;

  FakeChannel(Inode inode, String name, FakeDisk.Hazards hazards, Random random) {
    this.name = name;
    this.inode = inode;
    this.hazards = hazards;
    this.random = random;
  }

  @Override
  public int read(ByteBuffer into, long from) {
    if (from >= inode.size()) {
      return -1;
    }
    int count = (int) Math.min(into.remaining(), inode.size() - from);
    into.put(inode.content, (int) from, count);
    return count;
  }

  @Override
  public int write(ByteBuffer from, long at) throws IOException {
    boolean fails = hazards.strike();
    byte[] bytes = new byte[fails ? random.nextInt(from.remaining() + 1) : from.remaining()];
    from.get(bytes);
    inode.write((int) at, bytes);
    if (fails) {
      throw new FakeDisk.Failure("No space left on device");
    }
    hazards.completed("write", name);
    return bytes.length;
  }

  @Override
  public void force(boolean metadata) throws IOException {
    if (hazards.omitsSync()) {
      return;
    }
    if (hazards.strike()) {
      inode.failSync(random);
      throw new FakeDisk.Failure("Input/output error");
    }
    inode.sync();
    hazards.completed("fsync", name);
  }

  @Override
  public FileChannel truncate(long size) throws IOException {
    FakeDisk.risk(hazards);
    inode.write((int) size, null);
    return this;
  }

  @Override
  public int read(ByteBuffer into) {
    int count = read(into, position);
    position += Math.max(0, count);
    return count;
  }

  @Override
  public int write(ByteBuffer from) throws IOException {
    int count = write(from, position);
    position += count;
    return count;
  }

  @Override
  public FileLock tryLock(long from, long size, boolean shared) {
    return new FileLock(this, from, size, shared) {
      @Override
      public boolean isValid() {
        return isOpen();
      }

      @Override
      public void release() {}
    };
  }

  @Override
  public FileLock lock(long from, long size, boolean shared) {
    return tryLock(from, size, shared);
  }

  @Override
  public long size() {
    return inode.size();
  }

  @Override
  public long position() {
    return position;
  }

  @Override
  public FileChannel position(long to) {
    position = to;
    return this;
  }

  @Override
  protected void implCloseChannel() {}

  @Override
  public long read(ByteBuffer[] into, int offset, int length) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long write(ByteBuffer[] from, int offset, int length) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long transferTo(long from, long count, WritableByteChannel into) {
    throw new UnsupportedOperationException();
  }

  @Override
  public long transferFrom(ReadableByteChannel from, long at, long count) {
    throw new UnsupportedOperationException();
  }

  @Override
  public MappedByteBuffer map(MapMode mode, long from, long size) {
    throw new UnsupportedOperationException();
  }
}
