package io.pgtrail.trail.encryption;

import static java.util.Objects.requireNonNull;

import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.FileContent;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.NavigableMap;
import java.util.TreeMap;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.apache.commons.lang3.function.Failable;

/**
 * Content that is stored in blocks of AES-GCM.
 *
 * <pre>
 * u32 length of the plain bytes | 12 bytes of nonce | the encrypted bytes | 16 bytes of tag
 * </pre>
 *
 * <p>Each append ends a block, so a crash or a cut after it damages nothing before. Nonces are
 * random, since recovery writes other bytes at the same offsets. The tag also covers the block's
 * offset and the file's identity, so no block can be moved. A read touches only the block that it
 * needs.
 */
public final class EncryptedContent implements FileContent {
  private static final int MAX_PLAIN_BYTES = 64 * 1024;
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BYTES = 16;
  private static final int HEAD_BYTES = Integer.BYTES + NONCE_BYTES;
  private static final int OVERHEAD_BYTES = HEAD_BYTES + TAG_BYTES;

  /** A read that goes back walks over the blocks of at most so many bytes. */
  private static final int INDEX_STEP_BYTES = 256 * 1024;

  private static final SecureRandom RANDOM = new SecureRandom();

  /** A block is not as it was written with this key. */
  public static final class Altered extends IOException {
    Altered(long storedAt) {
      super("the encrypted block at byte " + storedAt + " has been altered");
    }
  }

  /** Where a block begins, in the content and in the file. */
  private record Place(long offset, long storedAt) {
    Place after(int plainBytes) {
      return new Place(offset + plainBytes, storedAt + plainBytes + OVERHEAD_BYTES);
    }
  }

  private final FileChannel channel;
  private final SecretKey key;
  private final byte[] identity;
  private final Cipher cipher = Failable.get(() -> Cipher.getInstance("AES/GCM/NoPadding"));
  private final ByteBuffer stored = ByteBuffer.allocate(MAX_PLAIN_BYTES + OVERHEAD_BYTES);
  private final byte[] plain = new byte[MAX_PLAIN_BYTES];
  private final NavigableMap<Long, Place> index = new TreeMap<>();

  /** The block whose bytes {@link #plain} has, and how many they are; none if that is zero. */
  private Place current;

  private int currentBytes;
  private Place end;

  /** The content begins at the offset {@code start}, after bytes that are not encrypted. */
  public EncryptedContent(FileChannel channel, long start, SecretKey key, byte[] identity) {
    this.channel = channel;
    this.key = key;
    this.identity = identity;
    current = new Place(start, start);
    end = current;
    index.put(start, current);
  }

  public static SecretKey newKey() {
    byte[] bytes = new byte[32];
    RANDOM.nextBytes(bytes);
    return new SecretKeySpec(bytes, "AES");
  }

  @Override
  public int read(ByteBuffer into, long position) throws IOException {
    if (position < current.offset() || position >= current.offset() + currentBytes) {
      if (!decryptBlockOf(position)) {
        return -1;
      }
    }
    int from = (int) (position - current.offset());
    int count = Math.min(into.remaining(), currentBytes - from);
    into.put(plain, from, count);
    return count;
  }

  private boolean decryptBlockOf(long position) throws IOException {
    Place next = currentBytes == 0 ? current : current.after(currentBytes);
    Place block = position == next.offset() ? next : find(position);
    currentBytes = 0;
    current = block;
    remember(block);
    int length = lengthAt(block);
    if (length == 0 && block.storedAt() >= channel.size()) {
      return false;
    }
    if (length == 0 || !fill(block, length + OVERHEAD_BYTES)) {
      throw new Altered(block.storedAt());
    }
    try {
      begin(Cipher.DECRYPT_MODE, block);
      currentBytes = cipher.doFinal(stored.array(), HEAD_BYTES, length + TAG_BYTES, plain, 0);
    } catch (AEADBadTagException e) {
      throw new Altered(block.storedAt());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
    return true;
  }

  /** Returns the block that has this position, or else the place where the blocks end. */
  private Place find(long position) throws IOException {
    Place block = requireNonNull(index.floorEntry(position)).getValue();
    while (block.offset() < position) {
      int length = lengthAt(block);
      if (length == 0 || position < block.offset() + length) {
        break;
      }
      remember(block);
      block = block.after(length);
    }
    return block;
  }

  private void remember(Place block) {
    if (block.offset() - index.lastKey() >= INDEX_STEP_BYTES) {
      index.put(block.offset(), block);
    }
  }

  /** Returns zero if no block can begin there. */
  private int lengthAt(Place block) throws IOException {
    int length = fill(block, Integer.BYTES) ? stored.getInt(0) : 0;
    return length > 0 && length <= MAX_PLAIN_BYTES ? length : 0;
  }

  private boolean fill(Place block, int bytes) throws IOException {
    stored.clear().limit(bytes);
    while (stored.hasRemaining()) {
      if (channel.read(stored, block.storedAt() + stored.position()) < 0) {
        return false;
      }
    }
    return true;
  }

  private void begin(int mode, Place block) throws GeneralSecurityException {
    cipher.init(
        mode,
        key,
        new GCMParameterSpec(TAG_BYTES * Byte.SIZE, stored.array(), Integer.BYTES, NONCE_BYTES));
    cipher.updateAAD(
        ByteBuffer.allocate(Long.BYTES + identity.length)
            .putLong(block.offset())
            .put(identity)
            .array());
  }

  /**
   * Bytes that are no block count as content, so that reading them fails and is not taken for the
   * end.
   */
  @Override
  public long size() throws IOException {
    Place last = find(Long.MAX_VALUE);
    return last.offset() + Math.max(0, channel.size() - last.storedAt());
  }

  @Override
  public void truncate(long size) throws IOException {
    end = find(size);
    if (end.offset() != size) {
      throw new Altered(end.storedAt());
    }
    channel.truncate(end.storedAt());
  }

  @Override
  public void append(byte[] bytes, int offset, int length) throws IOException {
    byte[] nonce = new byte[NONCE_BYTES];
    for (int done = 0; done < length; done += MAX_PLAIN_BYTES) {
      int count = Math.min(MAX_PLAIN_BYTES, length - done);
      RANDOM.nextBytes(nonce);
      stored.clear().putInt(count).put(nonce);
      try {
        begin(Cipher.ENCRYPT_MODE, end);
        cipher.doFinal(bytes, offset + done, count, stored.array(), HEAD_BYTES);
      } catch (GeneralSecurityException e) {
        throw new IllegalStateException(e);
      }
      DurableFiles.write(channel, end.storedAt(), stored.array(), count + OVERHEAD_BYTES);
      end = end.after(count);
    }
  }

  /** The bytes may come in two appends, each of which ends a block. */
  @Override
  public long storedBytesAfter(int more) {
    return end.storedAt() + more + (more / MAX_PLAIN_BYTES + 2L) * OVERHEAD_BYTES;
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
