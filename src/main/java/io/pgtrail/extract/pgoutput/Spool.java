package io.pgtrail.extract.pgoutput;

import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.trail.RowLimit;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.UUID;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Holds the messages of one in-progress transaction in a file that is written and then read once.
 * The file is unlinked at once, so a crash leaves nothing behind.
 */
final class Spool implements Closeable {
  private static final int BUFFER_BYTES = 64 * 1024;

  private final Path directory;
  private final FileChannel file;
  private final CRC32C written = new CRC32C();
  private final CRC32C read = new CRC32C();
  private final DataOutputStream out;
  private @Nullable DataInputStream in;
  private long unread;
  private volatile long bytes;

  Spool(Path directory) throws IOException {
    this.directory = directory;
    file =
        FileChannel.open(
            directory.resolve(UUID.randomUUID() + ".spool"),
            Set.of(
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE),
            DurableFiles.OWNER_ONLY);
    out =
        new DataOutputStream(
            new BufferedOutputStream(
                new CheckedOutputStream(Channels.newOutputStream(file), written), BUFFER_BYTES));
  }

  long bytes() {
    return bytes;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // One thread writes.
  void append(SourceMessage.Streamed message) throws IOException {
    ByteBuffer content = message.content();
    out.writeInt(message.xid());
    out.writeInt(content.remaining());
    // The JDK keeps a native buffer as large as the largest write, so writes are sliced.
    for (int at = content.position(); at < content.limit(); at += BUFFER_BYTES) {
      out.write(content.array(), at, Math.min(BUFFER_BYTES, content.limit() - at));
    }
    bytes += content.remaining();
    unread++;
  }

  /** Returns null after the last message, and fails if the checksum does not match. */
  SourceMessage.@Nullable Streamed next() throws IOException {
    if (in == null) {
      out.flush();
      in =
          new DataInputStream(
              new BufferedInputStream(
                  new CheckedInputStream(Channels.newInputStream(file.position(0)), read),
                  BUFFER_BYTES));
    }
    if (unread == 0) {
      requireIntact(read.getValue() == written.getValue());
      return null;
    }
    unread--;
    int xid = in.readInt();
    int length = in.readInt();
    requireIntact(length > 0 && length <= RowLimit.BYTES);
    byte[] content = new byte[length];
    for (int at = 0; at < length; at += BUFFER_BYTES) {
      in.readFully(content, at, Math.min(BUFFER_BYTES, length - at));
    }
    return new SourceMessage.Streamed(xid, ByteBuffer.wrap(content));
  }

  private void requireIntact(boolean isIntact) throws IOException {
    if (!isIntact) {
      throw new IOException(
          "a spooled transaction in " + directory + " does not read as it was written");
    }
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
