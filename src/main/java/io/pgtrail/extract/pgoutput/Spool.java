package io.pgtrail.extract.pgoutput;

import io.pgtrail.runtime.disk.FileContent;
import io.pgtrail.trail.RowLimit;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Holds the messages of one in-progress transaction in a file that is written and then read once.
 */
final class Spool implements Closeable {
  private static final int BUFFER_BYTES = 64 * 1024;
  private static final int HEAD_BYTES = 2 * Integer.BYTES;

  private final SpoolDirectory directory;
  private final FileContent file;
  private final CRC32C written = new CRC32C();
  private final CRC32C read = new CRC32C();
  private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);
  private boolean isReading;
  private long readBytes;
  private long unread;
  private volatile long bytes;

  Spool(SpoolDirectory directory) throws IOException {
    this.directory = directory;
    file = directory.newFile();
  }

  /** Returns how much has gone to the file. Any thread may call it. */
  long bytes() {
    return bytes;
  }

  void append(SourceMessage.Streamed message) throws IOException {
    ByteBuffer content = message.content();
    if (buffer.remaining() < HEAD_BYTES) {
      flush();
    }
    buffer.putInt(message.xid()).putInt(content.remaining());
    for (int at = content.position(); at < content.limit(); ) {
      if (!buffer.hasRemaining()) {
        flush();
      }
      int count = Math.min(buffer.remaining(), content.limit() - at);
      buffer.put(content.array(), at, count);
      at += count;
    }
    unread++;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // One thread writes.
  private void flush() throws IOException {
    written.update(buffer.array(), 0, buffer.position());
    file.append(buffer.array(), 0, buffer.position());
    bytes += buffer.position();
    buffer.clear();
  }

  /** Returns null after the last message, and fails if the checksum does not match. */
  SourceMessage.@Nullable Streamed next() throws IOException {
    if (!isReading) {
      flush();
      buffer.limit(0);
      isReading = true;
    }
    if (unread == 0) {
      requireIntact(read.getValue() == written.getValue());
      return null;
    }
    unread--;
    require(HEAD_BYTES);
    int xid = buffer.getInt();
    int length = buffer.getInt();
    requireIntact(length > 0 && length <= RowLimit.BYTES);
    byte[] content = new byte[length];
    for (int at = 0; at < length; ) {
      require(1);
      int count = Math.min(buffer.remaining(), length - at);
      buffer.get(content, at, count);
      at += count;
    }
    return new SourceMessage.Streamed(xid, ByteBuffer.wrap(content));
  }

  private void require(int wanted) throws IOException {
    while (buffer.remaining() < wanted) {
      int start = buffer.compact().position();
      int count = file.read(buffer, readBytes);
      requireIntact(count > 0);
      read.update(buffer.array(), start, count);
      readBytes += count;
      buffer.flip();
    }
  }

  private void requireIntact(boolean isIntact) throws IOException {
    if (!isIntact) {
      throw new IOException(
          "a spooled transaction in " + directory.path() + " does not read as it was written");
    }
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
