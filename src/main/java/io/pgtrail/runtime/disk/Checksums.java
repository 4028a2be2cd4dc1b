package io.pgtrail.runtime.disk;

import java.util.zip.CRC32C;

/** The checksum of every stored format. */
public final class Checksums {
  private Checksums() {}

  public static int crc32c(byte[] bytes, int offset, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, offset, length);
    return (int) crc.getValue();
  }
}
