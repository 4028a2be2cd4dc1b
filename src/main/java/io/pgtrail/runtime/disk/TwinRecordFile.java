package io.pgtrail.runtime.disk;

import io.pgtrail.runtime.concurrent.Interval;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A small record that is replaced often, at the price of one write and at most one sync.
 *
 * <p>The file has two blocks, each with a counter and a checksum, and a write goes to the older
 * one. A crash in a write therefore leaves the record as it was before, and a concurrent reader
 * always finds a whole one. One thread of one process writes; the caller's lock sees to that.
 */
public final class TwinRecordFile implements Closeable {
  private static final int BLOCK_BYTES = 4096;
  private static final int HEAD_BYTES = 16;
  private static final int VERSION = 1;

  private final FileChannel channel;
  private final int magic;
  private long counter;

  private record Block(long counter, ByteBuffer payload) {}

  private TwinRecordFile(FileChannel channel, int magic, long counter) {
    this.channel = channel;
    this.magic = magic;
    this.counter = counter;
  }

  /** Opens the file for writing. If it holds no record yet, it is published with {@code first}. */
  public static TwinRecordFile open(Path file, int magic, byte[] first) throws IOException {
    Block newest = newest(file, magic);
    if (newest == null) {
      DurableFiles.publish(file, Arrays.copyOf(block(magic, 0, first), 2 * BLOCK_BYTES));
      return new TwinRecordFile(FileChannel.open(file, StandardOpenOption.WRITE), magic, 0);
    }
    // The newest block may exist only in the page cache, even marked clean after a failed fsync.
    // It is written and synced again, or the next write could destroy the only copy on disk.
    DurableFiles.syncDirectory(DurableFiles.directoryOf(file));
    byte[] payload = new byte[newest.payload().remaining()];
    newest.payload().get(payload);
    TwinRecordFile opened =
        new TwinRecordFile(
            FileChannel.open(file, StandardOpenOption.WRITE), magic, newest.counter() - 1);
    try {
      opened.write(payload);
      opened.channel.force(false);
      return opened;
    } catch (IOException | RuntimeException e) {
      opened.close();
      throw e;
    }
  }

  /** The newest whole record; null if the file is missing or holds none. */
  public static @Nullable ByteBuffer read(Path file, int magic) throws IOException {
    Block newest = newest(file, magic);
    return newest == null ? null : newest.payload();
  }

  /**
   * Reads a record that is polled. It opens the file anew now and then, since that may be replaced,
   * or cached by NFS until then.
   */
  public static final class Reader implements Closeable {
    private final Path file;
    private final int magic;
    private final Interval reopening = new Interval(Duration.ofMillis(20));
    private final ByteBuffer bytes = ByteBuffer.allocate(2 * BLOCK_BYTES);
    private @Nullable FileChannel channel;

    public Reader(Path file, int magic) {
      this.file = file;
      this.magic = magic;
    }

    /** Does as {@link TwinRecordFile#read}. The result is valid until the next call. */
    public @Nullable ByteBuffer read() throws IOException {
      if (reopening.isDue() || channel == null) {
        close();
        try {
          channel = FileChannel.open(file, StandardOpenOption.READ);
        } catch (NoSuchFileException e) {
          return null;
        }
      }
      Block newest =
          channel.read(bytes.clear(), 0) == bytes.capacity()
              ? newest(file, bytes.array(), magic)
              : newest(file, magic);
      return newest == null ? null : newest.payload();
    }

    @Override
    public void close() throws IOException {
      try (FileChannel open = channel) {
        channel = null;
      }
    }
  }

  public void write(byte[] payload) throws IOException {
    byte[] block = block(magic, ++counter, payload);
    DurableFiles.write(channel, (counter & 1) * BLOCK_BYTES, block, block.length);
  }

  public void sync() throws IOException {
    channel.force(false);
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }

  private static byte[] block(int magic, long counter, byte[] payload) {
    int checked = HEAD_BYTES + payload.length;
    if (checked + Integer.BYTES > BLOCK_BYTES) {
      throw new IllegalArgumentException("a record of " + payload.length + " bytes");
    }
    ByteBuffer block = ByteBuffer.allocate(checked + Integer.BYTES);
    block
        .putInt(magic)
        .putShort((short) VERSION)
        .putShort((short) payload.length)
        .putLong(counter)
        .put(payload);
    return block.putInt(Checksums.crc32c(block.array(), 0, checked)).array();
  }

  private static @Nullable Block newest(Path file, int magic) throws IOException {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(2 * BLOCK_BYTES);
    } catch (NoSuchFileException e) {
      return null;
    }
    return newest(file, bytes, magic);
  }

  private static @Nullable Block newest(Path file, byte[] bytes, int magic) {
    Block newest = null;
    for (int start = 0; start + BLOCK_BYTES <= bytes.length; start += BLOCK_BYTES) {
      ByteBuffer block = ByteBuffer.wrap(bytes, start, BLOCK_BYTES).slice();
      int checked = HEAD_BYTES + Short.toUnsignedInt(block.getShort(6));
      if (block.getInt(0) == magic
          && checked + Integer.BYTES <= BLOCK_BYTES
          && block.getInt(checked) == Checksums.crc32c(bytes, start, checked)) {
        Formats.requireVersion(file, block.getShort(4), VERSION);
        if (newest == null || block.getLong(8) > newest.counter()) {
          newest = new Block(block.getLong(8), block.slice(HEAD_BYTES, checked - HEAD_BYTES));
        }
      }
    }
    return newest;
  }
}
