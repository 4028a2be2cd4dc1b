package io.pgtrail.runtime.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The bytes of a file that is only appended to, whichever way they are stored. One thread uses it.
 */
public interface FileContent extends Closeable {
  /** Reads some bytes, and returns how many; -1 at the end. */
  int read(ByteBuffer into, long position) throws IOException;

  long size() throws IOException;

  /**
   * Cuts the content where an earlier {@link #append} has ended. It comes before the first append
   * to a file that is not empty.
   */
  void truncate(long size) throws IOException;

  void append(byte[] bytes, int offset, int length) throws IOException;

  /** Returns how large the file will be on disk after so many more bytes. */
  long storedBytesAfter(int more);

  void force() throws IOException;
}
