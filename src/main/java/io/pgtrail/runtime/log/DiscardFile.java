package io.pgtrail.runtime.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pgtrail.config.DiscardRule;
import io.pgtrail.model.Event;
import io.pgtrail.model.Lsn;
import io.pgtrail.model.Micros;
import io.pgtrail.model.RowChange;
import io.pgtrail.model.TableDefinition;
import io.pgtrail.model.TableName;
import io.pgtrail.runtime.disk.DurableFiles;
import io.pgtrail.runtime.disk.Json;
import io.pgtrail.runtime.home.Group;
import io.pgtrail.runtime.home.Home;
import io.pgtrail.trail.TrailPosition;
import io.pgtrail.trail.TrailRecord;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the changes that a group was told to pass over, values and all, as lines of JSON in a file
 * that only its owner can read. The caller syncs it before its checkpoint passes them, so after a
 * crash a change may stand there twice, and is never missing. A full file is set aside, never
 * removed.
 */
public final class DiscardFile implements Closeable {
  private static final int VERSION = 1;

  /** One line. */
  public record Entry(
      int version,
      Instant discarded,
      String reason,
      Lsn lsn,
      TrailPosition position,
      String operation,
      List<TableName> tables,
      @Nullable Map<String, @Nullable String> before,
      @Nullable Map<String, @Nullable String> after) {}

  private final Path file;
  private final long fullBytes;
  private @Nullable FileChannel channel;
  private long syncedBytes;

  public DiscardFile(Home home, Group group, DiscardRule rule) {
    this(
        rule.path() == null ? home.reportFile(group.name(), "dsc") : home.resolve(rule.path()),
        (long) rule.megabytes() << 20);
  }

  private DiscardFile(Path file, long fullBytes) {
    this.file = file;
    this.fullBytes = fullBytes;
  }

  /** A file beside this one, for another process that works for the group. */
  public DiscardFile sibling(String extension) {
    return new DiscardFile(file.resolveSibling(file.getFileName() + "." + extension), fullBytes);
  }

  public Path path() {
    return file;
  }

  public void purge() throws IOException {
    DurableFiles.delete(file);
  }

  /** Takes a row change or a TRUNCATE of the transaction that committed at {@code lsn}. */
  public void write(TrailRecord record, Lsn lsn, String reason) throws IOException {
    Event event = record.event();
    RowChange change = event instanceof RowChange row ? row : null;
    Entry entry =
        new Entry(
            VERSION,
            Instant.now(),
            reason,
            lsn,
            record.position(),
            event.typeName(),
            event.tables().stream().map(TableDefinition::name).toList(),
            change == null ? null : change.oldValues(),
            change == null ? null : change.newValues());
    byte[] line = (Json.line(entry) + "\n").getBytes(UTF_8);
    FileChannel out = open();
    DurableFiles.write(out, out.size(), line, line.length);
  }

  /** Takes back what was written since the last sync, as those changes will come again. */
  public void rollBack() throws IOException {
    if (channel != null) {
      channel.truncate(syncedBytes);
    }
  }

  private FileChannel open() throws IOException {
    if (channel == null) {
      if (!Files.exists(file)) {
        DurableFiles.publish(file, new byte[0], DurableFiles.OWNER_ONLY);
      }
      channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
      ByteBuffer last = ByteBuffer.allocate(1);
      if (channel.size() > 0
          && channel.read(last, channel.size() - 1) == 1
          && last.get(0) != '\n') {
        // A crash has left half a line, which must not spoil the next.
        DurableFiles.write(channel, channel.size(), new byte[] {'\n'}, 1);
      }
      syncedBytes = channel.size();
    }
    return channel;
  }

  @Override
  public void close() throws IOException {
    sync();
  }

  /** Puts all that was written on disk. */
  public void sync() throws IOException {
    if (channel != null) {
      try (FileChannel open = channel) {
        channel = null;
        open.force(false);
      }
      if (Files.size(file) >= fullBytes) {
        Files.move(file, file.resolveSibling(file.getFileName() + "." + Micros.of(Instant.now())));
        DurableFiles.syncDirectory(DurableFiles.directoryOf(file));
      }
    }
  }
}
