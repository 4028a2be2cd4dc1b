package io.pgtrail.runtime.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.ExclusiveLock;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/**
 * A log that several processes may append to and roll, which Logback's own files cannot do: it is
 * opened for each entry. {@code name.1} is the newest of the older ones. A log that cannot be
 * written stops nothing.
 */
record RollingFile(Path file) {
  private static final long FULL_BYTES = 10L << 20;
  private static final int OLDER_KEPT = 10;

  void append(String entry) {
    try {
      // A stream is used because an interrupt would close a FileChannel.
      try (OutputStream out = new FileOutputStream(file.toFile(), true)) {
        out.write(entry.getBytes(UTF_8));
      }
      if (Files.size(file) > FULL_BYTES) {
        rollIfStillFull();
      }
    } catch (IOException e) {
      // The disk may be full, and the other destinations still get the entry.
    }
  }

  private void rollIfStillFull() throws IOException {
    try (ExclusiveLock lock =
        ExclusiveLock.tryAcquire(file.resolveSibling("." + file.getFileName() + ".lock"))) {
      if (lock != null && Files.size(file) > FULL_BYTES) {
        roll();
      }
    }
  }

  void roll() throws IOException {
    Files.createDirectories(DurableFiles.directoryOf(file));
    for (int age = OLDER_KEPT; age > 0; age--) {
      if (Files.exists(aged(age - 1))) {
        Files.move(aged(age - 1), aged(age), StandardCopyOption.REPLACE_EXISTING);
      }
    }
    Files.write(file, new byte[0], StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }

  private Path aged(int age) {
    return age == 0 ? file : file.resolveSibling(file.getFileName() + "." + age);
  }
}
