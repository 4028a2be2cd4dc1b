package io.pgtrail.trail;

import io.pgtrail.model.Fault;
import io.pgtrail.runtime.disk.Checksums;
import io.pgtrail.runtime.disk.FileContent;
import io.pgtrail.runtime.disk.Formats;
import io.pgtrail.runtime.disk.PlainContent;
import io.pgtrail.trail.encryption.EncryptedContent;
import io.pgtrail.trail.encryption.Wallet;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.UUID;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Reads the records of one trail file, and hands out none whose checksum fails. It never reads past
 * the limit that it is given, not even ahead: those bytes may not be final yet.
 */
final class RecordInput implements Closeable {
  private static final int BUFFER_BYTES = 256 * 1024;

  private final Path file;
  private final FileChannel channel;
  private final TrailHeader header;
  private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES).limit(0);

  /** The file offset of the buffer's position. */
  private long rba;

  private long finishedSize = -1;

  private final Wallet wallet;

  /** This is null until a record is read, so that the header needs no key. */
  private @Nullable FileContent content;

  private RecordInput(Path file, FileChannel channel, Wallet wallet) throws IOException {
    this.wallet = wallet;
    this.file = file;
    this.channel = channel;
    ByteBuffer start = ByteBuffer.allocate((int) Math.min(TrailHeader.MAX_BYTES, channel.size()));
    content = new PlainContent(channel);
    readFully(start, 0);
    content = null;
    header = TrailHeader.decode(file, start.flip());
    rba = start.position();
  }

  static RecordInput open(Path file, Wallet wallet) throws IOException {
    FileChannel channel;
    try {
      channel = FileChannel.open(file, StandardOpenOption.READ);
    } catch (NoSuchFileException e) {
      throw TrailFaults.missing(file);
    }
    try {
      return new RecordInput(file, channel, wallet);
    } catch (IOException | RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  /** Opens a file that must be the given one of the given trail. */
  static RecordInput open(Trail trail, UUID incarnation, int sequence) throws IOException {
    RecordInput input = open(trail.file(sequence), trail.wallet());
    if (!input.header.incarnation().equals(incarnation) || input.header.sequence() != sequence) {
      input.close();
      throw TrailFaults.foreign(input.file);
    }
    return input;
  }

  TrailHeader header() {
    return header;
  }

  Path file() {
    return file;
  }

  long rba() {
    return rba;
  }

  /**
   * Returns an offset that no record goes past. Call it only once the file has a successor, since
   * the result is cached.
   */
  long finishedSize() throws IOException {
    if (finishedSize < 0) {
      finishedSize = channel.size();
    }
    return finishedSize;
  }

  void seek(long recordStart) {
    long back = rba - recordStart;
    if (back >= 0 && back <= buffer.position()) {
      buffer.position(buffer.position() - (int) back);
    } else {
      buffer.limit(0);
    }
    rba = recordStart;
  }

  /** Returns the next record, which must end by {@code limit}. */
  byte[] next(long limit) throws IOException {
    int length = verifiedLength(limit);
    if (length > RowLimit.BYTES) {
      throw RowLimit.exceeded(
          "The record of " + (length >> 20) + " MB in file " + file + " at RBA " + rba);
    }
    byte[] record = new byte[length];
    if (length <= BUFFER_BYTES) {
      buffer.get(buffer.position(), record);
    } else {
      readFully(ByteBuffer.wrap(record), rba);
    }
    if (!RecordCodec.isUnderstood(record)) {
      throw Formats.tooNew(
          "Trail file %s has a record at RBA %s whose type or flags this pgtrail does not know."
              .formatted(file, rba));
    }
    advance(length);
    return record;
  }

  /** Checks the record that starts here and passes it. Returns it only if it defines a table. */
  byte @Nullable [] skipUnlessTable(long limit) throws IOException {
    int length = verifiedLength(limit);
    if (buffer.get(buffer.position() + Integer.BYTES) == RecordCodec.TABLE) {
      return next(limit);
    }
    advance(length);
    return null;
  }

  private void advance(int length) {
    if (length <= buffer.remaining()) {
      buffer.position(buffer.position() + length);
      rba += length;
    } else {
      seek(rba + length);
    }
  }

  /**
   * Returns the next record's length once its checksum matches, so that a damaged length cannot
   * cause a huge allocation.
   */
  private int verifiedLength(long limit) throws IOException {
    require(RecordCodec.OVERHEAD_BYTES, limit);
    int length = buffer.getInt(buffer.position());
    if (length < RecordCodec.OVERHEAD_BYTES || length > limit - rba) {
      throw TrailFaults.corrupt(
          file, rba, "the record's length is impossible, or the file is cut short");
    }
    int checked = length - Integer.BYTES;
    boolean intact;
    if (length <= BUFFER_BYTES) {
      require(length, limit);
      intact =
          buffer.getInt(buffer.position() + checked)
              == Checksums.crc32c(buffer.array(), buffer.position(), checked);
    } else {
      intact = largeRecordIsIntact(checked);
    }
    if (!intact) {
      throw TrailFaults.corrupt(file, rba, "the record's checksum does not match");
    }
    return length;
  }

  private boolean largeRecordIsIntact(int checked) throws IOException {
    CRC32C crc = new CRC32C();
    ByteBuffer part = ByteBuffer.allocate(BUFFER_BYTES);
    for (int done = 0; done < checked; done += part.limit()) {
      readFully(part.clear().limit(Math.min(BUFFER_BYTES, checked - done)), rba + done);
      crc.update(part.flip());
    }
    readFully(part.clear().limit(Integer.BYTES), rba + checked);
    return part.getInt(0) == (int) crc.getValue();
  }

  private void require(int bytes, long limit) throws IOException {
    if (buffer.remaining() >= bytes) {
      return;
    }
    buffer.compact().limit((int) Math.max(buffer.position(), Math.min(BUFFER_BYTES, limit - rba)));
    while (buffer.position() < bytes) {
      if (read(buffer, rba + buffer.position()) <= 0) {
        throw cutShort();
      }
    }
    buffer.flip();
  }

  private void readFully(ByteBuffer into, long position) throws IOException {
    while (into.hasRemaining()) {
      // The read is sliced, since the JDK allocates a native buffer as large as the request, and
      // keeps it.
      ByteBuffer slice = into.slice(into.position(), Math.min(BUFFER_BYTES, into.remaining()));
      int read = read(slice, position + into.position());
      if (read < 0) {
        throw cutShort();
      }
      into.position(into.position() + read);
    }
  }

  private int read(ByteBuffer into, long position) throws IOException {
    try {
      return content().read(into, position);
    } catch (EncryptedContent.Altered altered) {
      throw TrailFaults.corrupt(file, rba, altered.getMessage() + "; the key is the right one");
    }
  }

  private FileContent content() throws IOException {
    if (content == null) {
      content = header.content(file, channel, wallet);
    }
    return content;
  }

  /** Returns the RBA at which the file ends now. */
  long size() throws IOException {
    return content().size();
  }

  private Fault cutShort() {
    return TrailFaults.corrupt(file, rba, "the file is cut short");
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
