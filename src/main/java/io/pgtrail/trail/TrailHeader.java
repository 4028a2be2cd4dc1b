package io.pgtrail.trail;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.pgtrail.model.ByteBuilder;
import io.pgtrail.model.SourceId;
import io.pgtrail.runtime.disk.Checksums;
import io.pgtrail.runtime.disk.FileContent;
import io.pgtrail.runtime.disk.Formats;
import io.pgtrail.runtime.disk.PlainContent;
import io.pgtrail.trail.encryption.EncryptedContent;
import io.pgtrail.trail.encryption.Encryption;
import io.pgtrail.trail.encryption.Wallet;
import io.pgtrail.trail.encryption.WrappedKey;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The start of every trail file.
 *
 * @param incarnation tells this trail from any other that has, or had, the same name
 * @param source the trail's first source, under which its readers keep their checkpoints for good
 * @param epoch where this file's changes come from
 * @param key null if the file is not encrypted
 */
public record TrailHeader(
    UUID incarnation,
    int sequence,
    SourceId source,
    SourceId.Epoch epoch,
    @Nullable WrappedKey key) {
  /** No header of any version is longer. */
  static final int MAX_BYTES = 4096;

  private static final byte[] MAGIC = "PGTRAIL\n".getBytes(US_ASCII);
  private static final int VERSION = 2;
  private static final int VERSION_OFFSET = 12;
  private static final int FIXED_BYTES = 16;

  private static final int ENCRYPTED = 1;
  private static final int HAS_EPOCH = 2;

  public TrailHeader(UUID incarnation, int sequence, SourceId source) {
    this(incarnation, sequence, source, null);
  }

  TrailHeader(UUID incarnation, int sequence, SourceId source, @Nullable WrappedKey key) {
    this(incarnation, sequence, source, new SourceId.Epoch(0, source), key);
  }

  public boolean follows(TrailHeader before) {
    return incarnation.equals(before.incarnation) && sequence == before.sequence + 1;
  }

  public Encryption encryption() {
    return key == null ? Encryption.NONE : Encryption.AES256;
  }

  /** Returns the content of the file that has this header, and takes the channel over. */
  FileContent content(Path file, FileChannel channel, Wallet wallet) throws IOException {
    byte[] encoded = encode();
    return key == null
        ? new PlainContent(channel)
        : new EncryptedContent(channel, encoded.length, wallet.unwrap(key, file), encoded);
  }

  byte[] encode() {
    ByteBuilder out =
        new ByteBuilder(128)
            .put(MAGIC)
            .putInt(0)
            .putShort(VERSION)
            .putShort((key == null ? 0 : ENCRYPTED) | (epoch.number() == 0 ? 0 : HAS_EPOCH));
    Fields.putUuid(out, incarnation);
    out.putInt(sequence).putLong(source.system());
    Fields.putString(out, source.database());
    if (epoch.number() != 0) {
      Fields.putEpoch(out, epoch);
    }
    if (key != null) {
      Fields.putUuid(out, key.masterKey());
      Fields.putString(out, key.wrapped());
    }
    out.setInt(MAGIC.length, out.size() + Integer.BYTES);
    return out.putInt(Checksums.crc32c(out.array(), 0, out.size())).toArray();
  }

  /** Reads the header that {@code in} starts with, and leaves its position behind it. */
  static TrailHeader decode(Path file, ByteBuffer in) {
    if (in.limit() < FIXED_BYTES
        || !Arrays.equals(in.array(), 0, MAGIC.length, MAGIC, 0, MAGIC.length)) {
      throw TrailFaults.corrupt(file, 0, "it does not begin as a trail file does");
    }
    int checked = in.position(MAGIC.length).getInt() - Integer.BYTES;
    if (checked < FIXED_BYTES
        || checked > in.limit() - Integer.BYTES
        || in.getInt(checked) != Checksums.crc32c(in.array(), 0, checked)) {
      throw TrailFaults.corrupt(file, 0, "the header's checksum does not match");
    }
    Formats.requireVersion("Trail file " + file, in.getShort(), VERSION);
    int flags = Short.toUnsignedInt(in.getShort());
    if ((flags & ~(ENCRYPTED | HAS_EPOCH)) != 0) {
      throw Formats.tooNew(
          "Trail file %s has the header flags %s, which this pgtrail does not know."
              .formatted(file, flags));
    }
    try {
      UUID incarnation = Fields.uuid(in);
      int sequence = in.getInt();
      SourceId source = new SourceId(in.getLong(), Fields.string(in));
      TrailHeader header =
          new TrailHeader(
              incarnation,
              sequence,
              source,
              (flags & HAS_EPOCH) == 0 ? new SourceId.Epoch(0, source) : Fields.epoch(in),
              (flags & ENCRYPTED) == 0 ? null : new WrappedKey(Fields.uuid(in), Fields.string(in)));
      in.position(checked + Integer.BYTES);
      return header;
    } catch (BufferUnderflowException | IllegalArgumentException e) {
      throw TrailFaults.corrupt(file, 0, "the header is malformed");
    }
  }

  /** Whether the file, whose header has been found whole, has the version that is written now. */
  static boolean isOfCurrentVersion(Path file) throws IOException {
    try (FileChannel channel = FileChannel.open(file)) {
      ByteBuffer version = ByteBuffer.allocate(Short.BYTES);
      channel.read(version, VERSION_OFFSET);
      return version.getShort(0) == VERSION;
    }
  }
}
