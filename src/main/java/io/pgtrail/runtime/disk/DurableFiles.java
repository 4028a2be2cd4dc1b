package io.pgtrail.runtime.disk;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/**
 * Publishes files so that a crash or a power cut leaves the old content or the new, never a mix.
 */
public final class DurableFiles {
  /** For a file that holds secrets or row values. */
  public static final FileAttribute<?> OWNER_ONLY =
      PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"));

  /** The JDK copies each write to a native buffer of the same size, and keeps that buffer. */
  private static final int WRITE_SLICE_BYTES = 256 * 1024;

  private DurableFiles() {}

  /** Writes a file's content. */
  @FunctionalInterface
  public interface Content {
    void writeTo(FileChannel channel) throws IOException;
  }

  /** Writes and syncs a temporary file, renames it, and syncs the directory. */
  public static void publish(Path file, Content content, FileAttribute<?>... attributes)
      throws IOException {
    createDirectories(directoryOf(file));
    replace(file, content, true, attributes);
    syncDirectory(directoryOf(file));
  }

  public static void publish(Path file, byte[] content, FileAttribute<?>... attributes)
      throws IOException {
    publish(file, channel -> write(channel, 0, content, content.length), attributes);
  }

  /** Readers see the old content or the new, but a power cut may leave neither. */
  public static void replaceUnsynced(Path file, byte[] content) throws IOException {
    replace(file, channel -> write(channel, 0, content, content.length), false);
  }

  private static void replace(
      Path file, Content content, boolean sync, FileAttribute<?>... attributes) throws IOException {
    Path temporary = file.resolveSibling("." + file.getFileName() + ".new");
    Files.deleteIfExists(temporary);
    try (FileChannel channel =
        FileChannel.open(
            temporary,
            Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE),
            attributes)) {
      content.writeTo(channel);
      if (sync) {
        channel.force(true);
      }
    }
    Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
  }

  public static void delete(Path file) throws IOException {
    if (Files.deleteIfExists(file)) {
      syncDirectory(directoryOf(file));
    }
  }

  public static void createDirectories(Path directory, FileAttribute<?>... attributes)
      throws IOException {
    Path parent = directory.toAbsolutePath().getParent();
    if (parent == null) {
      return;
    }
    if (!Files.isDirectory(directory)) {
      createDirectories(parent);
      Files.createDirectories(directory, attributes);
    }
    // An existing directory is synced too, since its creator may have died before its fsync.
    if (Files.isWritable(parent) && Files.isReadable(parent)) {
      syncDirectory(parent);
    }
  }

  public static void syncDirectory(Path directory) throws IOException {
    try (FileChannel channel = FileChannel.open(directory, StandardOpenOption.READ)) {
      channel.force(true);
    }
  }

  /** Writes the first {@code length} bytes, all of them. */
  public static void write(FileChannel channel, long position, byte[] bytes, int length)
      throws IOException {
    write(channel, position, bytes, 0, length);
  }

  static void write(FileChannel channel, long position, byte[] bytes, int offset, int length)
      throws IOException {
    for (int done = 0; done < length; ) {
      int slice = Math.min(WRITE_SLICE_BYTES, length - done);
      done += channel.write(ByteBuffer.wrap(bytes, offset + done, slice), position + done);
    }
  }

  public static Path directoryOf(Path file) {
    Path directory = file.toAbsolutePath().getParent();
    if (directory == null) {
      throw new Fault(
          Code.FILE_FAILED,
          file + " is the root directory, and no file's name.",
          "Give a path such as dirdat/aa.");
    }
    return directory;
  }
}
