package io.pgtrail.runtime.disk;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Content that is stored as it is. */
public final class PlainContent implements FileContent {
  private final FileChannel channel;
  private long end;

  public PlainContent(FileChannel channel) {
    this.channel = channel;
  }

  @Override
  public int read(ByteBuffer into, long position) throws IOException {
    return channel.read(into, position);
  }

  @Override
  public long size() throws IOException {
    return channel.size();
  }

  @Override
  public void truncate(long size) throws IOException {
    channel.truncate(size);
    end = size;
  }

  @Override
  public void append(byte[] bytes, int offset, int length) throws IOException {
    DurableFiles.write(channel, end, bytes, offset, length);
    end += length;
  }

  @Override
  public long storedBytesAfter(int more) {
    return end + more;
  }

  @Override
  public void force() throws IOException {
    channel.force(false);
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
