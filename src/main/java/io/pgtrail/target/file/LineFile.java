package io.pgtrail.target.file;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.pgtrail.model.Code;
import io.pgtrail.model.Fault;
import io.pgtrail.target.format.Message;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.util.List;
import java.util.Set;

/** A file that lines are appended to, and that a rollback truncates. */
final class LineFile implements Closeable {
  private static final int BUFFER_BYTES = 256 * 1024;

  private final FileChannel channel;
  private OutputStream out;

  /** Opens the file for appending at {@code bytes}, and cuts off whatever follows that offset. */
  LineFile(Path path, long bytes, FileAttribute<?>... attributes) throws IOException {
    if (bytes > 0 && Files.size(path) < bytes) {
      throw new Fault(
          Code.FILE_DAMAGED,
          path + " has " + Files.size(path) + " bytes, and " + bytes + " were written to it.",
          "Put it back as it was. Or move it away, and the Replicat begins the next file.");
    }
    channel = FileChannel.open(path, Set.of(CREATE, READ, WRITE), attributes);
    out = appendingAt(bytes);
  }

  private OutputStream appendingAt(long bytes) throws IOException {
    return new BufferedOutputStream(
        Channels.newOutputStream(channel.truncate(bytes).position(bytes)), BUFFER_BYTES);
  }

  void write(List<Message> messages) throws IOException {
    for (Message message : messages) {
      message.writeLine(out);
    }
  }

  /** Syncs the file to disk, and returns its size. */
  long sync() throws IOException {
    out.flush();
    channel.force(false);
    return channel.size();
  }

  void copyTo(OutputStream other) throws IOException {
    out.flush();
    Channels.newInputStream(channel.position(0)).transferTo(other);
  }

  void truncate(long bytes) throws IOException {
    out = appendingAt(bytes);
  }

  /** Closes the file without flushing, since buffered lines are not committed. */
  @Override
  public void close() throws IOException {
    channel.close();
  }
}
