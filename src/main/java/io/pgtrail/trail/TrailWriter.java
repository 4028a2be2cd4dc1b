package io.pgtrail.trail;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.Code;
import io.pgtrail.model.Event;
import io.pgtrail.model.Fault;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Notices;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.disk.DiskSpace;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.FileContent;
import io.pgtrail.trail.encryption.Encryption;
import io.pgtrail.trail.encryption.Wallet;
import io.pgtrail.trail.encryption.WrappedKey;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.Objects;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Appends events to one trail, and rolls to a new file when one is full.
 *
 * <p>Nothing here counts until {@link TrailSet} has recorded it: a crash leaves any tail past that
 * record, and {@link #recover} cuts it off. A file is synced before its successor exists, so a sync
 * only ever needs the newest. After a failed write or sync the writer must be closed, never used
 * again: the kernel may have dropped the pages, and a second sync would not say so.
 */
final class TrailWriter implements Closeable {
  private static final int BUFFER_BYTES = 256 * 1024;
  private static final int LARGE_BYTES = 1 << 20;

  private final Trail trail;
  private final long maxFileBytes;
  private final Encryption encryption;
  private final DiskSpace space;
  private final ByteBuilder buffer = new ByteBuilder(2 * BUFFER_BYTES);
  private final TransactionOrder order = new TransactionOrder();
  private RecordCodec.Encoder encoder = new RecordCodec.Encoder(buffer);
  private TrailHeader header;
  private SourceId.Epoch epoch;
  private FileContent content;
  private long writtenBytes;
  private boolean fileHasRecords;
  private boolean rollsOver;
  private long cutBytes;
  private boolean hasGrown = true;

  /** How much of the open transaction is in the files. */
  private long openBytes;

  private TrailPosition boundary;
  private TrailPosition synced;

  private TrailWriter(TrailSet.Output output, TrailHeader header, long end) throws IOException {
    this.trail = output.trail();
    this.maxFileBytes = output.maxFileBytes();
    this.space = new DiskSpace(trail.directory());
    this.header = header;
    this.epoch = header.epoch();
    this.encryption = output.encryption();
    this.content = open(header, end);
    this.writtenBytes = end;
    this.fileHasRecords = end > header.encode().length;
    this.boundary = new TrailPosition(header.sequence(), end);
    this.synced = boundary;
  }

  /**
   * The truncation needs no fsync of its own. If a power failure brings the tail back, the next
   * recovery truncates it again.
   */
  private FileContent open(TrailHeader of, long end) throws IOException {
    Path file = trail.file(of.sequence());
    FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
    try {
      FileContent opened = of.content(file, channel, trail.wallet());
      opened.truncate(end);
      return opened;
    } catch (IOException | RuntimeException e) {
      channel.close();
      throw e;
    }
  }

  private static @Nullable WrappedKey newKey(Trail trail, Encryption encryption)
      throws IOException {
    return encryption == Encryption.NONE ? null : trail.wallet().newFileKey();
  }

  /** Begins a trail that no checkpoint knows yet. */
  static TrailWriter create(TrailSet.Output output, SourceId source) throws IOException {
    Trail trail = output.trail();
    TrailHeader header =
        new TrailHeader(
            output.incarnation(),
            output.firstSequence(),
            source,
            newKey(trail, output.encryption()));
    byte[] encoded = header.encode();
    for (int sequence : trail.sequences()) {
      // A crash during an earlier attempt leaves a file with only this header. Any other file
      // holds somebody's data, and must not be overwritten.
      Path file = trail.file(sequence);
      if (!isOnlyHeader(file, header)) {
        throw new Fault(
            Code.TRAIL_IN_USE,
            "Trail file " + file + " exists, but the group's checkpoint does not know it.",
            "Restore the checkpoint in dirchk if it was lost. Otherwise move the old files away, or use another trail name.");
      }
    }
    DurableFiles.publish(trail.file(header.sequence()), encoded);
    return new TrailWriter(output, header, encoded.length);
  }

  private static boolean isOnlyHeader(Path file, TrailHeader expected) throws IOException {
    try (RecordInput input = RecordInput.open(file, Wallet.NONE)) {
      TrailHeader found = input.header();
      return input.rba() == Files.size(file)
          && found.incarnation().equals(expected.incarnation())
          && found.sequence() == expected.sequence()
          && found.source().equals(expected.source());
    } catch (Fault somethingElse) {
      return false;
    }
  }

  /** Continues at the durable end, after checking the newest file up to there. */
  static TrailWriter recover(TrailSet.Output output, TrailPosition end, Notices notices)
      throws IOException {
    Trail trail = output.trail();
    TrailHeader header;
    try (RecordInput input = RecordInput.open(trail, output.incarnation(), end.sequence())) {
      header = input.header();
      while (input.rba() < end.rba()) {
        input.skipUnlessTable(end.rba());
      }
    }
    Path last = trail.file(end.sequence());
    UUID wantedKey = output.encryption() == Encryption.NONE ? null : trail.wallet().currentKey();
    boolean isCurrent =
        TrailHeader.isOfCurrentVersion(last)
            && Objects.equals(wantedKey, header.key() == null ? null : header.key().masterKey());
    long cutBytes = Files.size(last);
    for (int sequence : trail.sequences()) {
      if (sequence > end.sequence()) {
        cutBytes += Files.size(trail.file(sequence));
        DurableFiles.delete(trail.file(sequence));
      }
    }
    TrailWriter writer = new TrailWriter(output, header, end.rba());
    cutBytes -= Files.size(last);
    if (cutBytes > 0) {
      notices.tell(
          Code.TRAIL_RECOVERED,
          "Cut %s unfinished bytes after %s. They were never confirmed, so they will be sent again."
              .formatted(cutBytes, trail.describe(end)));
    }
    writer.cutBytes = cutBytes;
    // A file of an earlier format version or another master key is not appended to, since its
    // header would not hold for the new records.
    writer.rollsOver = !isCurrent;
    return writer;
  }

  /**
   * Appends an event. Free space is checked only before an event that ends no transaction, so a
   * full disk is reported while the writer can still sync the whole transactions that it has.
   */
  void append(Event event) throws IOException {
    if (hasGrown && !event.endsAtBoundary()) {
      space.require();
      hasGrown = false;
    }
    if (event instanceof Event.NewSource source) {
      // Each file has one epoch, so that a reader's position tells which LSNs it knows.
      epoch = source.epoch();
      rollsOver = true;
    }
    if (rollsOver && !order.inTransaction()) {
      nextFile();
    }
    order.admit(event);
    int start = buffer.size();
    encoder.encode(event);
    if (fileHasRecords
        && content.storedBytesAfter(buffer.size() + RecordCodec.OVERHEAD_BYTES) > maxFileBytes) {
      buffer.truncate(start);
      nextFile();
      encoder.encode(event);
    }
    fileHasRecords = true;
    if (event.endsAtBoundary()) {
      boundary = new TrailPosition(header.sequence(), writtenBytes + buffer.size());
      openBytes = 0;
    }
    if (buffer.size() >= BUFFER_BYTES) {
      flush();
    }
  }

  /**
   * Starts a new file after a recovery if the disk is nearly full. A purge never removes the newest
   * file, so one that fills the disk would otherwise block the group for good.
   */
  void leaveIfDiskIsFull(Lsn reached) throws IOException {
    if (writtenBytes > LARGE_BYTES && space.isFullAfter(cutBytes + LARGE_BYTES)) {
      rollOver();
      append(new Event.Heartbeat(reached, Instant.EPOCH, Instant.EPOCH));
    }
  }

  long openBytes() {
    return openBytes;
  }

  /** Returns where the last whole transaction ends. */
  TrailPosition boundary() {
    return boundary;
  }

  /** Returns the end of the last record that is in the files. */
  TrailPosition written() {
    return new TrailPosition(header.sequence(), writtenBytes);
  }

  int epoch() {
    return epoch.number();
  }

  void rollOver() {
    rollsOver = true;
  }

  /** Puts all whole transactions on disk, and returns where the last one ends. */
  TrailPosition sync() throws IOException {
    if (synced.isBefore(boundary)) {
      flush();
      content.force();
      synced = boundary;
    }
    return boundary;
  }

  private void nextFile() throws IOException {
    encoder.fileEnd();
    flush();
    content.force();
    content.close();
    header =
        new TrailHeader(
            header.incarnation(),
            header.sequence() + 1,
            header.source(),
            epoch,
            newKey(trail, encryption));
    byte[] encoded = header.encode();
    DurableFiles.publish(trail.file(header.sequence()), encoded);
    content = open(header, encoded.length);
    writtenBytes = encoded.length;
    fileHasRecords = false;
    rollsOver = false;
    encoder = new RecordCodec.Encoder(buffer);
  }

  private void flush() throws IOException {
    // The whole transactions go by themselves, since the file may be cut after them.
    int whole =
        boundary.sequence() == header.sequence()
            ? (int) Math.max(0, boundary.rba() - writtenBytes)
            : 0;
    content.append(buffer.array(), 0, whole);
    content.append(buffer.array(), whole, buffer.size() - whole);
    writtenBytes += buffer.size();
    openBytes += buffer.size() - whole;
    hasGrown = true;
    buffer.clear();
  }

  @Override
  public void close() throws IOException {
    content.close();
  }
}
